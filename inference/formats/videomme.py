"""Video-MME: a Parquet file, with SRT subtitles for most videos."""

from pathlib import PurePosixPath
from typing import Any

from inference.formats.format import Format
from inference.formats.keys import by_letter, without_letters
from inference.formats.records import Record


def read(record: Record) -> dict[str, Any]:
    video = record.video("videoid", "video_id")
    return {
        "id": record.identifier("question_id"),
        "video": video,
        "question": record.text("question"),
        "subtitles": f"subtitle/{PurePosixPath(video).stem}.srt",
        "tags": record.tags(duration="duration", domain="domain", sub_category="sub_category", task_type="task_type"),
    } | by_letter(without_letters(record.texts("options")), record.optional("answer"))


FORMAT = Format(
    title="Video-MME",
    files=("videomme/*.parquet", "*.parquet"),
    needs=("videoid or video_id", "question_id", "question", "options", "duration or task_type"),
    cues_at_frames=True,
    read=read,
    video_folders=("data",),
)
