"""How VideoDetective's time and memory grow with frames and with questions. The memory is untrained, which costs the
same as a trained one.

python -m benchmarks.detective MEDIA frames|questions [MODEL]
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.timing import REELPROOF, measured
from inference.detective.memory import Memory, weights_hash
from inference.detective.settings import Card, Reading
from inference.models.chat import load_backbone
from inference.video.reader import Video
from tests.conftest import case_record, write_lines
from tests.films import write_video

THINGS = ("rabbit", "bird", "apple", "butterfly", "squirrel", "rope", "tree", "sky")
_PICTURES = 32


def timed(folder: Path, video: Path, seconds: int, questions: int, *options: object) -> tuple[float, float]:
    """Seconds without loading the model, and peak GiB, with nothing cached."""
    out = folder / f"{video.stem}-{seconds}-{questions}"
    plain = {"kind": "qa", "video": str(video), "window": [0, seconds], "shortcut": None, "evidence": None}
    cases = [case_record(thing, question=f"What happens to the {thing}?", **plain) for thing in THINGS[:questions]]
    command = [REELPROOF, "eval", write_lines(out.with_suffix(".jsonl"), cases), "--method", "detective"]
    _, memory = measured([*command, "--memory", folder, "--out", out, *options], REELPROOF_CACHE=out / "cache")
    return (out / "predictions.jsonl").stat().st_mtime - (out / ".writing").stat().st_mtime, memory


def by_frames(folder: Path, film: Path) -> None:
    """The film repeats a few pictures, which are encoded once. That leaves the work which grows with the bank."""
    pictures = [np.asarray(frame.image) for frame in Video(film).sample(_PICTURES)]
    hour = (pictures[second % _PICTURES] for second in range(3601))
    write_video(loop := folder / "loop.mp4", hour, range(3601), options={"g": "1", "qp": "24", "preset": "ultrafast"})
    first, short, long = (timed(folder, loop, seconds, 1, "--ratio", 64) for seconds in (_PICTURES, 360, 3600))
    for name, (seconds, memory) in {_PICTURES: first, 360: short, 3600: long}.items():
        print(f"{name} frames: {seconds:.1f} s, {memory:.2f} GiB")
    print(
        f"{long[0] / short[0]:.1f} times; after the first segment, {(long[0] - first[0]) / (short[0] - first[0]):.1f}"
    )


def by_questions(folder: Path, film: Path) -> None:
    (one, _), (eight, memory) = (timed(folder, film, 96, questions) for questions in (1, 8))
    print(f"One question {one:.1f} s, eight {eight:.1f} s and {memory:.2f} GiB: {eight / one:.2f} times")


if __name__ == "__main__":
    backbone = load_backbone(sys.argv[3] if sys.argv[3:] else "HuggingFaceTB/SmolVLM2-256M-Video-Instruct")
    card = Card(backbone=backbone.name, weights=weights_hash(backbone), reading=Reading(), steps=0, longest_bank=0)
    with TemporaryDirectory() as temporary:
        Memory(backbone).save(Path(temporary), card)
        del backbone
        film = Path(sys.argv[1]).resolve() / "films" / "big_buck_bunny.mp4"
        {"frames": by_frames, "questions": by_questions}[sys.argv[2]](Path(temporary), film)
