"""Scoring a dataset's predictions, with the scores that need a model."""

from collections.abc import Mapping
from pathlib import Path

from inference.datasets import Dataset
from inference.errors import ModelError
from inference.evaluation.metrics import Marked, Scores, mark, score
from inference.evaluation.predictions import Prediction
from inference.evaluation.reasons import judged, similarity
from inference.json_lines import read_records
from inference.models.chat import ChatModel


def read_predictions(path: Path) -> dict[str, Prediction]:
    return read_records([path / "predictions.jsonl" if path.is_dir() else path], Prediction).all_or_fail()


def scored(
    dataset: Dataset, predictions: Mapping[str, Prediction], judge: ChatModel | None = None
) -> tuple[Scores, list[Marked]]:
    """The scores, and each case with its mark."""
    marked = mark(dataset.cases, predictions)
    return _with_reasons(score(dataset.cases, predictions), marked, judge), marked


def _with_reasons(scores: Scores, marked: list[Marked], judge: ChatModel | None) -> Scores:
    replies = [(each.case, each.reply or "") for each in marked if each.case.kind == "glvc" and each.case.reason]
    if not replies:
        return scores
    try:
        reasons = judged(replies, judge) if judge else similarity(replies)
    except ModelError as error:
        # The other scores need no model, and so must not need a connection.
        if judge:
            raise
        return scores.model_copy(update={"reason_failure": str(error)})
    name = "reason_score" if judge else "reason_similarity"
    return scores.model_copy(
        update={name: reasons.score, "reason_model": reasons.by, "ungraded_reasons": reasons.ungraded}
    )
