"""`study` and `calibrate`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation_app.cli import eval_options as shared
from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, Videos, WorkspaceFolder
from curation_app.cli.output import note, print_json
from inference.errors import ReelproofError
from inference.models import defaults

if TYPE_CHECKING:
    from inference.evaluation.studies import Outcome, StudyName


class Study(StrEnum):
    PROBES = "probes"
    ALPHA = "alpha"
    LAYERS = "layers"
    FRAMES = "frames"
    ALL = "all"


Out = Annotated[Path, typer.Option(metavar="DIR", help="Where to write the tables, plots and runs.")]
Values = Annotated[str | None, typer.Option(metavar="X,X", help="The values to try, in place of the usual ones.")]


def study(
    which: Annotated[Study, typer.Argument(metavar="STUDY", help="probes, alpha, layers, frames or all.")],
    dataset: shared.AnyDataset,
    out: Out,
    model: shared.LocalModel = defaults.VISION_LANGUAGE,
    dtype: shared.Dtype = None,
    frames: shared.Frames = defaults.FRAMES,
    alpha: shared.Alpha = None,
    tau: shared.Tau = None,
    values: Values = None,
    subtitles: shared.WithSubtitles = False,
    format_: shared.Format = None,
    split: shared.Split = None,
    videos: Videos = None,
    allow_missing: shared.AllowMissing = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Run one of the CLEAR paper's studies, or all four, and write its table and plots."""
    from inference.datasets import open_dataset
    from inference.evaluation.studies import PAPER_STUDIES, run_variants, variants_of

    steering, opened = shared.steering_of(alpha=alpha, tau=tau), open_dataset(dataset, format_, split)
    chosen = [name for name in PAPER_STUDIES if which in (name, Study.ALL)]
    studies = {name: variants_of(name, frames, steering, _numbers(values)) for name in chosen}
    settings = {"model": model, "split": split, "allow_missing": allow_missing}
    with shared.evaluating(opened, videos, workspace, subtitles, dtype, **settings) as evaluator:
        outcomes = run_variants(evaluator, out, [variant for each in studies.values() for variant in each])
    results = {name: _publish(name, [outcomes[each] for each in studies[name]], out, as_json) for name in studies}
    if as_json:
        print_json(results)
    note(f"The tables and plots are in {out}")


def calibrate(
    dataset: shared.AnyDataset,
    out: Out,
    model: shared.LocalModel = defaults.VISION_LANGUAGE,
    dtype: shared.Dtype = None,
    frames: shared.Frames = defaults.FRAMES,
    alpha: shared.Alpha = None,
    values: Values = None,
    subtitles: shared.WithSubtitles = False,
    format_: shared.Format = None,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="train or validation. [default: validation]")
    ] = None,
    videos: Videos = None,
    allow_missing: shared.AllowMissing = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Choose CLEAR's tau for a model, on a validation split."""
    from inference.datasets import open_dataset
    from inference.evaluation.studies import best_tau, run_variants, variants_of

    split = split or ("validation" if dataset.is_dir() and not format_ else None)
    if split in ("test", "all") or (dataset.is_file() and dataset.stem.casefold() == "test"):
        raise ReelproofError("A tau chosen on test cases would flatter CLEAR on them. Name a validation split.")
    variants = variants_of("tau", frames, shared.steering_of(alpha=alpha), _numbers(values))
    settings = {"model": model, "split": split, "allow_missing": allow_missing}
    opened = open_dataset(dataset, format_, split)
    with shared.evaluating(opened, videos, workspace, subtitles, dtype, **settings) as evaluator:
        outcomes = list(run_variants(evaluator, out, variants).values())
    rows, tau = _publish("tau", outcomes, out, as_json), best_tau(outcomes)
    if as_json:
        print_json({"tau": tau, "runs": rows})
    tied = len({(each.scores.accuracy, each.scores.shortcut_error) for each in outcomes[1:]}) == 1
    note(
        f"Every value scored the same, so these cases cannot choose; keep --tau {tau:g}."
        if tied
        else f"The best on these cases is --tau {tau:g}."
    )
    note(f"The table and plots are in {out}")


def _numbers(text: str | None) -> list[float]:
    try:
        return [float(part) for part in (text or "").replace(",", " ").split()]
    except ValueError:
        raise ReelproofError(f"--values takes numbers, as in 0.1,0.2, not {text!r}.") from None


def _publish(name: "StudyName", outcomes: list["Outcome"], out: Path, as_json: bool) -> list[dict[str, object]]:
    from inference.evaluation.study_results import label_of, write_study

    table = write_study(name, outcomes, out)
    if not as_json:
        print(table.markdown())
    return [
        {"variant": label_of(name, each), "run": str(each.folder), "scores": each.scores.model_dump()}
        for each in outcomes
    ]
