"""What Qwen2.5-VL and Qwen3-VL share: frames in pairs at their own aspect ratio, and positions on three axes."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from inference.models.backbone import Backbone, Piece
from inference.models.backbones.packed import packed_attention
from inference.models.inputs import Patch, Tokens

_MOST_TOKENS, _FEWEST_TOKENS = 384, 4
"""For a pair of frames, however many frames there are, so that every frame budget shares its features. The most is
what Qwen3-VL's own budget leaves at 64 frames."""
_LONGEST_SIDE_TOKENS = 32


class Qwen(Backbone):
    video_slot = "<|vision_start|><|video_pad|><|vision_end|>"
    picture_slot = "<|vision_start|><|image_pad|><|vision_end|>"
    takes_any_size = True

    @property
    def patch_frames(self) -> int:
        return int(self.config.vision_config.temporal_patch_size)

    @property
    def frame_size(self) -> int:
        return _LONGEST_SIDE_TOKENS * self._token_side

    @property
    def _token_side(self) -> int:
        return int(self.config.vision_config.patch_size * self.config.vision_config.spatial_merge_size)

    def pixel_budget(self, frames: int) -> dict[str, int]:
        pixels = frames * self._token_side**2
        return {"shortest_edge": _FEWEST_TOKENS * pixels, "longest_edge": _MOST_TOKENS * pixels}

    def picture_options(self) -> dict[str, Any]:
        return {"size": self.pixel_budget(1)}

    def encode(self, images: Sequence[Image.Image], still: bool) -> Tensor:
        return self.encode_all([images], still)[0]

    def encode_all(self, groups: Sequence[Sequence[Image.Image]], still: bool) -> list[Tensor]:
        """A frame with no partner is paired with itself, which is how a still picture is encoded too."""
        filled = ([*images, *[images[-1]] * (self.patch_frames - len(images))] for images in groups)
        made = self.video_pixels(*([image.resize(images[0].size) for image in images] for images in filled))
        pixels, grids = made["pixel_values_videos"], made["video_grid_thw"]
        with packed_attention(self.model.model.visual.config):
            output = self.model.get_video_features(pixels, grids)
        levels = [output.pooler_output, *output.get("deepstack_features", [])]
        rows = (grids[:, 1] // self.config.vision_config.spatial_merge_size).tolist()
        return [
            torch.unflatten(torch.stack([level[at] for level in levels]), 1, (count, -1))
            for at, count in enumerate(rows)
        ]

    def show_picture(self, patch: Patch) -> list[Piece]:
        return self.show_grids([patch], [0])

    def show_grids(self, patches: Sequence[Patch], ticks: Sequence[int]) -> list[Piece]:
        """M-RoPE: a token's position is its patch's tick, its row and its column."""
        grids = [
            torch.cartesian_prod(torch.tensor([tick]), *map(torch.arange, patch.features.shape[1:3]))
            for patch, tick in zip(patches, ticks, strict=True)
        ]
        return ["<|vision_start|>", Tokens.of_patches(patches, torch.cat(grids).T), "<|vision_end|>"]

    def placing(self, rows: Sequence[Tokens], positions: Tensor) -> dict[str, Any]:
        return {"position_ids": positions}
