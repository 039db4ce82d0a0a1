"""What a hosted model is handed, so that it never pays twice and never pays past the budget."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from inference.models.cached import ReplyCache
from inference.models.hosted.prices import Usage


class Books(ReplyCache, Protocol):
    """A reply cache, a ledger, and a list of the batches under way."""

    def reserve(self, model: str, most: Usage, *, batch: bool = False) -> int:
        """Enter the most that a call can cost, and return the entry's id. Raises OverBudget if that does not fit."""

    def turn(self, model: str, gap: float) -> float:
        """Claim a time for a call, `gap` seconds after the last that any process has claimed. Returns the wait."""

    def settle(self, entry: int, usage: Usage | None) -> None:
        """Enter what a call cost. Without counts, the entry stays at the most that it can have cost."""

    def release(self, entry: int) -> None:
        """Remove the entry of a call that was not billed."""

    def batches(self, model: str) -> dict[str, dict[str, int]]:
        """The batches under way, each with the ledger entry for each of its keys."""

    def open_batch(self, model: str, batch: str, entries: Mapping[str, int]) -> None: ...

    def close_batch(self, batch: str) -> None: ...


@dataclass
class Ticket:
    """One call's claim on the budget, made anew for each attempt."""

    books: Books
    model: str
    most: Usage
    entry: int | None = None

    def open(self) -> None:
        self.close(billed=True)
        self.entry = self.books.reserve(self.model, self.most)

    def close(self, *, billed: bool, usage: Usage | None = None) -> None:
        entry, self.entry = self.entry, None
        if entry is not None and billed:
            self.books.settle(entry, usage)
        elif entry is not None:
            self.books.release(entry)
