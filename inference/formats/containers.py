"""The records in a Parquet, JSON, JSON Lines or CSV file. Any benchmark may come in any of them."""

import csv
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from inference.errors import ReelproofError
from inference.formats.records import Record, field_name
from inference.json_lines import LIMIT_MB
from inference.tables import refuse_workbook, under_header
from inference.text_files import read_text

_NESTED = ("qa", "questions")
_HEADINGS = {"question", "answer", "video", "video_id", "qid", "options", "candidates", "choices"}
_UNREAD_COLUMNS = {"movie_scene"}


def records_in(path: Path) -> list[Record]:
    """One a question, also where the file lists questions under each video."""
    refuse_workbook(path)
    if path.suffix.lower() in {".zip", ".gz", ".tar", ".7z"}:
        raise ReelproofError(f"{path}: is an archive; unpack it")
    if path.suffix.lower() == ".parquet":
        return _listed(path, _parquet(path), "row")
    text = read_text(path, LIMIT_MB)
    _refuse_pointer(path, text)
    as_json = text.lstrip().startswith(("[", "{")) or (text.strip() and path.suffix.lower() in {".json", ".jsonl"})
    return _json(path, text) if as_json else _csv(path, text)


def json_in(path: Path) -> Any:
    text = read_text(path, LIMIT_MB)
    _refuse_pointer(path, text)
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ReelproofError(f"{path}: is not valid JSON ({error}); download it again") from error


def _refuse_pointer(path: Path, start: str) -> None:
    if start.startswith("version https://git-lfs"):
        raise ReelproofError(f"{path}: is a Git LFS pointer, not the file; run git lfs pull")
    if start.lstrip()[:14].lower().startswith(("<!doctype html", "<html")):
        raise ReelproofError(f"{path}: is a web page; download the raw file")


def _parquet(path: Path) -> list[Any]:
    import pyarrow
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            _refuse_pointer(path, file.read(100).decode("latin-1"))
        with pyarrow.parquet.ParquetFile(path) as table:
            groups = map(table.metadata.row_group, range(table.num_row_groups))
            if sum(group.total_byte_size for group in groups) > LIMIT_MB * 2**20:
                raise ReelproofError(f"{path}: unpacks to more than the limit of {LIMIT_MB} MB; split it")
            columns = [name for name in table.schema_arrow.names if name not in _UNREAD_COLUMNS]
            return [row for batch in table.iter_batches(4096, columns=columns) for row in batch.to_pylist()]
    except (pyarrow.ArrowException, OSError) as error:
        raise ReelproofError(f"{path}: cannot be read as Parquet ({error})") from error


def _json(path: Path, text: str) -> list[Record]:
    try:
        whole = json.loads(text)
    except (ValueError, RecursionError) as error:
        one_value = re.match(r"\s*(\[|\{[ \t]*[\r\n])", text)
        lines = [] if one_value else list(_lines(path, text))
        if all(record.fault for record in lines):
            raise ReelproofError(f"{path}: is not valid JSON ({error})") from error
        return lines
    if isinstance(whole, dict):
        lists = [each for each in whole.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
        wraps = len(lists) == 1 and not whole.keys() & {"key", "video_id"}
        whole = lists[0] if wraps else [whole]
    return _listed(path, whole, "item")


def _lines(path: Path, text: str) -> Iterator[Record]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if line.strip():
            try:
                yield from _questions(path, f"line {number}", json.loads(line.lstrip("\ufeff")))
            except (ValueError, RecursionError):
                yield Record(path, f"line {number}", {}, "is not one whole JSON object")


def _csv(path: Path, text: str) -> list[Record]:
    try:
        table = under_header(text, lambda cells: len(_HEADINGS.intersection(map(field_name, cells))))
    except csv.Error as error:
        raise ReelproofError(f"{path}: cannot be read as CSV ({error}); look for a quote that is not closed") from error
    names = [field_name(heading) for heading in table.header]
    if twice := [name for name in set(names) if name and names.count(name) > 1 and _HEADINGS.intersection(names)]:
        raise ReelproofError(f"{path}: has two columns named {min(twice)}; remove one")
    return [
        Record(
            path,
            f"line {first}" if first == last else f"lines {first} to {last}",
            dict(zip(names, cells, strict=False)),
            table.overflow(cells),
        )
        for first, last, cells in table.rows
        if any(cell.strip() for cell in cells)
    ]


def _listed(path: Path, values: list[Any], unit: str) -> list[Record]:
    return [each for number, value in enumerate(values, 1) for each in _questions(path, f"{unit} {number}", value)]


def _questions(path: Path, place: str, value: object) -> list[Record]:
    record = _record(path, place, value, {})
    nested = next((each for name in _NESTED if isinstance(each := record.fields.get(name), list)), None)
    if nested is None:
        return [record]
    return [_record(path, f"{place}, question {number}", each, record.fields) for number, each in enumerate(nested, 1)]


def _record(path: Path, place: str, value: object, shared: dict[str, Any]) -> Record:
    if not isinstance(value, dict):
        return Record(path, place, {}, "is not a JSON object")
    return Record(path, place, shared | {field_name(name): each for name, each in value.items()})
