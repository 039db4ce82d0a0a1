"""`compare`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation_app.cli.eval_options import Format, Judge, JudgeUrl, judging
from curation_app.cli.options import AsJson
from curation_app.cli.output import note, print_json, print_table
from inference.errors import ReelproofError

if TYPE_CHECKING:
    from inference.evaluation.comparison import Comparison

_LONGEST_NAME = 12


class TableFormat(StrEnum):
    MARKDOWN = "markdown"
    CSV = "csv"
    LATEX = "latex"


def compare(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN RUN...", help="Folders that eval wrote.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write the tables in every format, and plots.")
    ] = None,
    table_format: Annotated[TableFormat | None, typer.Option("--as", help="Print the tables in this format.")] = None,
    dataset: Annotated[
        Path | None, typer.Option(metavar="PATH", help="The runs' dataset. [default: the one that they recorded]")
    ] = None,
    format: Format = None,
    split: Annotated[
        str | None, typer.Option(metavar="NAME", help="Its split. [default: the one that they recorded]")
    ] = None,
    judge: Judge = None,
    judge_url: JudgeUrl = None,
    as_json: AsJson = False,
) -> None:
    """Set runs side by side, and test each against the first, case by case. It needs no videos."""
    from inference.evaluation import comparison, comparison_output

    if as_json and table_format:
        raise ReelproofError("--json and --as both choose what is printed. Give one, or get every format with --out.")
    if out and out.exists() and not out.is_dir():
        raise ReelproofError(f"{out}: is a file. --out names a folder.")
    with judging(judge, judge_url) as grader:
        compared = comparison.compare(runs, dataset=dataset, format=format, split=split, judge=grader)
    written = comparison_output.write_comparison(compared, out) if out else []
    if as_json:
        print_json(compared.model_dump(mode="json"))
    elif table_format:
        print(comparison_output.rendered(compared, table_format.value), end="")
    else:
        _print(compared)
    for warning in compared.warnings if table_format == TableFormat.CSV else ():
        note(warning)
    if written:
        note(f"Wrote {', '.join(path.name for path in written)} in {out}")


def _print(compared: "Comparison") -> None:
    """Names that would not fit beside the figures are given once, with numbers."""
    from inference.evaluation.comparison_output import tables

    if any(len(run.name) > _LONGEST_NAME for run in compared.runs):
        print(*(f"#{at}  {run.name}" for at, run in enumerate(compared.runs, 1)), "", sep="\n")
        numbered = [run.model_copy(update={"name": f"#{at}"}) for at, run in enumerate(compared.runs, 1)]
        compared = compared.model_copy(update={"runs": numbered})
    for table in tables(compared, narrow=True):
        headings = [each if isinstance(each, str) else "\n".join(each) for each in table.headings]
        print_table(headings, table.cells, text_columns=table.text_columns)
        print(*table.notes, "", sep="\n")
