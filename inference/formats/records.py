"""One record of a benchmark's file, whose values may have any type that JSON, Parquet or CSV gave them."""

import ast
import math
import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any

from inference.video.files import SUFFIXES

_QUOTED = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""


class Unusable(ValueError):
    """Why a record makes no case."""


@lru_cache(maxsize=1024)
def field_name(heading: str) -> str:
    """Underscores stay, since Video-MME has both `video_id` and `videoID`."""
    return re.sub(r"[\s-]+", "_", heading.replace("\ufeff", "").strip().casefold())


def as_text(value: object) -> str:
    if isinstance(value, list | dict | bytes):
        raise Unusable(f"{str(value)[:60]} is not text")
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\0", "").strip()


@dataclass
class Record:
    """Where a method takes several names, they are one field's in different releases, and the first in use counts."""

    path: Path
    place: str
    fields: dict[str, Any]
    fault: str | None = None
    """Why it could not be read at all."""
    notes: list[str] = field(default_factory=list)
    """What is odd about it, though it is kept."""

    def get(self, *names: str) -> Any:
        values = (self.fields.get(name) for name in names)
        return next((each for each in values if (each if isinstance(each, list | dict) else as_text(each))), None)

    def optional(self, *names: str) -> str | None:
        try:
            return as_text(self.get(*names)) or None
        except Unusable as error:
            raise Unusable(f"{names[0]}: {error}") from None

    def text(self, *names: str) -> str:
        if text := self.optional(*names):
            return text
        raise Unusable(f"{next((name for name in names if name in self.fields), names[0])} is missing")

    def identifier(self, *names: str) -> str:
        text = self.text(*names)
        if re.fullmatch(r"\d[.,]\d+E\+\d+", text, re.IGNORECASE):
            raise Unusable(f"a spreadsheet has rounded the id {text}; use the published file")
        return text.removesuffix(".0") if re.fullmatch(r"\d+\.0", text) else text

    def number(self, name: str) -> float | None:
        if (text := self.optional(name)) is None:
            return None
        with suppress(ValueError):
            if math.isfinite(number := float(text)):
                return number
        raise Unusable(f"{name} is {text!r}, which is not a number")

    def texts(self, *names: str) -> list[str]:
        """A list, which a CSV file holds as Python or NumPy prints it. One text is a list of one."""
        value = self.get(*names)
        if isinstance(value, str) and re.fullmatch(rf"\[\s*(?:(?:{_QUOTED})[,\s]*)*\]", value.strip()):
            with suppress(SyntaxError, ValueError):
                value = [ast.literal_eval(each) for each in re.findall(_QUOTED, value)]
        return [as_text(each) for each in (value if isinstance(value, list) else [] if value is None else [value])]

    def video(self, *names: str) -> str:
        """A video's path, which a benchmark may give without its extension."""
        name = self.identifier(*names).replace("\\", "/")
        return name if PureWindowsPath(name).suffix.lower() in SUFFIXES else f"{name}.mp4"

    def tags(self, **groups: str) -> list[str]:
        """For each breakdown, the groups that a field puts the record in."""
        return [tag(by, value) for by, name in groups.items() for value in self.texts(name) if value]


def tag(breakdown: str, group: str) -> str:
    return f"{breakdown.replace('_', ' ')}: {' '.join(unicodedata.normalize('NFKC', group).split()).rstrip('.')}"
