"""Sentence embeddings, for telling whether two questions ask the same."""

import threading
from collections.abc import Sequence

import numpy as np

from inference.models.image_text import Vectors


class Sentences:
    """A sentence-transformers model with mean pooling."""

    def __init__(self, name: str) -> None:
        from transformers import MODEL_MAPPING, AutoConfig, AutoTokenizer

        from inference.models.loading import pretrained, weights

        self._tokenizer, self._lock = pretrained(AutoTokenizer, name), threading.Lock()
        self._model = weights(MODEL_MAPPING[type(pretrained(AutoConfig, name))], name).float().requires_grad_(False)

    def of_texts(self, texts: Sequence[str]) -> Vectors:
        with self._lock:
            rows = [self._embedded(text) for text in texts]
        vectors = np.array(rows, np.float32).reshape(len(rows), self._model.config.hidden_size)
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)

    def _embedded(self, text: str) -> list[float]:
        tokens = self._tokenizer(text, truncation=True, max_length=256, return_tensors="pt").to(self._model.device)
        return list(self._model(**tokens).last_hidden_state[0].mean(dim=0).tolist())
