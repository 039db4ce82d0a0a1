"""MLVU: a JSON file for each task, two of them open-ended; or lmms-eval's one table."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Any

from inference.evaluation.metrics import Marked
from inference.formats.figures import Figures, task_mean
from inference.formats.format import Format
from inference.formats.keys import by_letter, by_text, split_options
from inference.formats.records import Record, tag

_FOLDERS = {
    "plotQA": "1_plotQA",
    "findNeedle": "2_needle",
    "ego": "3_ego",
    "count": "4_count",
    "order": "5_order",
    "anomaly_reco": "6_anomaly_reco",
    "topic_reasoning": "7_topic_reasoning",
    "subPlot": "8_sub_scene",
    "summary": "9_summary",
}
_OPEN = {"subPlot", "sub_scene", "summary", "SSC", "VS"}


def _plain(task: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", task).casefold())


_SPELLINGS = {_plain(task): task for task in _FOLDERS}


def read(record: Record) -> dict[str, Any]:
    task, video = record.text("question_type", "task_type"), record.video("video", "video_name")
    task = _SPELLINGS.get(_plain(task), task)
    question, options = record.text("question"), record.texts("candidates")
    answer = record.optional("answer")
    if task in _OPEN and not options:
        key: dict[str, Any] = {"answer_text": answer, "scoring_points": record.texts("scoring_points") or None}
    elif "video_name" in record.fields:
        question, listed = split_options(question)
        key = by_letter(listed or options, answer)
    else:
        key = by_text(options, answer)
    return {
        "id": record.optional("question_id"),
        "video": f"{_FOLDERS[task]}/{video}" if task in _FOLDERS and "/" not in video else video,
        "question": question,
        "tags": [tag("task", task)],
    } | key


def figures(marked: Sequence[Marked]) -> Figures:
    open_ended = [each for each in marked if not each.case.options]
    return {"M-Avg": task_mean([each for each in marked if each.case.options])} | (
        {"Open tasks, judged": task_mean(open_ended)} if open_ended else {}
    )


FORMAT = Format(
    title="MLVU",
    files=(
        *(f"{folder}[1-9]_*.json" for folder in ("json/", "", "data/", "MLVU/json/")),
        *("json/*.json", "*.json", "*.parquet", "*/*.parquet"),
    ),
    tasks=7,
    needs=("video or video_name", "question", "question_type or task_type"),
    lacks=("options",),
    asks_detail=True,
    read=read,
    video_folders=("MLVU/video",),
    rule="M-Avg is the unweighted mean of the multiple-choice tasks' accuracies.",
    figures=figures,
)
