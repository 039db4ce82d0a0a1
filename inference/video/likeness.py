"""Whether two videos are one film, whatever their size, codec and black bars."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from inference.video.reader import Video

_FRAMES, _PIXELS, _GRID = 16, 160, (12, 12)
_BLACK, _FLAT, _SAME_PICTURE = 24, 3.0, 0.9


def likeness(video: Video) -> NDArray[np.float32]:
    """Frames from all through it, each a unit vector of its light and dark. A blank frame is all zeros."""
    frames = [frame.image for frame in video.sample(_FRAMES, longest=_PIXELS)]
    lit = np.max([np.asarray(frame.convert("L")) for frame in frames], axis=0) > _BLACK
    box = Image.fromarray(lit).getbbox()
    small = np.array([np.asarray(frame.crop(box).resize(_GRID, Image.Resampling.BOX)) for frame in frames], np.float32)
    rows: NDArray[np.float32] = (small - small.mean(axis=(1, 2), keepdims=True)).reshape(_FRAMES, -1)
    rows *= (rows.std(axis=1) > _FLAT)[:, None]
    rows /= np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-6)
    return rows


def alike(one: NDArray[np.float32], other: NDArray[np.float32]) -> bool:
    """Half of the frames will do, since a cut or a quick move can fall between two encodings' frames."""
    same = int(((one * other).sum(axis=1) > _SAME_PICTURE).sum())
    return same > 0 and 2 * same >= int((one.any(axis=1) | other.any(axis=1)).sum())
