"""Scoring a dataset's predictions, with the scores that need a model."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from inference.datasets import Dataset
from inference.errors import ModelError
from inference.evaluation.metrics import Benchmark, Marked, Scores, mark, scores_of
from inference.evaluation.open_answers import graded
from inference.evaluation.predictions import Prediction
from inference.evaluation.reasons import judged, similarity
from inference.formats import format_named
from inference.formats.figures import breakdown
from inference.formats.format import Format
from inference.json_lines import read_records
from inference.manifests import manifest_of
from inference.models.chat import ChatModel


def read_predictions(path: Path) -> dict[str, Prediction]:
    return read_records([path / "predictions.jsonl" if path.is_dir() else path], Prediction).all_or_fail()


def scored(
    dataset: Dataset, predictions: Mapping[str, Prediction], judge: ChatModel | None = None
) -> tuple[Scores, list[Marked]]:
    """The scores, and each case with its mark."""
    marked, open_ended = graded(mark(dataset.cases, predictions), judge)
    benchmark = None
    if dataset.format:
        format = format_named(dataset.format)
        marked = [replace(each, grade=False) if each.right and format.voids(each) else each for each in marked]
        benchmark = _by_own_rule(format, marked, dataset.notes)
    manifest = manifest_of(dataset.path)
    held_back = bool(manifest and manifest.held_back and not all(case.key_text for case in dataset.cases))
    scores = scores_of(marked, predictions).model_copy(
        update={"held_back": held_back, "open_ended": open_ended, "benchmark": benchmark, "skipped": dataset.problems}
    )
    return _with_reasons(scores, marked, judge), marked


def _by_own_rule(format: Format, marked: list[Marked], notes: list[str]) -> Benchmark:
    rule = format.rule
    tasks = len({each.case.tags for each in marked if each.keyed and each.case.options})
    if 0 < tasks < format.tasks:
        rule += f" Only {tasks} of its {format.tasks} tasks {'is' if tasks == 1 else 'are'} here."
    if any(each.case.answer_text for each in marked if not each.case.options) and not any(
        each.keyed for each in marked if not each.case.options
    ):
        rule += " To score the open-ended questions, name a --judge."
    figures = format.figures(marked)
    return Benchmark(name=format.title, rule=rule, figures=figures, breakdown=breakdown(marked), notes=notes)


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
