"""A folder of JPEG frames as a video, for MVBench's episodic reasoning."""

from fractions import Fraction
from pathlib import Path

from inference.cache import cache_folder
from inference.errors import VideoError
from inference.fingerprints import fingerprint
from inference.whole_files import whole

_FRAMES_A_SECOND = 3


def as_video(folder: Path) -> Path | None:
    """A file in the cache that holds the same JPEG data, so nothing is encoded again or lost."""
    import av
    from PIL import Image

    frames = [path for path in folder.iterdir() if path.suffix.lower() in (".jpg", ".jpeg") and path.name[0] != "."]
    frames.sort(key=lambda path: (len(path.name), path.name))
    if not frames:
        return None
    key = fingerprint(
        str(folder.resolve()), [(path.name, (s := path.stat()).st_size, s.st_mtime_ns) for path in frames]
    )
    video = cache_folder() / "frame-folders" / key / f"{folder.name}.mov"
    if video.is_file():
        return video
    try:
        with whole(video) as part, av.open(f"file:{part}", "w", "mov") as container, Image.open(frames[0]) as first:
            stream = container.add_stream("mjpeg", _FRAMES_A_SECOND)
            stream.width, stream.height, stream.pix_fmt = *first.size, "yuvj420p"
            for number, path in enumerate(frames):
                packet = av.Packet(path.read_bytes())
                packet.stream, packet.time_base, packet.is_keyframe = stream, Fraction(1, _FRAMES_A_SECOND), True
                packet.pts, packet.dts, packet.duration = number, number, 1
                container.mux(packet)
    except (OSError, av.FFmpegError) as error:
        raise VideoError(f"{folder}: its frames cannot be made into a video in {video.parent} ({error})") from error
    return video
