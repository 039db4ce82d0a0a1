"""VideoEval-Pro: other benchmarks' questions, asked without their options."""

from collections.abc import Sequence
from typing import Any

from inference.evaluation.metrics import Marked
from inference.formats.figures import Figures, accuracy
from inference.formats.format import Format
from inference.formats.records import Record


def read(record: Record) -> dict[str, Any]:
    return {
        "video": record.video("video"),
        "question": record.text("question"),
        "answer_text": record.optional("answer_text"),
        "tags": record.tags(type="qa_type", subtype="qa_subtype", source="source"),
    }


def figures(marked: Sequence[Marked]) -> Figures:
    return {"Judged accuracy": accuracy(marked)}


FORMAT = Format(
    title="VideoEval-Pro",
    files=("data/*.parquet", "*.parquet"),
    needs=("video", "question", "answer_text", "qa_type or qa_subtype or source or options"),
    read=read,
    video_folders=("videos_filtered",),
    rule="The share of answers that the judge finds correct. One that is not attempted is wrong.",
    figures=figures,
)
