"""LVBench: a line for each video, with the options inside each question; or lmms-eval's row for each question."""

import math
from contextlib import suppress
from typing import Any

from inference.errors import ReelproofError
from inference.formats.format import Format
from inference.formats.keys import by_letter, split_options
from inference.formats.records import Record, Unusable
from inference.spans import Span, read_spans


def read(record: Record) -> dict[str, Any]:
    question, options = split_options(record.text("question"))
    if not options:
        raise Unusable("its question has no lines of options that start with (A), (B) and so on")
    return {
        "id": record.optional("uid"),
        "video": record.video("video_path", "key"),
        "question": question,
        "evidence": _evidence(record),
        "tags": record.tags(question_type="question_type", video_type="type"),
    } | by_letter(options, record.optional("answer"))


def _evidence(record: Record) -> list[Span] | None:
    """The score does not depend on it, so a question is kept without."""
    if (given := record.get("time_reference")) is None:
        return None
    with suppress(ReelproofError):
        spans = read_spans(str(given))
        if spans and all(0 <= start <= end < math.inf for start, end in spans):
            return spans
    record.notes.append(f"its time_reference {given!r} is not a span, so it has no evidence")
    return None


FORMAT = Format(
    title="LVBench",
    files=("video_info.meta.jsonl", "data/video_info.meta.jsonl", "data/*.parquet", "*.parquet"),
    needs=("key or video_path", "question"),
    lacks=("candidates", "option0", "options"),
    read=read,
    video_folders=("all_videos",),
    rule="Accuracy over all questions. A question counts under each of its types.",
)
