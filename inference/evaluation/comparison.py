"""Several runs on the same cases, each tested against the first."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel

from inference.errors import ReelproofError
from inference.evaluation.finished_runs import finished_runs
from inference.evaluation.metrics import Marked, Scores
from inference.evaluation.naming import names_of
from inference.evaluation.paired import Difference, holm, paired
from inference.evaluation.paper_table import RATES, Estimate, paper_row
from inference.evaluation.predictions import Run
from inference.evaluation.report.summary import run_warnings
from inference.evaluation.scoring import scored
from inference.models.chat import ChatModel


class Tested(Difference):
    corrected_p_value: float
    """By Holm's method, over the runs that are tested on this rate."""


class ComparedRun(BaseModel):
    name: str
    folder: str
    run: Run
    scores: Scores
    paper_table: dict[str, dict[str, Estimate]]
    against_first: dict[str, Tested] = {}
    """For `accuracy` and `shortcut_error`, where there are cases to test them on."""


class Comparison(BaseModel):
    runs: list[ComparedRun]
    warnings: list[str]


def compare(
    runs: Sequence[str | Path],
    *,
    dataset: str | Path | None = None,
    format: str | None = None,
    split: str | None = None,
    judge: ChatModel | None = None,
) -> Comparison:
    """Score the folders that `eval` wrote. It needs no videos, and no model but the `judge`, if one is given to grade
    reasons and open-ended answers."""
    folders = [Path(each) for each in runs]
    if len(folders) < 2:
        raise ReelproofError("Name at least two runs. The others are tested against the first.")
    if len({folder.resolve() for folder in folders}) < len(folders):
        raise ReelproofError("A run is named twice. Name each once.")
    finished = finished_runs(folders, Path(dataset) if dataset else None, format, split)
    cases = finished[0].dataset
    if not judge:
        # With no judge, a reason would be scored by an embedding model.
        plain = [case.model_copy(update={"reason": None}) if case.reason else case for case in cases.cases]
        cases = replace(cases, cases=plain)

    compared: list[ComparedRun] = []
    marks: list[list[Marked]] = []
    warnings: list[str] = []
    for name, each in zip(names_of([each.run for each in finished], list(map(str, folders))), finished, strict=True):
        scores, marked = scored(cases, each.predictions, judge)
        row = paper_row(scores, marked)
        compared.append(ComparedRun(name=name, folder=str(each.folder), run=each.run, scores=scores, paper_table=row))
        marks.append(marked)
        warnings += run_warnings(each.run, marked)
    _test(compared[1:], marks[0], marks[1:])
    return Comparison(runs=compared, warnings=list(dict.fromkeys(warnings)))


def _test(runs: Sequence[ComparedRun], first: Sequence[Marked], marks: Sequence[Sequence[Marked]]) -> None:
    pairs = [paired(first, marked) for marked in marks]
    for rate in RATES:
        tests = [(run, found) for run, pair in zip(runs, pairs, strict=True) if (found := getattr(pair, rate))]
        for (run, found), corrected in zip(tests, holm([found.p_value for _, found in tests]), strict=True):
            run.against_first[rate] = Tested(**found.model_dump(), corrected_p_value=corrected)
