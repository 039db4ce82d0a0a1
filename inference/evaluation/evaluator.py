"""A model and a dataset, and the work of filling run folders with its answers."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from inference.cache import MediaCache
from inference.cases import Case
from inference.clear.steering import Steering
from inference.datasets import Dataset, VideoFinder
from inference.errors import ModelError, ReelproofError, VideoError
from inference.evaluation.answering import Answerer
from inference.evaluation.folders import RunFolder, Shard
from inference.evaluation.metrics import Marked, Scores
from inference.evaluation.predictions import MOST_FRAMES, Prediction, Run, ViewName
from inference.evaluation.report import render_report
from inference.evaluation.scoring import scored
from inference.evaluation.showing import Shown
from inference.evaluation.sittings import Materials, Sitting
from inference.fingerprints import fingerprint
from inference.formats import format_named
from inference.models import defaults
from inference.models.chat import ChatModel, load_backbone, load_chat_model, provider_of
from inference.models.revisions import revision_of
from inference.subtitles.cues import Cue
from inference.subtitles.for_cases import SubtitleFinder

Progress = Callable[[int, int], None]


@dataclass
class Evaluator:
    dataset: Dataset
    model: str = defaults.VISION_LANGUAGE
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
    judge: ChatModel | None = None
    progress: Progress = lambda done, total: None

    def __post_init__(self) -> None:
        self._local = provider_of(self.model) == "local"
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

    def folder(self, out: Path, frames: int, steering: Steering | None, shard: Shard | None = None) -> RunFolder:
        sees = self.view in ("video", "evidence")
        if not 1 <= frames <= MOST_FRAMES:
            raise ReelproofError(f"A run takes 1 to {MOST_FRAMES} frames a video, not {frames}.")
        if steering and not sees:
            raise ReelproofError(f"CLEAR needs frames, and --view {self.view} shows none. Use --method baseline.")
        if steering and not self._local:
            raise ModelError(f"{self.model} is hosted, so its hidden states cannot be steered. Name a local model.")
        run = Run(
            model=self.model,
            revision=revision_of(self.model.removeprefix("local:")) if self._local else None,
            dtype=self.dtype,
            method="clear" if steering else "baseline",
            steering=steering,
            frames=frames if sees else 0,
            view=self.view,
            subtitles=True if self._lines else None,
            rotate=self.rotate,
            cases=fingerprint([self._asked(case) for case in self.dataset.cases]),
            dataset=Path(os.path.relpath(self.dataset.path.resolve(), out.resolve())).as_posix(),
            format=self.dataset.format,
            split=self.split,
        )
        return RunFolder(out, run, shard)

    def fill(self, folders: Sequence[RunFolder], shard: Shard | None = None) -> None:
        """Ask what the folders lack. Those with the same number of frames share their forward passes."""
        cases = _shard_of(self.dataset.cases, shard)
        waiting = [case for case in cases if any(folder.lacks(case) for folder in folders)]
        if not waiting:
            return
        sittings, failures = self._materials.sittings(waiting, self.allow_missing, resumed=len(waiting) < len(cases))
        budgets = defaultdict(list)
        for folder in folders:
            budgets[folder.run.frames].append(folder)
        with ExitStack() as stack:
            answerer = self._answerer(folders, stack) if sittings else None
            for folder in folders:
                stack.enter_context(folder.writing())
            for case, cause in failures:
                _fail(folders, case, cause)
            total = len(cases) * len(budgets)
            asked = [case for sitting in sittings for case in sitting.cases]
            done = total - sum(bool(_lacking(alike, case)) for alike in budgets.values() for case in asked)
            self.progress(done, total)
            for frames, alike in sorted(budgets.items(), reverse=True):
                for _ in self._answered(answerer, sittings, frames, alike) if answerer else ():
                    self.progress(done := done + 1, total)

    def unanswered(self, folder: RunFolder) -> int:
        """How many cases other shards have yet to answer."""
        folder.read()
        return sum(case.id not in folder.made for case in self.dataset.cases)

    def finish(self, folder: RunFolder) -> tuple[Scores, list[Marked]]:
        """Write the scores and the report."""
        cases = self.dataset.cases
        scores, marked = scored(self.dataset, folder.made, self.judge)
        report = render_report(self.dataset.path.resolve().name, folder.run, scores, marked, folder.thumbnails(cases))
        folder.finish(cases, scores.model_dump_json(indent=2), report)
        return scores, marked

    def _asked(self, case: Case) -> list[object]:
        asked: list[object] = [case.digest(), case.kind, case.video_sha256 or case.video]
        return asked + [case.evidence] * (self.view == "evidence") + [case.subtitles] * bool(self._lines)

    def _answerer(self, folders: Sequence[RunFolder], stack: ExitStack) -> Answerer:
        if self._local:
            from inference.clear.chat import ClearChat
            from inference.models.loading import dtype_name

            for folder in folders:
                folder.use_dtype(dtype_name(self.dtype))
            if any(folder.run.steering for folder in folders):
                model: ChatModel = ClearChat(load_backbone(self.model, self.dtype), None, self._cache)
            else:
                model = load_chat_model(self.model, self.dtype, self._cache)
        else:
            from inference.models.connecting import connected

            model = stack.enter_context(connected(self.model, self.url))
        if folders[0].run.frames and not model.frame_size:
            raise ModelError(f"{self.model} takes no pictures. Use it with --view question or --view subtitles.")
        return Answerer(model, self.rotate, format_named(self.dataset.format) if self.dataset.format else None)

    def _answered(
        self, answerer: Answerer, sittings: Sequence[Sitting], frames: int, folders: Sequence[RunFolder]
    ) -> Iterator[None]:
        """Yields as each case is written. The next video is decoded while the model works on this one."""

        def answer(case: Case, shown: Shown, cues: list[Cue] | None) -> None:
            lacking = _lacking(folders, case)
            made = answerer.predictions(case, shown, cues, [folder.run.steering for folder in lacking])
            for folder, prediction in zip(lacking, made, strict=True):
                folder.add(prediction)

        def until(left: int) -> Iterator[None]:
            while len(running) > left:
                for ended in wait(running, return_when=FIRST_COMPLETED).done:
                    running.remove(ended)
                    yield ended.result()

        running: set[Future[None]] = set()
        pool = ThreadPoolExecutor(answerer.model.concurrency)
        try:
            for sitting in sittings:
                if not (cases := [case for case in sitting.cases if _lacking(folders, case)]):
                    continue
                try:
                    shown = sitting.shown(frames, answerer.model.frame_size, self._cache)
                except VideoError as error:
                    for case in cases:
                        _fail(folders, case, str(error))
                        yield
                    continue
                for folder in folders:
                    folder.keep_thumbnails(cases[0], shown)
                running |= {pool.submit(answer, case, shown, self._materials.cues(case, sitting)) for case in cases}
                yield from until(max(answerer.model.concurrency, len(cases)))
            yield from until(0)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _lacking(folders: Sequence[RunFolder], case: Case) -> list[RunFolder]:
    return [folder for folder in folders if folder.lacks(case)]


def _fail(folders: Sequence[RunFolder], case: Case, cause: str) -> None:
    for folder in _lacking(folders, case):
        folder.add(Prediction(id=case.id, reply=None, case_hash=case.digest(), failure=cause))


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
