"""Reading records from a JSON Lines file, with each bad line named."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from inference.causes import explain, listing
from inference.errors import ReelproofError
from inference.text_files import read_text

LIMIT_MB = 1024

Record = TypeVar("Record", bound=BaseModel)


@dataclass(frozen=True)
class Records(Generic[Record]):
    """The good records by id, in the file's order, and a sentence for each bad line."""

    by_id: dict[str, Record]
    problems: list[str]
    notes: list[str] = field(default_factory=list)

    def add(self, record: Record, name: str, place: str) -> None:
        """A record that is repeated exactly counts once."""
        if (known := self.by_id.setdefault(name, record)) is not record and known != record:
            self.problems.append(f"{place}: the id {name!r} is used twice; give each its own")

    def all_or_fail(self) -> dict[str, Record]:
        if self.problems:
            raise ReelproofError(listing(self.problems))
        return self.by_id


def as_lines(records: Iterable[object]) -> bytes:
    encode = json.JSONEncoder(ensure_ascii=False).encode
    return b"".join(f"{encode(record)}\n".encode() for record in records)


def read_records(paths: list[Path], kind: type[Record]) -> Records[Record]:
    """Records have an `id`."""
    records: Records[Record] = Records({}, [])
    for path in paths:
        for place, data in _values(path):
            try:
                record = kind.model_validate_json(data)
            except ValidationError as error:
                records.problems.append(f"{path}, {place}: {explain(error)}")
                continue
            records.add(record, vars(record)["id"], f"{path}, {place}")
    return records


def _values(path: Path) -> Iterator[tuple[str, str]]:
    text = read_text(path, LIMIT_MB)
    if text.strip() and "{" not in text:
        raise ReelproofError(f"{path}: is not JSON Lines. It needs one JSON object, in braces, on each line.")
    if not text.lstrip().startswith("["):
        yield from (
            (f"line {number}", line) for number, line in enumerate(re.split(r"\r\n?|\n", text), 1) if line.strip()
        )
        return
    try:
        items: list[Any] = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ReelproofError(f"{path}: starts as a JSON list but is not one ({error})") from error
    yield from ((f"item {number}", json.dumps(item)) for number, item in enumerate(items, 1))
