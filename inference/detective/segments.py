"""A video as a stream of segments."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

from inference.spans import Span
from inference.video.reader import Frame, Video


@dataclass(frozen=True)
class Segment:
    """Its times count from the start of what the model is shown."""

    frames: Sequence[Frame]
    span: Span


def segments_of(frames: Iterable[Frame], size: int, step: float) -> Iterator[Segment]:
    """Each frame stands for the `step` seconds around it."""
    stream = iter(frames)
    while some := list(islice(stream, size)):
        yield Segment(some, (some[0].time - step / 2, some[-1].time + step / 2))


def read_segments(video: Video, window: Span, times: Sequence[float], size: int, pixels: int) -> Iterator[Segment]:
    """The reader's threads decode a few runs of frames ahead, and no more."""
    frames = (replace(frame, time=frame.time - window[0]) for frame in video.stream(times, pixels))
    return segments_of(frames, size, (window[1] - window[0]) / len(times))
