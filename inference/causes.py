"""Putting what is wrong into few words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

_PROBLEMS_SHOWN = 10


def explain(error: "ValidationError") -> str:
    """A validation error in one line."""
    causes = []
    for each in error.errors():
        field, message = ".".join(map(str, each["loc"])), each["msg"].removeprefix("Value error, ")
        if each["type"] == "missing":
            message = "is missing"
        elif each["type"] == "extra_forbidden":
            message = "is not a known setting"
        elif each["type"] == "tuple_type" and field.startswith("evidence"):
            message = "must be a list of spans, as in [[40, 52.5]]"
        elif each["type"] == "json_invalid":
            message = f"is not one whole JSON object ({message.replace('at line 1 ', 'at ')})"
        causes.append(f"{field}: {message}" if field else message)
    return "; ".join(causes[:3])


def listing(problems: list[str]) -> str:
    more = len(problems) - _PROBLEMS_SHOWN
    return "\n".join(problems[:_PROBLEMS_SHOWN] + ([f"... and {more} more"] if more > 0 else []))


def some(names: Sequence[str], most: int = 1) -> str:
    """The first names, and how many more there are."""
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)
