"""Frames that are no part of the story: logos, titles, credits and blanks."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from inference.models.image_text import ImageTextSpace, Vectors

_FILLER = (
    "the closing credits of a film, a list of names",
    "a title card with the title of a film in large letters",
    "a studio logo with its name",
    "a page of text",
    "text on a plain background",
)
_STORY = (
    "a scene from a film",
    "a scene from a cartoon",
    "a photo of a person",
    "a photo of an animal",
    "a landscape",
    "a room",
    "a dark scene at night",
    "a close-up of an object",
    "a drawing of an object",
    "a simple coloured shape on a plain background",
)
_BLANK_SHARE, _BLANK_LEVELS = 0.995, 12


def filler_frames(vectors: Vectors, thumbnails: Sequence[Image.Image], space: ImageTextSpace) -> NDArray[np.bool_]:
    lettering = (vectors @ space.of_texts(_FILLER).T).max(axis=1) > (vectors @ space.of_texts(_STORY).T).max(axis=1)
    return np.asarray(lettering | np.array([_blank(thumbnail) for thumbnail in thumbnails]))


def _blank(image: Image.Image) -> bool:
    pixels = np.asarray(image, np.int16).reshape(-1, 3)
    return bool((np.abs(pixels - np.median(pixels, axis=0)).max(axis=1) < _BLANK_LEVELS).mean() > _BLANK_SHARE)
