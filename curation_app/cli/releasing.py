"""`export`, and `release verify`, `diff`, `withdraw` and `push`."""

from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, Draft, Resplit, Shares, WorkspaceFolder
from curation_app.cli.output import note, plural, print_json

app = typer.Typer(help="Check, compare, audit and publish releases.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A release's folder.")]


def export(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The release's name, such as v1.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder to write it to.")],
    draft: Draft = False,
    splits: Shares = None,
    resplit: Resplit = False,
    hold_answers: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Keep the test split's answers out, in this new file.")
    ] = None,
    licence: Annotated[
        str | None, typer.Option("--licence", "--license", metavar="ID", help="The questions', such as cc-by-4.0.")
    ] = None,
    with_subtitles: Annotated[bool, typer.Option("--with-subtitles", help="Add each film's and scene's SRT.")] = False,
    with_videos: Annotated[bool, typer.Option("--with-videos", help="Add copies of the videos.")] = False,
    with_clips: Annotated[bool, typer.Option("--with-clips", help="Add each scene as a video of its own.")] = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Write a release of the accepted cases. `release audit` checks them first."""
    from curation_app.releases import exporting
    from curation_app.releases.contents import Choice
    from curation_app.releases.splits import read_shares
    from curation_app.workspace import Workspace

    choice = Choice(draft, read_shares(splits), resplit, with_subtitles)
    extras = exporting.Extras(licence, hold_answers, with_videos, with_clips)
    with ExitStack() as stack:
        if with_videos or with_clips:
            from curation_app.cli.progress import bars

            bar = (progress := stack.enter_context(bars())).add_task("Writing videos", total=None, left="")
        release = exporting.export(
            Workspace(workspace), name, out, choice, extras, lambda n, of: progress.update(bar, completed=n, total=of)
        )
    if splits or list(release.splits) != ["test"]:
        note("Cases by split: " + ", ".join(f"{split} {count}" for split, count in release.splits.items()) + ".")
    if empty := [split for split in choice.shares if split not in release.splits]:
        note(f"No film was left for {' or '.join(empty)}.", "yellow")
    if splits and release.kept_in_place:
        note(f"{plural(release.kept_in_place, 'film')} kept an earlier release's split; --resplit deals afresh.")
    for what, count in {"no answer": release.without_key, "a video that was not found": release.without_video}.items():
        if count:
            note(f"Cases with {what}: {count}.", "yellow")
    if release.withdrawn:
        note(f"It lists {plural(release.withdrawn, 'withdrawn case')}.")
    if hold_answers:
        note(f"The test split's answers are in {hold_answers}. Keep it private, and give it to `score --answers`.")
    if as_json:
        print_json(asdict(release) | {"folder": str(out)})
    else:
        print(
            f"Wrote {name} to {out}: {plural(release.accepted, 'accepted case')}"
            + (f" and {release.unreviewed} unreviewed." if draft else ".")
        )


@app.command()
def verify(folder: Folder, as_json: AsJson = False) -> None:
    """Name every file that is changed, missing or extra. The exit status is 1 if there is one."""
    from curation_app.releases import checking

    found = checking.verify(folder)
    if as_json:
        print_json({"ok": not found.problems} | asdict(found))
    else:
        print("\n".join(found.problems) or f"{found.name} is whole: {plural(found.files, 'file')} match its manifest.")
    if found.problems:
        raise typer.Exit(1)


@app.command()
def diff(
    older: Annotated[Path, typer.Argument(metavar="A", help="The earlier release.")],
    newer: Annotated[Path, typer.Argument(metavar="B", help="The later one.")],
    as_json: AsJson = False,
) -> None:
    """List the cases that were added, removed and changed."""
    from curation_app.releases import checking

    found = checking.diff(older, newer)
    if found.without_answers:
        note("The test split's answers are held back, and were not compared.")
    if as_json:
        print_json(asdict(found))
        return
    lines = [f"added: {name}" for name in found.added]
    for name in found.removed:
        lines.append(f"removed: {name}" + (f" (withdrawn: {found.withdrawn[name]})" if name in found.withdrawn else ""))
    lines += [f"changed: {name} ({', '.join(fields)})" for name, fields in found.changed.items()]
    print(*lines, f"{len(found.added)} added, {len(found.removed)} removed, {len(found.changed)} changed.", sep="\n")


@app.command()
def withdraw(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The cases' ids.")],
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. Later releases publish this.")],
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Take cases out of later releases. The Cases page can put one up for review again."""
    from curation_app.releases.withdrawing import withdraw_cases
    from curation_app.workspace import Workspace

    withdraw_cases(Workspace(workspace), ids, reason)
    print(f"Withdrew {plural(len(set(ids)), 'case')}. Later releases publish the reason, as you wrote it.")


@app.command()
def push(
    folder: Folder,
    repository: Annotated[str, typer.Argument(metavar="OWNER/NAME", help="A dataset on the Hugging Face Hub.")],
    public: Annotated[bool, typer.Option("--public", help="Let anyone see it. [default: private]")] = False,
) -> None:
    """Upload a release to the Hugging Face Hub, under a tag of its name."""
    from curation_app.releases import hub

    print(f"Pushed to {hub.push(folder, repository, public=public)}, which is {'public' if public else 'private'}.")
