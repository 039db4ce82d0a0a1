"""The needle recipe."""

import copy
import random
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from torch import Tensor

from inference.detective.recurrence import Asking, Detective
from inference.detective.schedule import Schedule, doubling
from inference.detective.segments import Segment
from inference.detective.settings import Reading
from inference.detective.training import Lesson
from inference.fingerprints import file_sha256, fingerprint
from pipelines.recipes.background import Background
from pipelines.recipes.haystack import COLOURS, PROMPT, Haystack

READING = Reading(segment_frames=4)
MOST_FRAMES = 1000
_PICTURES, _NEEDLES, _VALIDATION, _VALIDATION_FRAMES = 96, 96, 8, 32
_FULL_LENGTH, _PERIOD = 0.75, 7
_VARIED_FROM, _DECOYS, _SEGMENTS_A_DECOY = 8, 96, 32


def needle_schedule(reading: Reading, most_frames: int) -> Schedule:
    """At the first rates, a long bank can lose all that was learnt in one step."""
    rates = {"learning_rate": 1e-4, "embedding_rate": 2e-3, "slowing": 0.8}
    lengths = doubling(reading.segment_frames, most_frames)
    return Schedule(steps=600, batch=4, lengths=lengths, settling=30, validate_every=100, **rates)


def polishing(growing: Schedule) -> Schedule:
    """A few slow steps at the full length, where the growing stage's rates overshoot."""
    share = growing.slowing ** (len(growing.lengths) - 1) / 2
    rates = {"learning_rate": share * growing.learning_rate, "embedding_rate": share * growing.embedding_rate}
    return Schedule(steps=max(1, growing.steps // 15), batch=growing.batch, lengths=growing.lengths[-1:], **rates)


def _alike(turn: int, most: int, size: int) -> tuple[int, int]:
    """The segments and the needle's frame of four lessons that differ mainly in its colour. An untrained bank hardly
    depends on the needle, and otherwise that signal is lost in the pull towards a batch's commonest answer."""
    chance = random.Random(turn)
    count = most if chance.random() < _FULL_LENGTH else chance.randint(1, most)
    return count, chance.randrange(count * size)


def _varied(number: int, most: int, size: int) -> tuple[int, int]:
    """Those of one lesson. Short videos and early needles come more than their share, or the memory forgets how to
    read with a short bank behind it."""
    chance = random.Random(f"lesson {number}")
    count = most if chance.random() < _FULL_LENGTH else round(most ** chance.random())
    return count, int(chance.random() ** 2 * count * size)


class NeedleCourse:
    """Lessons are read over a background. Validation uses the true recurrence."""

    parallel = False

    def __init__(self, most_frames: int, video: Path | None = None) -> None:
        """Short videos need fewer pictures and needles, and most of their cost is encoding those."""
        self._haystack = Haystack("train", min(_PICTURES, 16 * most_frames), video)
        self._unseen = Haystack("validation", _VALIDATION_FRAMES, video)
        self._decoy = lru_cache(None)(self._haystack.decoy)
        self._needles, self._needle = min(_NEEDLES, 32 * most_frames), lru_cache(None)(self._haystack.needle)
        self.identity = fingerprint("needle", video and file_sha256(video))
        self.kept: dict[str, Tensor] = {}

    def afresh(self) -> "NeedleCourse":
        """For another stage, with the same pictures and no background yet."""
        course = copy.copy(self)
        course.kept = {}
        return course

    def lesson(self, detective: Detective, number: int, most_frames: int) -> Lesson:
        (turn, colour), size = divmod(number, len(COLOURS)), detective.reading.segment_frames
        most = max(1, most_frames // size)
        count, place = _varied(number, most, size) if most >= _VARIED_FROM else _alike(turn, most, size)
        needle = self._needle(random.Random(f"needle {number}").choice(range(colour, self._needles, len(COLOURS))))
        segment = self._haystack.segment(place // size * size, size, (place, needle), turn)

        def filler(at: int) -> Segment:
            return self._haystack.segment(at * size, size, seed=number)

        background = Background(detective, PROMPT, filler, self.kept, "haystack", _PERIOD)
        bank = background.around(segment, place // size, count, number)
        if most >= _VARIED_FROM and number % 2 == turn % 2 and count > 2:
            bank = background.with_copies(bank, *self._decoys(number, size, count, place // size))
        return Lesson(bank, PROMPT, needle.letter, count == most)

    def _decoys(self, number: int, size: int, count: int, taken: int) -> tuple[Segment, list[int]]:
        """A segment with a decoy of another colour than the needle's, and its places. Without these the memory notes
        anything bold, and a thousand frames nearly always have something of the kind. Met at the first lengths, they
        undo what little has been learnt."""
        chance = random.Random(f"decoy {number}")
        decoy = self._decoy(chance.choice([each for each in range(_DECOYS) if (each - number) % len(COLOURS)]))
        free = [at for at in range(1, count) if at != taken]
        places = chance.sample(free, chance.randint(1, max(1, count // _SEGMENTS_A_DECOY)))
        first = places[0] * size
        return self._haystack.segment(first, size, (first + chance.randrange(size), decoy), number), places

    def validation(self, detective: Detective, most_frames: int) -> Iterator[Lesson]:
        size, frames = detective.reading.segment_frames, min(most_frames, _VALIDATION_FRAMES)
        for number in range(_VALIDATION):
            needle = (number * frames // _VALIDATION, self._needle(self._needles + number))
            segments = [self._unseen.segment(first, size, needle, -1 - number) for first in range(0, frames, size)]
            yield Lesson(detective.read(segments, [Asking(PROMPT)]), PROMPT, needle[1].letter)
