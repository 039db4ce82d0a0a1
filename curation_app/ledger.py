"""The store as a hosted model's books: its reply cache, its ledger and its batches."""

import threading
import time
from collections.abc import Mapping
from typing import Any

from sqlalchemy import delete, func, select

from curation_app.store.migrating import lock
from curation_app.store.tables import BatchRow, CallRow, PaceRow, ReplyRow
from curation_app.workspace import Workspace
from inference.errors import OverBudget, ReelproofError
from inference.models.hosted.prices import Price, Usage


class Ledger:
    """The budget caps all that a workspace has spent, in every run and process."""

    def __init__(self, workspace: Workspace, prices: Mapping[str, Price | None], budget: float | None) -> None:
        self.workspace, self._prices, self._budget = workspace, prices, budget
        self._flying: set[int] = set()
        self._landed = threading.Condition()
        unknown = {name for name, price in prices.items() if price is None}
        with workspace.write() as session:
            for row in session.scalars(select(CallRow).where(CallRow.dollars.is_(None))):
                self._enter(row, Usage(row.input_tokens, row.output_tokens, row.audio_tokens))
                unknown |= {row.model} if row.dollars is None else set()
        if budget is not None and unknown:
            raise ReelproofError(
                f"A budget needs the price of {min(unknown)}, which is not known. Give it in settings.toml, "
                "in dollars for a million tokens; a server of your own may cost 0:\n"
                f'[hosted."{min(unknown)}"]\nprice = {{ input = 0.5, output = 2 }}'
            )

    def reserve(self, video_id: int, model: str, most: Usage, *, batch: bool) -> int:
        """Calls in flight mostly cost far less than was set aside for them, so one that does not fit waits for them."""
        row = CallRow(video_id=video_id, model=model, batch=batch, settled=False)
        self._enter(row, most)
        with self._landed:
            while (spent := self._add(row)) is not None:
                if not self._flying:
                    raise OverBudget(
                        f"The budget of ${self._budget:g} allows no more: ${spent:.4f} is spent, and the next call"
                        " could cost "
                        f"${row.dollars:.4f}. Nothing is lost; raise --budget to go on."
                    )
                self._landed.wait()
            if not batch:
                self._flying.add(row.id)
            return row.id

    def _add(self, row: CallRow) -> float | None:
        """None if the row fits and was added; else what is spent."""
        with self.workspace.write() as session:
            if self._budget is not None:
                lock(session.connection(), "budget")
                spent = session.scalar(select(func.sum(CallRow.dollars))) or 0.0
                if spent + (row.dollars or 0) > self._budget:
                    return spent
            session.add(row)
        return None

    def close(self, entry: int, usage: Usage | None, *, billed: bool) -> None:
        try:
            with self.workspace.write() as session:
                if (row := session.get(CallRow, entry)) and not billed:
                    session.delete(row)
                elif row and usage:
                    self._enter(row, usage)
                    row.settled = True
        finally:
            with self._landed:
                self._flying.discard(entry)
                self._landed.notify_all()

    def _enter(self, row: CallRow, usage: Usage) -> None:
        price = self._prices.get(row.model)
        row.input_tokens, row.output_tokens, row.audio_tokens = usage.input, usage.output, usage.audio
        row.dollars = price.of(usage, batch=row.batch) if price else None


class VideoBooks:
    """The books as one video's stages see them."""

    def __init__(self, ledger: Ledger, video_id: int) -> None:
        self._ledger, self._workspace, self._video_id = ledger, ledger.workspace, video_id

    def get(self, key: str) -> Any | None:
        with self._workspace.read() as session:
            return session.scalar(select(ReplyRow.value).where(ReplyRow.key == key))

    def __setitem__(self, key: str, value: Any) -> None:
        with self._workspace.write() as session:
            session.merge(ReplyRow(key=key, video_id=self._video_id, value=value))

    def reserve(self, model: str, most: Usage, *, batch: bool = False) -> int:
        return self._ledger.reserve(self._video_id, model, most, batch=batch)

    def turn(self, model: str, gap: float) -> float:
        with self._workspace.write() as session:
            lock(session.connection(), "pace")
            now, pace = time.time(), session.get(PaceRow, model)
            turn = max(now, pace.next_call if pace else 0)
            session.merge(PaceRow(model=model, next_call=turn + gap))
        return max(0.0, turn - time.time())

    def settle(self, entry: int, usage: Usage | None) -> None:
        self._ledger.close(entry, usage, billed=True)

    def release(self, entry: int) -> None:
        self._ledger.close(entry, None, billed=False)

    def batches(self, model: str) -> dict[str, dict[str, int]]:
        with self._workspace.read() as session:
            rows = session.scalars(select(BatchRow).where(BatchRow.video_id == self._video_id, BatchRow.model == model))
            return {row.id: row.entries for row in rows}

    def open_batch(self, model: str, batch: str, entries: Mapping[str, int]) -> None:
        with self._workspace.write() as session:
            session.add(BatchRow(id=batch, video_id=self._video_id, model=model, entries=dict(entries)))

    def close_batch(self, batch: str) -> None:
        with self._workspace.write() as session:
            session.execute(delete(BatchRow).where(BatchRow.id == batch))
