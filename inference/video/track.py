"""Seeking and decoding one open video stream, in the stream's own ticks."""

from bisect import bisect_left
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain, dropwhile, islice, pairwise, takewhile
from pathlib import Path

import av
from av.video.frame import VideoFrame

from inference.errors import VideoError
from inference.video.container import VideoPacket, open_video, packets

# No codec shows a frame more than 16 places from where it stores it.
_REORDER = 16


class Track:
    """One decoder on one file. It is not shared between threads."""

    def __init__(self, path: Path, threads: int = 1, *, rough: bool = False) -> None:
        """A `rough` track skips the deblocking filter: its times are exact and its pixels are not."""
        self.path = path
        self._open = ExitStack()
        self._threads, self._rough = threads, rough
        self._rewind()
        if self.stream.time_base is None:
            raise VideoError(f"{path}: its video stream has no clock; convert it to MP4")
        self.tick = self.stream.time_base
        self.period = max(1, round(1 / (self.stream.guessed_rate or 25) / self.tick))
        # AVI stores no presentation times: a frame is shown when the decoder gives it up.
        self.by_decode_time = self.container.format.name == "avi"

    def close(self) -> None:
        self._open.close()

    def _rewind(self) -> None:
        self._open.close()
        self.container, self.stream = self._open.enter_context(open_video(self.path))
        self.codec = self.stream.codec_context
        self.codec.thread_type = "AUTO"
        self.codec.thread_count = self._threads
        if self._rough:
            self.codec.options = {"skip_loop_filter": "all"}
        self._unread = True

    def shown_at(self, packet: VideoPacket) -> int | None:
        return packet.dts if self.by_decode_time or packet.pts is None else packet.pts

    def _entries(self, tick: int) -> Iterator[tuple[int, Iterator[VideoPacket]]]:
        """Keyframes at or before `tick`, each with the packets from it on, from ever further back.

        Seeking is only a hint: without an index it lands anywhere, and in a cut-off file past the end.
        """
        back = 0
        while tick - back > (self.stream.start_time or 0):
            try:
                self._unread = False
                self.container.seek(tick - back, stream=self.stream)
            except av.FFmpegError:
                pass
            else:
                rest = dropwhile(lambda packet: not packet.is_keyframe, packets(self.container, self.stream))
                key = next(rest, None)
                if key is not None and (at := self.shown_at(key)) is not None and at <= tick:
                    yield at, chain([key], rest)
            back = 2 * back or round(0.5 / self.tick) + 1

    def _from_start(self) -> Iterator[VideoPacket]:
        if not self._unread:
            self._rewind()
        self._unread = False
        return packets(self.container, self.stream)

    def keyframe_before(self, tick: int) -> int | None:
        """Where decoding for `tick` begins; None is the start of the file."""
        return next((at for at, _ in self._entries(tick)), None)

    def ticks_between(self, first: int, last: int) -> list[int]:
        source = next((rest for _, rest in self._entries(first)), None) or self._from_start()
        stored = takewhile(lambda packet: packet.dts is None or packet.dts <= last, source)
        ticks = (self.shown_at(packet) for packet in stored if not packet.is_discard)
        return sorted({tick for tick in ticks if tick is not None and first <= tick <= last})

    def frames(self, start: int | None = None, wanted: Sequence[int] = ()) -> Iterator[tuple[int, VideoFrame]]:
        """Frames in display order, from one at or before `start`.

        With `wanted` ticks, it ends after the last, and leaves out frames that neither they nor other frames need.
        """
        if start is not None:
            for _, rest in self._entries(start):
                decoded = self._decode(rest, wanted)
                first = next(decoded, None)
                if first is not None and first[0] <= start:
                    return chain([first], decoded)
        return self._decode(self._from_start(), wanted)

    def _decode(self, source: Iterator[VideoPacket], wanted: Sequence[int]) -> Iterator[tuple[int, VideoFrame]]:
        self.codec.skip_frame = "DEFAULT"
        if wanted and not self.by_decode_time:
            source = self._skipping(source, wanted)
        tick = -self.period
        for packet in chain(source, [None]):
            try:
                frames = self.codec.decode(packet)
            except av.FFmpegError:
                continue  # As in a player, the last good frame stays on screen.
            for frame in frames:
                stamp = frame.dts if self.by_decode_time else frame.pts
                tick = tick + self.period if stamp is None else stamp
                yield tick, frame

    def _skipping(self, source: Iterator[VideoPacket], wanted: Sequence[int]) -> Iterator[VideoPacket]:
        ahead = deque(islice(source, _REORDER))
        near = deque((packet.pts for packet in ahead if packet.pts is not None), maxlen=2 * _REORDER)
        while any(packet.pts is None or packet.pts <= wanted[-1] for packet in ahead):
            packet = ahead.popleft()
            replaced = False
            if (pts := packet.pts) is not None and (index := bisect_left(wanted, pts)) < len(wanted):
                replaced = any(pts < other <= wanted[index] for other in near)
            self.codec.skip_frame = "NONREF" if replaced else "DEFAULT"
            yield packet
            for following in islice(source, 1):
                ahead.append(following)
                if following.pts is not None and not following.is_corrupt:
                    near.append(following.pts)

    def check_clock(self) -> None:
        """MPEG streams can be joined byte for byte, and then have two frames for one time. Seeking may miss the
        join."""
        if self.container.format.name in {"mpegts", "mpeg"}:
            times = (packet.dts for packet in self._from_start() if packet.dts is not None)
            if any((earlier - later) * self.tick > 2 for earlier, later in pairwise(times)):
                raise VideoError(f"{self.path}: its clock jumps back, as in files joined byte for byte; remux it")

    def end(self) -> int:
        """When the last frame leaves the screen. Headers are not trusted: they outlive a cut-off file's data."""
        claimed = (self.stream.start_time or 0) + max(
            self.stream.duration or 0, round((self.container.duration or 0) / av.time_base / self.tick)
        )
        with suppress(StopIteration):
            return self._last(next(self._entries(claimed))[1])
        return self._last(self._from_start())

    def _last(self, source: Iterable[VideoPacket]) -> int:
        return max(
            (
                at + (packet.duration or self.period)
                for packet in source
                if not packet.is_discard and (at := self.shown_at(packet)) is not None
            ),
            default=0,
        )

    def decode_delay(self, first_shown: int) -> int:
        """How much later than its packet's time a frame is shown, which is not zero in an AVI with B-frames."""
        first = next(self._from_start(), None) if self.by_decode_time else None
        return first_shown - (first.dts or 0) if first else 0
