"""Printing. Results go to standard output and all else to standard error, and no text is read as markup."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.console import Console


@cache
def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def note(text: str, style: str | None = None) -> None:
    console(stderr=True).print(text, style=style, soft_wrap=True)


def print_json(document: object) -> None:
    print(json.dumps(document, indent=2))


def print_table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: Sequence[int] = (0,)
) -> None:
    from rich.table import Table

    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for column, heading in enumerate(headings):
        table.add_column(
            heading,
            justify="left" if column in text_columns else "right",
            overflow="fold",
            no_wrap=column not in text_columns,
        )
    for row in rows:
        table.add_row(*map(str, row))
    console().print(table)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)
