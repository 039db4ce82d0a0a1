"""LongVideoBench's subtitles: `start` and `end` on a clock with a `line`, or a `timestamp` pair with a `text`."""

import math
from pathlib import Path
from typing import Any

from inference.errors import ReelproofError
from inference.formats.containers import json_in
from inference.spans import read_time
from inference.subtitles.cues import Cue, retimed
from inference.subtitles.reading import in_order


def read_json_subtitles(path: Path, start: float, duration: float) -> list[Cue]:
    """The cues of a video that begins at `start` on the subtitles' clock. A cue with no end lasts until the video's."""
    entries = json_in(path)
    if not isinstance(entries, list):
        raise ReelproofError(f"{path}: must be a JSON list of cues")
    cues = []
    for number, entry in enumerate(entries, 1):
        try:
            cues.append(_cue(entry, start + duration))
        except (ReelproofError, AttributeError, LookupError, TypeError, ValueError):
            raise ReelproofError(
                f"{path}, item {number}: needs start, end and line, or timestamp and text: {str(entry)[:80]}"
            ) from None
    shown = [cue for cue in in_order(cues) if (cue.end > start or cue.start == start) and cue.start < start + duration]
    return retimed(shown, -start)


def _cue(entry: Any, last: float) -> Cue:
    first, second, *_ = [*entry["timestamp"], None] if "timestamp" in entry else (entry["start"], entry.get("end"))
    start, end = (last if time is None else read_time(str(time).replace(",", ".")) for time in (first, second))
    if first is None or not math.isfinite(start + end):
        raise ValueError
    return Cue(start, end, str(entry["text" if "timestamp" in entry else "line"] or ""))
