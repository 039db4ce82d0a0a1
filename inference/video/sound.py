"""A video's main sound track, on the picture's clock."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction

import av
import numpy as np
from av.filter import Graph
from numpy.typing import NDArray

from inference.spans import Span
from inference.video.container import open_video, packets
from inference.video.reader import Video

SPEECH_RATE = 16000
_SEEK_MARGIN = 5.0

Samples = NDArray[np.float32]


def has_sound(video: Video) -> bool:
    with open_video(video.path) as (container, _):
        source = container.streams.best("audio")
        return source is not None and source.codec_context is not None


def sound_frames(video: Video, span: Span, rate: int, layout: str) -> Iterator[av.AudioFrame]:
    """Frames from a span's start, trimmed or padded with silence to lie on the picture's clock. The last may run past
    the span's end."""
    with open_video(video.path) as (container, _):
        source = container.streams.best("audio")
        if not isinstance(source, av.AudioStream) or source.codec_context is None:
            return
        graph, shape = Graph(), None
        start, end = video.start + span[0], video.start + span[1]
        if span[0] > _SEEK_MARGIN:
            container.seek(round((start - _SEEK_MARGIN) * av.time_base))
        for packet in packets(container, source):
            if packet.pts is not None and packet.pts * packet.time_base > end:
                break
            frames = []
            with suppress(av.FFmpegError):
                frames = packet.decode()
            for frame in frames:
                if frame.time is not None and frame.time + frame.samples / frame.sample_rate < start:
                    continue
                # Broadcasts change between stereo and surround sound midway.
                if shape != (now := (frame.format.name, frame.layout.name, frame.sample_rate)):
                    resampling = f"{rate}:async=1" + (":first_pts=0" if shape is None else "")
                    graph, shape = _aligner(frame, source.time_base, start, resampling, layout), now
                graph.push(frame)
                with suppress(av.BlockingIOError):
                    while isinstance(aligned := graph.pull(), av.AudioFrame):
                        yield aligned


def mono_blocks(video: Video, span: Span, size: int) -> Iterator[Samples]:
    """A span's sound as speech models take it, in blocks of `size` samples. The last is filled up with silence."""
    held: list[Samples] = []
    count = 0
    for frame in sound_frames(video, span, SPEECH_RATE, "mono"):
        held.append(np.frombuffer(memoryview(frame.planes[0]), np.float32, frame.samples))
        if (count := count + frame.samples) >= size:
            samples, count = np.concatenate(held), count % size
            yield from samples[: len(samples) - count].reshape(-1, size)
            held = [samples[len(samples) - count :]]
    if count:
        yield np.pad(np.concatenate(held), (0, size - count))


def _aligner(frame: av.AudioFrame, tick: Fraction | None, start: float, resampling: str, layout: str) -> Graph:
    graph = Graph()
    graph.link_nodes(
        graph.add_abuffer(sample_rate=frame.sample_rate, format=frame.format, layout=frame.layout.name, time_base=tick),
        graph.add("asetpts", f"PTS-({start})/TB"),
        graph.add("aresample", resampling),
        graph.add("aformat", f"sample_fmts=fltp:channel_layouts={layout}"),
        graph.add("abuffersink"),
    ).configure()
    return graph
