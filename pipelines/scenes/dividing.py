"""Dividing a film into the scenes that hang together best."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from inference.spans import Span
from inference.subtitles.cues import Cue
from pipelines.ingest import SampledFrames
from pipelines.scenes.boundaries import Boundaries
from pipelines.scenes.cohesion import Cohesion, Embed
from pipelines.shots import Shot

SHORTEST, LONGEST = 120.0, 600.0
# In the log-likelihoods of Cohesion.
_PRICE, _RUN_ON, _FADE, _PAUSE, _LONG_PAUSE = 5.0, 3.0, 1.0, 0.5, 60.0
_LOOKS_IN_SILENCE, _LOOKS_IN_TALK, _LEAST_VARIETY = 0.08, 0.04, 0.05
_PROPOSED, _NEAR_PROPOSED, _BESIDE_PROPOSALS = 30.0, 20.0, 0.05
_A_SECOND_OUT_OF_BOUNDS = 1e4

Looks = NDArray[np.float64]


def looks_of(frames: SampledFrames) -> Looks:
    """Each second's palette. A scene keeps its place and light, and so its colours."""
    rows = []
    for second in range(len(frames)):
        levels = np.asarray(frames.thumbnails([second])[0].reduce(4)) >> 6
        rows.append(np.bincount((levels @ [16, 4, 1]).ravel(), minlength=64) / levels[..., 0].size)
    return np.asarray(np.sqrt(rows))


def find_scenes(
    duration: float,
    cues: Sequence[Cue],
    embed: Embed,
    shots: Sequence[Shot] = (),
    looks: Looks | None = None,
    proposed: Sequence[Span] | None = None,
) -> list[Span]:
    """Scenes that cover the film, solved exactly. A film too short for two scenes is one.

    `proposed` holds the pauses in which a language model says that scenes change. The dialogue's cohesion and the looks
    then only settle what it leaves open: which cut, and what to do about scenes that are too long or too short.
    """
    if duration < 2 * SHORTEST:
        return [(0.0, duration)]
    cues = [cue for cue in cues if cue.start < duration]
    boundaries, cohesion = Boundaries(duration, cues, [shot.start for shot in shots]), Cohesion(cues, embed)
    times = np.array(boundaries.places())
    lines = np.searchsorted(cohesion.starts, times)
    soft = {shot.start for shot in shots if shot.opens_with in {"fade", "dissolve"}}
    own = 1.0 if proposed is None else _BESIDE_PROPOSALS
    worth = [own * (_pause_worth(boundaries, time) + _FADE * (time in soft)) - _PRICE for time in times.tolist()]
    if proposed:
        starts, ends = np.array(proposed).T
        away = np.array([np.maximum(starts - time, time - ends).clip(min=0).min() for time in times])
        worth += _PROPOSED * np.exp(-away / _NEAR_PROPOSED) * (away < 2 * _NEAR_PROPOSED)
    weights, sums = _palettes(looks, boundaries)
    seconds = np.rint(times).astype(int).clip(max=len(weights) - 1)

    runs = lru_cache(maxsize=1)(cohesion.of_runs)
    best, previous = np.zeros(len(times)), [0] * len(times)
    for end in range(1, len(times)):
        begins = np.arange(min(end - 1, int(np.searchsorted(times, times[end] - LONGEST))), end)
        first = int(lines[begins[0]])
        a, b, lengths = seconds[begins], seconds[end], times[end] - times[begins]
        alike = np.square(sums[b] - sums[a]).sum(axis=1) / (weights[b] - weights[a]).clip(min=1e-9)
        total = best[begins] + own * (runs(first, int(lines[end]))[lines[begins] - first] + alike)
        total -= _A_SECOND_OUT_OF_BOUNDS * np.maximum(SHORTEST - lengths, lengths - LONGEST).clip(min=0)
        previous[end], best[end] = int(begins[total.argmax()]), total.max() + worth[end]

    scenes, end = [], len(times) - 1
    while end:
        scenes.append((float(times[previous[end]]), float(times[end])))
        end = previous[end]
    return scenes[::-1]


def _pause_worth(boundaries: Boundaries, time: float) -> float:
    """A long pause makes a better boundary, and its middle a slightly better one than its ends."""
    start, end = boundaries.pause_at(time) or (time, time)
    central = 0.01 * min(time - start, end - time) / max(end - start, 1e-9)
    return _PAUSE * math.log1p(min(end - start, _LONG_PAUSE)) + central - _RUN_ON * boundaries.runs_on(time)


def _palettes(looks: Looks | None, boundaries: Boundaries) -> tuple[Looks, Looks]:
    """Running sums of each second's weight and weighted palette. Looks count most where nobody speaks."""
    if looks is None:
        return np.zeros(1), np.zeros((1, 1))
    pauses = [boundaries.pause_at(second + 0.5) or (0, 0) for second in range(len(looks))]
    weights = np.array([_LOOKS_IN_SILENCE if end - start > _LONG_PAUSE else _LOOKS_IN_TALK for start, end in pauses])
    centred = (looks - looks.mean(axis=0)) / math.sqrt(max(_LEAST_VARIETY, looks.var(axis=0).sum()))
    return np.append(0, weights.cumsum()), np.pad((centred * weights[:, None]).cumsum(axis=0), ((1, 0), (0, 0)))
