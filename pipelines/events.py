"""Events: runs of shots that show one thing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inference.models.image_text import Vectors
from inference.spans import Span
from pipelines.shots import Shot

LONGEST_EVENT = 60.0
_LEAST_PENALTY = 0.25
_CLEAR_OF_CUTS = 3
_BRIEF = 5
# Fades and dissolves are a film's own marks of a new scene; a boundary inside a take needs a clearer change.
_PRICES = {"start": 0.0, "fade": 0.0, "dissolve": 0.25, "cut": 1.0, "take": 2.0}


@dataclass(frozen=True)
class Event:
    start: float
    end: float
    filler: bool = False
    """Logos, credits or black frames: nothing to ask about."""

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def seconds(self) -> range:
        """The sampled frames that lie in it."""
        return seconds_in(self.span)


def seconds_in(span: Span) -> range:
    """The seconds whose middle, where a frame is sampled, lies in a span."""
    return range(math.ceil(span[0] - 0.5), math.ceil(span[1] - 0.5))


def find_events(shots: Sequence[Shot], vectors: Vectors, filler: NDArray[np.bool_], price: float = 1.0) -> list[Event]:
    """Cover the video with the events that leave the least scatter among their frames, at a price for each boundary.

    This is least-squares change-point detection, solved exactly. The price is Schwarz's, 2 sigma^2 log n: sigma is
    how much the video's own frames vary within a shot, and n the frames in the longest event. An event
    shorter than five seconds pays extra, since an insert or a reaction shot is part of the event around it.
    `price` scales them all: more gives fewer events.
    """
    steps = np.square(np.diff(vectors, axis=0)).sum(axis=1)
    within = [step for shot in shots for step in steps[list(seconds_in((shot.start, shot.end))[:-1])]]
    variance = float(np.mean(within)) / 2 if within else 0.0
    penalty = price * max(_LEAST_PENALTY, 2 * variance * math.log(LONGEST_EVENT))
    prices = {shot.start: penalty * _PRICES[shot.opens_with] for shot in shots}
    for shot in shots:
        inside = range(math.ceil(shot.start) + _CLEAR_OF_CUTS, math.floor(shot.end) - _CLEAR_OF_CUTS + 1)
        prices |= dict.fromkeys(map(float, inside), penalty * _PRICES["take"])
    times = [*sorted(prices), shots[-1].end]
    firsts = np.array([seconds_in((time, time)).start for time in times]).clip(max=len(vectors))
    # All filler is one and the same thing, unlike any frame of the story.
    points = np.column_stack([np.where(filler[:, None], 0, vectors), filler])
    sums = np.concatenate([np.zeros((1, points.shape[1])), points.cumsum(axis=0, dtype=np.float64)])

    cost, previous = np.zeros(len(times)), [0] * len(times)
    for end in range(1, len(times)):
        starts = np.arange(np.searchsorted(times, times[end] - LONGEST_EVENT), end)
        counts = firsts[end] - firsts[starts]
        scatter = counts - np.square(sums[firsts[end]] - sums[firsts[starts]]).sum(axis=1) / counts.clip(min=1)
        total = cost[starts] + scatter + penalty * (_BRIEF - counts).clip(min=0) / 2
        previous[end] = int(starts[total.argmin()])
        cost[end] = total.min() + prices.get(times[end], 0.0)

    events, end = [], len(times) - 1
    while end:
        start = previous[end]
        flags = filler[firsts[start] : firsts[end]]
        events.append(Event(times[start], times[end], filler=bool(2 * flags.sum() >= len(flags))))
        end = start
    return events[::-1]
