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

_VERSION = 1
_PATCHES_KEPT, _BYTES_KEPT = 512, 2**30


class FeatureStore:
    def __init__(self, backbone: Backbone, cache: MediaCache | None = None) -> None:
        self._backbone, self._cache, model = backbone, cache, backbone.model
        settings = _VERSION, str(model.dtype), model.device.type, backbone.video_options(1), backbone.picture_options()
        self._encoder = cache and fingerprint(revision_of(backbone.name), *settings)
        self._kept: OrderedDict[str, Tensor] = OrderedDict()
        self._bytes = 0

    def shown(self, request: Request) -> tuple[list[Patch], float | None]:
        """The patches, and the duration if they make a video. Frames with labels are shown as still pictures, since a
        video has no place for words."""
        frames = request.frames
        labelled = self._backbone.reads_labels and any(frame.label for frame in frames)
        still = labelled or request.duration is None
        size = 1 if still else self._backbone.patch_frames
        patches = [
            Patch(
                self._features(group, still and self._backbone.tiles_pictures),
                [frame.time for frame in group],
                group[0].time - frames[0].time,
                request.label_of(group[0]) if labelled else None,
            )
            for group in (frames[at : at + size] for at in range(0, len(frames), size))
        ]
        return patches, None if still else request.duration

    def _features(self, frames: Sequence[Frame], still: bool) -> Tensor:
        key = fingerprint("features", self._encoder, still, [frame.digest for frame in frames])
        if key in self._kept:
            self._kept.move_to_end(key)
            return self._kept[key]
        if (features := self._read(key)) is None:
            with torch.no_grad():
                features = self._backbone.encode([frame.image for frame in frames], still).contiguous()
            self._write(key, features)
        self._kept[key] = features
        self._bytes += features.nbytes
        while len(self._kept) > _PATCHES_KEPT or self._bytes > _BYTES_KEPT:
            self._bytes -= self._kept.popitem(last=False)[1].nbytes
        return features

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
