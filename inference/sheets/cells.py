"""Times and lists of options, as people type them in one cell."""

import ast
import re
from contextlib import suppress

from inference.cases import LETTERS
from inference.errors import ReelproofError
from inference.spans import Span, read_spans

_MOST_HOURS = 12
_UNITS = re.compile(
    r"(?<![\w.:])(?:(\d+) ?h(?:ours?|rs?)? ?)?(\d+(?:\.\d+)?) ?m(?:in(?:ute)?s?)?(?![a-z])(?: ?(\d+(?:\.\d+)?))?"
)
_PAIR = re.compile(r"[\[(]\s*([\d.:]+)\s*[,;]\s*([\d.:]+)\s*[\])]")


def spans_in(cell: str, decimal_commas: bool) -> list[Span]:
    """Such as "12", "1:02:03-1:02:10; 75 to 80 s", "2m10s" and "[[1, 2], [8, 9]]"."""
    if re.fullmatch(r"\d{4}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d\d(\d\d)?|\d\d?-[A-Za-z]{3}|[A-Za-z]{3}-\d\d", cell):
        raise ReelproofError(f"the spreadsheet made the date {cell} of a span; format the column as text")
    text = _PAIR.sub(r"\1-\2;", cell.casefold())
    text = re.sub(r"(?<=\d:\d\d:\d\d),(?=\d{3}\b(?![-:.]\d))", ".", text)
    if decimal_commas:
        text = re.sub(r"(?<=\d),(?=\d+(?![\d:]))", ".", text)
    elif re.search(r"(?<![\d.:,])(?<![-–~])\d+,\d+(?![\d.:])", text):
        raise ReelproofError(
            f"{cell!r} could hold a decimal comma or a list; write a point, or a space after the comma"
        )
    if re.search(r":(?:[6-9]\d|\d{3})", text):
        raise ReelproofError(f"{cell!r} is not a time: after a colon come up to 59 minutes or seconds")
    text = _UNITS.sub(lambda time: f"{time[1] or 0}:{time[2]}:{time[3] or 0}", text)
    text = re.sub(r"[\[\]()'\"]|(?<=\d) ?s(?:ec(?:ond)?s?)?\b", "", re.sub(r"-+>|[—→]", "-", text))
    try:
        spans = read_spans(re.sub(r"[\n|]|\band\b", ";", text))
    except ReelproofError:
        raise ReelproofError(f"{cell!r} is not a time or a span. Write them as in 75.5 or 1:15-1:20") from None
    if any(end > 3600 * _MOST_HOURS for _, end in spans):
        raise ReelproofError(f"{cell!r} is over {_MOST_HOURS} hours; a spreadsheet makes 25:10:00 of 25:10")
    return spans


def time_in(cell: str) -> float:
    if len(spans := spans_in(cell, decimal_commas=True)) != 1 or spans[0][0] != spans[0][1]:
        raise ReelproofError(f"{cell!r} is not one time")
    return spans[0][0]


def options_in(cell: str) -> list[str]:
    """A list in brackets, options after their letters, or options parted by line breaks, bars or semicolons."""
    with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
        if cell.startswith("[") and isinstance(listed := ast.literal_eval(cell), list):
            return [str(option).strip() for option in listed]
    before, *rest = re.split(r"(?i)(?:^|[\s,;|]+)\(?([a-h])[.):]\s+", cell)
    if not before and len(rest) > 2 and LETTERS.startswith("".join(rest[::2]).upper()):
        return [option.strip() for option in rest[1::2]]
    if separator := next((each for each in "\n|;" if each in cell), None):
        return [option.strip() for option in cell.split(separator) if option.strip()]
    raise ReelproofError(f"the options {cell!r} cannot be told apart; put | between them")
