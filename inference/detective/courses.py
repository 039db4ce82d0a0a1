"""Lessons from datasets: the paper's warm-up on captions, and then questions."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from torch import Tensor

from inference.cases import LETTERS, Case
from inference.detective.recurrence import Asking, Detective
from inference.detective.schedule import Schedule, doubling
from inference.detective.segments import read_segments
from inference.detective.settings import Reading
from inference.detective.training import Lesson
from inference.evaluation.sittings import Materials, Sitting
from inference.fingerprints import fingerprint
from inference.prompts import build_prompt
from inference.subtitles.cues import retimed

MOST_FRAMES = 512
_WARM_UP_FRAMES, _WARM_UP_RATIO, _WARM_UP_RATE, _RATE, _BATCH = 60, 32, 1e-6, 1e-4, 64
_FULL_LENGTH, _WITH_SUBTITLES, _MOST_VALIDATED = 0.5, 0.5, 32


@dataclass(frozen=True)
class Source:
    """One dataset's cases, each with its video."""

    examples: Sequence[tuple[Case, Sitting]]
    materials: Materials
    weight: float = 1.0


def warm_up_schedule(captions: int, batch: int | None = None, steps: int | None = None) -> Schedule:
    """By default, each caption once."""
    batch = batch or _BATCH
    rates = {"learning_rate": _WARM_UP_RATE, "embedding_rate": _WARM_UP_RATE}
    return Schedule(
        steps=steps or -(-captions // batch), batch=batch, lengths=(_WARM_UP_FRAMES,), ratio=_WARM_UP_RATIO, **rates
    )


def question_schedule(
    questions: int, reading: Reading, most_frames: int, batch: int | None = None, steps: int | None = None
) -> Schedule:
    """By default, each question once. Mastered or not, the lengths reach the longest within half of the steps."""
    batch, lengths = batch or _BATCH, doubling(reading.segment_frames, most_frames)
    steps = steps or -(-questions // batch)
    patience = (max(1, steps // (2 * len(lengths))),) * len(lengths)
    return Schedule(
        steps=steps, batch=batch, learning_rate=_RATE, embedding_rate=_RATE, lengths=lengths, patience=patience
    )


def reply_to(case: Case) -> tuple[str, bool]:
    """The reply to learn, after "Answer:", and whether it has a reason and clues."""
    answer = (case.answer_text or "") if case.answer is None else LETTERS[case.answer]
    if not (case.kind == "glvc" and case.reason and case.evidence):
        return answer, False
    start = case.window[0] if case.window else 0.0
    clues = ["~".join(dict.fromkeys(f"{max(0, round(time - start))}s" for time in span)) for span in case.evidence]
    return f"{answer}\nReason: {' '.join(case.reason.split())}\nTime Clues: {clues}", True


class DataCourse:
    """A source's cases come up `weight` times as often as others. Each round through them all has its own order."""

    parallel = True

    def __init__(self, sources: Sequence[Source], held_out: Sequence[Source] = ()) -> None:
        self._sources, self._order = sources, lru_cache(2)(self._shuffled)
        examples = [(source, *example) for source in held_out for example in source.examples]
        self._held_out = random.Random(0).sample(examples, min(len(examples), _MOST_VALIDATED))
        self.identity = fingerprint(
            [
                (
                    source.weight,
                    bool(source.materials.lines),
                    [(case.digest(), reply_to(case)) for case, _ in source.examples],
                )
                for source in sources
            ]
        )
        self.kept: dict[str, Tensor] = {}

    def __len__(self) -> int:
        return sum(map(_share, self._sources))

    def lesson(self, detective: Detective, number: int, most_frames: int) -> Lesson:
        """Half of the videos get fewer frames than they could, so that lengths are mixed. Half get their subtitles."""
        chance, (rounds, at) = random.Random(number), divmod(number, len(self))
        source, case, sitting = self._order(rounds)[at]
        full, fewest = chance.random() < _FULL_LENGTH, min(most_frames, detective.reading.segment_frames)
        frames = most_frames if full else chance.randint(fewest, most_frames)
        return _lesson(
            detective, source, case, sitting, frames, chance.random() < _WITH_SUBTITLES, frames == most_frames
        )

    def validation(self, detective: Detective, most_frames: int) -> Iterator[Lesson]:
        return (_lesson(detective, *example, most_frames, True, True) for example in self._held_out)

    def _shuffled(self, rounds: int) -> list[tuple[Source, Case, Sitting]]:
        chance, order = random.Random(f"round {rounds}"), []
        for source in self._sources:
            copies, rest = divmod(_share(source), len(source.examples))
            order += [(source, *each) for each in [*source.examples] * copies + chance.sample(source.examples, rest)]
        chance.shuffle(order)
        return order


def _share(source: Source) -> int:
    return max(1, round(source.weight * len(source.examples)))


def _lesson(
    detective: Detective, source: Source, case: Case, sitting: Sitting, frames: int, subtitles: bool, full_length: bool
) -> Lesson:
    assert sitting.video
    (reply, clues), reading, window = reply_to(case), detective.reading, sitting.window
    prompt = build_prompt(case.question, case.options, clues=clues)
    cues = retimed(source.materials.cues(case, sitting) or (), -window[0]) if subtitles else []
    segments = read_segments(
        sitting.video, window, reading.times(window, frames), reading.segment_frames, detective.frame_size
    )
    return Lesson(detective.read(segments, [Asking(prompt, cues)]), prompt, reply, full_length)
