"""A table as a spreadsheet saves it, or as JSON: any separator, a title above the header, empty rows."""

import csv
import io
import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from inference.errors import ReelproofError
from inference.text_files import read_text

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50

Columns = Mapping[str, Collection[str]]
"""Each wanted column with the headings that mean it, best first, in small letters with nothing between words."""


@dataclass(frozen=True)
class Row:
    place: str
    cells: dict[str, str]
    """Only those that are not empty."""


@dataclass(frozen=True)
class Sheet:
    separator: str
    header: list[str]
    rows: list[tuple[int, int, list[str]]]
    """Each with its first and last line."""
    runaways: dict[int, str] = field(default_factory=dict)
    """By its first line, what is wrong with each row in which a stray quote swallowed the lines after it."""

    def overflow(self, cells: list[str]) -> str | None:
        if any(cell.strip() for cell in cells[len(self.header) :]):
            return f"has more cells than the header; quote a cell that holds {self.separator!r}"
        return None


def refuse_workbook(path: Path) -> None:
    if path.suffix.lower() in {".xlsx", ".xls", ".ods", ".numbers"}:
        raise ReelproofError(f"{path}: is a workbook; save its sheet as CSV")


def read_table(path: Path, columns: Columns, needed: Collection[str], limit_mb: int) -> list[Row]:
    """The header is the row that names the most `columns`. One of those `needed` must be among them."""
    refuse_workbook(path)
    text = read_text(path, limit_mb)
    as_json = path.suffix.lower() in {".json", ".jsonl"} or text.lstrip().startswith(("[{", "[\n", "{"))
    try:
        rows = list(_json_rows(text, columns, next(iter(needed))) if as_json else _csv_rows(text, columns))
    except (ValueError, RecursionError, csv.Error) as error:
        raise ReelproofError(f"{path}: cannot be read as {'JSON' if as_json else 'CSV'} ({error})") from error
    if not any(name in row.cells for row in rows for name in needed):
        raise ReelproofError(f"{path}: has no rows under a heading {' or '.join(needed)}")
    return [row for row in rows if row.cells]


def plain_heading(heading: str) -> str:
    return re.sub(r"(?<=\w)\s*\(.*?\)|[\W_]", "", heading.casefold())


def column_places(headings: Collection[str], columns: Columns) -> dict[str, int]:
    plain = list(map(plain_heading, headings))
    found = {name: [plain.index(each) for each in names if each in plain] for name, names in columns.items()}
    return {name: places[0] for name, places in found.items() if places}


def under_header(text: str, known: Callable[[list[str]], int]) -> Sheet:
    """The header is the row with the most `known` headings, by whichever separator. Raises csv.Error."""

    def reader(separator: str) -> Any:
        return csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True)

    headers = [
        (known(cells), len(cells), -number, separator, cells)
        for separator in _SEPARATORS
        for number, cells in zip(range(_HEADER_WITHIN), reader(separator), strict=False)
    ]
    *_, first, separator, header = max(
        headers, key=lambda each: (each[0], each[1] > 1, each[2]), default=(0, 0, ",", [])
    )
    sheet, rows, before = Sheet(separator, header, []), reader(separator), 0
    lines = cache(lambda: io.StringIO(text, newline=None).readlines())
    for number, cells in enumerate(rows):
        if number > -first and cells != header:
            sheet.rows.append((before + 1, rows.line_num, cells))
        if rows.line_num > before + 1:
            try:
                list(
                    csv.reader(lines()[before : rows.line_num], delimiter=separator, skipinitialspace=True, strict=True)
                )
            except csv.Error:
                sheet.runaways[before + 1] = f"has a quote that is not closed, so it runs on to line {rows.line_num}"
        before = rows.line_num
    return sheet


def below_header(rows: list[list[str]], known: Callable[[list[str]], int]) -> Sheet:
    """The same, for rows that are already cells."""
    header = max(rows[:_HEADER_WITHIN], key=known, default=[])
    first = rows.index(header) if rows else 0
    return Sheet("", header, [(at, at, row) for at, row in enumerate(rows[first:], first + 1) if row != header])


def _csv_rows(text: str, columns: Columns) -> Iterator[Row]:
    sheet = under_header(text, lambda cells: len(column_places(cells, columns)))
    places = column_places(sheet.header, columns)
    for first, line, cells in sheet.rows:
        if first in sheet.runaways:
            raise ValueError(f"line {first} {sheet.runaways[first]}")
        if fault := sheet.overflow(cells):
            raise ValueError(f"line {line} {fault}")
        yield _row(f"line {line}", {name: cells[at] for name, at in places.items() if at < len(cells)})


def _json_rows(text: str, columns: Columns, key: str) -> Iterator[Row]:
    """A list of objects, one object a line, an object that holds such a list, or objects under their names."""
    decoder, values, at = json.JSONDecoder(), [], 0
    while start := re.compile(r"\S").search(text, at):
        value, at = decoder.raw_decode(text, start.start())
        values += value if isinstance(value, list) else [value]
    if len(values) == 1 and isinstance(only := values[0], dict):
        tables = [each for each in only.values() if isinstance(each, list) and each and isinstance(each[0], dict)]
        if len(tables) == 1:
            values = tables[0]
        elif all(isinstance(each, dict) for each in only.values()):
            values = [{key: name} | each for name, each in only.items()]
    for number, value in enumerate(values, 1):
        if not isinstance(value, dict):
            raise ValueError(f"item {number} is not an object")
        cells = list(value.values())
        yield _row(f"item {number}", {name: cells[at] for name, at in column_places(value, columns).items()})


def _row(place: str, cells: Mapping[str, object]) -> Row:
    texts = {
        name: ", ".join(map(str, cell)) if isinstance(cell, list) else "" if cell is None else str(cell)
        for name, cell in cells.items()
    }
    return Row(place, {name: " ".join(text.replace("\0", "").split()) for name, text in texts.items() if text.strip()})
