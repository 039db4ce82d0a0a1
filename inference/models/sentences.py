"""Sentence embeddings, for telling whether two texts mean the same."""

import threading
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from inference.models.image_text import Vectors

_BATCH = 32


class Sentences:
    """A sentence-transformers model with mean pooling."""

    def __init__(self, name: str) -> None:
        from transformers import MODEL_MAPPING, AutoConfig, AutoTokenizer

        from inference.models.loading import pretrained, weights

        self._tokenizer, self._lock = pretrained(AutoTokenizer, name), threading.Lock()
        self._model = weights(MODEL_MAPPING[type(pretrained(AutoConfig, name))], name).float().requires_grad_(False)

    def of_texts(self, texts: Sequence[str]) -> Vectors:
        """Texts of one length share a batch, so none is padded."""
        vectors = np.zeros((len(texts), self._model.config.hidden_size), np.float32)
        with self._lock:
            tokens = self._tokenizer(list(texts), truncation=True, max_length=256)["input_ids"] if texts else []
            for _, group in groupby(
                sorted(range(len(texts)), key=lambda at: len(tokens[at])), lambda at: len(tokens[at])
            ):
                rows = list(group)
                for batch in (rows[at : at + _BATCH] for at in range(0, len(rows), _BATCH)):
                    inputs = self._tokenizer.pad({"input_ids": [tokens[at] for at in batch]}, return_tensors="pt")
                    vectors[batch] = self._model(**inputs.to(self._model.device)).last_hidden_state.mean(dim=1).cpu()
        return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True), np.float32)
