"""Training on long banks at the cost of short ones."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from inference.detective.bank import Bank
from inference.detective.recurrence import Asking, Detective
from inference.detective.segments import Segment


@dataclass(frozen=True)
class Background:
    """The bank of segments that do not answer `prompt`. It outlasts a lesson, in `kept`, under keys that begin with
    `name`. `filler` makes such a segment for a place."""

    detective: Detective
    prompt: str
    filler: Callable[[int], Segment]
    kept: dict[str, Tensor]
    name: str
    period: int
    """After the first segment, so many are kept, and they repeat. A lesson renews one, so more would lag further
    behind the weights, and training overshoots what it cannot yet see."""

    def around(self, segment: Segment, at: int, count: int, lesson: int, rival: int | None = None) -> Bank:
        """A bank of `count` segments with this one `at` its place. Two are read with gradients: this one, and the one
        at the place of its `rival`, or else at a place whose kept segment is the oldest."""
        while len(self._read_at) < min(count, 1 + self.period):
            with torch.no_grad():
                self._renew(len(self._read_at), lesson)
        own = self._remember(at, segment)
        if count == 1:
            return own
        others, read_at = [each for each in range(count) if each != at], self._read_at
        random.Random(lesson).shuffle(others)
        other = min(others, key=lambda each: read_at[self._slot(each)]) if rival is None else rival
        fresh, kept = self._renew(other, lesson), self._first(count)
        assert kept
        if rival is None:
            kept = self._standing_for_all(fresh, other, kept)
        else:
            kept = kept.with_tokens(other * len(own), fresh)
        return kept.with_tokens(at * len(own), own)

    def with_copies(self, bank: Bank, segment: Segment, places: Sequence[int]) -> Bank:
        """One more segment, read with gradients at the first of these places and copied to the others. It is not
        kept."""
        read = self._remember(places[0], segment)
        for at in places:
            bank = bank.with_tokens(at * len(read), self._in_a_row(read, torch.tensor([at - places[0]])))
        return bank

    def _standing_for_all(self, fresh: Bank, at: int, kept: Bank) -> Bank:
        """The kept bank, with every segment's gradient sent through the fresh one. With only its own, a step that
        draws attention to all segments alike would be credited for the one and charged for hardly any of the others,
        and on a long bank that undoes the training."""
        count = len(kept) // len(fresh)
        keys, values = ((each - each.detach()).expand(-1, count, -1, -1, -1) for each in (fresh.keys, fresh.values))
        nothing = self._in_a_row(Bank(keys, values), torch.arange(count) - at)
        return Bank(kept.keys + nothing.keys, kept.values + nothing.values)

    def _in_a_row(self, segments: Bank, places: Tensor) -> Bank:
        """One bank from a row for each segment, each moved on by so many `places`."""
        keys = self.detective.moved(segments.keys, places * len(segments))
        return Bank(*(each.transpose(1, 2).flatten(2, 3)[:, None] for each in (keys, segments.values)))

    def _slot(self, at: int) -> int:
        return at and 1 + (at - 1) % self.period

    @property
    def _read_at(self) -> list[int]:
        return self.kept.get(f"{self.name} read at", torch.zeros(0)).tolist()

    def _first(self, count: int) -> Bank | None:
        if not count:
            return None
        slots = torch.tensor([self._slot(at) for at in range(count)])
        segments = Bank(*(self.kept[f"{self.name} {part}"][:, slots] for part in ("keys", "values")))
        return self._in_a_row(segments, torch.arange(count) - slots)

    def _remember(self, at: int, segment: Segment) -> Bank:
        return self.detective.remember(self._first(at), *self.detective.context(segment, [Asking(self.prompt)]))

    def _renew(self, at: int, lesson: int) -> Bank:
        new, slot, read_at = self._remember(at, self.filler(at)), self._slot(at), self._read_at
        moved = self._in_a_row(Bank(new.keys.detach(), new.values.detach()), torch.tensor([slot - at]))
        for part, tensor in {"keys": moved.keys, "values": moved.values}.items():
            held = self.kept.get(f"{self.name} {part}", tensor[:, :0])
            self.kept[f"{self.name} {part}"] = torch.cat([held[:, :slot], tensor, held[:, slot + 1 :]], dim=1)
        read_at[slot : slot + 1] = [lesson]
        self.kept[f"{self.name} read at"] = torch.tensor(read_at)
        return new
