"""What a model is shown of a case's video under each view."""

import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from PIL import Image

from inference.cache import MediaCache
from inference.cases import Case
from inference.errors import VideoError
from inference.evaluation.predictions import ViewName
from inference.fingerprints import fingerprint
from inference.spans import Span, merge, spread_over
from inference.video.reader import Frame, Video

_READER_VERSION = 1


@dataclass(frozen=True)
class Shown:
    """`window` and `times` are on the video's clock. The frames are timed from the window's start."""

    window: Span
    times: Sequence[float] = ()
    frames: Sequence[Frame] = ()


def window_of(case: Case, duration: float) -> Span:
    """The part of the video that a case covers."""
    start, end = case.window or (0.0, duration)
    if start >= duration:
        raise VideoError(f"{case.id}: its window starts at {start:g} s, and {case.video} ends at {duration:g} s")
    return start, min(end, duration)


def spans_of(case: Case, view: ViewName, duration: float) -> list[Span]:
    """The parts of the video that frames and subtitles are taken from."""
    start, end = window_of(case, duration)
    if view != "evidence":
        return [(start, end)]
    if inside := [(max(a, start), min(b, end)) for a, b in case.evidence or () if a <= end and start <= b]:
        return merge(inside)
    raise VideoError(f"{case.id}: has no evidence in {case.video} to show")


def show(
    video: Video, window: Span, spans: Sequence[Span], count: int, size: int, cache: MediaCache | None = None
) -> Shown:
    """Up to `count` frames of `spans`, no side of which is over `size` pixels."""
    times = spread_over(spans, count)
    images = _images(video, times, size, cache) if times else []
    return Shown(window, times, [Frame(time - window[0], image) for time, image in zip(times, images, strict=True)])


def _images(video: Video, times: Sequence[float], size: int, cache: MediaCache | None) -> list[Image.Image]:
    file = video.path.stat()
    key = fingerprint(
        _READER_VERSION, str(video.path.resolve()), file.st_size, file.st_mtime_ns, file.st_ctime_ns, times, size
    )
    if cache and (kept := cache.get(key)):
        with suppress(ValueError, EOFError):
            return [Image.fromarray(pixels) for pixels in np.load(io.BytesIO(kept))]
    images = [frame.image for frame in video.frames_at(times, size)]
    if cache:
        np.save(buffer := io.BytesIO(), np.stack([np.asarray(image) for image in images]))
        cache.put(key, buffer.getvalue())
    return images
