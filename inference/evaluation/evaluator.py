"""A model and a dataset, and the work of filling run folders with its answers."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

from inference.cache import MediaCache
from inference.case_flags import NO_VIDEO, flags
from inference.cases import Case
from inference.causes import listing, some
from inference.clear.steering import Steering
from inference.datasets import Dataset, VideoFinder
from inference.detective.settings import checkpoint_in, read_card
from inference.errors import ModelError, ReelproofError
from inference.evaluation.folders import RunFolder, Shard
from inference.evaluation.methods import Method, fail, from_frames, from_memory, lacking
from inference.evaluation.metrics import Marked, Scores
from inference.evaluation.predictions import MOST_FRAMES, Run, ViewName
from inference.evaluation.prompting import Prompter
from inference.evaluation.report import render_report
from inference.evaluation.scoring import scored
from inference.evaluation.sittings import Materials, Sitting
from inference.fingerprints import file_sha256, fingerprint
from inference.formats import format_named
from inference.models import defaults
from inference.models.chat import ChatModel, load_backbone, load_chat_model, provider_of
from inference.models.revisions import revision_of
from inference.subtitles.for_cases import SubtitleFinder

Progress = Callable[[int, int], None]


@dataclass
class Evaluator:
    dataset: Dataset
    model: str = ""
    """By default the memory's backbone, or else the default model."""
    url: str | None = None
    """An OpenAI-compatible server of one's own."""
    dtype: str | None = None
    view: ViewName = "video"
    rotate: bool = False
    finder: VideoFinder | None = None
    subtitles: bool | SubtitleFinder = False
    split: str | None = None
    allow_missing: bool = False
    """Whether a case that cannot be shown is marked wrong, where otherwise the run is refused."""
    memory: str | Path | None = None
    """With a trained memory the method is VideoDetective, at its own frame rate and ratio unless these are given."""
    fps: float | None = None
    ratio: int | None = None
    judge: ChatModel | None = None
    progress: Progress = lambda done, total: None
    warn: Callable[[str], None] = warnings.warn
    """It is told of odd cases before the model loads."""

    def __post_init__(self) -> None:
        self._card = read_card(Path(self.memory)) if self.memory else None
        self.model = self.model or (self._card.backbone if self._card else defaults.VISION_LANGUAGE)
        self._prompter = Prompter(self.rotate, format_named(self.dataset.format) if self.dataset.format else None)
        self._local = provider_of(self.model) == "local"
        if self.view not in get_args(ViewName):
            raise ReelproofError(f"The view is one of {', '.join(get_args(ViewName))}, not {self.view!r}.")
        if self.view == "question" and self.subtitles:
            raise ReelproofError("--view question shows no subtitles. For those alone, use --view subtitles.")
        if self._local and self.url:
            raise ReelproofError(f"A server's address needs a hosted model, as in openai:{self.model}")
        if self.dtype and not self._local:
            raise ReelproofError("--dtype is a setting of local models.")
        self._lines = self.subtitles if isinstance(self.subtitles, SubtitleFinder) else None
        if not self._lines and (self.subtitles or self.view == "subtitles"):
            self._lines = SubtitleFinder(self.dataset.path)
        self._materials = Materials(self.view, self.finder or VideoFinder(self.dataset.path), self._lines)
        self._cache = MediaCache()

    def folder(self, out: Path, frames: int | None, steering: Steering | None, shard: Shard | None = None) -> RunFolder:
        sees = self.view in ("video", "evidence")
        if frames is not None and not 1 <= frames <= MOST_FRAMES:
            raise ReelproofError(f"A run takes 1 to {MOST_FRAMES} frames a video, not {frames}.")
        if steering and not sees:
            raise ReelproofError(f"CLEAR needs frames, and --view {self.view} shows none. Use --method baseline.")
        if steering and not self._local:
            raise ModelError(f"{self.model} is hosted, so its hidden states cannot be steered. Name a local model.")
        if self.memory and (steering or self.view != "video" or not self._local):
            raise ReelproofError("VideoDetective runs on a local model and the whole video, without CLEAR.")
        run = Run(
            model=self.model,
            revision=revision_of(self.model.removeprefix("local:")) if self._local else None,
            server=self.url and fingerprint(self.url.rstrip("/")),
            dtype=self.dtype,
            method="detective" if self.memory else "clear" if steering else "baseline",
            steering=steering,
            memory=file_sha256(checkpoint_in(Path(self.memory)))[:24] if self.memory else None,
            reading=self._card and self._card.reading.changed(fps=self.fps, ratio=self.ratio),
            frames=(frames or (0 if self.memory else defaults.FRAMES)) if sees else 0,
            view=self.view,
            subtitles=True if self._lines else None,
            rotate=self.rotate,
            cases=fingerprint([self._asked(case) for case in self.dataset.cases]),
            dataset=Path(os.path.relpath(self.dataset.path.resolve(), out.resolve())).as_posix(),
            format=self.dataset.format,
            split=self.split,
        )
        folder = RunFolder(out, run, shard)
        if changed := self._materials.changed(
            [(case, folder.made[case.id]) for case in self.dataset.cases if not folder.lacks(case)]
        ):
            raise ReelproofError(f"{listing(changed)}\n{out} holds answers from before that. Choose another --out.")
        return folder

    def fill(self, folders: Sequence[RunFolder], shard: Shard | None = None) -> None:
        """Ask what the folders lack. Those with the same number of frames share their forward passes."""
        cases = _shard_of(self.dataset.cases, shard)
        waiting = [case for case in cases if any(folder.lacks(case) for folder in folders)]
        if not waiting:
            return
        sittings, failures = self._materials.sittings(waiting, self.allow_missing, resumed=len(waiting) < len(cases))
        self._warn_of(sittings)
        budgets = defaultdict(list)
        for folder in folders:
            budgets[folder.run.frames].append(folder)
        with ExitStack() as stack:
            method = self._method(folders, sittings, stack) if sittings else None
            for folder in folders:
                stack.enter_context(folder.writing())
            for case, cause in failures:
                fail(folders, case, cause)
            total = len(cases) * len(budgets)
            asked = [case for sitting in sittings for case in sitting.cases]
            done = total - sum(bool(lacking(alike, case)) for alike in budgets.values() for case in asked)
            self.progress(done, total)
            for frames, alike in sorted(budgets.items(), reverse=True):
                for _ in method(sittings, frames, alike) if method else ():
                    self.progress(done := done + 1, total)

    def unanswered(self, folder: RunFolder) -> int:
        """How many cases other shards have yet to answer."""
        folder.read()
        return sum(case.id not in folder.made for case in self.dataset.cases)

    def finish(self, folder: RunFolder) -> tuple[Scores, list[Marked]]:
        """Write the scores and the report."""
        cases = self.dataset.cases
        if all(folder.made[case.id].reply is None for case in cases):
            raise ModelError(f"No case was answered: {folder.made[cases[0].id].failure}")
        scores, marked = scored(self.dataset, folder.made, self.judge)
        report = render_report(self.dataset.path.resolve().name, folder.run, scores, marked, folder.thumbnails(cases))
        folder.finish(cases, scores.model_dump_json(indent=2), report)
        return scores, marked

    def _warn_of(self, sittings: Sequence[Sitting]) -> None:
        """A public benchmark's loader has its own notes."""
        flagged = defaultdict(list)
        for sitting in () if self.dataset.format else sittings:
            for case in sitting.cases:
                for flag in {*flags(case, sitting.video.duration if sitting.video else None)} - {NO_VIDEO}:
                    flagged[flag].append(case.id)
        for flag, ids in sorted(flagged.items()):
            self.warn(f"Case {some(ids)}: {flag}.")

    def _asked(self, case: Case) -> list[object]:
        asked: list[object] = [case.digest(), case.kind, case.video_sha256 or case.video]
        return asked + [case.evidence] * (self.view == "evidence") + [case.subtitles] * bool(self._lines)

    def _method(self, folders: Sequence[RunFolder], sittings: Sequence[Sitting], stack: ExitStack) -> Method:
        """This loads the model."""
        if self._local:
            from inference.clear.chat import ClearChat
            from inference.models.loading import dtype_name

            for folder in folders:
                folder.use_dtype(dtype_name(self.dtype))
            if self.memory:
                from inference.detective.asking import VideoDetective

                detective = VideoDetective(
                    self.memory, self.model, fps=self.fps, ratio=self.ratio, dtype=self.dtype, cache=self._cache
                )
                work = [(each.video, each.window, each.cases) for each in sittings if each.video]
                detective.check(work, self._prompter, folders[0].run.frames)
                return partial(from_memory, detective, self._prompter, self._materials)
            if any(folder.run.steering for folder in folders):
                model: ChatModel = ClearChat(load_backbone(self.model, self.dtype), None, self._cache)
            else:
                model = load_chat_model(self.model, self.dtype, self._cache)
        else:
            from inference.models.connecting import connected

            model = stack.enter_context(connected(self.model, self.url))
        if folders[0].run.frames and not model.frame_size:
            raise ModelError(f"{self.model} takes no pictures. Use it with --view question or --view subtitles.")
        return partial(from_frames, model, self._prompter, self._materials, self._cache)


def _shard_of(cases: Sequence[Case], shard: Shard | None) -> list[Case]:
    """Whole videos, the one with the most cases first, each to the shard that has the fewest so far."""
    which, count = shard or (1, 1)
    if not 1 <= which <= count:
        raise ReelproofError(f"There is no shard {which} of {count}. They count from 1.")
    by_video = defaultdict(list)
    for case in cases:
        by_video[case.video].append(case)
    shards: list[list[Case]] = [[] for _ in range(min(count, len(by_video)))]
    for its_cases in sorted(by_video.values(), key=len, reverse=True):
        min(shards, key=len).extend(its_cases)
    return shards[which - 1] if which <= len(shards) else []
