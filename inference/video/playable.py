"""A copy of a video that a browser can play, on the same clock."""

import heapq
from collections.abc import Callable, Iterator
from contextlib import closing
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
from av.container import OutputContainer
from av.video.frame import PictureType, VideoFrame
from av.video.reformatter import Colorspace, VideoReformatter

from inference.spans import Span
from inference.video.container import open_video, packets
from inference.video.reader import Video
from inference.video.sound import has_sound, sound_frames
from inference.video.track import Track

_LONGEST_SIDE, _CLIP_SIDE = 1280, 640
_CLOCK = Fraction(1, 90000)
_SAMPLE_RATE = 48000
_QUICK = {"preset": "superfast", "crf": "23", "g": "48"}
# x264's output depends on its number of threads, and a release must not depend on the machine's cores.
_FAITHFUL = {"preset": "veryfast", "crf": "18", "g": "48", "threads": "4"}
_PLAYABLE = {
    ".mp4": ("mov", {"h264"}, {"aac", "mp3"}),
    ".m4v": ("mov", {"h264"}, {"aac", "mp3"}),
    ".webm": ("matroska", {"vp8", "vp9"}, {"opus", "vorbis"}),
}

Timed = Iterator[tuple[float, Any]]


def plays_in_browser(video: Video) -> bool:
    """Whether browsers play the file as it is, and show each frame at the time that we give it."""
    family, pictures, sounds = _PLAYABLE.get(video.path.suffix.lower(), ("none", set(), set()))
    with open_video(video.path) as (container, stream):
        whole = abs((container.duration or 0) / av.time_base - video.duration) < 0.5
        return (
            container.format.name.startswith(family)
            and video.codec in pictures
            and video.pixel_format in {"yuv420p", "yuvj420p"}
            and all(each.codec_context and each.codec.canonical_name in sounds for each in container.streams.audio)
            and stream is container.streams.video[0]
            and abs(video.start) < 0.001
            and whole
        )


def write_playable(video: Video, out: Path, progress: Callable[[float], None] = lambda _: None) -> None:
    """Write an MP4 whose first frame is at zero. H.264 is copied as it is; anything else is encoded at up to 720p."""
    with (
        closing(Track(video.path, threads=0)) as track,
        av.open(f"file:{out}", "w", "mp4", options={"movflags": "faststart"}) as copy,
    ):
        whole = 0.0, video.duration
        as_is = video.codec == "h264" and video.pixel_format in {"yuv420p", "yuvj420p"} and not track.by_decode_time
        pictures = _copied(video, track, copy) if as_is else _encoded(video, track, copy, whole, _LONGEST_SIDE, _QUICK)
        for time, packet in heapq.merge(pictures, _sound(video, copy, whole), key=lambda timed: timed[0]):
            copy.mux(packet)
            progress(min(1.0, max(0.0, time / video.duration)))


def write_clip(video: Video, span: Span, out: Path) -> None:
    """Write a span as a small MP4 of its own, with its sound."""
    _write_span(video, span, out, _CLIP_SIDE, _QUICK)


def write_scene(video: Video, span: Span, out: Path) -> None:
    """The same at full size, to be kept. Its first frame is the one on screen at the span's start."""
    _write_span(video, span, out, max(video.width, video.height), _FAITHFUL)


def _write_span(video: Video, span: Span, out: Path, longest: int, options: dict[str, str]) -> None:
    with closing(Track(video.path)) as track, av.open(f"file:{out}", "w", "mp4") as clip:
        pictures = _encoded(video, track, clip, span, longest, options)
        for _, packet in heapq.merge(pictures, _sound(video, clip, span), key=lambda timed: timed[0]):
            clip.mux(packet)


def _copied(video: Video, track: Track, copy: OutputContainer) -> Timed:
    stream = copy.add_stream_from_template(track.stream)
    origin, dts = round(video.start / track.tick), None
    for packet in packets(track.container, track.stream):
        if packet.pts is None or packet.is_corrupt or (dts is None and not packet.is_keyframe):
            continue
        # Matroska gives the first packets no decode time, and MP4 needs one that rises.
        earliest = packet.pts - origin - 16 * track.period if dts is None else dts + 1
        dts = earliest if packet.dts is None else max(earliest, packet.dts - origin)
        packet.pts, packet.dts, packet.stream = max(dts, packet.pts - origin), dts, stream
        packet.duration = packet.duration or track.period
        yield float(dts * track.tick), packet


def _encoded(
    video: Video, track: Track, copy: OutputContainer, span: Span, longest: int, options: dict[str, str]
) -> Timed:
    stream = copy.add_stream("libx264", rate=track.stream.guessed_rate or 25, options=options, time_base=_CLOCK)
    stream.width, stream.height = (max(2, side - side % 2) for side in video.display.size(longest))
    stream.codec_context.thread_type = "FRAME"
    stream.codec_context.colorspace = Colorspace.ITU709
    scaler, last = VideoReformatter(), -1
    for appears, leaves, frame in video.decode(track, span[0]):
        if appears >= span[1] - 1e-6:
            break
        pts = round(max(0.0, appears - span[0]) / _CLOCK)
        if pts > last and leaves > span[0] + 1e-6:
            if video.display.turn is not None:
                frame = VideoFrame.from_image(video.display.picture(frame, VideoReformatter(), longest))
            frame = scaler.reformat(
                frame, stream.width, stream.height, "yuv420p", dst_colorspace=Colorspace.ITU709, dst_color_range="MPEG"
            )
            frame.pts, frame.time_base, frame.pict_type, last = pts, _CLOCK, PictureType.NONE, pts
            yield from ((float(pts * _CLOCK), packet) for packet in stream.encode(frame))
    yield from ((video.duration, packet) for packet in stream.encode())


def _sound(video: Video, copy: OutputContainer, span: Span) -> Timed:
    if has_sound(video):
        stream = copy.add_stream("aac", rate=_SAMPLE_RATE, layout="stereo", options={"aac_coder": "fast"})
        for frame in sound_frames(video, span, _SAMPLE_RATE, "stereo"):
            yield from ((frame.time or 0.0, encoded) for encoded in stream.encode(frame))
        yield from ((video.duration, encoded) for encoded in stream.encode())
