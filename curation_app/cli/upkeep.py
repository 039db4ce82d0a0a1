"""`backup`, `restore`, `remove` and `clean`."""

from pathlib import Path
from typing import Annotated

import typer

from curation_app.cli.options import DEFAULT_WORKSPACE, WorkspaceFolder
from curation_app.cli.output import note, plural
from inference.errors import ReelproofError


def backup(
    out: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder.")],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Copy the store, settings and prompts as they now stand. Review and mining can go on meanwhile."""
    from curation_app.backups import back_up
    from curation_app.workspace import Workspace

    back_up(Workspace(workspace), out)
    print(f"Backed up to {out}. Videos and releases are not in it.")


def restore(
    source: Annotated[Path, typer.Argument(metavar="DIR", help="A backup, or a SQLite workspace.")],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Make a new workspace from a backup. With REELPROOF_DATABASE_URL, its store goes into PostgreSQL."""
    from curation_app import backups
    from curation_app.funnel import funnel

    state = funnel(backups.restore(source, workspace))
    print(f"Restored {plural(state.videos, 'video')} and {plural(state.candidates, 'case')} to {workspace}.")


def remove(
    videos: Annotated[list[str], typer.Argument(metavar="VIDEO...", help="Names, paths or checksums.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do it. Without this, only say what would go.")] = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Remove videos from the workspace, with their cases, verdicts, faces and derived files. Their own files stay."""
    from curation_app.removing import remove_video, video_named
    from curation_app.workspace import Workspace

    opened = Workspace(workspace)
    for each in dict.fromkeys([video_named(opened, name) for name in videos]):
        if yes:
            remove_video(opened, each.id)
        what = f"{each.name}, with {plural(each.cases, 'case')} and {plural(each.verdicts, 'verdict')}"
        print(f"Removed {what}." if yes else f"This would remove {what}.")
    if not yes:
        raise ReelproofError("Nothing was removed. It cannot be undone, so add --yes to confirm.")
    note("Releases, backups, Label Studio and the cache of `eval` may still hold parts of it.")


def clean(
    derived: Annotated[
        bool, typer.Option("--derived", help="Also the workspace's frames, vectors and playable copies.")
    ] = False,
    replies: Annotated[bool, typer.Option("--replies", help="Also the hosted replies that `eval` paid for.")] = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Clear the cache of frames and features. All of it is made again when it is needed."""
    from curation_app.removing import clear_cache, clear_derived
    from curation_app.workspace import Workspace

    freed = (clear_derived(Workspace(workspace)) if derived else 0) + clear_cache(replies)
    print(f"Freed {freed / 1e6:,.0f} MB.")
