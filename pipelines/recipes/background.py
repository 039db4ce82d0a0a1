"""Training on long banks at the cost of short ones."""

from collections.abc import Callable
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

    def around(self, segment: Segment, at: int, count: int, lesson: int, rival: int | None = None) -> Bank:
        """A bank of `count` segments with this one `at` its place. Two are read with gradients: this one, and the one
        at the place of its `rival`, or else the one that was read longest ago."""
        while len(self._read_at) < count:
            with torch.no_grad():
                self._renew(len(self._read_at), lesson)
        own = self._remember(at, segment)
        if count == 1:
            return own
        others = [each for each in range(count) if each != at]
        other = min(others, key=self._read_at.__getitem__) if rival is None else rival
        fresh, kept = self._renew(other, lesson), self._part(0, count)
        assert kept
        if rival is None:
            kept = self._standing_for_all(fresh, other, kept)
        else:
            kept = kept.with_tokens(other * len(own), fresh)
        return kept.with_tokens(at * len(own), own)

    def _standing_for_all(self, fresh: Bank, at: int, kept: Bank) -> Bank:
        """The kept bank, with every segment's gradient sent through the fresh one. With only its own, a step that
        draws attention to all segments alike would be credited for the one and charged for hardly any of the others,
        and on a long bank that undoes the training."""
        count = len(kept) // len(fresh)
        keys, values = ((each - each.detach()).expand(-1, count, -1, -1, -1) for each in (fresh.keys, fresh.values))
        keys = self.detective.moved(keys, (torch.arange(count) - at) * len(fresh))
        keys, values = (each.transpose(1, 2).flatten(2, 3)[:, None] for each in (keys, values))
        return Bank(kept.keys + keys, kept.values + values)

    @property
    def _read_at(self) -> list[int]:
        return self.kept.get(f"{self.name} read at", torch.zeros(0)).tolist()

    def _part(self, first: int, stop: int) -> Bank | None:
        if first >= stop:
            return None
        whole = Bank(self.kept[f"{self.name} keys"], self.kept[f"{self.name} values"])
        each = len(whole) // len(self._read_at)
        return whole.tokens(first * each, stop * each)

    def _remember(self, at: int, segment: Segment) -> Bank:
        return self.detective.remember(self._part(0, at), *self.detective.context(segment, [Asking(self.prompt)]))

    def _renew(self, at: int, lesson: int) -> Bank:
        new, read_at = self._remember(at, self.filler(at)), self._read_at
        with torch.no_grad():
            whole = Bank.joined([self._part(0, at), new, self._part(at + 1, len(read_at))])
        read_at[at : at + 1] = [lesson]
        parts = {"keys": whole.keys, "values": whole.values, "read at": torch.tensor(read_at)}
        self.kept.update({f"{self.name} {part}": tensor for part, tensor in parts.items()})
        return new
