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
        fresh = {at: self._remember(at, segment)}
        if others := [each for each in range(count) if each != at]:
            other = min(others, key=self._read_at.__getitem__) if rival is None else rival
            fresh[other] = self._renew(other, lesson)
        parts, done = [], 0
        for each, part in sorted(fresh.items()):
            parts += [self._part(done, each), part]
            done = each + 1
        return Bank.joined([*parts, self._part(done, count)])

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
