"""`eval` and `score`."""

import time
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, Dataset, Videos, WorkspaceFolder
from curation_app.cli.output import note, print_json, print_table
from inference.errors import ReelproofError
from inference.models import defaults

if TYPE_CHECKING:
    from inference.evaluation.metrics import Scores
    from inference.models.chat import ChatModel


class Method(StrEnum):
    BASELINE = "baseline"
    CLEAR = "clear"


Split = Annotated[str | None, typer.Option(metavar="NAME", help="train, validation, test or all. [default: test]")]
Judge = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="Grade GLVC reasons with openai:MODEL, gemini:MODEL or a local model."),
]
JudgeUrl = Annotated[str | None, typer.Option(metavar="URL", help="An OpenAI-compatible server for the judge.")]


def eval_(
    dataset: Dataset,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the predictions, scores and report.")],
    model: Annotated[
        str, typer.Option(metavar="ID", help="A Hugging Face name or a folder.")
    ] = defaults.VISION_LANGUAGE,
    method: Annotated[Method, typer.Option(help="How the model is run.")] = Method.BASELINE,
    frames: Annotated[int, typer.Option(min=1, max=4096, metavar="N", help="Frames a video.")] = defaults.FRAMES,
    alpha: Annotated[float | None, typer.Option(min=0, help="CLEAR's strength. [default: 0.15]")] = None,
    tau: Annotated[float | None, typer.Option(min=0, max=2, help="CLEAR's threshold. [default: 0.15]")] = None,
    subtitles: Annotated[bool, typer.Option("--subtitles", help="Give the model the subtitles too.")] = False,
    split: Split = None,
    judge: Judge = None,
    judge_url: JudgeUrl = None,
    videos: Videos = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Run a model on a dataset and score it. Videos are also sought in the workspace, if there is one."""
    from curation_app.cli.progress import bars, time_left
    from curation_app.dialogue import cues_for
    from curation_app.library import file_for
    from curation_app.workspace import Workspace
    from inference.clear.steering import Steering
    from inference.datasets import VideoFinder
    from inference.evaluation.run import evaluate
    from inference.subtitles.for_cases import SubtitleFinder

    given = {name: value for name, value in {"alpha": alpha, "tau": tau}.items() if value is not None}
    if given and method != Method.CLEAR:
        raise ReelproofError(f"--{min(given)} is a setting of --method clear.")
    clear = Steering(**given) if method == Method.CLEAR else None
    opened = Workspace(workspace) if Workspace.exists(workspace) else None
    finder = VideoFinder(dataset, videos, lambda case: file_for(opened, case) if opened else None)
    lines = subtitles and SubtitleFinder(dataset, lambda case: cues_for(opened, case) if opened else None)
    with _judging(judge, judge_url) as grader, bars() as progress:
        bar, reports = progress.add_task("Answering", total=None, left=""), []

        def report(done: int, total: int) -> None:
            reports.append(time.monotonic())
            left = (
                time_left((total - done) * (reports[-1] - reports[0]) / (len(reports) - 1)) if len(reports) > 3 else ""
            )
            progress.update(bar, completed=done, total=total, left=left)

        scores = evaluate(
            dataset,
            out,
            model=model,
            frames=frames,
            clear=clear,
            finder=finder,
            split=split,
            subtitles=lines,
            judge=grader,
            progress=report,
        )
    _print_scores(scores, as_json)
    note(f"The report is {out / 'report.html'}")


def score(
    dataset: Dataset,
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="A JSON Lines file, or a folder that eval wrote.")
    ],
    split: Split = None,
    judge: Judge = None,
    judge_url: JudgeUrl = None,
    as_json: AsJson = False,
) -> None:
    """Score predictions. It needs no videos."""
    from inference.evaluation.run import score_files

    with _judging(judge, judge_url) as grader:
        _print_scores(score_files(dataset, predictions, split=split, judge=grader), as_json)


def _judging(judge: str | None, url: str | None) -> AbstractContextManager["ChatModel | None"]:
    if judge is None:
        return nullcontext()
    from inference.models.connecting import connected

    return connected(judge, url)


def _print_scores(scores: "Scores", as_json: bool) -> None:
    from inference.evaluation.report import HEADINGS, table_notes, table_rows

    if as_json:
        print_json(scores.model_dump())
    else:
        print_table(HEADINGS, table_rows(scores))
        print(*table_notes(scores), sep="\n")
