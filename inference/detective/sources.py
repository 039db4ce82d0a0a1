"""The datasets that a memory is trained on. A test split is never among them."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from inference.cases import Case
from inference.datasets import VideoFinder, open_dataset, source_format
from inference.detective.courses import Source
from inference.errors import ReelproofError
from inference.evaluation.sittings import Materials
from inference.fingerprints import fingerprint
from inference.formats import format_name, format_named
from inference.subtitles.for_cases import SubtitleFinder

_HAVE_TRAINING_SPLITS = ("nextqa", "nextgqa", "cinepile")
_HELD_OUT_SHARE = 0.05


@dataclass(frozen=True)
class Data:
    path: Path
    format: str | None = None
    weight: float = 1.0

    @staticmethod
    def parse(text: str) -> "Data":
        """From PATH, which may be followed by ,format=NAME and ,weight=X."""
        path, *parts = re.split(r",\s*(\w+)\s*=", text)
        given = dict(zip(map(str.lower, parts[::2]), parts[1::2], strict=True))
        if not path or given.keys() - {"format", "weight"}:
            raise ReelproofError(f"--data takes a path, and then only ,format=NAME and ,weight=X; not {text!r}.")
        try:
            weight = float(given.get("weight", 1))
        except ValueError:
            weight = math.nan
        if not 0 < weight <= 1000:
            raise ReelproofError(f"{text}: the weight must be a number above 0, and at most 1000.")
        return Data(Path(path), format_name(given["format"].strip()) if "format" in given else None, weight)


def open_source(
    data: Data, finders: Callable[[Path], tuple[VideoFinder, SubtitleFinder | None]], allow_missing: bool = False
) -> tuple[Source, Source]:
    """What is trained on, and what validates it: a release's validation split, or else a twentieth of the videos."""
    if data.path.is_file() and "test" in re.findall(r"[a-z]+", data.path.stem.casefold()):
        raise ReelproofError(f"{data.path}: is a test split, and a memory trained on it could not be tested on it.")
    cases = open_dataset(data.path, data.format, "train" if data.path.is_dir() else None).cases
    for name in {source_format(case) for case in cases} - {None, *_HAVE_TRAINING_SPLITS}:
        raise ReelproofError(f"{data.path}: {format_named(name or '').title} is a test set. Train on another.")
    materials = Materials("video", *finders(data.path))
    if not data.format and (data.path / "validation.jsonl").is_file():
        held_out = open_dataset(data.path, None, "validation").cases
        return source_of(cases, materials, allow_missing, data), source_of(held_out, materials, allow_missing, data)
    return held_apart(source_of(cases, materials, allow_missing, data))


def source_of(cases: Sequence[Case], materials: Materials, allow_missing: bool, data: Data) -> Source:
    sittings, _ = materials.sittings([case for case in cases if case.key_text], allow_missing, resumed=True)
    if not sittings:
        raise ReelproofError(f"{data.path}: has no case with both an answer and a video.")
    return Source([(case, sitting) for sitting in sittings for case in sitting.cases], materials, data.weight)


def held_apart(source: Source) -> tuple[Source, Source]:
    """A single video is all trained on."""
    videos = sorted({case.video for case, _ in source.examples}, key=fingerprint)
    held = set(videos[: min(len(videos) - 1, math.ceil(_HELD_OUT_SHARE * len(videos)))])
    training = [example for example in source.examples if example[0].video not in held]
    held_out = [example for example in source.examples if example[0].video in held]
    return replace(source, examples=training), replace(source, examples=held_out)
