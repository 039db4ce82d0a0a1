"""Public benchmarks in their published form. Each has a module of its name, whose `FORMAT` describes it."""

import re
from difflib import get_close_matches
from importlib import import_module
from typing import TYPE_CHECKING

from inference.errors import ReelproofError

if TYPE_CHECKING:
    from inference.formats.format import Format

NAMES = (
    "videomme",
    "mlvu",
    "longvideobench",
    "lvbench",
    "videoevalpro",
    "nextqa",
    "nextgqa",
    "mvbench",
    "cinepile",
    "videovista",
)


def format_name(spelling: str) -> str:
    """The one of NAMES that a spelling such as Video-MME means."""
    name = re.sub(r"[\W_]", "", spelling.casefold())
    if name in NAMES:
        return name
    hint = "".join(f" Did you mean {each}?" for each in get_close_matches(name, NAMES, 1))
    raise ReelproofError(f"There is no format {spelling!r}.{hint} The formats are {', '.join(NAMES)}.")


def format_named(spelling: str) -> "Format":
    format: Format = import_module(f"{__name__}.{format_name(spelling)}").FORMAT
    return format
