"""How each method works through a dataset's videos, writing each prediction as it is made."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import TYPE_CHECKING

from inference.cache import MediaCache
from inference.cases import Case
from inference.errors import VideoError
from inference.evaluation.answering import Answerer
from inference.evaluation.folders import RunFolder
from inference.evaluation.predictions import Prediction
from inference.evaluation.prompting import Prompter
from inference.evaluation.showing import Shown
from inference.evaluation.sittings import Materials, Sitting
from inference.models.chat import ChatModel
from inference.subtitles.cues import Cue

if TYPE_CHECKING:
    from inference.detective.asking import VideoDetective

Method = Callable[[Sequence[Sitting], int, Sequence[RunFolder]], Iterator[None]]
"""It takes the number of frames too, and yields as each case is written."""


def from_frames(
    model: ChatModel,
    prompter: Prompter,
    materials: Materials,
    cache: MediaCache,
    sittings: Sequence[Sitting],
    frames: int,
    folders: Sequence[RunFolder],
) -> Iterator[None]:
    """The baseline and CLEAR. The next video is decoded while the model works on this one."""

    def answer(case: Case, sitting: Sitting, shown: Shown, cues: list[Cue] | None) -> None:
        unanswered = lacking(folders, case)
        made = Answerer(model, prompter).predictions(case, shown, cues, [folder.run.steering for folder in unanswered])
        for folder, prediction in zip(unanswered, made, strict=True):
            folder.add(materials.stamped(prediction, sitting, cues))

    def until(left: int) -> Iterator[None]:
        while len(running) > left:
            for ended in wait(running, return_when=FIRST_COMPLETED).done:
                running.remove(ended)
                yield ended.result()

    running: set[Future[None]] = set()
    pool = ThreadPoolExecutor(model.concurrency)
    try:
        for sitting in sittings:
            if not (cases := [case for case in sitting.cases if lacking(folders, case)]):
                continue
            try:
                shown = sitting.shown(frames, model.frame_size, cache)
            except VideoError as error:
                for case in cases:
                    fail(folders, case, str(error))
                    yield
                continue
            for folder in folders:
                folder.keep_thumbnails(cases[0], shown)
            running |= {pool.submit(answer, case, sitting, shown, materials.cues(case, sitting)) for case in cases}
            yield from until(max(model.concurrency, len(cases)))
        yield from until(0)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def from_memory(
    detective: "VideoDetective",
    prompter: Prompter,
    materials: Materials,
    sittings: Sequence[Sitting],
    frames: int,
    folders: Sequence[RunFolder],
) -> Iterator[None]:
    [folder] = folders
    for sitting in sittings:
        assert sitting.video
        cases = [(case, materials.cues(case, sitting)) for case in sitting.cases if folder.lacks(case)]
        try:
            made = detective.predictions(sitting.video, sitting.window, cases, prompter, frames)
            for (_, cues), prediction in zip(cases, made, strict=True):
                folder.add(materials.stamped(prediction, sitting, cues))
                yield
        except VideoError as error:
            for case in filter(folder.lacks, sitting.cases):
                fail(folders, case, str(error))
                yield


def lacking(folders: Sequence[RunFolder], case: Case) -> list[RunFolder]:
    return [folder for folder in folders if folder.lacks(case)]


def fail(folders: Sequence[RunFolder], case: Case, cause: str) -> None:
    for folder in lacking(folders, case):
        folder.add(Prediction(id=case.id, reply=None, case_hash=case.digest(), failure=cause))
