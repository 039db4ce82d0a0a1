"""What `eval`, `score`, `study` and `calibrate` share: their options, and opening what those name."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curation_app.cli.output import note
from inference.errors import ReelproofError

if TYPE_CHECKING:
    from inference.clear.steering import Steering
    from inference.datasets import Dataset, VideoFinder
    from inference.evaluation.evaluator import Evaluator
    from inference.models.chat import ChatModel
    from inference.subtitles.for_cases import SubtitleFinder


class DataType(StrEnum):
    FLOAT32 = "float32"
    BFLOAT16 = "bfloat16"
    FLOAT16 = "float16"


AnyDataset = Annotated[
    Path, typer.Argument(metavar="DATASET", help="A release folder, a case file, or a public benchmark's own file.")
]
Format = Annotated[
    str | None, typer.Option("--format", metavar="NAME", help="The public benchmark, such as videomme or nextgqa.")
]
Split = Annotated[str | None, typer.Option(metavar="NAME", help="train, validation, test or all. [default: test]")]
LocalModel = Annotated[str, typer.Option("--model", metavar="ID", help="A Hugging Face name or a folder.")]
Dtype = Annotated[DataType | None, typer.Option(help="A local model's data type. [default: by the hardware]")]
Frames = Annotated[int, typer.Option(metavar="N", help="Frames a video.")]
Alpha = Annotated[float | None, typer.Option(min=0, metavar="X", help="CLEAR's strength. [default: 0.15]")]
Tau = Annotated[float | None, typer.Option(min=0, max=2, metavar="X", help="CLEAR's threshold. [default: 0.15]")]
Fps = Annotated[
    float | None, typer.Option(metavar="X", help="VideoDetective's frames a second. [default: the memory's, or 1]")
]
Ratio = Annotated[
    int | None,
    typer.Option(metavar="N", help="VideoDetective's visual tokens a memory token. [default: the memory's, or 16]"),
]
WithSubtitles = Annotated[bool, typer.Option("--subtitles", help="Give the model the subtitles too.")]
AllowMissing = Annotated[
    bool, typer.Option("--allow-missing", help="Go on when videos are missing, and mark their cases wrong.")
]
Judge = Annotated[
    str | None,
    typer.Option(
        metavar="MODEL", help="Grade reasons and open answers with openai:MODEL, gemini:MODEL or a local model."
    ),
]
JudgeUrl = Annotated[str | None, typer.Option(metavar="URL", help="An OpenAI-compatible server for the judge.")]


def steering_of(**settings: object) -> "Steering":
    from pydantic import ValidationError

    from inference.causes import explain
    from inference.clear.steering import Steering

    try:
        return Steering.model_validate({name: value for name, value in settings.items() if value is not None})
    except ValidationError as error:
        raise ReelproofError(explain(error)) from None


def judging(judge: str | None, url: str | None) -> AbstractContextManager["ChatModel | None"]:
    if judge is None:
        if url:
            raise ReelproofError("--judge-url needs a --judge, as in openai:MODEL.")
        return nullcontext()
    from inference.models.connecting import connected

    return connected(judge, url)


def finders(
    videos: Path | None, workspace: Path, subtitles: bool
) -> Callable[[Path], tuple["VideoFinder", "SubtitleFinder | None"]]:
    """For any dataset. Videos and subtitles are also sought in the workspace, if there is one."""
    from curation_app.dialogue import cues_for
    from curation_app.library import file_for
    from curation_app.workspace import Workspace
    from inference.datasets import VideoFinder
    from inference.subtitles.for_cases import SubtitleFinder

    opened = Workspace(workspace) if Workspace.exists(workspace) else None
    return lambda dataset: (
        VideoFinder(dataset, videos, lambda case: file_for(opened, case) if opened else None),
        SubtitleFinder(dataset, lambda case: cues_for(opened, case) if opened else None) if subtitles else None,
    )


@contextmanager
def evaluating(
    dataset: "Dataset", videos: Path | None, workspace: Path, subtitles: bool, dtype: DataType | None, **settings: Any
) -> Iterator["Evaluator"]:
    """With a progress bar."""
    from curation_app.cli.progress import bars, time_left
    from inference.evaluation.evaluator import Evaluator

    finder, lines = finders(videos, workspace, subtitles)(dataset.path)
    with bars() as progress:
        bar, reports = progress.add_task("Answering", total=None, left=""), []

        def report(done: int, total: int) -> None:
            reports.append(time.monotonic())
            each = (reports[-1] - reports[0]) / max(1, len(reports) - 1)
            progress.update(
                bar, completed=done, total=total, left=time_left((total - done) * each) * (len(reports) > 3)
            )

        try:
            yield Evaluator(
                dataset,
                finder=finder,
                subtitles=lines or False,
                dtype=dtype and dtype.value,
                progress=report,
                warn=note,
                **settings,
            )
        except KeyboardInterrupt:
            note("Stopped. The same command goes on from here.")
            raise
