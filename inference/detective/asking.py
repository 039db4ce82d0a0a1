"""VideoDetective on cases, and on one video and one question."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from inference.cache import MediaCache
from inference.cases import Case, question_on
from inference.detective.bank import Bank
from inference.detective.memory import load_memory
from inference.detective.recurrence import Asking, Detective
from inference.detective.room import Room
from inference.detective.segments import read_segments
from inference.detective.settings import read_card
from inference.evaluation.answering import Answerer
from inference.evaluation.predictions import Prediction
from inference.evaluation.prompting import Prompter
from inference.evaluation.showing import Shown
from inference.models.chat import Reply, Request, load_backbone
from inference.prompts import ANSWER_START
from inference.replies import chosen_option, stated_reason, time_clues
from inference.spans import Span
from inference.subtitles.cues import Cue, retimed
from inference.video.reader import Video

_CASES_A_BATCH = 8


@dataclass(frozen=True)
class Finding:
    """`choice` counts from 0. `reason` and `clues` are given where they were asked for."""

    text: str
    choice: int | None
    reason: str
    clues: list[Span]
    beyond_training: bool
    """Whether the video is longer than the memory was trained for."""


class VideoDetective:
    """
    >>> finding = VideoDetective("memory").ask("film.mp4", "Who took the key?", ["The cook", "The maid"])
    >>> finding.choice, finding.clues
    """

    def __init__(
        self,
        memory: str | Path,
        model: str | None = None,
        *,
        fps: float | None = None,
        ratio: int | None = None,
        dtype: str | None = None,
        cache: MediaCache | None = None,
    ) -> None:
        """The model, frame rate and ratio are by default those that the memory was trained with."""
        self.card = read_card(Path(memory))
        reading, backbone = (
            self.card.reading.changed(fps=fps, ratio=ratio),
            load_backbone(model or self.card.backbone, dtype),
        )
        trained = load_memory(Path(memory), backbone).to(backbone.model.dtype)
        self.detective = Detective(backbone, trained, reading, cache)

    def ask(
        self, video: str | Path, question: str, options: Sequence[str] | None = None, *, clues: bool = True
    ) -> Finding:
        case, opened = question_on(video, question, options, "glvc" if clues else "qa"), Video(video)
        self.check([(opened, (0.0, opened.duration), [case])], Prompter())
        [made] = self.predictions(opened, (0.0, opened.duration), [(case, None)], Prompter())
        reply = made.reply or ""
        return Finding(
            reply.removeprefix(ANSWER_START).strip(),
            chosen_option(reply, case.options) if case.options else None,
            stated_reason(reply) if clues else "",
            time_clues(reply) if clues else [],
            bool(made.beyond_training),
        )

    def check(
        self, work: Sequence[tuple[Video, Span, Sequence[Case]]], prompter: Prompter, most_frames: int | None = None
    ) -> None:
        """Refuse the longest window, if its bank would overflow the context."""
        askings = [Asking(prompter.prompts(case)[0]) for _, _, cases in work for case in cases]
        video, window, _ = max(work, key=lambda each: each[1][1] - each[1][0])
        frames = len(self.detective.reading.times(window, most_frames))
        Room(self.detective, askings).check(str(video.path), frames, window[1] - window[0])

    def predictions(
        self,
        video: Video,
        window: Span,
        cases: Sequence[tuple[Case, Sequence[Cue] | None]],
        prompter: Prompter,
        most_frames: int | None = None,
    ) -> Iterator[Prediction]:
        """Cases on one window, each with its subtitles. They are read in batches, which share the vision features."""
        detective, reading = self.detective, self.detective.reading
        times = reading.times(window, most_frames)
        for first in range(0, len(cases), _CASES_A_BATCH):
            batch = cases[first : first + _CASES_A_BATCH]
            askings = [
                Asking(prompt, retimed(prompter.allowed(cues or (), times), -window[0]))
                for case, cues in batch
                for prompt in prompter.prompts(case)
            ]
            with torch.no_grad():
                segments = read_segments(video, window, times, reading.segment_frames, detective.frame_size)
                bank = detective.read(segments, askings)
            rows = map(bank.row, range(len(askings)))
            for case, cues in batch:
                recall = _Recall(detective, {prompt: next(rows) for prompt in prompter.prompts(case)})
                [made] = Answerer(recall, prompter).predictions(case, Shown(window, times), None, [None])
                share, beyond = None if cues is None else 1.0, len(bank) > self.card.longest_bank
                yield made.model_copy(update={"subtitle_share": share, "beyond_training": beyond})


@dataclass(frozen=True)
class _Recall:
    """Replies to the prompts that a video was read for."""

    detective: Detective
    banks: dict[str, Bank]

    @property
    def name(self) -> str:
        return self.detective.backbone.name

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[Reply]:
        return [
            Reply(self.detective.answer(self.banks[each.text], each.text, max_tokens, each.reply_start))
            for each in requests
        ]
