"""Reading SRT, WebVTT and ASS as people save them. A cue is kept, or the file is refused with the line at fault."""

import html
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import pysubs2

from inference.errors import ReelproofError
from inference.subtitles.cues import Cue
from inference.text_files import read_text

_LIMIT_MB = 20
_TIME = r"(-?)(?:(\d{1,3}): ?)?(\d{1,2}): ?(\d{1,2})(?:[,.:] ?(\d{1,9}))?"
_TIMING = re.compile(rf"(?:\d+ )?{_TIME} ?(?:[-–—]{{1,3}} ?>|→) ?{_TIME}(?: .*)?")
_MEANT_AS_TIMING = re.compile(
    r"\S{0,9}\d[:：]\S{0,20} ?(?:[-–—]{1,9} ?>|→)|.*--> ?\d+:\d|\d+:\d\d:\d\d[,.]\d+\W+\d+:\d\d:\d\d[,.]\d+$"
)
_TAG = re.compile(
    r"<rt>[^<]*</rt>|< ?/? ?(?:[ibusc]|v|br|font|span|ruby|rt|lang|em|strong|p)(?:\.[\w.-]+)? ?/?>"
    r"|<(?:v|lang|font|span)[ .][^<>]*>|<\d+:[\d:.]+>|\{(?:\\|[Yy]:)[^{}]*\}",
    re.IGNORECASE,
)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\ufeff]")


def read_subtitles(path: Path) -> list[Cue]:
    """A file's cues as plain text, in time order. Its content tells its format. Empty cues are dropped."""
    text = _CONTROLS.sub("", read_text(path, _LIMIT_MB))
    lines = [" ".join(line.split()) for line in re.split(r"\r*\n|\r", text)]
    try:
        if any(line.lower() == "[events]" for line in lines):
            return in_order(_substation(lines))
        return in_order(_blocks(lines))
    except ValueError as error:
        raise ReelproofError(f"{path}{error}") from None


def in_order(cues: Iterable[Cue]) -> list[Cue]:
    plain = (Cue(cue.start, max(cue.span), " ".join(cue.text.split())) for cue in cues)
    return sorted((cue for cue in plain if cue.text), key=lambda cue: cue.start)


def substation_text(text: str) -> str:
    """The words of an ASS event. A drawing has none."""
    event = pysubs2.SSAEvent(text=text)
    return "" if event.is_drawing else event.plaintext


def _substation(lines: list[str]) -> Iterator[Cue]:
    """Line by line, so that one which cannot be read is named."""
    for number, line in enumerate(lines, 1):
        kind, _, fields = line.partition(":")
        if kind.lower() == "format" and "start" in fields.lower():
            names = fields.lower().replace(" ", "").split(",")
            if names[1:3] != ["start", "end"] or names[9:] != ["text"]:
                raise ValueError(f", line {number}: its fields are not in the standard order; save it as SRT")
        elif kind.lower() == "dialogue":
            fault = ValueError(
                f", line {number}: is not an event like Dialogue: 0,0:01:02.50,0:01:04.00,Default,,0,0,0,,Text"
            )
            if fields.count(",") < 9:
                raise fault
            try:
                [event] = pysubs2.SSAFile.from_string(f"[Events]\nDialogue:{fields}", format_="ass")
            except (ValueError, IndexError, AttributeError, pysubs2.exceptions.Pysubs2Error):
                raise fault from None
            yield Cue(max(0, event.start) / 1000, event.end / 1000, substation_text(event.text))


def _blocks(lines: list[str]) -> Iterator[Cue]:
    """SRT and WebVTT. pysubs2 would take a cue's last line for a cue number, and WebVTT's notes and ids for text."""
    timings = {at: match for at, line in enumerate(lines) if (match := _TIMING.fullmatch(line))}
    for at, line in enumerate(lines):
        if at not in timings and _MEANT_AS_TIMING.match(line):
            raise ValueError(f", line {at + 1}: {line[:80]!r} is not a time like 00:01:02,500 --> 00:01:04,000")
    written = [line for line in lines if line]
    web = bool(written) and written[0].upper().startswith("WEBVTT")
    if written and not timings and not web:
        raise ValueError(": has no line like 00:01:02,500 --> 00:01:04,000; save it as SRT, WebVTT or ASS")
    header = [line for line in lines[: min(timings, default=0)] if line]
    numbered = bool(header) and header[-1].isdecimal()
    for at, following in pairwise([*timings, len(lines)]):
        body = lines[at + 1 : following]
        if following < len(lines):
            body = _without_label(body, numbered, web)
        paragraphs = "\n".join(body).split("\n\n")
        spoken = [
            each
            for n, each in enumerate(paragraphs)
            if not (web and n and re.match(r"\s*(NOTE|STYLE|REGION|WEBVTT)\b", each))
        ]
        times = timings[at].groups()
        text = html.unescape(_TAG.sub(lambda tag: " " * tag[0].lower().startswith("<br"), " ".join(spoken)))
        yield Cue(_seconds(*times[:5]), _seconds(*times[5:]), re.sub(r"\\[Nh]", " ", text))


def _without_label(body: list[str], numbered: bool, web: bool) -> list[str]:
    """The lines between two timings end with the next cue's number or id, if it has one."""
    filled = [at for at, line in enumerate(body) if line]
    if not filled:
        return []
    last = filled[-1]
    touching, set_off = last == len(body) - 1, last > 0 and not body[last - 1]
    # Only a file with all its line ends doubled has a blank line on both sides of a label.
    number = body[last].isdecimal() and (numbered if touching else numbered and set_off and not body[0])
    return body[:last] if number or (touching and set_off and (web or body[last].isdecimal())) else body


def _seconds(minus: str, hours: str | None, minutes: str, seconds: str, fraction: str | None) -> float:
    whole = 3600 * int(hours or 0) + 60 * int(minutes) + int(seconds)
    return 0.0 if minus else round(float(f"{whole}.{fraction or 0}"), 3)
