"""`eval` and `score`."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation_app.cli import eval_options as shared
from curation_app.cli.gpus import on_each_gpu
from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, Videos, WorkspaceFolder
from curation_app.cli.output import note, plural, print_json, print_table
from inference.errors import ReelproofError
from inference.models import defaults

if TYPE_CHECKING:
    from inference.evaluation.metrics import Scores


class Method(StrEnum):
    BASELINE = "baseline"
    CLEAR = "clear"
    DETECTIVE = "detective"


class View(StrEnum):
    VIDEO = "video"
    QUESTION = "question"
    SUBTITLES = "subtitles"
    EVIDENCE = "evidence"


def eval_(
    dataset: shared.AnyDataset,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the predictions, scores and report.")],
    model: Annotated[
        str,
        typer.Option(
            metavar="ID",
            help="A Hugging Face name, a folder, openai:MODEL or gemini:MODEL. "
            f"[default: the memory's, or {defaults.VISION_LANGUAGE}]",
            show_default=False,
        ),
    ] = "",
    url: Annotated[str | None, typer.Option("--url", metavar="URL", help="A server for an openai: model.")] = None,
    dtype: shared.Dtype = None,
    method: Annotated[Method, typer.Option(help="How the model is run.")] = Method.BASELINE,
    frames: Annotated[
        int | None,
        typer.Option(metavar="N", help="Frames a video. [default: 64, or as VideoDetective needs]"),
    ] = None,
    alpha: shared.Alpha = None,
    tau: shared.Tau = None,
    memory: Annotated[Path | None, typer.Option(metavar="DIR", help="VideoDetective's trained memory.")] = None,
    fps: shared.Fps = None,
    ratio: shared.Ratio = None,
    view: Annotated[
        View, typer.Option(help="Show the video, or only the question, subtitles or evidence.")
    ] = View.VIDEO,
    subtitles: shared.WithSubtitles = False,
    rotate: Annotated[bool, typer.Option("--rotate", help="Ask again with each option in each place.")] = False,
    format_: shared.Format = None,
    split: shared.Split = None,
    shard: Annotated[str | None, typer.Option(metavar="K/N", help="Do only the Kth of N parts, from 1.")] = None,
    gpus: Annotated[str | None, typer.Option(metavar="0,1", help="Run a shard on each of these GPUs.")] = None,
    judge: shared.Judge = None,
    judge_url: shared.JudgeUrl = None,
    videos: Videos = None,
    allow_missing: shared.AllowMissing = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Run a model on a dataset and score it. Videos are also sought in the workspace, if there is one."""
    from inference.datasets import open_dataset
    from inference.detective.settings import HOW_TO_TRAIN

    if method != Method.CLEAR and (alpha, tau) != (None, None):
        raise ReelproofError("--alpha and --tau are settings of --method clear.")
    if method != Method.DETECTIVE and (memory, fps, ratio) != (None, None, None):
        raise ReelproofError("--memory, --fps and --ratio are settings of --method detective.")
    if method == Method.DETECTIVE and not memory:
        raise ReelproofError(
            f"Untrained memory answers at chance, so --method detective needs --memory. {HOW_TO_TRAIN}"
        )
    if shard and gpus:
        raise ReelproofError("--gpus makes its own shards. For several machines, give each GPU a --shard instead.")
    clear, part = shared.steering_of(alpha=alpha, tau=tau) if method == Method.CLEAR else None, _shard(shard)
    opened, lines = open_dataset(dataset, format_, split), subtitles or view == View.SUBTITLES
    settings: dict[str, object] = {
        "model": model,
        "url": url,
        "view": view.value,
        "rotate": rotate,
        "allow_missing": allow_missing,
    }
    settings |= {"memory": memory, "fps": fps, "ratio": ratio}
    with (
        shared.judging(judge, judge_url) as grader,
        shared.evaluating(opened, videos, workspace, lines, dtype, judge=grader, split=split, **settings) as evaluator,
    ):
        folder = evaluator.folder(out, frames, clear, part)
        if gpus:
            total = len(opened.cases)
            on_each_gpu(gpus, lambda: evaluator.progress(total - evaluator.unanswered(folder), total))
        else:
            evaluator.fill([folder], part)
        left = evaluator.unanswered(folder)
        scores = None if left else evaluator.finish(folder)[0]
    if scores:
        _print_scores(scores, as_json)
        note(f"The report is {out / 'report.html'}")
        return
    note(f"Shard {shard} is done. Other shards have {plural(left, 'case')} left; the last to end writes the report.")
    if as_json:
        print_json({"shard": shard, "left": left})


def score(
    dataset: shared.AnyDataset,
    predictions: Annotated[
        Path, typer.Argument(metavar="PREDICTIONS", help="A JSON Lines file, or a folder that eval wrote.")
    ],
    format_: shared.Format = None,
    split: shared.Split = None,
    judge: shared.Judge = None,
    judge_url: shared.JudgeUrl = None,
    answers: Annotated[Path | None, typer.Option(metavar="FILE", help="The answers that a release held back.")] = None,
    as_json: AsJson = False,
) -> None:
    """Score predictions. It needs no videos."""
    from inference.evaluation.run import score_files

    with shared.judging(judge, judge_url) as grader:
        scores = score_files(dataset, predictions, format=format_, split=split, judge=grader, answers=answers)
    _print_scores(scores, as_json)


def _shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (match := re.fullmatch(r"\s*(\d{1,9})\s*(?:/|of)\s*(\d{1,9})\s*", text)):
        raise ReelproofError(f"--shard takes K/N, as in 1/4, not {text!r}.")
    return int(match[1]), int(match[2])


def _print_scores(scores: "Scores", as_json: bool) -> None:
    from inference.evaluation.report import HEADINGS, table_notes, table_rows

    if as_json:
        print_json(scores.model_dump())
    else:
        print_table(HEADINGS, table_rows(scores))
        print(*table_notes(scores), sep="\n")
