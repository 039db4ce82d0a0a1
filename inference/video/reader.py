"""The frame on screen at any time, and every frame in order."""

import hashlib
import io
import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path
from typing import TypeVar

from av.video.frame import VideoFrame
from av.video.reformatter import VideoReformatter
from PIL import Image

from inference.concurrently import ahead
from inference.cores import usable_cores
from inference.errors import VideoError
from inference.spans import Span, spread
from inference.video.display import Display
from inference.video.track import Track

MAX_HOURS = 48
_SAME_TIME = 1e-6
_FRAMES_A_RUN = 64

Work = TypeVar("Work")
Result = TypeVar("Result")
Decoded = Iterator[tuple[float, float, VideoFrame]]
"""Frames in order, each with the times at which it appears and leaves."""


@dataclass(frozen=True)
class Frame:
    """The picture on screen at `time`. A model is told its `label`, if it has one, in place of its time."""

    time: float
    image: Image.Image
    label: str | None = None

    @cached_property
    def digest(self) -> str:
        """A hash of the picture."""
        return hashlib.sha256(repr(self.image.size).encode() + self.image.tobytes()).hexdigest()

    @cached_property
    def jpeg(self) -> bytes:
        buffer = io.BytesIO()
        self.image.save(buffer, "JPEG", quality=88)
        return buffer.getvalue()


