"""A table of results as Markdown, CSV or LaTeX. In each, what a user or a model wrote stays text."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

TableFormat = Literal["markdown", "csv", "latex"]
SUFFIXES: dict[TableFormat, str] = {"markdown": ".md", "csv": ".csv", "latex": ".tex"}

Heading = str | tuple[str, str]
"""A column's name, or its group and its name."""

_FIGURE = re.compile(r"(?:[-–+<\d.,%×()\s]|\bto\b)*")
_NUMBER = re.compile(r"-|[-+]?\d+(\.\d+)?(e[-+]?\d+)?%?")
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "–": r"\textendash{}"}
    | {"↑": r"$\uparrow$", "↓": r"$\downarrow$", "×": r"$\times$", "Δ": r"$\Delta$", "α": r"$\alpha$", "τ": r"$\tau$"}
)


@dataclass(frozen=True)
class Table:
    """A cell of None is empty. The `notes` follow the Markdown, are comments in LaTeX, and are left out of CSV."""

    headings: Sequence[Heading]
    rows: Sequence[Sequence[str | float | None]]
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if any(len(row) != len(self.headings) for row in self.rows):
            raise ValueError(f"every row needs a cell for each of the {len(self.headings)} headings")

    @property
    def names(self) -> list[str]:
        """The headings, each in one piece."""
        return [_line(each if isinstance(each, str) else " ".join(each)) for each in self.headings]

    @property
    def cells(self) -> list[list[str]]:
        return [["" if cell is None else _line(str(cell)) for cell in row] for row in self.rows]

    @property
    def text_columns(self) -> list[int]:
        """The first column, and any other that holds more than figures. The rest are set flush right."""
        columns = enumerate(zip(*self.cells, strict=True))
        return [0, *(at for at, column in columns if at and not all(map(_FIGURE.fullmatch, column)))]

    def render(self, format: TableFormat) -> str:
        return {"markdown": self.markdown, "csv": self.csv, "latex": self.latex}[format]()

    def markdown(self) -> str:
        rows, left = [list(map(as_markdown, row)) for row in (self.names, *self.cells)], self.text_columns
        widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * (width - 1) + ("-" if at in left else ":") for at, width in enumerate(widths)])
        padded = [[(c.ljust if at in left else c.rjust)(widths[at]) for at, c in enumerate(row)] for row in rows]
        notes = "".join(f"\n{as_markdown(note)}\n" for note in self.notes)
        return "".join(f"| {' | '.join(row)} |\n" for row in padded) + notes

    def csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(inert, row) for row in (self.names, *self.cells))
        return text.getvalue()

    def latex(self) -> str:
        """A `tabular` that needs the booktabs package."""
        left = self.text_columns
        body = [
            [_latex(cell) if at in left else re.sub(r"-(?=\d)", "$-$", _latex(cell)) for at, cell in enumerate(row)]
            for row in self.cells
        ]
        lines = [
            rf"\begin{{tabular}}{{{''.join('l' if at in left else 'r' for at in range(len(self.headings)))}}}",
            r"\toprule",
            *self._latex_groups(),
            _latex_row([_latex(each if isinstance(each, str) else each[1]) for each in self.headings]),
            r"\midrule",
            *map(_latex_row, body),
            r"\bottomrule",
            r"\end{tabular}",
            *(f"% {_latex(note)}" for note in self.notes),
        ]
        return "\n".join(lines) + "\n"

    def _latex_groups(self) -> list[str]:
        cells, rules, first = [], "", 1
        for group, members in groupby("" if isinstance(each, str) else each[0] for each in self.headings):
            count = len(list(members))
            cells += [rf"\multicolumn{{{count}}}{{c}}{{{_latex(group)}}}"] if group else [""] * count
            rules += rf"\cmidrule(lr){{{first}-{first + count - 1}}}" if group else ""
            first += count
        return [_latex_row(cells), rules] if rules else []


def _line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text).split())


def as_markdown(text: str) -> str:
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _line(text))


def inert(text: str) -> str:
    """A cell that a spreadsheet would run as a formula begins with an apostrophe."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not _NUMBER.fullmatch(text) else text


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _line(text).translate(_LATEX))


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cells) + r" \\"
