"""Opening a video file and walking its packets."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import av
from av.audio.stream import AudioStream
from av.container import InputContainer
from av.packet import Packet
from av.stream import Disposition
from av.video.stream import VideoStream

from inference.errors import VideoError

MAX_PIXELS = 8192 * 4608

# Playlists and concat scripts are not among these, so a media file cannot name another file or address to read.
_FORMATS = "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf"

VideoPacket: TypeAlias = "Packet[VideoStream]"


@contextmanager
def open_video(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """A file's container and its main video stream. Cover art is not video."""
    if not path.is_file():
        raise VideoError(f"{path}: no such file")
    try:
        container = av.open(
            f"file:{path}",
            container_options={"format_whitelist": _FORMATS, "protocol_whitelist": "file"},
            metadata_errors="replace",
        )
    except av.FFmpegError as error:
        raise VideoError(f"{path}: {_why_unreadable(path, error)}") from error
    with container:
        streams = [each for each in container.streams.video if not each.disposition & Disposition.attached_pic]
        if not streams:
            raise VideoError(f"{path}: has no video stream, only sound or cover art")
        best = container.streams.best("video")
        stream = next((each for each in streams if each is best), streams[0])
        if stream.codec_context is None:
            raise VideoError(f"{path}: its video codec has no decoder; convert it to H.264")
        if stream.width * stream.height > MAX_PIXELS:
            raise VideoError(f"{path}: {stream.width} x {stream.height} is past the limit of 8K; scale it down")
        yield container, stream


def _why_unreadable(path: Path, error: av.FFmpegError) -> str:
    if isinstance(error, OSError):
        return f"cannot be read ({error.strerror})"
    if path.stat().st_size == 0:
        return "is empty; copy or download it again"
    return "is not a video in a container that can be read, or was cut off before its index"


def packets(container: InputContainer, stream: VideoStream | AudioStream) -> Iterator["Packet[Any]"]:
    """The stream's packets from the present position. Where a file is cut off, they just end."""
    try:
        yield from (packet for packet in container.demux(stream) if packet.size)
    except (av.InvalidDataError, av.EOFError):
        return
