"""Shots: where a video cuts, dissolves, or fades through black."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from inference.video.miniature import LUMA, miniature
from inference.video.reader import Decoded, Video

Transition = Literal["start", "cut", "dissolve", "fade"]
Times = NDArray[np.float64]
Miniatures = NDArray[np.uint8]

# Differences between frames are in levels of 255, averaged over the picture.
_LEAST_CUT = 6.0
_CUT_OVER_MOTION = 1.8
_SAME_LAYOUT = 0.8
_LEAST_DISSOLVE = 12.0
_MOST_BLEND_ERROR = 0.28
_DISSOLVE_REACHES = (0.25, 0.5, 1.0)
_SHORTEST_SHOT = 0.25
_LONGEST_FADE_HOLD = 2.0
_WINDOW, _MARGIN = 60.0, 5.0


@dataclass(frozen=True)
class Shot:
    start: float
    end: float
    opens_with: Transition


def detect_shots(video: Video) -> list[Shot]:
    """The shots of a video, which cover it without gaps."""
    return shots_from(video.scan(miniatures_of, rough=True), video.duration)


def miniatures_of(decoded: Decoded) -> tuple[Times, Miniatures]:
    scaler, times, rows = VideoReformatter(), [], []
    for time, _, frame in decoded:
        times.append(time)
        rows.append(miniature(frame, scaler))
    return np.array(times), np.array(rows, np.uint8)


def shots_from(stretches: Iterable[tuple[Times, Miniatures]], duration: float) -> list[Shot]:
    """Shots from the miniatures of every frame. Only a window of them is held at a time."""
    openings: list[tuple[float, Transition]] = [(0.0, "start")]
    for start, times, frames in _windows(stretches):
        for time, kind in _transitions(times, frames):
            if start <= time < start + _WINDOW and openings[-1][0] + _SHORTEST_SHOT <= time < duration - _SHORTEST_SHOT:
                openings.append((round(time, 6), kind))
    ends = [time for time, _ in openings[1:]] + [duration]
    return [Shot(start, end, kind) for (start, kind), end in zip(openings, ends, strict=True)]


def _windows(stretches: Iterable[tuple[Times, Miniatures]]) -> Iterator[tuple[float, Times, Miniatures]]:
    """Windows at fixed times, with margins, so that the result does not depend on how the decoding was divided."""
    held: list[tuple[Times, Miniatures]] = []
    start = 0.0

    def drain(until: float) -> Iterator[tuple[float, Times, Miniatures]]:
        nonlocal start, held
        times, frames = np.concatenate([each[0] for each in held]), np.concatenate([each[1] for each in held])
        while start <= until:
            first, last = np.searchsorted(times, [start - _MARGIN, start + _WINDOW + _MARGIN])
            yield start, times[max(0, first - 1) : last], frames[max(0, first - 1) : last]
            start += _WINDOW
        keep = max(0, int(np.searchsorted(times, start - _MARGIN)) - 1)
        held = [(times[keep:], frames[keep:])]

    for times, frames in stretches:
        if len(times):
            held.append((times, frames))
            if times[-1] >= start + _WINDOW + _MARGIN:
                yield from drain(times[-1] - _WINDOW - _MARGIN)
    if held:
        yield from drain(held[-1][0][-1])


def _transitions(times: Times, frames: Miniatures) -> list[tuple[float, Transition]]:
    if len(times) < 2:
        return []
    luma = frames[:, :LUMA]
    brightest = luma.max(axis=1)
    black = (brightest < 40) & (brightest - luma.min(axis=1) < 12)
    cuts = set(_cuts(frames))
    taken = times[[*cuts, *np.flatnonzero(black)]]
    found: list[tuple[float, Transition]] = [(float(times[at]), "cut") for at in cuts]
    found += [(float(times[at]), "fade") for at in _fades(times, black, cuts)]
    found += [(time, "dissolve") for time in _dissolves(times, frames, taken)]
    return sorted(found)


def _difference(a: Miniatures, b: Miniatures) -> NDArray[np.float32]:
    gap = np.maximum(a, b)
    gap -= np.minimum(a, b)
    brightness, colour = gap[..., :LUMA].sum(axis=-1, dtype=np.uint32), gap[..., LUMA:].sum(axis=-1, dtype=np.uint32)
    return np.asarray(brightness / LUMA + colour / (gap.shape[-1] - LUMA), np.float32)


def _same_layout(a: Miniatures, b: Miniatures) -> bool:
    """Whether two frames are one picture under different light."""
    if np.abs(a[LUMA:].astype(np.int16) - b[LUMA:]).mean() > 12:
        return False
    x, y = a[:LUMA] - a[:LUMA].mean(), b[:LUMA] - b[:LUMA].mean()
    return bool(x @ y > _SAME_LAYOUT * np.sqrt((x @ x) * (y @ y)))


def _cuts(frames: Miniatures) -> Iterator[int]:
    """Frames that differ from the one before far more than motion nearby explains, and for longer than a flash."""
    change = np.concatenate([[0], _difference(frames[1:], frames[:-1])])
    for at in np.flatnonzero(change > _LEAST_CUT).tolist():
        before, after = change[max(0, at - 3) : at], change[at + 1 : at + 4]
        # Means, since another cut may be near; the second largest, since drawn animation moves on every other frame.
        motion = max(before.sum() / 3, after.sum() / 3, sorted([0.0, *before, *after])[-2])
        if change[at] < _CUT_OVER_MOTION * motion + _LEAST_CUT / 2:
            continue
        lasting = _difference(frames[max(0, at - 4) : at, None], frames[None, at : at + 4]).min()
        if lasting > change[at] / 2 and not _same_layout(frames[at - 1], frames[at]):
            yield at


def _fades(times: Times, black: NDArray[np.bool_], cuts: set[int]) -> Iterator[int]:
    """The middle of each short run of black frames, and both ends of a long one, which is a shot of its own."""
    edges = [0, *(np.flatnonzero(np.diff(black)) + 1).tolist(), len(black)]
    for first, after in pairwise(edges):
        faded = [edge for edge in (first, after) if 0 < edge < len(black) and edge not in cuts]
        if black[first] and times[after - 1] - times[first] > _LONGEST_FADE_HOLD:
            yield from faded
        elif black[first] and len(faded) == 2:
            yield (first + after) // 2


def _blended(a: Miniatures, middle: Miniatures, b: Miniatures) -> bool:
    """Two different pictures laid over each other lose contrast. A slow pan over soft shapes does not."""
    x, y = a[:LUMA].astype(np.float32), b[:LUMA].astype(np.float32)
    overlaid, apart = np.var((x + y) / 2), (np.var(x) + np.var(y)) / 2
    return not _same_layout(a, b) and bool(np.var(middle[:LUMA]) <= (overlaid + apart) / 2 + 1)


def _dissolves(times: Times, frames: Miniatures, taken: Times) -> list[float]:
    """Times at which the picture is the average of two different pictures, one before it and one after.

    Motion is never that: a thing that moves is in one place, not half in each of two.
    """
    found: list[tuple[float, float, float]] = []
    middles = np.flatnonzero(np.diff(np.floor(times * 8), prepend=-1))
    for reach in _DISSOLVE_REACHES:
        before = np.searchsorted(times, times[middles] - reach)
        after = np.searchsorted(times, times[middles] + reach).clip(max=len(times) - 1)
        a, b = frames[before], frames[after]
        change = _difference(a, b)
        error = _difference((a >> 1) + (b >> 1) + (a & b & 1), frames[middles]) / np.maximum(change, 1)
        for at in np.flatnonzero((change > _LEAST_DISSOLVE) & (error < _MOST_BLEND_ERROR)):
            time = float(times[middles[at]])
            if not (np.abs(taken - time) <= reach + 0.5).any() and _blended(a[at], frames[middles[at]], b[at]):
                found.append((time, reach, float(change[at])))
    groups: list[list[tuple[float, float, float]]] = []
    for each in sorted(found):
        if groups and each[0] - groups[-1][-1][0] < 1.0:
            groups[-1].append(each)
        else:
            groups.append([each])
    return [
        float(np.average([time for time, _, _ in group], weights=[size for _, _, size in group])) for group in groups
    ]
