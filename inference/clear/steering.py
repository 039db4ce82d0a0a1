"""CLEAR's settings, and how they apply to a model's depth and a number of frames."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

_CLIPS, _SALIENT_SHARE, _FEWEST_FRAMES_A_CLIP = 16, 4, 2

Probe = Literal["question", "salient"]
PROBES: tuple[Probe, ...] = ("question", "salient")


class Steering(BaseModel):
    """The paper's defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    alpha: float = Field(default=0.15, ge=0)
    tau: float = Field(default=0.15, ge=0, le=2)
    probes: tuple[Probe, ...] = PROBES
    block: tuple[float, float] = (28 / 36, 1.0)
    """The steered layers, as shares of the model's depth."""

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not 0 <= self.block[0] < self.block[1] <= 1:
            raise ValueError("block must be two rising shares of the depth, from 0 to 1")
        return self

    def layers(self, depth: int) -> range:
        """By default layers 28 to 35 of 36, or the same share of another depth."""
        first = min(depth - 1, round(self.block[0] * depth))
        return range(first, max(first + 1, round(self.block[1] * depth)))

    @staticmethod
    def clips(frames: int) -> list[range]:
        """Sixteen runs of frames; or, with under 32 frames, runs of two."""
        count = max(1, min(_CLIPS, frames // _FEWEST_FRAMES_A_CLIP))
        return [range(*ends) for ends in pairwise(frames * at // count for at in range(count + 1))]

    @staticmethod
    def salient(clips: int) -> int:
        """K: 4 of 16."""
        return max(1, clips // _SALIENT_SHARE)
