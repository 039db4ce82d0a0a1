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
_DECOYS, _DECOYS_FROM, _SEGMENTS_A_DECOY = 64, 32, 32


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


class NeedleCourse:
    """Lessons are read over a background. Validation uses the true recurrence."""

    parallel = False

    def __init__(self, most_frames: int, video: Path | None = None) -> None:
        """Short videos need fewer pictures and needles, and most of their cost is encoding those."""
        self._polish = False
        self._haystack = Haystack("train", min(_PICTURES, 16 * most_frames), video)
        self._unseen = Haystack("validation", _VALIDATION_FRAMES, video)
        self._decoy = lru_cache(None)(self._haystack.decoy)
        self._needles, self._needle = min(_NEEDLES, 32 * most_frames), lru_cache(None)(self._haystack.needle)
        self.identity = fingerprint("needle", video and file_sha256(video))
        self.kept: dict[str, Tensor] = {}

    def to_polish(self) -> "NeedleCourse":
        """With the same pictures and a background of its own. Every lesson has the full length and its own depth."""
        course = copy.copy(self)
        course._polish, course.kept = True, {}
        return course

    def lesson(self, detective: Detective, number: int, most_frames: int) -> Lesson:
        """Four lessons in a row differ mainly in the needle's colour. An untrained bank hardly depends on the needle,
        and otherwise that signal is lost in the pull towards whichever answer a batch has most of."""
        (turn, colour), size = divmod(number, len(COLOURS)), detective.reading.segment_frames
        chance = random.Random(f"polish {number}" if self._polish else turn)
        most = max(1, most_frames // size)
        count = most if self._polish or chance.random() < _FULL_LENGTH else chance.randint(1, most)
        place = chance.randrange(count * size)
        needle = self._needle(random.Random(f"needle {number}").choice(range(colour, self._needles, len(COLOURS))))
        segment = self._haystack.segment(place // size * size, size, (place, needle), turn)

        def filler(at: int) -> Segment:
            return self._haystack.segment(at * size, size, seed=number)

        background = Background(detective, PROMPT, filler, self.kept, "haystack", _PERIOD)
        bank = background.around(segment, place // size, count, number)
        if most >= _DECOYS_FROM and number % 2 == turn % 2 and count > 2:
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
