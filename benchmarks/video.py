"""Frames, shots and ingest against decord, torchcodec, PySceneDetect and ffmpeg.

python -m benchmarks.video MEDIA [frames] [shots] [ingest] [cuts]
"""

import csv
import random
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import DATA, REELPROOF, race
from inference.spans import spread
from inference.video.reader import Video
from pipelines.ingest import ingest
from pipelines.shots import detect_shots


def ffmpeg(*arguments: object) -> None:
    subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments)], check=True)


def made(name: str, *arguments: object) -> Path:
    if not (DATA / name).exists():
        DATA.mkdir(exist_ok=True)
        ffmpeg(*arguments, DATA / f"part-{name}")
        (DATA / f"part-{name}").rename(DATA / name)
    return DATA / name


def full_hd(media: Path) -> Path:
    """Tears of Steel at 1920 x 1080, with x264's default settings."""
    return made("1080p.mp4", "-i", media / "films/tears_of_steel.mp4", "-an", "-vf", "scale=1920:1080,setsar=1")


def films(media: Path) -> list[Path]:
    return [
        full_hd(media),
        *(media / "films" / name for name in ("big_buck_bunny.mp4", "tears_of_steel.mp4", "popeye_part1.mkv")),
    ]


def their_cuts(path: Path) -> list[float]:
    from scenedetect import AdaptiveDetector, detect

    return [start.seconds for start, _ in detect(str(path), AdaptiveDetector())[1:]]


def frames(media: Path) -> None:
    import decord
    from torchcodec.decoders import VideoDecoder

    def compare(path: Path) -> None:
        times = spread((0, Video(path).duration), 64)

        def with_decord() -> object:
            reader = decord.VideoReader(str(path))
            return reader.get_batch([int(time * reader.get_avg_fps()) for time in times]).asnumpy()

        def with_torchcodec() -> object:
            return VideoDecoder(path, seek_mode="approximate", num_ffmpeg_threads=0).get_frames_played_at(times)

        race(
            f"64 frames, {path.name}",
            lambda: Video(path).sample(64),
            {"decord": with_decord, "torchcodec": with_torchcodec},
        )

    compare(made("1080p-20min.mp4", "-stream_loop", 11, "-i", full_hd(media), "-c", "copy"))
    compare(media / "films/big_buck_bunny.mp4")


def shots(media: Path) -> None:
    def command(*arguments: object) -> None:
        subprocess.run(list(map(str, arguments)), check=True, capture_output=True)

    for path in films(media):
        race(
            f"Shots, {path.name}",
            lambda p=path: detect_shots(Video(p)),
            {"PySceneDetect": lambda p=path: their_cuts(p)},
        )
    path, theirs = media / "films/big_buck_bunny.mp4", Path(REELPROOF).with_name("scenedetect")
    race(
        f"Shots by command line, {path.name}",
        lambda: command(REELPROOF, "inspect", "shots", path, "--json"),
        {"PySceneDetect": lambda: command(theirs, "-i", path, "detect-adaptive", "list-scenes", "-n")},
    )


def ingesting(media: Path) -> None:
    with TemporaryDirectory() as scratch:

        def glued(path: Path) -> None:
            their_cuts(path)
            ffmpeg("-i", path, "-an", "-vf", "fps=1,scale='min(512,iw)':-2", "-q:v", 3, f"{scratch}/%06d.jpg")

        for path in films(media):
            race(
                f"Ingest, {path.name}",
                lambda p=path: ingest(Video(p), Path(scratch) / "frames.zip"),
                {"PySceneDetect and ffmpeg": lambda p=path: glued(p)},
            )


def cuts(media: Path) -> None:
    """Against TransNet's shots of Big Buck Bunny, and on that film cut again into a new order at known times."""
    film = media / "films/big_buck_bunny.mp4"
    with (media / "ground_truth/big_buck_bunny_transnet_shots.csv").open() as file:
        spans = [(float(row["start"]), float(row["end"])) for row in csv.DictReader(file)]
    pieces = [
        (round(start * 24) + 3, min(72, round((end - start) * 24) - 6))
        for start, end in spans
        if end - start > 1 and 34 < start < 460
    ]
    random.Random(0).shuffle(pieces)
    if not (recut := DATA / "recut.mp4").exists():
        DATA.mkdir(exist_ok=True)
        size = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", "640x360", "-r", "24"]
        with subprocess.Popen(
            ["ffmpeg", "-v", "error", *size, "-i", "-", "-pix_fmt", "yuv420p", recut], stdin=subprocess.PIPE
        ) as encoder:
            for first, count in pieces:
                for frame in Video(film).stream((first + at + 0.5) / 24 for at in range(count)):
                    encoder.stdin.write(frame.image.tobytes())
    truths = {
        film: [start for start, _ in spans[1:]],
        recut: (np.cumsum([count for _, count in pieces])[:-1] / 24).tolist(),
    }
    for path, truth in truths.items():
        ours = [shot.start for shot in detect_shots(Video(path)) if shot.opens_with == "cut"]
        for name, found in {"Reelproof": ours, "PySceneDetect": their_cuts(path)}.items():
            hits = int((np.abs(np.subtract.outer(truth, found)).min(axis=1) < 1.5 / 24).sum())
            print(
                f"Cuts, {path.name}, {name}: {hits} of {len(truth)}, {len(found) - hits} extra, F1"
                f" {2 * hits / (len(truth) + len(found)):.3f}"
            )


if __name__ == "__main__":
    parts = {"frames": frames, "shots": shots, "ingest": ingesting, "cuts": cuts}
    for part in sys.argv[2:] or parts:
        parts[part](Path(sys.argv[1]))
