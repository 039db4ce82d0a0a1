"""A request's frames as patches. Their features are kept in memory and on disk, so that none is encoded twice."""

import zlib
from collections import OrderedDict
from collections.abc import Sequence
from contextlib import suppress

import safetensors.torch
import torch
from safetensors import SafetensorError
from torch import Tensor

from inference.cache import MediaCache
from inference.fingerprints import fingerprint
from inference.models.backbone import Backbone
from inference.models.chat import Request
from inference.models.inputs import Patch
from inference.models.revisions import revision_of
from inference.video.reader import Frame

_VERSION, _PATCHES_A_PASS = 1, 16
_PATCHES_KEPT, _BYTES_KEPT = 512, 2**30


class FeatureStore:
    def __init__(self, backbone: Backbone, cache: MediaCache | None = None) -> None:
        self._backbone, self._cache, model = backbone, cache, backbone.model
        settings = _VERSION, str(model.dtype), model.device.type, backbone.video_options(1), backbone.picture_options()
        self._encoder = cache and fingerprint(revision_of(backbone.name), *settings)
        self._kept: OrderedDict[str, Tensor] = OrderedDict()
        self._bytes = 0
        self.at_once = 1 if model.device.type == "cpu" else _PATCHES_A_PASS
        """One small patch leaves a GPU mostly idle. A CPU gains nothing from more."""

    def shown(self, request: Request) -> tuple[list[Patch], float | None]:
        """The patches, and the duration if they make a video. Frames with labels are shown as still pictures, since a
        video has no place for words."""
        frames = request.frames
        labelled = self._backbone.reads_labels and any(frame.label for frame in frames)
        still = labelled or request.duration is None
        size = 1 if still else self._backbone.patch_frames
        groups = [frames[at : at + size] for at in range(0, len(frames), size)]
        patches = [
            Patch(
                features,
                [frame.time for frame in group],
                group[0].time - frames[0].time,
                request.label_of(group[0]) if labelled else None,
            )
            for group, features in zip(
                groups, self._features(groups, still and self._backbone.tiles_pictures), strict=True
            )
        ]
        return patches, None if still else request.duration

    def _features(self, groups: Sequence[Sequence[Frame]], still: bool) -> list[Tensor]:
        keys = [fingerprint("features", self._encoder, still, [frame.digest for frame in group]) for group in groups]
        by_key = dict(zip(keys, groups, strict=True))
        found = {
            key: each
            for key in by_key
            if (each := self._kept[key] if key in self._kept else self._read(key)) is not None
        }
        lacking = [key for key in by_key if key not in found]
        for first in range(0, len(lacking), self.at_once):
            batch = lacking[first : first + self.at_once]
            with torch.no_grad():
                encoded = self._backbone.encode_all([[frame.image for frame in by_key[key]] for key in batch], still)
            for key, features in zip(batch, encoded, strict=True):
                found[key] = features.contiguous()
                self._write(key, found[key])
        for key, features in found.items():
            self._bytes += features.nbytes * (key not in self._kept)
            self._kept[key] = features
            self._kept.move_to_end(key)
        while len(self._kept) > _PATCHES_KEPT or self._bytes > _BYTES_KEPT:
            self._bytes -= self._kept.popitem(last=False)[1].nbytes
        return [found[key] for key in keys]

    def _read(self, key: str) -> Tensor | None:
        if self._cache and (data := self._cache.get(key)):
            with suppress(SafetensorError, KeyError):
                held = safetensors.torch.load(data)
                if held["checksum"].equal(_checksum(held["features"])):
                    return held["features"].to(self._backbone.model.device)
        return None

    def _write(self, key: str, features: Tensor) -> None:
        if self._cache:
            features = features.cpu()
            self._cache.put(key, safetensors.torch.save({"features": features, "checksum": _checksum(features)}))


def _checksum(features: Tensor) -> Tensor:
    return torch.tensor([zlib.crc32(features.view(torch.uint8).numpy().data), *features.shape])
