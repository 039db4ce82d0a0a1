"""A frame boiled down to a small grid of samples, cheaply enough to do for every frame."""

from functools import lru_cache

import numpy as np
from av.video.frame import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter
from numpy.typing import NDArray

_LUMA_GRID, _CHROMA_GRID = (48, 27), (16, 9)
LUMA = _LUMA_GRID[0] * _LUMA_GRID[1]
"""A miniature holds this many brightness samples, then the samples of the two colour planes."""

_PLAIN_FORMATS = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p"}


def miniature(frame: VideoFrame, scaler: VideoReformatter) -> NDArray[np.uint8]:
    if frame.format.name not in _PLAIN_FORMATS:
        frame = scaler.reformat(frame, *_LUMA_GRID, "yuv444p", interpolation=Interpolation.POINT, threads=1)
    # Indexing, unlike `take`, keeps the interpreter lock, which costs more to hand over than this work does.
    return np.concatenate(
        [
            np.frombuffer(memoryview(plane), np.uint8)[_places(plane.width, plane.height, plane.line_size, grid)]
            for plane, grid in zip(frame.planes, (_LUMA_GRID, _CHROMA_GRID, _CHROMA_GRID), strict=True)
        ]
    )


@lru_cache(maxsize=32)
def _places(width: int, height: int, line_size: int, grid: tuple[int, int]) -> NDArray[np.intp]:
    columns = ((np.arange(grid[0]) + 0.5) * width / grid[0]).astype(np.intp)
    rows = ((np.arange(grid[1]) + 0.5) * height / grid[1]).astype(np.intp)
    return (rows[:, None] * line_size + columns).ravel()
