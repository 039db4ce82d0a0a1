"""Finding tracks. One decode gives a look at the faces each second, and the shots if they are not known."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from av.video.reformatter import VideoReformatter
from PIL import Image

from inference.models.image_text import Vectors
from inference.video.reader import Decoded, Frame, Video
from pipelines.faces.model import Face, FaceModel
from pipelines.faces.track import Box, Track, box_overlap
from pipelines.ingest import Progress, seconds_shown
from pipelines.shots import Miniatures, Shot, Times, miniatures_of, shots_from

_FRAME_SIZE, _PORTRAIT_SIZE = 1280, 192
_LEAST_HEIGHT, _CLEAR_HEIGHT = 20, 96
_UNCHANGED_LEVELS = 8
_LONGEST_GAP = 2
_SAME_PLACE = 0.2
# Cosines. One person's faces in one shot are far more alike than two people's ever are, but a turning head is not.
_SAME_FACE, _SAME_FACE_IN_PLACE = 0.5, 0.4


@dataclass(frozen=True)
class Sighting:
    second: int
    box: Box
    quality: float
    vector: Vectors
    portrait: bytes


def find_tracks(
    video: Video, model: FaceModel, progress: Progress = lambda _: None, shots: Sequence[Shot] = ()
) -> list[Track]:
    """With its `shots`, about half of a film's frames need not be decoded."""
    sightings: list[Sighting] = []
    middles = np.arange(0.5, video.duration).tolist()

    def visit(decoded: Decoded) -> tuple[Times, Miniatures, list[Sighting]]:
        scaler, seen = VideoReformatter(), list[Sighting]()
        last, faces = np.zeros(0, np.int16), list[Sighting]()

        def looking() -> Decoded:
            nonlocal last, faces
            for start, end, frame in decoded:
                if seconds := seconds_shown(start, end, video.duration):
                    image = video.display.picture(frame, scaler, _FRAME_SIZE)
                    coarse = np.asarray(image.reduce(8), np.int16)
                    if not last.size or np.abs(coarse - last).max() > _UNCHANGED_LEVELS:
                        last, faces = coarse, _sightings(image, model)
                    seen.extend(replace(face, second=second) for second in seconds for face in faces)
                yield start, end, frame

        return *miniatures_of(looking()), seen

    def stretches() -> Iterator[tuple[Times, Miniatures]]:
        for times, miniatures, seen in video.scan(visit, only=middles if shots else ()):
            sightings.extend(seen)
            progress(times[-1] / video.duration if len(times) else 0.0)
            yield times, miniatures

    if shots:
        deque(stretches(), maxlen=0)
    else:
        shots = shots_from(stretches(), video.duration)
    by_shot = groupby(sightings, lambda each: bisect_right(shots, each.second + 0.5, key=lambda shot: shot.start) - 1)
    return [track for shot, seen in by_shot for track in follow(list(seen), shots[shot])]


def _sightings(image: Image.Image, model: FaceModel) -> list[Sighting]:
    pixels = np.frombuffer(image.tobytes("raw", "BGR"), np.uint8).reshape(image.height, image.width, 3)
    return [
        Sighting(0, face.box, _quality(face), model.vector(face), _portrait(image, face.box))
        for face in model.detect(pixels)
        if face.height >= _LEAST_HEIGHT
    ]


def _quality(face: Face) -> float:
    return face.score * min(1.0, face.height / _CLEAR_HEIGHT) * (0.5 + face.frontal / 2)


def _portrait(image: Image.Image, box: Box) -> bytes:
    left, top, right, bottom = box[0] * image.width, box[1] * image.height, box[2] * image.width, box[3] * image.height
    side = min(2.0 * (bottom - top), *image.size)
    x = min(max(0.0, (left + right - side) / 2), image.width - side)
    y = min(max(0.0, (top + bottom) / 2 - 0.45 * side), image.height - side)
    square = image.resize((_PORTRAIT_SIZE, _PORTRAIT_SIZE), Image.Resampling.BILINEAR, (x, y, x + side, y + side))
    return Frame(0, square).jpeg


def follow(sightings: Sequence[Sighting], shot: Shot) -> list[Track]:
    """Place alone links nothing, since a missed cut would then join two people."""
    chains: list[list[Sighting]] = []
    live: list[list[Sighting]] = []
    for second, group in groupby(sightings, lambda each: each.second):
        faces, live = dict(enumerate(group)), [each for each in live if second - each[-1].second <= _LONGEST_GAP]
        pairs = [
            (float(chain[-1].vector @ face.vector), at, n) for at, chain in enumerate(live) for n, face in faces.items()
        ]
        for likeness, at, n in sorted(pairs, reverse=True):
            if n in faces and live[at][-1].second < second:
                in_place = box_overlap(live[at][-1].box, faces[n].box) >= _SAME_PLACE
                if likeness >= (_SAME_FACE_IN_PLACE if in_place else _SAME_FACE):
                    live[at].append(faces.pop(n))
        new = [[face] for face in faces.values()]
        chains, live = chains + new, live + new
    return [_track(chain, shot) for chain in chains]


def _track(chain: Sequence[Sighting], shot: Shot) -> Track:
    """A face in the first or last sampled frame of a shot is taken to be there from its start or to its end."""
    first, last, best = chain[0].second, chain[-1].second, max(chain, key=lambda each: each.quality)
    span = shot.start if first - 0.5 < shot.start else first, shot.end if last + 1.5 >= shot.end else last + 1
    vector = np.average([each.vector for each in chain], axis=0, weights=[each.quality for each in chain])
    boxes = [(each.second, each.box) for each in chain]
    return Track((float(span[0]), float(span[1])), boxes, best.quality, vector.astype(np.float32), best.portrait)
