"""The options that choose and pay for models, and running the jobs under them."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import urlsplit

import typer

from curation_app.cli.options import DEFAULT_WORKSPACE, WorkspaceFolder
from curation_app.cli.output import note, print_json, print_table
from curation_app.cli.status import print_status
from inference.errors import ReelproofError

if TYPE_CHECKING:
    from curation_app.jobs.plan import Goal
    from curation_app.settings import Settings
    from curation_app.workspace import Workspace

Llm = Annotated[
    str | None, typer.Option(metavar="MODEL", help="Mine with this model: openai:MODEL, gemini:MODEL or local:MODEL.")
]
LlmUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="The address of an OpenAI-compatible server, ending in /v1.")
]
Language = Annotated[str | None, typer.Option(metavar="NAME", help="The language of the questions, with --llm.")]
Budget = Annotated[
    float | None,
    typer.Option(min=0, metavar="DOLLARS", help="Stop before the workspace's total spending can pass this."),
]
Batch = Annotated[bool, typer.Option("--batch", help="Use the provider's half-price batches, which may take days.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Estimate calls, tokens and money, and mine nothing.")]


@dataclass(frozen=True)
class Mining:
    settings: "Settings"
    budget: float | None = None
    batch: bool = False

    def run(self, workspace: "Workspace", goal: "Goal") -> int:
        """Returns how many videos failed. With nothing to do, neither DBOS nor a model is loaded."""
        from curation_app.jobs.failures import reopen_incomplete
        from curation_app.jobs.plan import plan

        if self.settings.models.hosted:
            reopen_incomplete(workspace)
        if not (tasks := plan(workspace, self.settings, goal)):
            return 0

        from curation_app.cli.progress import job_progress
        from curation_app.jobs.models import Spending
        from curation_app.jobs.runner import running

        self._say_where()
        try:
            with job_progress() as progress:
                progress.planned(tasks)
                with running(workspace, self.settings, goal, progress, Spending(self.budget, self.batch)) as run:
                    return run.drive(tasks)
        except KeyboardInterrupt:
            note("Stopped. The same command goes on from here.")
            raise

    def _say_where(self) -> None:
        for name in self.settings.models.hosted:
            server = urlsplit(self.settings.hosting(name).url or "").netloc.rpartition("@")[2]
            note(f"Calls to {name} go to {server or 'its provider'}.")

    def with_face_model(self, workspace: "Workspace") -> "Mining":
        """The same, with its face model fetched and tried; or, having said why, with none."""
        from curation_app.jobs.plan import plan, wants_faces
        from pipelines.faces.packs import NoFaceModel, fetch

        try:
            if wants_faces(workspace, self.settings):
                fetch(self.settings.models.faces)
            if self.settings.face_weights and any(
                task.stage == "faces" for task in plan(workspace, self.settings, "mine")
            ):
                from pipelines.faces.model import FaceModel

                FaceModel(self.settings.models.faces)
        except NoFaceModel as error:
            note(f"{error}\nGoing on without characters.", "yellow")
            return replace(self, settings=self.settings.without_faces())
        return self

    def follower(self, workspace: "Workspace") -> Callable[[], None]:
        """A function that mines whatever a curator's changes have left without questions since it last ran."""
        from curation_app.scenes import unmined

        known = unmined(workspace)

        def follow() -> None:
            nonlocal known
            if (waiting := unmined(workspace)) - known:
                self.run(workspace, "mine")
            known = waiting & unmined(workspace)

        return follow

    def mine(self, workspace: "Workspace", as_json: bool) -> None:
        from curation_app.funnel import funnel

        failed = self.run(workspace, "mine")
        state = funnel(workspace)
        print_status(state, as_json)
        if failed and failed == state.videos:
            raise ReelproofError("No video could be mined.")

    def estimate(self, workspace: "Workspace", as_json: bool) -> None:
        from curation_app.funnel_words import dollars
        from curation_app.jobs.estimate import estimate

        self._say_where()
        models = estimate(workspace, self.settings, batch=self.batch)
        prices = [each.dollars for each in models]
        total = None if None in prices else sum(filter(None, prices))
        if as_json:
            sums = {
                name: sum(getattr(each, name) for each in models) for name in ("calls", "input_tokens", "output_tokens")
            }
            print_json(sums | {"dollars": total, "models": [asdict(each) for each in models]})
        elif not models:
            print("No hosted model is named, so mining costs nothing.")
        else:
            rows = [
                (
                    each.model,
                    *(f"{n:,}" for n in (each.calls, each.input_tokens, each.output_tokens)),
                    "unknown" if each.dollars is None else dollars(each.dollars),
                )
                for each in models
            ]
            print_table(("Estimate", "Calls", "Tokens in", "Tokens out", "Cost"), rows)
            print("This is for a typical film and model, and can be off by half or more. Only --budget is a limit.")
            if total is None:
                print("A price can be given in settings.toml in the workspace.")


def worker(
    stages: Annotated[
        str | None, typer.Option(metavar="NAMES", help="Take only these stages, as in describe,probe. [default: all]")
    ] = None,
    until_done: Annotated[bool, typer.Option("--until-done", help="Stop once no video needs them any more.")] = False,
    batch: Batch = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Mine videos as they are added, beside any number of other workers. The models are those of settings.toml."""
    from curation_app.cli.progress import job_progress
    from curation_app.jobs.models import Spending
    from curation_app.jobs.plan import VERSIONS
    from curation_app.jobs.standing import StandingWorker
    from curation_app.settings import read_settings
    from curation_app.workspace import Workspace

    named = set(VERSIONS) if stages is None else set(stages.lower().replace(",", " ").split())
    if not named or named - set(VERSIONS):
        raise ReelproofError(f"--stages takes some of {', '.join(VERSIONS)}; not {stages!r}.")
    opened, own = Workspace(workspace), [stage for stage in VERSIONS if stage in named]
    if "faces" in own:
        Mining(read_settings(workspace)).with_face_model(opened)
    note(f"Working on {opened.folder}" + ("." if until_done else " until you press Ctrl-C."))
    with job_progress() as progress:
        StandingWorker(opened, lambda: read_settings(workspace), own, progress, Spending(batch=batch)).run(until_done)


def prompts(
    learn: Annotated[
        bool, typer.Option("--learn", help="Also write feedback.txt, from accepted and rejected cases.")
    ] = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
) -> None:
    """Copy the LLM miner's prompts and examples into the workspace, to be edited. Files that are there stay."""
    from curation_app.feedback import copy_prompts, write_feedback
    from curation_app.settings import read_settings
    from curation_app.workspace import Workspace

    opened = Workspace(workspace)
    folder = read_settings(workspace).prompts or Path()
    print(f"Copied {len(copy_prompts(folder))} files to {folder}.")
    if learn:
        write_feedback(opened, folder)
        print("Wrote feedback.txt. The next mining asks every video for new questions; --dry-run shows the cost.")
