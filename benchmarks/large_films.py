"""`curate` on a three-hour film and on a 4K one, with its default models.

python -m benchmarks.large_films MEDIA long | sharp | probed
"""

import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from PIL import Image, ImageOps
from sqlalchemy import select

from benchmarks.timing import REELPROOF, measured
from benchmarks.video import ffmpeg, made
from curation_app.funnel import funnel
from curation_app.store.tables import ResultRow
from curation_app.workspace import Workspace
from inference.video.files import videos_under
from inference.video.reader import Video
from pipelines.sample_film import story, write_film

_SIZE, _FPS, _MINUTES = (640, 360), 12, 180


def compare(title: str, command: Sequence[object], films: Sequence[Path]) -> None:
    """`command` has a place for each film, and one for a folder of its own."""
    figures = [measured([REELPROOF, *(str(each).format(film, film.stem) for each in command)]) for film in films]
    told = "; ".join(f"{seconds:.1f} s and {memory:.2f} GiB" for seconds, memory in figures)
    time, memory = (large / small for small, large in zip(*figures, strict=True))
    print(f"{title}: {told}: {time:.1f} times the time and {memory:.2f} times the memory", flush=True)


def curate(folder: Path, films: Sequence[Path]) -> None:
    compare("curate", ["curate", "{0}", "--no-review", "--workspace", folder / "{1}"], films)
    for film in films:
        with (workspace := Workspace(folder / film.stem)).read() as session:
            stages = ", ".join(f"{row.stage} {row.seconds:.0f} s" for row in session.scalars(select(ResultRow)))
        print(f"  {film.name}: {funnel(workspace).events} events, {funnel(workspace).candidates} candidates; {stages}")


def write_slides(path: Path, pictures: Sequence[Image.Image]) -> Path:
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", _FPS, {"preset": "ultrafast", "g": str(10 * _FPS)})
        stream.width, stream.height = _SIZE
        for minute, picture in enumerate(pictures):
            frame = av.VideoFrame.from_image(ImageOps.pad(picture, _SIZE)).reformat(format="yuv420p")
            for frame.pts in range(60 * _FPS * minute, 60 * _FPS * (minute + 1)):
                container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def long(folder: Path, media: Path) -> None:
    """A film that repeats gives no questions, so `curate` gets different frames of the real films, held for a minute
    each. The stages that need no model also get real footage, repeated."""
    bunny = media / "films" / "big_buck_bunny.mp4"
    loops = [folder / f"loop-{minutes}.mp4" for minutes in (_MINUTES // 10, _MINUTES)]
    for loop, minutes in zip(loops, (_MINUTES // 10, _MINUTES), strict=True):
        ffmpeg("-stream_loop", -1, "-i", bunny, "-t", 60 * minutes, "-c", "copy", loop)
    compare("inspect shots", ["inspect", "shots", "{0}"], loops)
    compare("inspect frames", ["inspect", "frames", "{0}", "--count", 64], loops)
    videos = [Video(path) for path in videos_under(media / "films")]
    share = (_MINUTES + len(videos)) / sum(video.duration for video in videos)
    pictures = [frame.image for video in videos for frame in video.sample(int(share * video.duration))][:_MINUTES]
    curate(folder, [write_slides(folder / "short.mp4", pictures[5::10]), write_slides(folder / "long.mp4", pictures)])


def sharp(folder: Path, media: Path) -> None:
    """The first minute of Tears of Steel at 720p and at 4K."""
    source = "-i", media / "films/tears_of_steel.mp4", "-t", 60, "-an", "-preset", "superfast"
    films = [
        made(f"{height}p-minute.mp4", *source, "-vf", f"scale={height * 16 // 9}:{height}") for height in (720, 2160)
    ]
    compare("inspect shots", ["inspect", "shots", "{0}"], films)
    compare("inspect frames", ["inspect", "frames", "{0}", "--count", 64], films)
    curate(folder, films)


def probed(folder: Path, _: Path) -> None:
    """A drawn story at 720p and at 4K, since it gives questions to probe."""
    write_film(source := folder / "story.mp4", story(300))
    films = [
        made(f"{height}p-story.mp4", "-i", source, "-preset", "ultrafast", "-vf", f"scale={height * 16 // 9}:{height}")
        for height in (720, 2160)
    ]
    curate(folder, films)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        {"long": long, "sharp": sharp, "probed": probed}[sys.argv[2]](Path(scratch), Path(sys.argv[1]).resolve())
