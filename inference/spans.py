"""Spans of time, in seconds on a video's clock."""

import re
from collections.abc import Iterable, Sequence

from inference.errors import ReelproofError

Span = tuple[float, float]


def overlaps(a: Span, b: Span) -> bool:
    """Whether two spans share time. Spans that only touch do not; a moment inside a span does."""
    return a[0] < b[1] and b[0] < a[1]


def merge(spans: Iterable[Span]) -> list[Span]:
    """The same time as disjoint spans, in order."""
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def reach(spans: Sequence[Span]) -> float:
    """The length of the shortest window that touches every span."""
    return max(0.0, max(start for start, _ in spans) - min(end for _, end in spans))


def spread(span: Span, count: int) -> list[float]:
    """The middles of `count` equal parts of a span."""
    start, end = span
    return [start + (end - start) * (part + 0.5) / count for part in range(count)]


def spread_over(spans: Sequence[Span], count: int) -> list[float]:
    """Up to `count` times in order. Each span gets one, if they suffice, and the rest go by length."""
    if count < len(spans):
        return [sum(spans[int(at)]) / 2 for at in spread((0, len(spans)), count)]
    shares, lengths = [1] * len(spans), [end - start for start, end in spans]
    for _ in range(count - len(spans) if any(lengths) else 0):
        shares[max(range(len(spans)), key=lambda at: lengths[at] / shares[at])] += 1
    return [time for span, share in zip(spans, shares, strict=True) for time in spread(span, share)]


def clock(seconds: float) -> str:
    """A time as people write it: 1:05, or 1:02:03."""
    minutes, second = divmod(int(seconds), 60)
    hour, minute = divmod(minutes, 60)
    return f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"


def write_spans(spans: Iterable[Sequence[float]]) -> str:
    """Spans as people write them, to the millisecond: 0:40-0:52.5, 5:10."""

    def exact(seconds: float) -> str:
        whole, fraction = divmod(round(seconds * 1000), 1000)
        return clock(whole) + f".{fraction:03}".rstrip("0").rstrip(".")

    return ", ".join("-".join(dict.fromkeys(map(exact, span))) for span in spans)


def read_spans(text: str) -> list[Span]:
    """The reverse of `write_spans`. A time alone is a moment."""
    spans = []
    for part in filter(str.strip, re.split(r"[,;]", text)):
        times = [read_time(time.strip().removesuffix("s")) for time in re.split(r"[-–~]|to", part, maxsplit=1)]
        spans.append((round(times[0], 3), round(times[-1], 3)))
    return spans


def read_time(text: str) -> float:
    """Seconds from "75.5", "1:15.5" or "0:01:15.5"."""
    try:
        return float(sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":")))))
    except ValueError:
        raise ReelproofError(f"{text!r} is not a time. Write seconds, as in 75.5, or 1:15.5.") from None
