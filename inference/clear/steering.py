"""CLEAR's settings, and how they apply to a model's depth and a number of frames."""

from itertools import pairwise

from pydantic import BaseModel, ConfigDict, Field

_CLIPS, _SALIENT_SHARE, _FEWEST_FRAMES_A_CLIP = 16, 4, 2
_FIRST_LAYER = 28 / 36


class Steering(BaseModel):
    """The paper's defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    alpha: float = Field(default=0.15, ge=0)
    tau: float = Field(default=0.15, ge=0, le=2)

    @staticmethod
    def layers(depth: int) -> range:
        """Layers 28 to 35 of 36, or the same share of another depth."""
        return range(min(depth - 1, round(_FIRST_LAYER * depth)), depth)

    @staticmethod
    def clips(frames: int) -> list[range]:
        """Sixteen runs of frames; or, with under 32 frames, runs of two."""
        count = max(1, min(_CLIPS, frames // _FEWEST_FRAMES_A_CLIP))
        return [range(*ends) for ends in pairwise(frames * at // count for at in range(count + 1))]

    @staticmethod
    def salient(clips: int) -> int:
        """K: 4 of 16."""
        return max(1, clips // _SALIENT_SHARE)
