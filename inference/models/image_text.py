"""The space in which pictures and sentences are compared (SigLIP)."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Vectors = NDArray[np.float32]

_BATCH = 4


class ImageTextSpace(Protocol):
    """Unit vectors, one row an input. The dot product of a picture's and a sentence's says how well they match."""

    def of_images(self, images: Sequence[Image.Image]) -> Vectors: ...

    def of_texts(self, texts: Sequence[str]) -> Vectors: ...


class Siglip:
    def __init__(self, name: str) -> None:
        from transformers import AutoImageProcessor, AutoTokenizer, SiglipModel

        from inference.models.loading import pretrained, weights

        self._tokenizer = pretrained(AutoTokenizer, name)
        self._processor = pretrained(AutoImageProcessor, name)
        self._model = weights(SiglipModel, name).requires_grad_(False)
        self._lock = threading.Lock()
        self._of_text = lru_cache(maxsize=2048)(self._embed_text)

    def of_images(self, images: Sequence[Image.Image]) -> Vectors:
        rows = []
        for at in range(0, len(images), _BATCH):
            pixels = self._processor(list(images[at : at + _BATCH]), return_tensors="pt")["pixel_values"]
            rows += self._model.vision_model(pixels.to(self._model.device, self._model.dtype)).pooler_output.tolist()
        return self._unit(rows)

    def of_texts(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            return self._unit([self._of_text(text.lower()) for text in texts])

    def _embed_text(self, text: str) -> list[float]:
        """One at a time, so that rounding never depends on which other texts were asked for."""
        # SigLIP was trained on lower-case text padded to 64 tokens, and reads its summary from the last place.
        tokens = self._tokenizer([text], padding="max_length", max_length=64, truncation=True, return_tensors="pt")
        return list(self._model.text_model(tokens["input_ids"].to(self._model.device)).pooler_output[0].tolist())

    def _unit(self, rows: list[list[float]]) -> Vectors:
        vectors = np.array(rows, np.float32).reshape(len(rows), self._model.config.vision_config.hidden_size)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)
