"""`label-studio serve` and `sync`."""

import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, WorkspaceFolder
from curation_app.cli.output import note, plural, print_json

if TYPE_CHECKING:
    from curation_app.label_studio.report import Report
    from curation_app.label_studio.sync import Sync
    from curation_app.workspace import Workspace

app = typer.Typer(help="Review in Label Studio.", no_args_is_help=True, rich_markup_mode=None)

_PAUSE_SECONDS = 2

Url = Annotated[
    str | None, typer.Option("--url", metavar="URL", help="Your team's server. [default: the workspace's own]")
]
Token = Annotated[
    str | None,
    typer.Option(
        "--token", envvar="LABEL_STUDIO_API_KEY", metavar="TOKEN", help="A personal or legacy token for --url."
    ),
]
MediaFolder = Annotated[
    Path | None, typer.Option(metavar="DIR", help="That server's root of local files. [default: upload the videos]")
]
MediaRoot = Annotated[
    str | None, typer.Option(metavar="PATH", help="That folder's path on the server. [default: the same as here]")
]


@app.command()
def serve(
    host: Annotated[str, typer.Option(help="The loopback address to serve on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port to serve on; 0 takes any free one.")] = 8080,
    url: Url = None,
    token: Token = None,
    media_folder: MediaFolder = None,
    media_root: MediaRoot = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Install and start Label Studio, or use the one at --url, and keep it in sync until Ctrl-C."""
    from curation_app.label_studio.launch import own_server
    from curation_app.workspace import Workspace

    opened = Workspace(workspace)
    with nullcontext() if url else own_server(opened.folder, host, port, note) as own:
        syncing = _sync(opened, url, token, media_folder, media_root)
        syncing.prepare()
        way_in = {"url": syncing.server.url, "invite": syncing.server.invite_link()}
        if own:
            way_in |= {"email": own.login.email, "password": own.login.password}
        if as_json:
            print_json(way_in)
        else:
            print(f"Label Studio is at {way_in['url']}")
            if own:
                print(f"Log in as {own.login.email} with the password {own.login.password}")
            print(f"Annotators sign up at {way_in['invite']}")
        sys.stdout.flush()
        _watch(syncing, own.check if own else lambda: None)


@app.command()
def sync(
    watch: Annotated[bool, typer.Option("--watch", help="Go on until Ctrl-C.")] = False,
    url: Url = None,
    token: Token = None,
    media_folder: MediaFolder = None,
    media_root: MediaRoot = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Fetch new verdicts from Label Studio, and send it the tasks that are due."""
    from curation_app.workspace import Workspace

    syncing = _sync(Workspace(workspace), url, token, media_folder, media_root)
    report = syncing.run()
    if watch or not as_json:
        print(*_sentences(report), sep="\n", file=sys.stderr if watch else sys.stdout, flush=True)
    if watch:
        report.add(_watch(syncing))
    if as_json:
        print_json(asdict(report))
    if report.problems and not watch:
        raise typer.Exit(1)


def _sync(workspace: "Workspace", url: str | None, token: str | None, folder: Path | None, root: str | None) -> "Sync":
    from curation_app.label_studio.sync import Sync

    def make_playable() -> None:
        from curation_app.cli.mining import Mining
        from curation_app.settings import Settings

        Mining(Settings()).run(workspace, "review")

    return Sync(workspace, url, token, folder, root, make_playable)


def _watch(syncing: "Sync", check: Callable[[], None] = lambda: None) -> "Report":
    """Sync until Ctrl-C, through any time that the server is away. Returns the sum of what was done."""
    from curation_app.label_studio.client import Absent, Unreachable
    from curation_app.label_studio.report import Report

    total, trouble = Report(), None
    try:
        while True:
            check()
            report = Report()
            try:
                syncing.run(report)
                trouble = None
            except (Unreachable, Absent) as error:
                check()
                if trouble != str(error):
                    note(f"{(trouble := str(error))} Trying again.", "yellow")
                report.waiting = total.waiting
            finally:
                total.add(report)
            if report.eventful:
                note("\n".join(_sentences(report)))
            time.sleep(_PAUSE_SECONDS)
    except KeyboardInterrupt:
        note("Stopped. The next sync fetches any verdict that this one had not.")
    return total


def _sentences(report: "Report") -> list[str]:
    done = {
        f"Stored {plural(report.verdicts, 'verdict')}.": report.verdicts,
        f"Withdrew {plural(report.withdrawn, 'verdict')}.": report.withdrawn,
        f"Noted {plural(report.skips, 'skip')}.": report.skips,
        f"Sent {plural(report.sent, 'task')}.": report.sent,
        f"Took back {plural(report.removed, 'task')}.": report.removed,
    }
    return [
        *(
            f"Set aside: step {each.step} of {each.case} by {each.reviewer}, in task {each.task}: {each.reason}."
            for each in report.set_aside
        ),
        *(f"Not sent: {problem}" for problem in report.problems),
        f"{' '.join(text for text, count in done.items() if count) or 'No verdict or task is new.'}"
        f" Waiting in Label Studio: {plural(report.waiting, 'task')}.",
    ]
