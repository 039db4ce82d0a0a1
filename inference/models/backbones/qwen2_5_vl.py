"""Qwen2.5-VL: time is not written out, but is the first axis of each visual token's position."""

from collections.abc import Sequence
from typing import Any

from inference.models.backbone import Piece
from inference.models.backbones.qwen import Qwen
from inference.models.inputs import Patch

_ROUNDING = 1e-6
"""Keeps a time that falls on a tick from being rounded down to the tick before."""


class Qwen25VL(Qwen):
    def video_options(self, frames: int) -> dict[str, Any]:
        return {"size": self.pixel_budget(1), "cap_pixels_per_frame": False}

    def show_video(self, patches: Sequence[Patch], duration: float) -> list[Piece]:
        """For evenly spread frames these are the model's own ticks. They stay true for any others."""
        rate = self.config.vision_config.tokens_per_second
        return self.show_grids(patches, [int(max(0, patch.elapsed) * rate + _ROUNDING) for patch in patches])