class Video:
    """A video file. Raises VideoError, with the cause, if it cannot be read.

    >>> video = Video("film.mkv")
    >>> frames = video.frames_at([12.5, 640.0])
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        with closing(Track(self.path)) as track:
            first = next(track.frames(), None)
            if first is None:
                raise VideoError(f"{path}: no frame of it can be decoded; copy or download it again")
            self._origin, frame = first
            self._tick = track.tick
            self.display = Display.of(frame, track.stream.sample_aspect_ratio)
            self.codec: str = track.codec.codec.canonical_name
            self.pixel_format: str = frame.format.name
            end = track.end() + track.decode_delay(self._origin)
            self.duration = round(float(max(end - self._origin, track.period) * self._tick), 6)
        if self.duration > MAX_HOURS * 3600:
            raise VideoError(f"{path}: lasts {self.duration / 3600:.0f} hours, past the limit of {MAX_HOURS}; split it")

    @property
    def width(self) -> int:
        return self.display.width

    @property
    def height(self) -> int:
        return self.display.height

    @property
    def start(self) -> float:
        """The first frame's time on the container's clock."""
        return float(self._origin * self._tick)

    def sample(self, count: int, span: Span | None = None, longest: int | None = None) -> list[Frame]:
        """`count` frames, evenly spread over a span or the whole video."""
        return self.frames_at(spread(span or (0.0, self.duration), count), longest)

    def frames_at(self, times: Sequence[float], longest: int | None = None) -> list[Frame]:
        """The frame on screen at each time, as displayed, in the order asked. No side is over `longest` pixels."""
        found = {frame.time: frame for frame in self.stream(times, longest)}
        return [found[time] for time in times]

    def stream(self, times: Iterable[float], longest: int | None = None) -> Iterator[Frame]:
        """Like `frames_at`, but in time order and holding only a few frames at once."""
        ordered = sorted(times)
        for time in ordered:
            if not 0 <= time <= self.duration + _SAME_TIME:
                raise VideoError(f"{self.path}: has no frame at {time:g} s; it runs from 0 to {self.duration:g} s")

        def decode(track: Track, run: list[float]) -> list[Frame]:
            scaler = VideoReformatter()
            shown = _on_screen(track, [self._ticks(time) for time in run])
            return [Frame(t, self.display.picture(each, scaler, longest)) for t, each in zip(run, shown, strict=True)]

        for frames in self._in_parallel(decode, self._runs(ordered)):
            yield from frames

    def scan(
        self, visit: Callable[[Decoded], Result], *, rough: bool = False, only: Sequence[float] = ()
    ) -> Iterator[Result]:
        """Decode every frame once, on all cores. `visit` gets each stretch of frames and its results come in
        time order. `rough` is faster, and gives exact times with slightly blocky pixels. With `only`, frames that
        are on screen at none of those times may be left out, and the one before seems to stay."""
        wanted = [self._ticks(time) for time in sorted([*only, self.duration])] if only else []

        def decode(track: Track, stretch: tuple[int | None, int | None]) -> Result:
            return visit(self._between(track, *stretch, wanted))

        with closing(Track(self.path)) as track:
            track.check_clock()
            step = min(20.0, max(2.0, self.duration / (8 * usable_cores())))
            keys = {track.keyframe_before(self._ticks(step * part)) for part in range(1, int(self.duration / step))}
        starts = sorted(key for key in keys if key is not None and key > self._origin)
        yield from self._in_parallel(decode, list(pairwise([None, *starts, None])), rough=rough)

    def frame_times(self, span: Span) -> list[float]:
        """When each frame in a span appears. Nothing is decoded."""
        with closing(Track(self.path)) as track:
            delay = track.decode_delay(self._origin)
            ticks = track.ticks_between(self._ticks(max(0.0, span[0])) - delay, self._ticks(span[1]) - delay)
        return [round(float((tick + delay - self._origin) * self._tick), 6) for tick in ticks]

    def decode(self, track: Track, start: float = 0.0) -> Decoded:
        """Every frame on one decoder, from a keyframe at or before `start`."""
        key = track.keyframe_before(self._ticks(start))
        return self._between(track, key if key is not None and key > self._origin else None, None)

    def _ticks(self, time: float) -> int:
        return self._origin + math.floor((time + _SAME_TIME) / self._tick)

    def _between(self, track: Track, start: int | None, end: int | None, wanted: Sequence[int] = ()) -> Decoded:
        tick_seconds = float(self._tick)
        shown: tuple[float, VideoFrame] | None = None
        for tick, frame in track.frames(start, wanted):
            time = (tick - self._origin) * tick_seconds
            if (start is not None and tick < start) or (shown and time <= shown[0]):
                continue
            if shown:
                yield shown[0], time, shown[1]
            if end is not None and tick >= end:
                return
            shown = time, frame
        if shown:
            yield shown[0], max(shown[0], self.duration), shown[1]

    def _runs(self, times: list[float]) -> list[list[float]]:
        """Times that decode from the same keyframe, so that no frame is decoded twice."""
        with closing(Track(self.path)) as track:
            groups = [list(run) for _, run in groupby(times, lambda time: track.keyframe_before(self._ticks(time)))]
        return [run[at : at + _FRAMES_A_RUN] for run in groups for at in range(0, len(run), _FRAMES_A_RUN)]

    def _in_parallel(
        self, decode: Callable[[Track, Work], Result], work: Sequence[Work], *, rough: bool = False
    ) -> Iterator[Result]:
        """One decoder a core beats one decoder with many threads, which wait on each other's frames."""
        workers = max(1, min(usable_cores(), len(work), 16))
        tracks: dict[int, Track] = {}

        def run(item: Work) -> Result:
            if (thread := threading.get_ident()) not in tracks:
                tracks[thread] = Track(self.path, max(1, min(16, usable_cores() // workers)), rough=rough)
            return decode(tracks[thread], item)

        try:
            yield from ahead(run, work, workers)
        finally:
            for track in tracks.values():
                track.close()


def _on_screen(track: Track, ticks: list[int]) -> Iterator[VideoFrame]:
    """For each tick, in order, the last frame shown at or before it."""
    frames = track.frames(ticks[0], wanted=ticks)
    following = next(frames, None)
    if following is None:
        raise VideoError(f"{track.path}: no frame of it can be decoded; copy or download it again")
    shown = following[1]
    for tick in ticks:
        while following is not None and following[0] <= tick:
            shown, following = following[1], next(frames, None)
        yield shown
