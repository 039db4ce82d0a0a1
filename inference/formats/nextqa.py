"""NExT-QA: a CSV file, and a map from each video's id to its folder."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from inference.errors import ReelproofError
from inference.formats.containers import json_in
from inference.formats.format import Format
from inference.formats.keys import by_index, by_text, is_index
from inference.formats.records import Record, Unusable, tag

VIDEO = ("video", "video_id", "videoid")
_CATEGORIES = {"C": "causal", "T": "temporal", "D": "descriptive"}


def object_in(path: Path) -> dict[str, Any]:
    if not isinstance(value := json_in(path), dict):
        raise ReelproofError(f"{path}: must be one JSON object, with an entry for each video")
    return value


def join(path: Path, records: Sequence[Record]) -> None:
    """Some copies give each answer's number and some its text. An option can be a numeral, so the whole file tells."""
    map_file = path.with_name("map_vid_vidorID.json")
    folders = object_in(map_file) if map_file.is_file() else {}
    answers = [str(answer).strip() for record in records if (answer := record.fields.get("answer")) not in (None, "")]
    numbered = 2 * sum(map(is_index, answers)) > len(answers)
    for record in records:
        with suppress(Unusable):  # It is named when it is read.
            video = record.identifier(*VIDEO)
            record.fields["video_file"] = folders.get(video, video)
            record.fields["id"] = f"{video}_{record.identifier('qid')}"
        record.fields["numbered"] = numbered


def read(record: Record) -> dict[str, Any]:
    name = f"{record.identifier(*VIDEO)}_{record.identifier('qid')}"
    options = [record.text(f"a{number}") for number in range(5)]
    kind = unicodedata.normalize("NFKC", record.optional("type") or "").upper().replace("TP", "TN")
    return {
        "id": name,
        "video": record.video("video_file"),
        "question": record.text("question"),
        "tags": [tag("category", _CATEGORIES.get(kind[0], kind[0])), tag("type", kind)] if kind else [],
    } | (by_index if record.fields["numbered"] else by_text)(options, record.optional("answer"))


FORMAT = Format(
    title="NExT-QA",
    files=("*.csv", "MC/*.parquet", "*.parquet"),
    needs=(" or ".join(VIDEO), "qid", "question", "a0"),
    join=join,
    read=read,
    video_folders=("NExTVideo",),
    rule="Accuracy over all questions. Type TP is counted with TN.",
)
