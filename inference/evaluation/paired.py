"""Two runs on the same cases, compared case by case. Cases on one video go together, so a video is the unit."""

from collections.abc import Callable, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from inference.evaluation.bootstrap import ratio_interval, units_of
from inference.evaluation.metrics import Marked
from inference.spans import Span

RESAMPLES = 4000
_LEAST_P = 1e-12


class Difference(BaseModel):
    """A rate in the second run less that in the first, as a fraction, with its 95% bootstrap interval."""

    cases: int
    difference: float
    interval: Span
    p_value: float
    """Two-sided, and not corrected for other tests."""
    gained: int
    """The cases that count towards the rate in the second run alone. For ShortErr, those are for the worse."""
    lost: int
    by: Literal["video", "case"]
    """What was resampled for the interval, and swapped for the p-value."""


class Paired(BaseModel):
    accuracy: Difference | None
    shortcut_error: Difference | None


def paired(first: Sequence[Marked], second: Sequence[Marked]) -> Paired:
    """Over the cases that both runs could mark. A difference over no cases is None."""
    others = {each.case.id: each for each in second}
    if others.keys() != {each.case.id for each in first}:
        raise ValueError("a paired comparison needs the same cases in both runs")
    pairs = [(each, others[each.case.id]) for each in first if each.keyed and others[each.case.id].keyed]
    smme = [pair for pair in pairs if pair[0].case.kind == "smme"]

    def of(chosen: Sequence[tuple[Marked, Marked]], hit: Callable[[Marked], bool]) -> Difference | None:
        changes = [hit(after) - hit(before) for before, after in chosen]
        return difference(changes, [before.case.video for before, _ in chosen]) if chosen else None

    return Paired(accuracy=of(pairs, lambda each: each.right), shortcut_error=of(smme, lambda each: each.took_shortcut))


def difference(changes: Sequence[int], videos: Sequence[str]) -> Difference:
    """Each case's change is 1, 0 or -1. With under ten videos there are too few to resample, so cases are."""
    units, by_video = units_of(videos)
    net, sizes = np.bincount(units, changes).astype(np.int64), np.bincount(units)
    return Difference(
        cases=len(changes),
        difference=sum(changes) / len(changes),
        interval=_interval(net, sizes),
        p_value=_p_value(net),
        gained=changes.count(1),
        lost=changes.count(-1),
        by="video" if by_video else "case",
    )


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's correction: taking those under 0.05 gives any false finding at all in at most 5% of comparisons."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, at in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        corrected[at] = highest = max(highest, min(1.0, (len(p_values) - rank) * p_values[at]))
    return corrected


def _interval(net: NDArray[np.int64], sizes: NDArray[np.intp]) -> Span:
    if np.ptp(rates := net / sizes) == 0:
        # Resampling identical results shows no doubt at all, so bound the share of units that could be otherwise.
        alike = 0.025 ** (1 / len(net))
        return float(alike * rates[0] - (1 - alike)), float(alike * rates[0] + (1 - alike))
    return ratio_interval(net, sizes, RESAMPLES)


def _p_value(net: NDArray[np.int64]) -> float:
    """The exact permutation test: of all ways to swap the two runs within units, the share that leaves a difference as
    large. With a case to each unit, it is McNemar's exact test."""
    total = int(np.abs(net).sum())
    # Each unit adds its size to the gains, or does not. The law of that sum is a product in the Fourier domain.
    turns = -2j * np.pi * np.fft.rfftfreq(total + 1)
    spectrum = np.ones_like(turns)
    for size, units in zip(*np.unique(np.abs(net), return_counts=True), strict=True):
        spectrum *= ((1 + np.exp(turns * size)) / 2) ** units
    chances = np.fft.irfft(spectrum, total + 1) if total else np.ones(1)
    as_large = np.abs(2 * np.arange(total + 1) - total) >= abs(net.sum())
    return float(np.clip(chances[as_large].sum(), _LEAST_P, 1.0))
