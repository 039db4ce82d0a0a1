"""CinePile: a Parquet file that holds each clip's subtitles as text."""

import re
from collections.abc import Sequence
from typing import Any

from inference.evaluation.metrics import Marked
from inference.formats.figures import Figures, accuracy, tagged
from inference.formats.format import Format
from inference.formats.keys import by_index, by_text
from inference.formats.records import Record, Unusable, tag
from inference.replies import without_thinking

_LETTER_AND_TEXT = re.compile(r"(?:\A|(?i:answer):)[\s*(-]*[A-E][).][ *]*(.*)")


def read(record: Record) -> dict[str, Any]:
    options, text = record.texts("choices"), record.optional("answer_key")
    position = record.optional("answer_key_position")
    key = by_index(options, position) if position else by_text(options, text)
    if text and _letters(text) != _letters(options[key["answer"]]):
        raise Unusable(f"its answer_key {text!r} is not the option at its answer_key_position, {position}")
    hard = (record.optional("hard_split") or "").casefold() in ("true", "1")
    lines = re.sub(r"</?subtitle>", " ", " ".join(record.texts("subtitles")))
    return {
        "video": _video(record),
        "question": record.text("question"),
        "subtitles": " ".join(lines.split()) or None,
        "tags": [*record.tags(category="question_category"), tag("split", "hard" if hard else "other")],
    } | key


def _video(record: Record) -> str:
    """The first release has only each clip's address."""
    linked = re.search(r"(?:v=|youtu\.be/)([\w-]+)", record.optional("yt_clip_link") or "")
    return f"{linked[1]}.mp4" if linked and not record.optional("videoid") else record.video("videoid")


def _letters(text: str) -> str:
    return re.sub(r"\W", "", text.casefold())


def voids(marked: Marked) -> bool:
    """A reply may be cut off within the option's text."""
    said = _LETTER_AND_TEXT.search(without_thinking(marked.reply or ""))
    return bool(said and not _letters(marked.case.key_text or "").startswith(_letters(said[1])))


def figures(marked: Sequence[Marked]) -> Figures:
    return {"Accuracy": accuracy(marked), "Hard split": accuracy(tagged(marked, tag("split", "hard")))}


FORMAT = Format(
    title="CinePile",
    files=("v2/*.parquet", "data/*.parquet", "*.parquet"),
    needs=("videoid or yt_clip_link", "question", "choices"),
    read=read,
    rule="Accuracy over all questions. The right letter is wrong if other words than its option's follow it.",
    figures=figures,
    voids=voids,
)
