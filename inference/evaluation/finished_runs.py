"""Reading the folders that `eval` wrote, and making sure that they answer the same cases."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from inference.cases import Case
from inference.causes import explain, some
from inference.datasets import Dataset, open_dataset, video_name
from inference.errors import ReelproofError
from inference.evaluation.predictions import Prediction, Run
from inference.evaluation.scoring import read_predictions

_FINISH = "Run its eval command again to finish it."
_SAME = "Runs are compared case by case, so evaluate each on the same dataset and split."
_WHAT_A_CASE_IS: dict[str, Callable[[Case], object]] = {
    "question": lambda case: case.question,
    "options": lambda case: case.options,
    "video": lambda case: (case.video_sha256 or video_name(case), case.window),
    "key": lambda case: (case.answer, case.answer_text),
    "shortcut": lambda case: (case.kind, case.shortcut and (case.shortcut.type, case.shortcut.distractor)),
    "evidence": lambda case: case.evidence,
}


@dataclass(frozen=True)
class FinishedRun:
    folder: Path
    run: Run
    dataset: Dataset
    predictions: dict[str, Prediction]


def finished_runs(
    folders: Sequence[Path], dataset: Path | None = None, format: str | None = None, split: str | None = None
) -> list[FinishedRun]:
    """`dataset`, `format` and `split` stand in for those that the runs recorded."""
    runs, opened = [_record(folder) for folder in folders], cache(open_dataset)
    finished: list[FinishedRun] = []
    for folder, run in zip(folders, runs, strict=True):
        if dataset:
            # A run's split picks a file from a folder, and says nothing of a file that is named.
            its_split = split or next((each.split for each in runs if each.split and dataset.is_dir()), None)
            cases = opened(dataset, format or next((each.format for each in runs if each.format), None), its_split)
        else:
            cases = opened(_dataset_of(folder, run), format or run.format, split or run.split)
        finished.append(this := FinishedRun(folder, run, cases, _predictions(folder)))
        _check_answers(this)
        _check_same_cases(finished[0], this)
        _check_same_videos(finished[0], this)
    return finished


def _record(folder: Path) -> Run:
    if not folder.is_dir():
        raise ReelproofError(f"{folder}: is not a folder. Name folders that eval wrote with --out.")
    if not (path := folder / "run.json").is_file():
        if any(folder.glob("shard-*-of-*")):
            raise ReelproofError(f"{folder} is unfinished: its shards are not all done and joined. {_FINISH}")
        raise ReelproofError(f"{folder}: has no run.json. Name folders that eval wrote with --out.")
    try:
        return Run.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise ReelproofError(f"{path}: is not a run's record ({explain(error)})") from None


def _dataset_of(folder: Path, run: Run) -> Path:
    if run.dataset is None:
        raise ReelproofError(f"{folder}: its run.json does not say which dataset it is of. Name that with --dataset.")
    if not (path := (folder / run.dataset).resolve()).exists():
        raise ReelproofError(f"{folder}: its dataset is not at {path}. Say where it is now with --dataset.")
    return path


def _predictions(folder: Path) -> dict[str, Prediction]:
    path = folder / "predictions.jsonl"
    try:
        return read_predictions(path) if path.exists() else {}
    except ReelproofError:
        if path.read_bytes().endswith(b"\n"):
            raise
        raise ReelproofError(f"{folder} is unfinished: it stopped in the middle of a prediction. {_FINISH}") from None


def _check_answers(run: FinishedRun) -> None:
    cases, made, where = {case.id: case for case in run.dataset.cases}, run.predictions, run.dataset.path
    stray = [id for id in made if id not in cases]
    changed = [id for id, each in made.items() if id in cases and each.case_hash not in (None, cases[id].digest())]
    lacking = [id for id in cases if id not in made]
    if lacking and not (stray or changed or _was_scored(run)):
        raise ReelproofError(f"{run.folder} is unfinished: it has {len(made)} of {len(cases)} predictions. {_FINISH}")
    causes = {
        "it answered cases that are not there": stray,
        "it was asked other questions or options": changed,
        "it was not asked some of them": lacking,
    }
    for cause, ids in causes.items():
        if ids:
            raise ReelproofError(f"{run.folder} was not run on the cases in {where}: {cause} ({some(ids)}). {_SAME}")


def _was_scored(run: FinishedRun) -> bool:
    """Whether `eval` came to its end with these predictions."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        scores = json.loads((run.folder / "scores.json").read_bytes())
        return bool(scores["cases"] + scores["without_key"] == len(run.predictions))
    return False


def _check_same_cases(first: FinishedRun, other: FinishedRun) -> None:
    if first.dataset is other.dataset:
        return
    ours, theirs = ({case.id: case for case in each.dataset.cases} for each in (first, other))
    differ = f"{first.folder} and {other.folder} are on different cases"
    for run, own, others in ((first, ours, theirs), (other, theirs, ours)):
        if alone := [id for id in own if id not in others]:
            raise ReelproofError(f"{differ}: only {run.folder} has {some(alone)}. {_SAME}")
    for what, of in _WHAT_A_CASE_IS.items():
        if ids := [id for id in ours if of(ours[id]) != of(theirs[id])]:
            fix = _SAME if what in ("question", "options") else "To mark both by one dataset, name it with --dataset."
            raise ReelproofError(f"{differ}: their datasets differ in the {what} of {some(ids)}. {fix}")


def _check_same_videos(first: FinishedRun, other: FinishedRun) -> None:
    pairs = {id: {made.video_hash, other.predictions[id].video_hash} for id, made in first.predictions.items()}
    if ids := [id for id, hashes in pairs.items() if len(hashes - {None}) > 1]:
        raise ReelproofError(f"{first.folder} and {other.folder} saw different video files for {some(ids)}. {_SAME}")
