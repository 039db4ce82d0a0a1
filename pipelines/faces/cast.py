"""Cast photos: `Name.jpg` files, or `Name/` folders of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageOps

from inference.errors import ReelproofError
from inference.models.image_text import Vectors

if TYPE_CHECKING:
    from pipelines.faces.model import FaceModel

MOST_PHOTOS = 5000
_SUFFIXES = {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".avif", ".heic", ".bmp", ".gif", ".tif", ".tiff", ".pgm"}
_PHOTO_SIZE = 1024
_FAR_LARGER = 2.0
_SAME_PERSON = 0.55


@dataclass(frozen=True)
class Photo:
    name: str
    path: Path


@dataclass(frozen=True)
class Cast:
    """Each name's faces, and what is wrong with each photo that gave none."""

    faces: dict[str, Vectors]
    problems: dict[Path, str]


def cast_photos(folder: Path, film: Path, others: Sequence[Path] = ()) -> list[Photo]:
    """A film's photos. A folder named like the film is its own cast, and those named like `others` are theirs."""
    if not folder.is_dir():
        raise ReelproofError(f"{folder}: no such folder of cast photos")
    films = {each.stem.casefold() for each in (film, *others)}
    own = next(
        (each for each in _visible(folder) if each.is_dir() and each.name.casefold() == film.stem.casefold()), None
    )
    photos = []
    for entry in _visible(own or folder):
        if entry.is_dir() and entry.name.casefold() not in films:
            photos += [Photo(_name(entry.name), path) for path in _visible(entry) if path.suffix.lower() in _SUFFIXES]
        elif entry.suffix.lower() in _SUFFIXES:
            photos.append(Photo(_name(entry.stem), entry))
    if len(photos) > MOST_PHOTOS:
        raise ReelproofError(f"{folder}: is past the limit of {MOST_PHOTOS} photos; give each film a folder of its own")
    return photos


def require_photos(folder: Path | None, found: bool) -> None:
    if folder and not found:
        raise ReelproofError(f"{folder}: has no photos. It should hold Name.jpg files, or Name folders of them.")


def _visible(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not path.name.startswith("."))


def _name(text: str) -> str:
    return text.encode(errors="replace").decode().strip()


def read_cast(photos: Sequence[Photo], model: "FaceModel") -> Cast:
    found: dict[str, list[Vectors]] = {}
    problems, paths = {}, {photo.name: photo.path for photo in photos}
    for photo in photos:
        if isinstance(face := _face_in(photo.path, model), str):
            problems[photo.path] = face
        else:
            found.setdefault(photo.name, []).append(face)
    faces = {name: np.array(vectors) for name, vectors in found.items()}
    for a, b in combinations(faces, 2):
        if (faces[a] @ faces[b].T).max() >= _SAME_PERSON:
            problems[paths[b]] = f"shows the same person as {a}'s photo; put one person's photos in one folder"
    return Cast(faces, problems)


def _face_in(path: Path, model: "FaceModel") -> Vectors | str:
    """The photo's one face, or one that is far larger than the others; or else what is wrong."""
    try:
        with Image.open(path) as opened:
            opened.thumbnail((_PHOTO_SIZE, _PHOTO_SIZE))
            image = ImageOps.exif_transpose(opened).convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError):
        return "cannot be read as a picture; save it as JPEG or PNG"
    # A tight headshot is found, and aligned, only with room around it.
    framed = ImageOps.expand(image, min(image.size) // 4, "gray")
    faces = sorted(model.detect(np.array(framed)[:, :, ::-1].copy()), key=lambda face: -face.height)
    if not faces:
        return "shows no face that can be found; use an upright photo of the face from the front"
    if faces[1:] and faces[0].height < _FAR_LARGER * faces[1].height:
        return f"shows {len(faces)} faces; crop it to the one that is meant"
    return model.vector(faces[0])
