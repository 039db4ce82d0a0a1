"""Subtitles of different films joined end to end, so that the joins are known changes of scene."""

import statistics
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from inference.subtitles.cues import Cue, retimed
from inference.subtitles.reading import read_subtitles

TOLERANCE = 15


def join(parts: Sequence[Sequence[Cue]]) -> tuple[list[Cue], list[float]]:
    """The cues and the joins' times. The pause at a join is the median of all pauses."""
    pause = statistics.median(max(0, b.start - a.end) for part in parts for a, b in pairwise(part))
    cues, joins = retimed(parts[0], 1 - parts[0][0].start), []
    for part in parts[1:]:
        end = max(cue.end for cue in cues)
        joins.append(end + pause / 2)
        cues += retimed(part, end + pause - part[0].start)
    return cues, joins


def found(joins: Sequence[float], boundaries: Sequence[float]) -> int:
    return sum(any(abs(join - boundary) <= TOLERANCE for boundary in boundaries) for join in joins)


def films(media: Path) -> dict[str, list[list[Cue]]]:
    """The real subtitles by language."""
    names = {
        "English": ["tears_of_steel/TOS-en.srt", "elephants_dream/captions.en.vtt", "sintel/sintel-en.vtt"],
        "Italian": ["tears_of_steel/TOS-it.srt", "sintel/sintel-it.vtt"],
        "Dutch": ["tears_of_steel/TOS-nl.srt", "sintel/sintel-nl.vtt"],
        "Russian": ["tears_of_steel/TOS-ru.srt", "elephants_dream/captions.ru.vtt"],
    }
    read = {name: [read_subtitles(media / "subtitles" / path) for path in paths] for name, paths in names.items()}
    read["English"].append(join([read_subtitles(path) for path in sorted(media.glob("films/popeye*.srt"))])[0])
    return read
