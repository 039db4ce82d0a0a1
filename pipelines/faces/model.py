"""insightface's detector and recogniser."""

import math
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from inference.models.image_text import Vectors
from pipelines.faces.packs import NoFaceModel, fetch
from pipelines.faces.track import Box

Pixels = NDArray[np.uint8]
"""A picture as rows of blue, green and red."""

_LONG_SIDE, _CLOSE_UP = 512, 128
_LEAST_SCORE = 0.5


@dataclass(frozen=True)
class Face:
    box: Box
    height: float
    """In pixels."""
    score: float
    frontal: float
    """1 for a face seen from the front, and 0 for a profile."""
    aligned: Pixels


def insightface() -> Any:
    try:
        import insightface
    except ImportError as error:
        raise NoFaceModel(
            f"insightface cannot be loaded ({error}). On a machine with no display libraries, run: "
            "pip install --force-reinstall --no-deps opencv-contrib-python-headless"
        ) from error
    warnings.filterwarnings("ignore", category=FutureWarning, module="insightface")
    return insightface


class FaceModel:
    """Safe to call from many threads, each of which then uses one core."""

    def __init__(self, pack: str) -> None:
        from inference.models.onnx import one_thread

        folder, self._align = fetch(pack), insightface().utils.face_align.norm_crop
        try:
            models = (
                insightface()
                .app.FaceAnalysis(str(folder), allowed_modules=["detection", "recognition"], sess_options=one_thread())
                .models
            )
            self._detector, self._recogniser = models["detection"], models["recognition"]
        except (AssertionError, KeyError):
            raise NoFaceModel(f"{folder} needs both a detection and a recognition model, as buffalo_l has.") from None
        except Exception as error:  # ONNX Runtime's errors have no class in common.
            raise NoFaceModel(f"{folder} holds a file that is no whole ONNX model. Unpack it again.") from error

    def detect(self, pixels: Pixels) -> list[Face]:
        """The detector runs on the picture's own shape, not on a padded square, and once more on a small copy, since
        it misses a face that fills its input."""
        height, width = pixels.shape[:2]
        scales = {
            min(1.0, _LONG_SIDE / max(height, width)),
            _CLOSE_UP / max(min(height, width), max(height, width) / 3),
        }
        sizes = sorted((32 * math.ceil(width * scale / 32), 32 * math.ceil(height * scale / 32)) for scale in scales)
        boxes, landmarks = self._detector.detect(pixels, input_size=sizes, det_thresh=_LEAST_SCORE)
        if landmarks is None:
            raise NoFaceModel("This face detector gives no landmarks. Use one that does, such as buffalo_l's.")
        return [
            Face(
                (round(left / width, 3), round(top / height, 3), round(right / width, 3), round(bottom / height, 3)),
                bottom - top,
                score,
                _frontal(points),
                self._align(pixels, points, self._recogniser.input_size[0]),
            )
            for (left, top, right, bottom, score), points in zip(boxes.tolist(), landmarks, strict=True)
        ]

    def vector(self, face: Face) -> Vectors:
        vector = self._recogniser.get_feat(face.aligned)[0]
        return np.asarray(vector / np.linalg.norm(vector), np.float32)


def _frontal(points: NDArray[np.float32]) -> float:
    """From where the nose lies between the eyes."""
    left, right, nose = points[:3]
    along = float((nose - left) @ (right - left) / max(1e-6, (right - left) @ (right - left)))
    return max(0.0, 1 - abs(2 * along - 1))
