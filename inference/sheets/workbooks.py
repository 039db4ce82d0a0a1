"""An Excel workbook's cells, as the text that Excel shows."""

import datetime
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from inference.errors import ReelproofError
from inference.sheets import LIMIT_MB

_MOST_CELLS = 5_000_000
_MONEY = re.compile("[$€£¥₹]")


def sheets_in(path: Path) -> Iterator[tuple[str, list[list[str]]]]:
    """Each visible sheet's name and rows. A cell merged over several rows stands in each of them."""
    import openpyxl

    if path.suffix.lower() not in {".xlsx", ".xlsm"}:
        raise ReelproofError(f"{path}: save it as .xlsx or as CSV")
    try:
        with ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > LIMIT_MB * 2**20:
                raise ReelproofError(f"{path}: is past the limit of {LIMIT_MB} MB unpacked; save it as CSV")
        with warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(path)
            formulas = [cell for sheet in book.worksheets for cell in sheet._cells.values() if cell.data_type == "f"]
            book = openpyxl.load_workbook(path, data_only=True) if formulas else book
    except (BadZipFile, KeyError, ValueError, SyntaxError) as error:
        raise ReelproofError(f"{path}: is damaged, has a password, or is no Excel workbook ({error})") from error
    for formula in formulas:
        if (cell := book[formula.parent.title][formula.coordinate]).value is None and cell.data_type == "n":
            raise ReelproofError(f"{path}: the formula in {cell.coordinate} has no value. Open and save it in Excel.")
    for sheet in book.worksheets:
        if sheet.sheet_state != "visible":
            continue
        # A stray format far down a sheet would make `iter_rows` create every cell above it.
        filled = {place: text for place, cell in sheet._cells.items() if (text := _shown(cell))}
        height, width = (max((place[axis] for place in filled), default=0) for axis in (0, 1))
        if height * width > _MOST_CELLS:
            raise ReelproofError(f"{path}: its sheet {sheet.title} is past the limit of {_MOST_CELLS:,} cells")
        for merged in sheet.merged_cells.ranges:
            first = filled.get((merged.min_row, merged.min_col), "")
            filled |= {(row, merged.min_col): first for row in range(merged.min_row, min(height, merged.max_row) + 1)}
        yield sheet.title, [[filled.get((y, x), "") for x in range(1, width + 1)] for y in range(1, height + 1)]


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value)
        case int() | float() if money := _MONEY.search(form := cell.number_format.split(";")[0].replace("[$", "")):
            amount = f"{value:{',' * (',' in form)}.{2 * ('.00' in form)}f}"
            return money[0] + amount if money.start() < form.find("0") else f"{amount} {money[0]}"
        case datetime.time() if "AM/PM" in cell.number_format and "s" not in cell.number_format:
            return value.strftime("%I:%M %p").removeprefix("0")
        case int() | float():
            return f"{100 * value:.12g}%" if cell.number_format.endswith("%") else f"{value:.15g}"
        case datetime.time():
            return _clock(3600 * value.hour + 60 * value.minute + value.second + value.microsecond / 1e6, cell)
        case datetime.timedelta():
            return _clock(value.total_seconds(), cell)
        case datetime.datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
    return str(value)


def _clock(seconds: float, cell: Any) -> str:
    """Excel stores a typed 1:05 as an hour and five minutes, and shows it as it was typed."""
    minutes, second = divmod(round(seconds, 3), 60)
    hour, minute = divmod(int(minutes), 60)
    return f"{hour}:{minute:02}" + (
        f":{second:06.3f}".removesuffix(".000") if "s" in cell.number_format.lower() else ""
    )
