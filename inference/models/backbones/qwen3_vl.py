"""Qwen3-VL: each pair of frames follows its time in words, and deep-stack features enter the decoder's first layers."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

from inference.models.backbone import Piece
from inference.models.backbones.qwen import Qwen
from inference.models.inputs import Patch, Tokens, deep_stack


class Qwen3VL(Qwen):
    def video_options(self, frames: int) -> dict[str, Any]:
        """This processor's budget is for the whole video, in whole patches."""
        return {"size": self.pixel_budget(frames + -frames % self.patch_frames), "cap_pixels_per_frame": False}

    def show_video(self, patches: Sequence[Patch], duration: float) -> Iterator[Piece]:
        for patch in patches:
            yield f"<{(patch.times[0] + patch.times[-1]) / 2:.1f} seconds>"
            yield from self.show_picture(patch)

    def placing(self, rows: Sequence[Tokens], positions: Tensor) -> dict[str, Any]:
        options = super().placing(rows, positions)
        if (deep := deep_stack(rows)) is not None:
            visual = torch.stack([pad(row.visual, (positions.shape[-1] - len(row), 0)) for row in rows])
            options |= {"visual_pos_masks": visual.to(deep.device), "deepstack_visual_embeds": list(deep)}
        return options
