"""How well predicted clues match the reference. Releases carry a copy of this module."""

from collections.abc import Sequence

import numpy as np

from inference.replies import time_clues
from inference.spans import Span, merge

TOLERANCES = (5, 10, 15)


def predicted_clues(reply: str, window: Sequence[float] | None) -> list[Span]:
    """On the video's clock: a model answers in times from the window's start."""
    offset = window[0] if window else 0.0
    return [(start + offset, end + offset) for start, end in time_clues(reply)]


def clue_iou(predicted: Sequence[Span], reference: Sequence[Span], tolerance: float) -> float:
    """m / (predicted + reference - m), with m the most one-to-one pairs whose ends both differ by under `tolerance`."""
    from scipy.optimize import linear_sum_assignment

    if not predicted or not reference:
        return 0.0
    near = (np.abs(np.array(predicted)[:, None] - np.array(reference)[None]).round(6) < tolerance).all(axis=2)
    pairs = int(near[linear_sum_assignment(near, maximize=True)].sum())
    return pairs / (len(predicted) + len(reference) - pairs)


def temporal_iou(predicted: Sequence[Span], reference: Sequence[Span]) -> float:
    """The time that both cover, over the time that either does. Moments count only where there is nothing else."""

    def covered(spans: Sequence[Span]) -> float:
        return sum(end - start for start, end in merge(spans))

    if either := covered([*predicted, *reference]):
        return max(0.0, (covered(predicted) + covered(reference) - either) / either)
    return len({*predicted} & {*reference}) / len({*predicted, *reference})
