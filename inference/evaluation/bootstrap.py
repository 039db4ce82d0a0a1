"""Intervals from resampling whole units: videos or, where there are too few of those, cases."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from inference.spans import Span

FEWEST_VIDEOS = 10


def units_of(videos: Sequence[str]) -> tuple[NDArray[np.intp], bool]:
    """Each case's unit, and whether the units are videos."""
    names, units = np.unique(videos, return_inverse=True)
    return (units, True) if len(names) >= FEWEST_VIDEOS else (np.arange(len(videos)), False)


def resampled_sums(tallies: NDArray[Any], resamples: int) -> NDArray[Any]:
    """`tallies` has a row for each unit. Units with the same row are interchangeable, so one multinomial draw makes a
    resample."""
    kinds, counts = np.unique(tallies, axis=0, return_counts=True)
    return np.tensordot(np.random.default_rng(0).multinomial(len(tallies), counts / len(tallies), resamples), kinds, 1)


def ratio_interval(hits: ArrayLike, sizes: ArrayLike, resamples: int) -> Span:
    """The middle 95% of the units' hits over their sizes."""
    sums = resampled_sums(np.column_stack([hits, sizes]), resamples)
    low, high = np.quantile(sums[:, 0] / sums[:, 1], [0.025, 0.975])
    return float(low), float(high)
