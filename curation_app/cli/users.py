"""`users`: who may log in to review."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, WorkspaceFolder
from curation_app.cli.output import note, print_json, print_table

app = typer.Typer(help="Invite people to review, and manage their logins.", no_args_is_help=True, rich_markup_mode=None)

_USUAL = "http://127.0.0.1:8501"

Name = Annotated[str, typer.Argument(metavar="NAME")]


class RoleName(StrEnum):
    ANNOTATOR = "annotator"
    CURATOR = "curator"


@app.command()
def invite(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME]", help="Fix the name. A user sets a new password.")
    ] = None,
    role: Annotated[RoleName, typer.Option(help="A new user's role.")] = RoleName.ANNOTATOR,
    url: Annotated[str, typer.Option("--url", metavar="URL", help="Where review is served.")] = _USUAL,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Print a link that lets one person choose a name and a password. Once anyone has, everyone must log in."""
    from curation_app import people
    from curation_app.workspace import Workspace

    opened = Workspace(workspace)
    link = f"{url.rstrip('/')}/invite/{people.invite(opened, people.Role(role), name)}"
    print_json({"link": link}) if as_json else print(link)
    note(f"It works once, within {people.INVITE_DAYS} days." + " For another address, give --url." * (url == _USUAL))
    with opened.read() as session:
        if role != RoleName.CURATOR and not people.has_curator(session):
            note("Once it is used, you must log in too. Make your own link with --role curator.", "yellow")


@app.command("list")
def list_(workspace: WorkspaceFolder = DEFAULT_WORKSPACE, as_json: AsJson = False) -> None:
    """List the users."""
    from curation_app.people import users
    from curation_app.workspace import Workspace

    rows = [{"name": each.name, "role": each.role, "disabled": each.disabled} for each in users(Workspace(workspace))]
    if as_json:
        print_json(rows)
    elif rows:
        cells = [(row["name"], row["role"], "disabled" if row["disabled"] else "") for row in rows]
        print_table(("Name", "Role", ""), cells, text_columns=(0, 1, 2))
    else:
        print("There are no users, so review on this machine needs no login.")


@app.command("role")
def role_(name: Name, role: RoleName, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Change a user's role."""
    _change(workspace, name, f"now has the role {role}", role=role)


@app.command()
def revoke(name: Name, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """End all of a user's sessions. They can log in again."""
    _change(workspace, name, "is logged out everywhere")


@app.command()
def disable(name: Name, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Shut a user out. Their verdicts stay."""
    _change(workspace, name, "can no longer log in", disabled=True)


@app.command()
def enable(name: Name, workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Let a disabled user in again."""
    _change(workspace, name, "can log in again", disabled=False)


@app.command()
def void_invites(workspace: WorkspaceFolder = DEFAULT_WORKSPACE) -> None:
    """Make every unused invite link stop working."""
    from curation_app import people
    from curation_app.workspace import Workspace

    people.void_invites(Workspace(workspace))
    print("No invite link works now.")


def _change(folder: Path, name: str, outcome: str, *, role: str | None = None, disabled: bool | None = None) -> None:
    from curation_app.people import Role, change_user
    from curation_app.workspace import Workspace

    change_user(Workspace(folder), name, role=Role(role) if role else None, disabled=disabled)
    print(f"{name} {outcome}.")
