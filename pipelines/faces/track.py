"""A track: one face, followed through one shot."""

from collections.abc import Sequence
from dataclasses import dataclass

from inference.models.image_text import Vectors
from inference.spans import Span

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture."""


@dataclass(frozen=True, eq=False)
class Track:
    """`vector` is the mean of its faces' unit vectors, so the product of two tracks' is their faces' mean cosine."""

    span: Span
    boxes: list[tuple[int, Box]]
    """Where the face is in the middle of each second."""
    quality: float
    """Of its best face, from 0 to 1: large, sure and seen from the front."""
    vector: Vectors
    portrait: bytes
    """That face with its head and shoulders, as a JPEG."""


def box_overlap(a: Sequence[float], b: Sequence[float]) -> float:
    """Intersection over union."""
    shared = max(0.0, min(a[2], b[2]) - max(a[0], b[0])) * max(0.0, min(a[3], b[3]) - max(a[1], b[1]))
    return shared / ((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared)
