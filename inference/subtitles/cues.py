"""Cues, and the part of them that goes with a scene."""

import io
import math
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

import pysrt

from inference.fingerprints import fingerprint
from inference.spans import Span, overlaps


@dataclass(frozen=True)
class Cue:
    start: float
    end: float
    text: str

    @property
    def span(self) -> Span:
        return self.start, self.end


def digest_of(cues: Iterable[Cue]) -> str:
    return fingerprint([astuple(cue) for cue in cues])


def during(cues: Iterable[Cue], span: Span) -> list[Cue]:
    return [cue for cue in cues if overlaps(cue.span, span) or cue.start == span[0]]


def retimed(cues: Iterable[Cue], shift: float, rate: float = 1.0) -> list[Cue]:
    """Each time t becomes rate * t + shift. A cue that this puts before the film stays, at its start."""

    def moved(time: float) -> float:
        return max(0.0, round(rate * time + shift, 3))

    return [Cue(moved(cue.start), moved(cue.end), cue.text) for cue in cues]


def timed_lines(cues: Iterable[Cue], window: Span) -> str:
    """A window's dialogue as a model reads it, in seconds from the window's start."""
    return "\n".join(
        f"{math.floor(cue.start)}s~{math.ceil(min(cue.end, window[1] - window[0]))}s: {cue.text}"
        for cue in retimed(during(cues, window), -window[0])
    )


def as_srt(cues: Sequence[Cue], window: Span) -> str:
    """The cues of a window as SRT, on a clock that starts with it."""
    start, end = (round(1000 * time) for time in window)
    subtitles = pysrt.SubRipFile(
        [
            pysrt.SubRipItem(0, max(start, round(1000 * cue.start)), min(end, round(1000 * cue.end)), cue.text)
            for cue in during(cues, window)
        ],
        eol="\n",
    )
    subtitles.shift(milliseconds=-start)
    subtitles.clean_indexes()
    subtitles.write_into(text := io.StringIO())
    return text.getvalue()


def srt_name(window: Span) -> str:
    return f"{window[0]:09.3f}-{window[1]:09.3f}.srt"
