"""One evaluation, from a dataset to a folder of predictions, scores and a report."""

from pathlib import Path
from typing import Any

from inference.clear.steering import Steering
from inference.datasets import VideoFinder, open_dataset
from inference.errors import ReelproofError
from inference.evaluation.evaluator import Evaluator
from inference.evaluation.metrics import Scores
from inference.evaluation.scoring import read_predictions, scored
from inference.held_back import with_answers
from inference.models.chat import ChatModel


def evaluate(
    dataset: str | Path,
    out: str | Path,
    *,
    frames: int | None = None,
    clear: Steering | None = None,
    format: str | None = None,
    split: str | None = None,
    videos: str | Path | None = None,
    **settings: Any,
) -> Scores:
    """Run the baseline, with `clear` CLEAR, or with a `memory` VideoDetective. `settings` are the fields of
    `Evaluator`, such as `model`. Each
    prediction is written as it is made, and the same call goes on after an interruption."""
    if videos:
        settings["finder"] = VideoFinder(dataset, videos)
    evaluator = Evaluator(open_dataset(dataset, format, split), split=split, **settings)
    evaluator.fill([folder := evaluator.folder(Path(out), frames, clear)])
    return evaluator.finish(folder)[0]


def score_files(
    dataset: str | Path,
    predictions: str | Path,
    *,
    format: str | None = None,
    split: str | None = None,
    judge: ChatModel | None = None,
    answers: str | Path | None = None,
) -> Scores:
    """Score a file of predictions, or the folder that holds it. `answers` is the file that a release held back."""
    if Path(dataset).name == "predictions.jsonl" or (Path(dataset) / "run.json").is_file():
        raise ReelproofError(f"{dataset}: holds predictions. Name the dataset first, and then the predictions.")
    opened = open_dataset(dataset, format, split)
    opened = with_answers(opened, Path(answers)) if answers else opened
    return scored(opened, read_predictions(Path(predictions)), judge)[0]
