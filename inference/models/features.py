"""Vision features, kept in memory and on disk so that no frame is encoded twice."""

from collections import OrderedDict
from contextlib import suppress

import safetensors.torch
from safetensors import SafetensorError
from torch import Tensor

from inference.cache import MediaCache
from inference.fingerprints import fingerprint
from inference.models.backbone import Backbone
from inference.models.revisions import revision_of
from inference.video.reader import Frame

_KEPT = 512


class FeatureStore:
    def __init__(self, backbone: Backbone, cache: MediaCache | None = None) -> None:
        self._backbone, self._cache = backbone, cache
        self._encoder = cache and (revision_of(backbone.name), str(backbone.head.weight.dtype))
        self._kept: OrderedDict[str, Tensor] = OrderedDict()

    def of(self, frame: Frame) -> Tensor:
        key = fingerprint("features", self._encoder, frame.digest)
        if key not in self._kept:
            self._kept[key] = self._fetched(key, frame)
            if len(self._kept) > _KEPT:
                self._kept.popitem(last=False)
        self._kept.move_to_end(key)
        return self._kept[key]

    def _fetched(self, key: str, frame: Frame) -> Tensor:
        if self._cache and (data := self._cache.get(key)):
            with suppress(SafetensorError, KeyError):
                return safetensors.torch.load(data)["tokens"].to(self._backbone.head.weight.device)
        features = self._backbone.encode(frame.image)
        if self._cache:
            self._cache.put(key, safetensors.torch.save({"tokens": features.contiguous()}))
        return features
