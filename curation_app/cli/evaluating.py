"""`eval` and `score`."""

import time
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, Dataset, Videos, WorkspaceFolder
from curation_app.cli.output import note, print_json, print_table
from inference.models import defaults

if TYPE_CHECKING:
    from inference.evaluation.metrics import Scores


class Method(StrEnum):
    BASELINE = "baseline"


def eval_(
    dataset: Dataset,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the predictions, scores and report.")],
    model: Annotated[
        str, typer.Option(metavar="ID", help="A Hugging Face name or a folder.")
    ] = defaults.VISION_LANGUAGE,
    method: Annotated[Method, typer.Option(help="How the model is run.")] = Method.BASELINE,
    frames: Annotated[int, typer.Option(min=1, max=4096, metavar="N", help="Frames a video.")] = defaults.FRAMES,
    videos: Videos = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Run a model on a dataset and score it. Videos are also sought in the workspace, if there is one."""
    from curation_app.cli.progress import bars, time_left
    from curation_app.library import file_for
    from curation_app.workspace import Workspace
    from inference.datasets import VideoFinder
    from inference.evaluation.run import evaluate

    known = partial(file_for, Workspace(workspace)) if Workspace.exists(workspace) else lambda _: None
    with bars() as progress:
        bar, reports = progress.add_task("Answering", total=None, left=""), []

        def report(done: int, total: int) -> None:
            reports.append(time.monotonic())
            left = (
                time_left((total - done) * (reports[-1] - reports[0]) / (len(reports) - 1)) if len(reports) > 3 else ""
            )
            progress.update(bar, completed=done, total=total, left=left)

        finder = VideoFinder(dataset, videos, known)
        scores = evaluate(dataset, out, model=model, frames=frames, finder=finder, progress=report)
    _print_scores(scores, as_json)
    note(f"The report is {out / 'report.html'}")


def score(
    dataset: Dataset,
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="A JSON Lines file, or a folder that eval wrote.")
    ],
    as_json: AsJson = False,
) -> None:
    """Score predictions. It needs no videos."""
    from inference.evaluation.run import score_files

    _print_scores(score_files(dataset, predictions), as_json)


def _print_scores(scores: "Scores", as_json: bool) -> None:
    from inference.evaluation.report import HEADINGS, table_notes, table_rows

    if as_json:
        print_json(scores.model_dump())
    else:
        print_table(HEADINGS, table_rows(scores))
        print(*table_notes(scores), sep="\n")
