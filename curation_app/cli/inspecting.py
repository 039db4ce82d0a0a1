"""`inspect`: one stage on one file, with no workspace."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curation_app.cli.options import AsJson, CastFolder, FacePack
from curation_app.cli.output import note, print_json, print_table
from inference.errors import ReelproofError
from inference.models import defaults
from inference.spans import clock, spread

if TYPE_CHECKING:
    from inference.subtitles.cues import Cue

app = typer.Typer(help="Run one stage on one file, with no workspace.", no_args_is_help=True, rich_markup_mode=None)

File = Annotated[Path, typer.Argument(metavar="FILE")]
SpeechModel = Annotated[str, typer.Option(metavar="ID", help="The Whisper model for a video with no subtitles.")]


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
def subtitles(file: File, speech_model: SpeechModel = defaults.SPEECH, as_json: AsJson = False) -> None:
    """The cues of a subtitle file as plain text. Of a video: its own subtitles fitted to the speech, or a
    transcript."""
    if not (cues := _cues(file, speech_model)):
        note(f"{file.name} has no cues.", "yellow")
    _print([asdict(cue) for cue in cues], as_json)


@app.command()
def scenes(file: File, speech_model: SpeechModel = defaults.SPEECH, as_json: AsJson = False) -> None:
    """Scenes of 2 to 10 minutes, of a video or of a subtitle file alone."""
    from inference.models.sentences import Sentences
    from inference.video.reader import Video
    from pipelines.ingest import SampledFrames, ingest
    from pipelines.scenes.dividing import find_scenes, looks_of

    def embed(texts: Sequence[str]) -> Any:
        return Sentences(defaults.SENTENCES).of_texts(texts)

    cues = _cues(file, speech_model)
    if _is_video(file):
        with TemporaryDirectory() as scratch:
            opened, sampled = Video(file), SampledFrames(Path(scratch) / "frames.zip")
            found = find_scenes(opened.duration, cues, embed, ingest(opened, sampled.archive), looks_of(sampled))
    else:
        found = find_scenes(max(cue.end for cue in cues), cues, embed) if cues else []
    if not found:
        note(f"{file.name} has no cues.", "yellow")
    _print([{"start": start, "end": end} for start, end in found], as_json)


@app.command()
def faces(file: File, cast: CastFolder = None, face_model: FacePack = None, as_json: AsJson = False) -> None:
    """Characters, and when each is on screen. One who matches no cast photo has no name."""
    from inference.video.reader import Video
    from pipelines.faces.cast import cast_photos, read_cast, require_photos
    from pipelines.faces.characters import find_characters
    from pipelines.faces.model import FaceModel
    from pipelines.faces.tracking import find_tracks

    opened, photos = Video(file), cast_photos(cast, file) if cast else []
    require_photos(cast, bool(photos))
    model = FaceModel(face_model or defaults.FACES)
    known = read_cast(photos, model)
    for path, cause in known.problems.items():
        note(f"{path}: {cause}.", "yellow")
    found = find_characters(find_tracks(opened, model), known.faces)
    if as_json:
        print_json([{"name": each.name, "spans": each.spans} for each in found])
    elif found:
        rows = [
            (each.name or f"Person {number}", ", ".join(f"{clock(a)}-{clock(b)}" for a, b in each.spans))
            for number, each in enumerate(found, 1)
        ]
        print_table(("name", "on screen"), rows, text_columns=(0, 1))
    else:
        note("No faces were found.")


def _is_video(file: Path) -> bool:
    from inference.video.files import SUFFIXES

    return file.suffix.lower() in SUFFIXES


def _cues(file: Path, speech_model: str) -> list["Cue"]:
    from inference.subtitles.reading import read_subtitles

    if not _is_video(file):
        return read_subtitles(file)

    from inference.subtitles.finding import own_subtitles
    from inference.video.reader import Video
    from pipelines.dialogue.choosing import dialogue_of

    def whisper() -> Any:
        from inference.models.whisper import Whisper

        return Whisper(speech_model)

    opened = Video(file)
    dialogue = dialogue_of(opened, own_subtitles(opened), whisper)
    if dialogue.remark:
        note(f"{file.name}: {dialogue.remark}.", "yellow")
    return dialogue.cues


def _print(rows: list[dict[str, Any]], as_json: bool) -> None:
    if as_json:
        print_json(rows)
    elif rows:
        cells = [
            [f"{value:.3f}" if isinstance(value, float) else value or "" for value in row.values()] for row in rows
        ]
        text = [column for column, value in enumerate(rows[0].values()) if not isinstance(value, float)]
        print_table(list(rows[0]), cells, text_columns=text)
