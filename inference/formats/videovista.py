"""VideoVista: a JSON list. Its sequel, CulturalLingo, names the same fields differently."""

from collections.abc import Sequence
from typing import Any

from inference.evaluation.metrics import Marked
from inference.formats.figures import Figures, accuracy, tagged
from inference.formats.format import Format
from inference.formats.keys import by_index, by_letter
from inference.formats.records import Record, Unusable, tag

_MINUTES = {10: "10 minutes or more", 5: "5 to 10 minutes", 2: "2 to 5 minutes", 1: "1 to 2 minutes"}


def read(record: Record) -> dict[str, Any]:
    if image := record.optional("image_name"):
        raise Unusable(f"it asks about the picture {image}, and a case can show only a video")
    tags = record.tags(type="type", category="category", subcategory="subcategory", language="language")
    if kind := record.optional("type"):
        tags.append(tag("ability", "reasoning" if "Reasoning" in kind or "Prediction" in kind else "understanding"))
    if (seconds := record.number("time")) is not None:
        lengths = (name for least, name in _MINUTES.items() if seconds >= 60 * least)
        tags.append(tag("duration", next(lengths, "0 to 1 minute")))
    keyed = by_index if "answer_choices" in record.fields else by_letter
    return {
        "id": record.optional("question_id"),
        "video": record.video("video_name", "video_path"),
        "question": record.text("question"),
        "tags": tags,
    } | keyed(record.texts("answer_choices", "options"), record.optional("answer"))


def figures(marked: Sequence[Marked]) -> Figures:
    abilities = {name: tagged(marked, tag("ability", name)) for name in ("understanding", "reasoning")}
    return {"Accuracy": accuracy(marked)} | {name.title(): accuracy(its) for name, its in abilities.items() if its}


FORMAT = Format(
    title="VideoVista",
    files=("VideoVista*.json",),
    needs=("video_name or video_path", "question", "answer_choices or options"),
    lacks=("correct_choice",),
    read=read,
    video_folders=("merged",),
    figures=figures,
)
