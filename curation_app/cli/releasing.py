"""`import` and `export`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, Videos, WorkspaceFolder
from curation_app.cli.output import note, plural, print_json
from inference.errors import ReelproofError
from inference.formats import NAMES, format_name


def import_(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A case file, a release, or a benchmark's own file.")],
    format: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help=f"FILE is a public benchmark: {', '.join(NAMES)}.")
    ] = None,
    videos: Videos = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Bring in cases as candidates. Bad rows are listed by line, and the others are imported."""
    from curation_app.importing import import_cases
    from curation_app.workspace import Workspace
    from inference.json_lines import listing

    if not file.exists():
        raise ReelproofError(f"{file}: no such file or folder")
    format = format and format_name(format)
    report = import_cases(Workspace(workspace, create=True), file, videos, format)
    if report.problems:
        note(listing(report.problems), "red")
    if report.notes:
        note(listing(report.notes), "yellow")
    for flag, ids in report.flagged.items():
        note(
            f"Flagged, since {flag}: {', '.join(ids[:5])}" + (f" and {len(ids) - 5} more" if len(ids) > 5 else ""),
            "yellow",
        )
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


def export(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The release's name, such as v1.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder to write it to.")],
    draft: Annotated[bool, typer.Option("--draft", help="Add unreviewed cases, marked so.")] = False,
    splits: Annotated[
        str | None,
        typer.Option(metavar="SHARES", help="Deal films to splits, as in train=80,test=20. [default: all test]"),
    ] = None,
    resplit: Annotated[bool, typer.Option("--resplit", help="Let films leave the splits of earlier releases.")] = False,
    with_subtitles: Annotated[bool, typer.Option("--with-subtitles", help="Add each film's and scene's SRT.")] = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Write a release of the accepted cases."""
    from curation_app import releases
    from curation_app.splits import ALL_TEST, read_shares
    from curation_app.workspace import Workspace

    shares = ALL_TEST if splits is None else read_shares(splits)
    release = releases.export(
        Workspace(workspace), name, out, draft=draft, shares=shares, resplit=resplit, with_subtitles=with_subtitles
    )
    if splits or list(release.splits) != ["test"]:
        note("Cases by split: " + ", ".join(f"{split} {count}" for split, count in release.splits.items()) + ".")
    if empty := [split for split in shares if split not in release.splits]:
        note(f"No film was left for {' or '.join(empty)}.", "yellow")
    if splits and release.kept_in_place:
        note(
            f"{plural(release.kept_in_place, 'film')} stayed where an earlier release put them; --resplit deals afresh."
        )
    if as_json:
        print_json(asdict(release) | {"folder": str(out)})
    else:
        print(
            f"Wrote {name} to {out}: {plural(release.accepted, 'accepted case')}"
            + (f" and {release.unreviewed} unreviewed." if draft else ".")
        )
