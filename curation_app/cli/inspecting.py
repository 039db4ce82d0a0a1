"""`inspect`: one stage on one file, with no workspace."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from curation_app.cli.options import AsJson
from curation_app.cli.output import print_json, print_table
from inference.errors import ReelproofError
from inference.spans import spread

app = typer.Typer(help="Run one stage on one file, with no workspace.", no_args_is_help=True, rich_markup_mode=None)

File = Annotated[Path, typer.Argument(metavar="FILE")]


@app.command()
def video(file: File, as_json: AsJson = False) -> None:
    """A video's length, and its size as displayed."""
    from inference.video.playable import plays_in_browser
    from inference.video.reader import Video

    opened = Video(file)
    facts = {name: getattr(opened, name) for name in ("duration", "width", "height", "codec")}
    facts["plays_in_browser"] = plays_in_browser(opened)
    if as_json:
        print_json(facts)
    else:
        print_table(("", ""), facts.items(), text_columns=(0, 1))


@app.command()
def frames(
    file: File,
    count: Annotated[
        int | None, typer.Option(min=1, max=1_000_000, metavar="N", help="This many, evenly spread.")
    ] = None,
    at: Annotated[str | None, typer.Option(metavar="T,T", help="At these times, in seconds or as 1:02:03.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Save them here as PNG files.")] = None,
    as_json: AsJson = False,
) -> None:
    """Decode the frame on screen at each time."""
    from inference.spans import read_time
    from inference.video.reader import Video

    if (count is None) == (at is None):
        raise ReelproofError("Give either --count N or --at T,T.")
    opened, rows = Video(file), []
    times = [read_time(time) for time in at.split(",")] if at is not None else spread((0, opened.duration), count or 1)
    for frame in opened.stream(times):
        path = out / f"{file.stem}-{frame.time:013.6f}.png" if out else None
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            frame.image.save(path, compress_level=1)
        rows.append({"time": frame.time, "path": path and str(path)})
    _print(rows, as_json)


@app.command()
def shots(file: File, as_json: AsJson = False) -> None:
    """Shots, and whether each opens with a cut, a dissolve or a fade."""
    from inference.video.reader import Video
    from pipelines.shots import detect_shots

    _print([asdict(shot) for shot in detect_shots(Video(file))], as_json)


@app.command()
def events(
    file: File,
    described: Annotated[bool, typer.Option("--describe", help="Also describe them, which is slower.")] = False,
    as_json: AsJson = False,
) -> None:
    """Events: runs of shots that show one thing."""
    from inference.models import defaults
    from inference.models.chat import load_chat_model
    from inference.models.image_text import Siglip
    from inference.video.reader import Video
    from pipelines.describing.descriptions import describe
    from pipelines.events import find_events
    from pipelines.footage import Footage, embed_frames
    from pipelines.ingest import SampledFrames, ingest

    with TemporaryDirectory() as scratch:
        sampled = SampledFrames(Path(scratch) / "frames.zip")
        cut = ingest(Video(file), sampled.archive)
        space = Siglip(defaults.IMAGE_TEXT)
        footage = Footage(sampled, cut, *embed_frames(sampled, range(len(sampled)), space), space)
        found = find_events(cut, footage.vectors, footage.filler)
        rows = [asdict(event) for event in found]
        if described:
            timeline = describe(footage, found, load_chat_model(defaults.VISION_LANGUAGE))
            texts = {each.event: each.text for each in timeline.descriptions}
            rows = [
                row | {"description": texts.get(at), "unused": timeline.unused.get(at)} for at, row in enumerate(rows)
            ]
    _print(rows, as_json)


@app.command()
def subtitles(file: File, as_json: AsJson = False) -> None:
    """The cues of an SRT file, or of the one beside a video, as plain text."""
    from inference.subtitles import read_subtitles, subtitles_beside
    from inference.video.files import SUFFIXES

    path = subtitles_beside(file) if file.suffix.lower() in SUFFIXES else file
    if path is None:
        raise ReelproofError(f"{file}: has no {file.stem}.srt beside it")
    _print([asdict(cue) for cue in read_subtitles(path)], as_json)


def _print(rows: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(rows)
    elif rows:
        cells = [
            [f"{value:.3f}" if isinstance(value, float) else value or "" for value in row.values()] for row in rows
        ]
        text = [column for column, value in enumerate(rows[0].values()) if not isinstance(value, float)]
        print_table(list(rows[0]), cells, text_columns=text)
