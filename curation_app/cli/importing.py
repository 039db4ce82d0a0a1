"""`import`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, Videos, WorkspaceFolder
from curation_app.cli.output import note, plural, print_json
from inference.errors import ReelproofError
from inference.formats import NAMES, format_name
from inference.sheets import Style


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A case file, release, sheet or benchmark's file.")],
    format: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help=f"FILE is a public benchmark: {', '.join(NAMES)}.")
    ] = None,
    videos: Videos = None,
    answers_as: Annotated[Style | None, typer.Option(help="How a sheet names answers, where that is unclear.")] = None,
    find_shortcuts: Annotated[
        bool, typer.Option("--find-shortcuts", help="Have `mine` turn ordinary questions into S-MME cases.")
    ] = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Bring in cases as candidates. Bad rows are listed by line, and the others are imported."""
    from curation_app.importing import import_cases
    from curation_app.workspace import Workspace
    from inference.causes import listing, some

    if not file.exists():
        raise ReelproofError(f"{file}: no such file or folder")
    format = format and format_name(format)
    report = import_cases(Workspace(workspace, create=True), file, videos, format, answers_as, find_shortcuts)
    if report.problems:
        note(listing(report.problems), "red")
    if report.notes:
        note(listing(report.notes), "yellow")
    for flag, ids in report.flagged.items():
        note(f"Flagged, since {flag}: {some(ids, 5)}", "yellow")
    if report.to_probe:
        note(f"{plural(report.to_probe, 'case')} will go to review once `reelproof mine` has sought their shortcuts.")
    if as_json:
        print_json(asdict(report))
    else:
        counts = {"corrected": report.corrected, "already known": report.known, "with a problem": len(report.problems)}
        print(
            "; ".join([f"Imported {plural(report.added, 'case')}", *(f"{n} {what}" for what, n in counts.items() if n)])
            + "."
        )
    if not report.added + report.known + report.corrected:
        raise typer.Exit(1)
