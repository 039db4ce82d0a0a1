"""What is known of a video once it is ingested and its frames are placed in the image-text space."""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from inference.models.image_text import ImageTextSpace, Vectors
from pipelines.filler import filler_frames
from pipelines.ingest import SampledFrames
from pipelines.shots import Shot

_BATCH = 16
_UNCHANGED_LEVELS = 6


@dataclass(frozen=True)
class Footage:
    """`vectors` and `filler` have a row for each second."""

    frames: SampledFrames
    shots: list[Shot]
    vectors: Vectors
    filler: NDArray[np.bool_]
    space: ImageTextSpace

    def shot_at(self, time: float) -> Shot:
        return self.shots[bisect_right(self.shots, time, key=lambda shot: shot.start) - 1]

    def match(self, text: str) -> Vectors:
        """How well each second's frame matches a text. Filler matches nothing."""
        return np.where(self.filler, np.float32(-1), self.vectors @ self.space.of_texts([text])[0])


def embed_frames(
    frames: SampledFrames, seconds: range, space: ImageTextSpace, reached: Callable[[int], None] = lambda _: None
) -> tuple[Vectors, NDArray[np.bool_]]:
    """Each second's vector, and whether it is filler. A frame that nowhere differs from the last shares its vector."""
    thumbnails = frames.thumbnails(seconds)
    fresh: list[int] = []
    rows, last = [], np.zeros(0, np.int16)
    for second, thumbnail in zip(seconds, thumbnails, strict=True):
        pixels = np.asarray(thumbnail.reduce(4), np.int16)
        if not fresh or np.abs(pixels - last).max() > _UNCHANGED_LEVELS:
            fresh.append(second)
            last = pixels
        rows.append(len(fresh) - 1)
    batches = []
    for at in range(0, len(fresh), _BATCH):
        batches.append(space.of_images([frame.image for frame in frames.frames(fresh[at : at + _BATCH])]))
        reached(fresh[at : at + _BATCH][-1])
    vectors = np.concatenate(batches)[rows]
    return vectors, filler_frames(vectors, thumbnails, space)
