"""LongVideoBench: a JSON list or a Parquet file, with subtitles in JSON."""

from typing import Any

from inference.formats.format import Format
from inference.formats.keys import by_index
from inference.formats.records import Record


def read(record: Record) -> dict[str, Any]:
    options = record.texts("candidates")
    if not options:
        options = [record.optional(f"option{number}") or "" for number in range(5)]
        while options and options[-1] in ("N/A", ""):
            options.pop()
    key, subtitles = record.optional("correct_choice"), record.optional("subtitle_path")
    return {
        "id": record.optional("id"),
        "video": record.video("video_path", "video_id"),
        "question": record.text("question"),
        "subtitles": subtitles and f"subtitles/{subtitles}",
        "subtitles_start": record.number("starting_timestamp_for_subtitles") or None,
        "tags": record.tags(
            duration="duration_group", category="question_category", level="level", topic="topic_category"
        ),
    } | by_index(options, None if key == "-1" else key)


FORMAT = Format(
    title="LongVideoBench",
    files=("lvb_*.json", "*.parquet"),
    needs=("video_path or video_id", "question", "candidates or option0"),
    cues_at_frames=True,
    read=read,
)
