"""`reviews`."""

from dataclasses import asdict

from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, WorkspaceFolder
from curation_app.cli.output import print_json, print_table


def reviews(workspace: WorkspaceFolder = DEFAULT_WORKSPACE, as_json: AsJson = False) -> None:
    """Show agreement, time per case, each annotator's record, and human accuracy."""
    from curation_app.review import agreement
    from curation_app.review.summary import sentences, tables
    from curation_app.workspace import Workspace

    found = agreement.reviews(Workspace(workspace))
    if as_json:
        print_json(asdict(found))
        return
    for rows in filter(None, tables(found).values()):
        print_table(list(rows[0]), [list(row.values()) for row in rows])
        print()
    print(*sentences(found), sep="\n")
