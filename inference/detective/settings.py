"""How a video is read into memory, and what a checkpoint says of itself."""

import math
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from safetensors import SafetensorError, safe_open

from inference.causes import explain
from inference.errors import ReelproofError
from inference.spans import Span, spread

FORMAT_VERSION = 1
CHECKPOINT = "memory.safetensors"
HOW_TO_TRAIN = "Train one with: reelproof detective train --model ID --data RELEASE --out DIR"


class Reading(BaseModel):
    """The paper's defaults."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    fps: float = Field(default=1, gt=0, le=60)
    segment_frames: int = Field(default=32, ge=1, le=1024)
    ratio: int = Field(default=16, ge=1)
    """Visual tokens for each memory token."""
    question_aware: bool = True
    history: bool = True
    """Whether a segment attends to the bank."""

    def changed(self, **settings: object) -> "Reading":
        """A setting of None stays as it is."""
        try:
            return Reading(**self.model_dump() | {name: each for name, each in settings.items() if each is not None})
        except ValidationError as error:
            raise ReelproofError(explain(error)) from None

    def times(self, window: Span, most: int | None = None) -> list[float]:
        """At the frame rate; or, where that gives too many frames, the `most`, evenly spread."""
        count = max(1, round((window[1] - window[0]) * self.fps))
        return spread(window, min(count, most or count))

    def memory_tokens(self, visual_tokens: int) -> int:
        """The paper's k = N / alpha, rounded up."""
        return math.ceil(visual_tokens / self.ratio)


class Card(BaseModel):
    """Stored in the checkpoint's header."""

    model_config = ConfigDict(frozen=True)

    format_version: int = FORMAT_VERSION
    backbone: str
    weights: str
    """A hash that tells this backbone from any other."""
    reading: Reading
    steps: int
    longest_bank: int
    """The most memory tokens that it was trained to answer from."""


def checkpoint_in(memory: Path) -> Path:
    return memory if memory.is_file() else memory / CHECKPOINT


def read_card(memory: Path) -> Card:
    """`memory` is a checkpoint or its folder."""
    if not (path := checkpoint_in(memory)).is_file():
        raise ReelproofError(f"{memory}: holds no trained memory. {HOW_TO_TRAIN}")
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
        if int(header["format_version"]) > FORMAT_VERSION:
            raise ReelproofError(f"{path}: was written by a newer Reelproof. Upgrade to read it.")
        return Card.model_validate_json(header["card"])
    except (SafetensorError, KeyError, ValueError):
        raise ReelproofError(f"{path}: is damaged, or is not a VideoDetective memory. {HOW_TO_TRAIN}") from None
