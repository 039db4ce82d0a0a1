"""Finding a case's video and marking a reply, for a row of this release's Parquet files."""

import hashlib
import os
from functools import cache
from pathlib import Path, PureWindowsPath

from .clue_overlap import TOLERANCES, clue_iou, predicted_clues, temporal_iou
from .replies import chosen_option

RELEASE = Path(__file__).absolute().parents[2]


def marks(case, reply):
    """Only the metrics that apply to the case. An unreadable reply is wrong."""
    found, options, key = {}, case["options"], case["answer"]
    if key is not None:
        choice = chosen_option(reply, options)
        repeats_key = choice is not None and options[choice] == options[key] == case["answer_text"]
        found["accuracy"] = float(choice == key or repeats_key)
        if case["kind"] == "smme":
            found["shortcut_error"] = float(choice == case["distractor"])
    if case["kind"] == "glvc" and case["evidence"]:
        clues = predicted_clues(reply, case["window"]), [tuple(span) for span in case["evidence"]]
        found |= {f"miou_{tolerance}": clue_iou(*clues, tolerance) for tolerance in TOLERANCES}
        found["iou"] = temporal_iou(*clues)
    return found


def video_of(case):
    """In the release, or under any name in the folder that REELPROOF_VIDEOS names."""
    if case["clip_file"]:
        return str(RELEASE / case["clip_file"])
    if case["window"]:
        raise ValueError(f"{case['id']} covers only a scene of its video. Export the release with --with-clips.")
    return _find(case["video"], case["video_sha256"])


@cache
def _find(video, sha256):
    name = PureWindowsPath(video).name
    namesakes = [RELEASE / video, *(path for path in _videos() if name in (path.name, path.stem))]
    for path in [*namesakes, *(_videos() if sha256 else ())]:
        if path.is_file() and (not sha256 or _sha256(path) == sha256):
            return str(path)
    raise FileNotFoundError(f"{video} was not found. Set REELPROOF_VIDEOS to the folder that holds the videos.")


@cache
def _videos():
    folder = os.environ.get("REELPROOF_VIDEOS")
    return sorted(Path(folder).absolute().rglob("*")) if folder else []


@cache
def _sha256(path):
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()
