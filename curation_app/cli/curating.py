"""`curate`, and its three steps: `add`, `mine` and `review`."""

import getpass
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation_app.cli.mining import Batch, Budget, DryRun, Language, Llm, LlmUrl, Mining
from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, CastFolder, FacePack, WorkspaceFolder
from curation_app.cli.output import note, plural, print_json
from inference.errors import ReelproofError

if TYPE_CHECKING:
    from curation_app.library import Added
    from curation_app.review.launch import ReviewServer
    from curation_app.workspace import Workspace


class Kind(StrEnum):
    SMME = "smme"
    GLVC = "glvc"


Paths = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Videos, or folders of them.")]
KindOption = Annotated[
    Kind | None, typer.Option(help="The kind of set to build. [default: the workspace's last, at first smme]")
]
CatalogFile = Annotated[
    Path | None, typer.Option(metavar="FILE", help="A CSV or JSON of title, year, language, genre and licence.")
]
Host = Annotated[str, typer.Option(help="The address to serve review on. Any but loopback needs logins.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="The port to serve review on; 0 takes any free one.")]
Reviewer = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="The name stored with verdicts, where there are no logins. [default: your login]"
    ),
]


def curate(
    paths: Annotated[
        list[Path] | None, typer.Argument(metavar="PATH...", help="Videos, or folders of them.", show_default=False)
    ] = None,
    sample: Annotated[
        bool, typer.Option("--sample", help="Draw a short film with a known story, and curate that.")
    ] = False,
    kind: KindOption = None,
    catalog: CatalogFile = None,
    cast: CastFolder = None,
    face_model: FacePack = None,
    llm: Llm = None,
    llm_url: LlmUrl = None,
    language: Language = None,
    budget: Budget = None,
    batch: Batch = False,
    dry_run: DryRun = False,
    serve: Annotated[bool, typer.Option("--review/--no-review", help="Serve review during and after mining.")] = True,
    host: Host = "127.0.0.1",
    port: Port = 8501,
    reviewer: Reviewer = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Add videos, mine them, and serve review while mining goes on."""
    from curation_app.library import set_kind
    from curation_app.ports import free_port
    from curation_app.settings import read_settings

    if not paths and not sample:
        raise ReelproofError(
            "Name the videos to curate, or a folder of them. To try Reelproof without any, add --sample."
        )
    mining = Mining(read_settings(workspace, llm, llm_url, language, face_model), budget, batch)
    if serve and not dry_run:
        free_port(host, port)
    opened, added = _add([*(paths or []), *([_sample_film(workspace)] if sample else [])], workspace, catalog, cast)
    if kind:
        set_kind(opened, kind, {each.video_id for each in added if each.video_id})
    if dry_run:
        mining.estimate(opened, as_json)
        return
    with _serving(opened, host, port, reviewer) if serve else nullcontext() as server:
        mining = mining.with_face_model(opened)
        mining.mine(opened, as_json)
        if server:
            note(f"Mining is done. Review is at {server.url} until you press Ctrl-C.", "bold")
            _wait(server, mining.follower(opened))


def add(
    paths: Paths,
    catalog: CatalogFile = None,
    cast: CastFolder = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Add videos to a workspace. One that is already there, under any name, is not added again."""
    _, added = _add(paths, workspace, catalog, cast)
    if as_json:
        print_json(
            {
                "added": sum(each.new for each in added),
                "known": sum(each.video_id is not None and not each.new for each in added),
                "failures": [each.problem for each in added if each.problem],
            }
        )


def mine(
    kind: KindOption = None,
    face_model: FacePack = None,
    llm: Llm = None,
    llm_url: LlmUrl = None,
    language: Language = None,
    budget: Budget = None,
    batch: Batch = False,
    dry_run: DryRun = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Mine and probe the workspace's videos. After an interruption it goes on where it stopped."""
    from curation_app.library import set_kind
    from curation_app.settings import read_settings
    from curation_app.workspace import Workspace

    opened, mining = (
        Workspace(workspace),
        Mining(read_settings(workspace, llm, llm_url, language, face_model), budget, batch),
    )
    if kind:
        set_kind(opened, kind)
    (mining.estimate if dry_run else mining.with_face_model(opened).mine)(opened, as_json)


def review(
    host: Host = "127.0.0.1",
    port: Port = 8501,
    reviewer: Reviewer = None,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Serve the review page until Ctrl-C."""
    from curation_app.settings import Settings
    from curation_app.workspace import Workspace

    opened = Workspace(workspace)
    with _serving(opened, host, port, reviewer) as server:
        Mining(Settings()).run(opened, "review")
        _wait(server)


def _sample_film(folder: Path) -> Path:
    from inference.whole_files import whole
    from pipelines.sample_film import story, write_film

    path = folder / "sample" / "ten_small_things.mp4"
    if not path.exists():
        with whole(path) as part:
            write_film(part, story())
        note(f"Drew the sample film {path}")
    return path


def _add(paths: list[Path], folder: Path, catalog: Path | None, cast: Path | None) -> tuple["Workspace", list["Added"]]:
    from curation_app.cli.progress import bars
    from curation_app.film_facts import read_facts, store_facts
    from curation_app.importing import link_waiting_cases
    from curation_app.library import add_video, video_files
    from curation_app.workspace import Workspace

    files = video_files(paths, folder)
    facts = read_facts(files, catalog, cast)
    workspace, added = Workspace(folder, create=True), []
    with bars() as progress:
        bar = progress.add_task("Adding videos", total=len(files), left="")
        for path, its_facts in zip(files, facts, strict=True):
            added.append(add_video(workspace, path))
            if (video_id := added[-1].video_id) and (catalog or cast):
                store_facts(workspace, video_id, its_facts)
                if catalog and not its_facts.catalog:
                    note(
                        f"{path.name} is not in the catalogue, so it is not filtered. Name it in a column file.",
                        "yellow",
                    )
            progress.advance(bar)
            if problem := added[-1].problem:
                note(f"Failed: {problem}", "red")
    link_waiting_cases(workspace)
    usable, new = sum(each.video_id is not None for each in added), sum(each.new for each in added)
    if not usable:
        raise ReelproofError("None of these files is a video that can be read.")
    note(f"Added {plural(new, 'video')}" + (f"; {usable - new} already known." if usable > new else "."))
    return workspace, added


@contextmanager
def _serving(workspace: "Workspace", host: str, port: int, reviewer: str | None) -> Iterator["ReviewServer"]:
    from curation_app import people
    from curation_app.ports import is_loopback
    from curation_app.review.launch import review_server
    from curation_app.settings import read_settings

    read_settings(workspace.folder)
    with review_server(workspace.folder, host, port, reviewer or getpass.getuser()) as server:
        note(f"Review at {server.url}", "bold")
        if not is_loopback(host):
            note("Other machines can reach it, so everyone must log in. Outside a trusted network, put it behind TLS.")
        if (not is_loopback(host) or people.users(workspace)) and (token := people.invite_first_curator(workspace)):
            note(f"Make the curator's account at {server.url}/invite/{token}")
        yield server


def _wait(server: "ReviewServer", meanwhile: Callable[[], None] = lambda: None) -> None:
    try:
        server.wait(meanwhile)
    except KeyboardInterrupt:
        note("Review is closed. Every verdict is stored.")
