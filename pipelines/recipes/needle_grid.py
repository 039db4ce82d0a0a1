"""The paper's needle-in-a-haystack grid of length by depth, beside two controls."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import torch
from pydantic import BaseModel

from inference.detective.bank import Bank
from inference.detective.memory import Memory
from inference.detective.recurrence import Asking, Detective
from inference.detective.room import Room
from inference.evaluation.plots import grid_plot
from inference.models.chat import Request
from inference.models.local import LocalChat
from inference.prompts import ANSWER_START
from inference.replies import chosen_option
from inference.spans import spread
from pipelines.recipes.haystack import COLOURS, PROMPT, Haystack, Needle

DEPTHS = 5
_USUAL_FRAMES = (40, 120, 500, 1000, 2000, 4000)
_PICTURES, _REPLY_TOKENS = 128, 4
_WAYS = {"accuracy": "Trained memory", "untrained": "Untrained memory", "uniform": "Uniform frames"}


class Trial(BaseModel):
    frames: int
    needle: int
    """The number of its frame."""
    right: dict[str, bool] = {}


class Length(BaseModel):
    segments: int
    frames: int
    beyond_training: bool
    accuracy: float
    untrained: float | None
    uniform: float
    by_depth: dict[str, list[float | None]]


class Grid(BaseModel):
    """The rates are over all lengths. `uniform` is the backbone alone, on as many frames as a segment has."""

    cases: int
    accuracy: float
    untrained: float | None
    uniform: float
    lengths: list[Length]

    def plots(self) -> dict[str, str]:
        depths = [f"{100 * at // DEPTHS}–{100 * (at + 1) // DEPTHS}%" for at in range(DEPTHS)]
        return {
            way: grid_plot(
                [f"{each.frames:,}" + "*" * (each.beyond_training and way == "accuracy") for each in self.lengths],
                depths,
                [each.by_depth[way] for each in self.lengths],
                title=name,
                x_label="Frames"
                + " (*: longer than it was trained for)" * (way == "accuracy" and self.lengths[-1].beyond_training),
                y_label="Depth of the needle",
            )
            for way, name in _WAYS.items()
            if getattr(self, way) is not None
        }


@dataclass
class NeedleTest:
    detective: Detective
    longest_bank: int
    video: Path | None = None
    progress: Callable[[int, int], None] = lambda done, total: None

    def run(self, segments: Sequence[int] = (), cases: int = 20, untrained: bool = True) -> Grid:
        """`cases` at each length. By default the lengths are those up to 4,000 frames that fit in the context."""
        size, room = self.detective.reading.segment_frames, Room(self.detective, [Asking(PROMPT)])
        usual = [math.ceil(frames / size) for frames in _USUAL_FRAMES]
        counts = sorted({*segments} or {count for count in usual if count * size <= room.most_frames} or {1})
        room.check("The haystack", counts[-1] * size)
        self._haystack = Haystack("test", min(_PICTURES, counts[-1] * size), self.video)
        trials = [
            (trial, self._haystack.needle(at))
            for count in counts
            for at, trial in enumerate(trials_in(count * size, cases))
        ]
        memories = {"accuracy": self.detective.memory} | (
            {"untrained": Memory(self.detective.backbone)} if untrained else {}
        )
        total, done = len(trials) * (len(memories) + 1), 0
        try:
            for way, memory in [*memories.items(), ("uniform", None)]:
                replies = self._remembered(memory, trials) if memory else self._sampled(trials)
                for (trial, needle), reply in zip(trials, replies, strict=True):
                    trial.right[way] = chosen_option(reply, COLOURS) == needle.colour
                    self.progress(done := done + 1, total)
        finally:
            self.detective.memory = memories["accuracy"]
        lengths = [
            _length(
                count,
                [trial for trial, _ in trials if trial.frames == count * size],
                room.bank_tokens(count * size) > self.longest_bank,
            )
            for count in counts
        ]
        return Grid(
            cases=len(trials), lengths=lengths, **{way: _rate([each for each, _ in trials], way) for way in _WAYS}
        )

    @torch.no_grad()
    def _remembered(self, memory: Memory, trials: Sequence[tuple[Trial, Needle]]) -> Iterator[str]:
        """The true recurrence. The segments before a needle are the same in every case, so they are read once."""
        detective, size = self.detective, self.detective.reading.segment_frames
        detective.memory = memory

        def read(first: int, stop: int, bank: Bank | None, needle: tuple[int, Needle] | None = None) -> Bank:
            segments = (self._haystack.segment(at * size, size, needle) for at in range(first, stop))
            return detective.read(segments, [Asking(PROMPT)], bank)

        most = max(1, *(trial.needle // size for trial, _ in trials))
        plain = read(0, most, None)
        for trial, needle in trials:
            before = plain.tokens(0, len(plain) // most * at) if (at := trial.needle // size) else None
            yield detective.answer(
                read(at, trial.frames // size, before, (trial.needle, needle)), PROMPT, _REPLY_TOKENS
            )

    def _sampled(self, trials: Sequence[tuple[Trial, Needle]]) -> Iterator[str]:
        chat = LocalChat(self.detective.backbone)
        for trial, needle in trials:
            places = spread((0, trial.frames), self.detective.reading.segment_frames)
            frames = [self._haystack.segment(int(at), 1, (trial.needle, needle)).frames[0] for at in places]
            yield chat.reply([Request(PROMPT, frames, trial.frames, ANSWER_START)], _REPLY_TOKENS)[0].text


def trials_in(frames: int, cases: int) -> list[Trial]:
    """The needles are spread over the whole depth, each anywhere in its own share of it."""
    chance = random.Random(frames)
    return [Trial(frames=frames, needle=int((at + chance.random()) / cases * frames)) for at in range(cases)]


def _rate(trials: Sequence[Trial], way: str) -> float | None:
    return fmean(trial.right[way] for trial in trials) if trials and way in trials[0].right else None


def _length(segments: int, trials: Sequence[Trial], beyond_training: bool) -> Length:
    bands = [[each for each in trials if each.needle * DEPTHS // each.frames == band] for band in range(DEPTHS)]
    return Length(
        segments=segments,
        frames=trials[0].frames,
        beyond_training=beyond_training,
        by_depth={way: [_rate(band, way) for band in bands] for way in trials[0].right},
        **{way: _rate(trials, way) for way in _WAYS},
    )
