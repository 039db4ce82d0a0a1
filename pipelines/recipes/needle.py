"""The needle recipe: training on long banks at the cost of short ones."""

import random
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import torch
from torch import Tensor

from inference.detective.bank import Bank
from inference.detective.recurrence import Asking, Detective
from inference.detective.schedule import Schedule, doubling
from inference.detective.segments import Segment
from inference.detective.settings import Reading
from inference.detective.training import Lesson
from inference.fingerprints import file_sha256, fingerprint
from pipelines.recipes.haystack import PROMPT, Haystack

READING = Reading(segment_frames=4)
MOST_FRAMES = 1000
_PICTURES, _NEEDLES, _VALIDATION, _VALIDATION_FRAMES = 96, 128, 8, 32
_FULL_LENGTH = 0.75


def needle_schedule(reading: Reading, most_frames: int) -> Schedule:
    lengths = doubling(reading.segment_frames, most_frames)
    return Schedule(
        steps=600, batch=4, learning_rate=1e-4, embedding_rate=2e-3, lengths=lengths, settling=30, validate_every=100
    )


class NeedleCourse:
    """Each lesson reads two segments with gradients: the needle's, and the one that was read longest ago. The rest of
    its bank is a background of needle-free segments, kept from earlier lessons. Validation uses the true recurrence."""

    parallel = False

    def __init__(self, most_frames: int, video: Path | None = None) -> None:
        """Short videos need fewer pictures and needles, and most of their cost is encoding those."""
        self._haystack = Haystack("train", min(_PICTURES, 2 * most_frames), video)
        self._needles, self._needle = min(_NEEDLES, 4 * most_frames), lru_cache(None)(self._haystack.needle)
        self.identity = fingerprint("needle", video and file_sha256(video))
        self.kept: dict[str, Tensor] = {}

    def lesson(self, detective: Detective, number: int, most_frames: int) -> Lesson:
        chance, size = random.Random(number), detective.reading.segment_frames
        most = max(1, most_frames // size)
        count = most if chance.random() < _FULL_LENGTH else chance.randint(1, most)
        while len(self.kept.get("read_at", ())) < count:
            with torch.no_grad():
                self._renew(detective, len(self.kept.get("read_at", ())), number)
        place, needle = chance.randrange(count * size), self._needle(chance.randrange(self._needles))
        at = place // size
        fresh = {at: self._remember(detective, at, self._haystack.segment(at * size, size, (place, needle), number))}
        if others := [each for each in range(count) if each != at]:
            stalest = min(others, key=self.kept["read_at"].tolist().__getitem__)
            fresh[stalest] = self._renew(detective, stalest, number)
        parts, done = [], 0
        for each, part in sorted(fresh.items()):
            parts += [self._background(done, each), part]
            done = each + 1
        return Lesson(Bank.joined([*parts, self._background(done, count)]), PROMPT, needle.letter, count == most)

    def validation(self, detective: Detective, most_frames: int) -> Iterator[Lesson]:
        size, frames = detective.reading.segment_frames, min(most_frames, _VALIDATION_FRAMES)
        for number in range(_VALIDATION):
            needle = (number * frames // _VALIDATION, self._needle(self._needles + number))
            segments = [self._haystack.segment(first, size, needle, -1 - number) for first in range(0, frames, size)]
            yield Lesson(detective.read(segments, [Asking(PROMPT)]), PROMPT, needle[1].letter)

    def _background(self, first: int, stop: int) -> Bank | None:
        if first >= stop:
            return None
        whole = Bank(self.kept["keys"], self.kept["values"])
        each = len(whole) // len(self.kept["read_at"])
        return whole.tokens(first * each, stop * each)

    def _remember(self, detective: Detective, at: int, segment: Segment) -> Bank:
        return detective.remember(self._background(0, at), *detective.context(segment, [Asking(PROMPT)]))

    def _renew(self, detective: Detective, at: int, number: int) -> Bank:
        """Read a needle-free segment into the background, in place of the one that was there."""
        size, read_at = detective.reading.segment_frames, self.kept.get("read_at", torch.zeros(0)).tolist()
        new = self._remember(detective, at, self._haystack.segment(at * size, size, seed=number))
        with torch.no_grad():
            whole = Bank.joined([self._background(0, at), new, self._background(at + 1, len(read_at))])
        read_at[at : at + 1] = [number]
        self.kept |= {"keys": whole.keys, "values": whole.values, "read_at": torch.tensor(read_at)}
        return new
