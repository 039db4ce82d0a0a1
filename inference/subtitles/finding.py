"""A video's own subtitles: beside it, or in it."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from inference.subtitles.cues import Cue
from inference.subtitles.reading import in_order, read_subtitles, substation_text

if TYPE_CHECKING:
    from inference.video.reader import Video

SUFFIXES = (".srt", ".vtt", ".ass", ".ssa")
_ENGLISH = {"en", "eng", "english"}
_TEXT_CODECS = {"subrip", "srt", "ass", "ssa", "webvtt", "mov_text", "text"}
_NAME = r"(?:[._](?P<language>[a-z]{2,3}|english)(?:[-_][a-z]{2,4})?)?(?:\.(?:sdh|cc|hi|default))?"


@dataclass(frozen=True)
class Subtitles:
    source: Literal["file", "embedded"]
    cues: list[Cue]


def subtitles_beside(video: Path) -> Path | None:
    """`film.srt`, or else `film.en.srt`, or else `film.LANGUAGE.srt`, in any of the formats and any letter case."""
    pattern = re.compile(re.escape(video.stem) + _NAME, re.IGNORECASE)
    found = []
    for path in (video.with_name(entry.name) for entry in os.scandir(video.parent) if pattern.match(entry.name)):
        if path.suffix.lower() in SUFFIXES and (match := pattern.fullmatch(path.stem)):
            language = (match["language"] or "").lower()
            # After an underscore, only a language that we know is told apart from another film's name.
            if path.stem[len(video.stem) :].startswith("_") and language not in _ENGLISH:
                continue
            found.append((bool(language), language not in _ENGLISH, SUFFIXES.index(path.suffix.lower()), path))
    return min(found)[-1] if found else None


def embedded_cues(video: "Video") -> list[Cue]:
    """The best text track: a full one before one of forced lines, then English, then the default. Tracks of pictures,
    as on discs, are not read."""
    from av.stream import Disposition

    from inference.video.container import open_video

    with open_video(video.path) as (container, _):
        tracks = [each for each in container.streams.subtitles if each.codec_context and each.name in _TEXT_CODECS]
        if not tracks:
            return []
        track = min(
            tracks,
            key=lambda each: (
                bool(each.disposition & Disposition.forced),
                (each.language or "").lower() not in _ENGLISH,
                not each.disposition & Disposition.default,
            ),
        )
        return in_order(_decoded(container, track, video.start))


def own_subtitles(video: "Video") -> Subtitles | None:
    if (path := subtitles_beside(video.path)) and (cues := read_subtitles(path)):
        return Subtitles("file", cues)
    return Subtitles("embedded", cues) if (cues := embedded_cues(video)) else None


def _decoded(container: Any, track: Any, origin: float) -> Iterator[Cue]:
    from inference.video.container import packets

    for packet in packets(container, track):
        if packet.pts is not None:
            start = float(packet.pts * packet.time_base) - origin
            end = start + float((packet.duration or 0) * packet.time_base)
            # FFmpeg decodes every text format to an ASS event, whose text follows eight fields.
            text = " ".join(
                substation_text(each.ass.decode(errors="replace").split(",", 8)[-1]) for each in packet.decode()
            )
            yield Cue(round(max(0.0, start), 3), round(end, 3), text)
