"""`status`."""

from dataclasses import asdict
from typing import TYPE_CHECKING

from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, WorkspaceFolder
from curation_app.cli.output import print_json, print_table

if TYPE_CHECKING:
    from curation_app.funnel import Funnel


def status(workspace: WorkspaceFolder = DEFAULT_WORKSPACE, as_json: AsJson = False) -> None:
    """Show the funnel from videos to accepted cases, and what failed."""
    from curation_app.funnel import funnel
    from curation_app.workspace import Workspace

    print_status(funnel(Workspace(workspace)), as_json)


def print_status(state: "Funnel", as_json: bool) -> None:
    from curation_app.funnel_words import cost_in_words, film_remarks, finding_rows, funnel_rows
    from inference.causes import some

    if as_json:
        print_json(asdict(state))
        return
    print_table(("", "", ""), funnel_rows(state), text_columns=(0, 2))
    if state.findings:
        print()
        print_table(("Probe finding", "Cases", "Rate", "Control", ""), finding_rows(state), text_columns=(0, 4))
    lists = {
        "No candidates, since too few of their events could be described or asked about": state.fruitless_videos,
        "Videos that imported cases wait for": list(state.missing_videos),
    }
    for heading, names in lists.items():
        if names:
            print(f"\n{heading}: {some(names, 8)}")
    for heading, by_film in film_remarks(state).items():
        if by_film:
            print(f"\n{heading}", *(f"  {name}: {remark}" for name, remark in by_film.items()), sep="\n")
    if state.cost.calls:
        print(f"\n{cost_in_words(state.cost)}")
    if state.failures:
        print("\nFailures")
        for failure in state.failures:
            print(f"  {failure['path']}: {failure['cause']}")
