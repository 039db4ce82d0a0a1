"""`detective train` and `detective needle`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from curation_app.cli import eval_options as shared
from curation_app.cli.options import DEFAULT_WORKSPACE, AsJson, Videos, WorkspaceFolder
from curation_app.cli.output import note, print_json, print_table
from inference.errors import ReelproofError
from inference.models import defaults

if TYPE_CHECKING:
    from inference.detective.progress import Step

app = typer.Typer(help="Train and test VideoDetective's memory.", no_args_is_help=True)

_NOTE_EVERY = 10


class Recipe(StrEnum):
    NEEDLE = "needle"
    CLUES = "clues"


Haystack = Annotated[Path | None, typer.Option(metavar="VIDEO", help="A video to hide needles in. [default: painted]")]


def _count(help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(min=1, metavar="N", help=help)
    return option


@app.command()
def train(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write the memory, its log and its loss plot.")],
    model: shared.LocalModel = defaults.VISION_LANGUAGE,
    data: Annotated[
        list[str] | None, typer.Option(metavar="PATH[,format=NAME][,weight=X]", help="Questions. Can be repeated.")
    ] = None,
    captions: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="To warm up on: a workspace, or open-ended cases.")
    ] = None,
    recipe: Annotated[Recipe | None, typer.Option(help="Train on a generated task, with defaults of its own.")] = None,
    haystack: Haystack = None,
    fps: shared.Fps = None,
    ratio: shared.Ratio = None,
    segment_frames: Annotated[int | None, _count("Frames a segment. [default: 32]")] = None,
    frames: Annotated[int | None, _count("The most frames a video. [default: 512]")] = None,
    question_aware: Annotated[bool, typer.Option(help="Whether a segment is read with the question.")] = True,
    history: Annotated[bool, typer.Option(help="Whether a segment is read with the bank so far.")] = True,
    steps: Annotated[int | None, _count("Steps on the questions. [default: each question once]")] = None,
    batch: Annotated[int | None, _count("Cases a step, over all processes. [default: 64]")] = None,
    learning_rate: Annotated[float | None, typer.Option(metavar="X", help="On the questions. [default: 1e-4]")] = None,
    subtitles: shared.WithSubtitles = False,
    dtype: shared.Dtype = None,
    videos: Videos = None,
    allow_missing: Annotated[bool, typer.Option("--allow-missing", help="Leave out cases with no video.")] = False,
    workspace: WorkspaceFolder = DEFAULT_WORKSPACE,
    as_json: AsJson = False,
) -> None:
    """Train a memory for a model. The same command goes on after an interruption."""
    if bool(recipe) == bool(data) or (recipe and captions):
        raise ReelproofError("Give either --data, with any --captions, or --recipe.")
    if haystack and recipe != Recipe.NEEDLE:
        raise ReelproofError("Only --recipe needle takes a --haystack.")
    from curation_app.cli.progress import bars
    from curation_app.training_plans import Options, clues_plan, data_plan, needle_plan
    from inference.detective.settings import CHECKPOINT
    from inference.detective.training import train_memory
    from pipelines.recipes.stories import write_test_stories

    reading = {"fps": fps, "ratio": ratio, "segment_frames": segment_frames}
    options = Options(
        reading | {"question_aware": question_aware, "history": history}, frames, steps, batch, learning_rate
    )
    if recipe:
        plan = needle_plan(options, haystack) if recipe == Recipe.NEEDLE else clues_plan(options)
    else:
        finders = shared.finders(videos, workspace, subtitles)
        plan = data_plan(options, data or [], captions or [], finders, allow_missing)
    with bars() as progress:
        bar = progress.add_task("Training", total=None, left="")

        def report(step: "Step", done: int, total: int) -> None:
            progress.update(bar, description=f"Training on {step.stage}", completed=done, total=total)
            checked = "" if step.validation_loss is None else f"; validation {step.validation_loss:.3f}"
            if checked or done % _NOTE_EVERY == 0 or done == total:
                note(f"{step.stage}, step {done}: up to {step.frames} frames; loss {step.loss:.3f}{checked}")

        card = train_memory(model, plan, out, dtype and dtype.value, report)
    if card:
        note(f"The memory is {out / CHECKPOINT}, and its loss plot {out / 'loss.svg'}")
        if recipe == Recipe.CLUES:
            if not (out / "stories").exists():
                write_test_stories(out / "stories")
            note(f"Test it on unseen stories: reelproof eval {out / 'stories'} --method detective --memory {out} ...")
        if as_json:
            print_json(card.model_dump())


@app.command()
def needle(
    memory: Annotated[Path, typer.Option(metavar="DIR", help="A trained memory.")],
    model: Annotated[str | None, typer.Option(metavar="ID", help="[default: the memory's]")] = None,
    segments: Annotated[
        list[int] | None, _count("A haystack's length. Can be repeated. [default: up to 4,000 frames]")
    ] = None,
    cases: Annotated[int, _count("Cases at each length.")] = 20,
    haystack: Haystack = None,
    ratio: shared.Ratio = None,
    untrained: Annotated[bool, typer.Option(help="Whether untrained memory is tested too.")] = True,
    dtype: shared.Dtype = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to draw the grids. [default: the memory's]")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Ask about one frame in a long video, at each length and depth, beside uniform sampling and untrained memory."""
    from curation_app.cli.progress import bars
    from inference.detective.settings import checkpoint_in, read_card

    read_card(memory)
    from inference.cache import MediaCache
    from inference.detective.asking import VideoDetective
    from inference.evaluation.report import percent
    from inference.whole_files import write_whole
    from pipelines.recipes.needle_grid import NeedleTest

    loaded = VideoDetective(memory, model, ratio=ratio, dtype=dtype and dtype.value, cache=MediaCache())
    with bars() as progress:
        bar = progress.add_task("Seeking needles", total=None, left="")
        test = NeedleTest(
            loaded.detective,
            loaded.card.longest_bank,
            haystack,
            lambda done, total: progress.update(bar, completed=done, total=total),
        )
        grid = test.run(segments or (), cases, untrained)
    if as_json:
        print_json(grid.model_dump())
    else:
        rows = [
            (
                each.segments,
                each.frames,
                *map(percent, (each.accuracy, each.untrained, each.uniform)),
                "longer than it was trained for" * each.beyond_training,
            )
            for each in grid.lengths
        ]
        print_table(("Segments", "Frames", "Memory", "Untrained", "Uniform", ""), rows, text_columns=(5,))
    out = out or checkpoint_in(memory).parent
    for way, plot in grid.plots().items():
        write_whole(out / f"needle-{way}.svg", plot)
    note(f"The grids are needle-*.svg in {out}")
