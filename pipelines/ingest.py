"""Ingest: one decode of a video gives its shots, a frame for every second, and thumbnails."""

import io
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from zipfile import ZipFile

from av.video.reformatter import VideoReformatter
from PIL import Image

from inference.video.reader import Decoded, Frame, Video
from pipelines.shots import Miniatures, Shot, Times, miniatures_of, shots_from

FRAME_SIZE = 512
THUMBNAIL_SIZE = 160

Progress = Callable[[float], None]
"""Told the share of a stage that is done, from 0 to 1."""


@dataclass(frozen=True)
class SampledFrames:
    """The frame on screen in the middle of each second, and its thumbnail, as JPEGs in one archive."""

    archive: Path

    @cached_property
    def _zip(self) -> ZipFile:
        return ZipFile(self.archive)

    def __len__(self) -> int:
        return len(self._zip.namelist()) // 2

    def frames(self, seconds: Sequence[int]) -> list[Frame]:
        return [Frame(at + 0.5, self._picture(f"frames/{at}.jpg")) for at in seconds]

    def thumbnails(self, seconds: Sequence[int]) -> list[Image.Image]:
        return [self._picture(f"thumbnails/{at}.jpg") for at in seconds]

    def _picture(self, name: str) -> Image.Image:
        return Image.open(io.BytesIO(self._zip.read(name)))


def seconds_shown(start: float, end: float, duration: float) -> range:
    """The seconds in whose middle a frame is on screen. The last frame also stands for a final second whose middle the
    video does not reach."""
    return range(math.ceil(start - 0.5 - 1e-6), math.ceil(end) if end >= duration else math.ceil(end - 0.5 - 1e-6))


def ingest(video: Video, archive: Path, progress: Progress = lambda _: None) -> list[Shot]:
    """Write the sampled frames to `archive` and return the shots."""

    def visit(decoded: Decoded) -> tuple[Times, Miniatures, dict[str, bytes]]:
        scaler, pictures = VideoReformatter(), {}

        def sampling() -> Decoded:
            for start, end, frame in decoded:
                if seconds := seconds_shown(start, end, video.duration):
                    image = video.display.picture(frame, scaler, FRAME_SIZE)
                    thumbnail = image.reduce(math.ceil(max(image.size) / THUMBNAIL_SIZE))
                    full, small = Frame(start, image).jpeg, Frame(start, thumbnail).jpeg
                    for second in seconds:
                        pictures[f"frames/{second}.jpg"], pictures[f"thumbnails/{second}.jpg"] = full, small
                yield start, end, frame

        return *miniatures_of(sampling()), pictures

    def stretches(out: ZipFile) -> Iterator[tuple[Times, Miniatures]]:
        for times, miniatures, pictures in video.scan(visit):
            for name, jpeg in pictures.items():
                out.writestr(name, jpeg)
            if len(times):
                progress(times[-1] / video.duration)
            yield times, miniatures

    with ZipFile(archive, "w") as out:
        return shots_from(stretches(out), video.duration)
