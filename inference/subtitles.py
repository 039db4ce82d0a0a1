"""Subtitles beside a video."""

import html
import re
from dataclasses import dataclass
from pathlib import Path

import pysubs2

from inference.errors import ReelproofError
from inference.text_files import read_text

_LIMIT_MB = 20
_TIME = r"(?:(\d{1,3}):)?(\d{1,2}):(\d{1,2})(?:[,.:](\d{1,6}))?"
_TIMING = re.compile(rf"^[ \t]*{_TIME}[ \t]*(?:-{{1,3}} ?>|→)[ \t]*{_TIME}(?:[ \t].*)?$", re.MULTILINE)


@dataclass(frozen=True)
class Cue:
    start: float
    end: float
    text: str


def subtitles_beside(video: Path) -> Path | None:
    """`film.srt`, or else `film.en.srt`, or else `film.LANGUAGE.srt`, in any letter case."""
    pattern = re.compile(rf"{re.escape(video.stem)}(?:\.([a-z]{{2,3}})(?:[-_][a-z]{{2,4}})?)?\.srt", re.IGNORECASE)
    ranks = {"": 0, "en": 1, "eng": 1}
    found = [
        (ranks.get((match[1] or "").lower(), 2), path)
        for path in video.parent.iterdir()
        if (match := pattern.fullmatch(path.name))
    ]
    return min(found)[1] if found else None


def read_subtitles(path: Path) -> list[Cue]:
    """An SRT file's cues as plain text, in time order. Empty cues are dropped."""
    text = re.sub(r"\r+\n|\r", "\n", read_text(path, _LIMIT_MB))
    for number, line in enumerate(text.split("\n"), 1):
        if re.match(r"\s*-?\d+:\d.*-->", line) and not _TIMING.match(line):
            raise ReelproofError(
                f"{path}, line {number}: {line.strip()!r} is not a time like 00:01:02,500 --> 00:01:04,000"
            )
    text, timings = _TIMING.subn(
        lambda match: f"{_srt_time(*match.groups()[:4])} --> {_srt_time(*match.groups()[4:])}", text
    )
    if text.strip() and not timings:
        raise ReelproofError(f"{path}: has no line like 00:01:02,500 --> 00:01:04,000; save it as SRT")
    cues = [
        Cue(event.start / 1000, event.end / 1000, " ".join(html.unescape(event.plaintext).split()))
        for event in pysubs2.SSAFile.from_string(text, format_="srt")
    ]
    return sorted((cue for cue in cues if cue.text), key=lambda cue: cue.start)


def _srt_time(hours: str | None, minutes: str, seconds: str, fraction: str | None) -> str:
    return f"{int(hours or 0):02}:{int(minutes):02}:{int(seconds):02},{(fraction or '').ljust(3, '0')[:3]}"
