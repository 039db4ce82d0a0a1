"""What calls cost."""

import json
import math
import tomllib
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

from pydantic import BaseModel, ConfigDict, Field

from inference.models.chat import Request

VIDEO_TOKENS, AUDIO_TOKENS = 280, 32
"""For each second of a clip."""
_FRAME_TOKENS, _LABEL_TOKENS, _TURN_TOKENS = 1200, 20, 50


@dataclass(frozen=True)
class Usage:
    """`output` includes thinking, and `audio` is the part of `input` that is sound."""

    input: int
    output: int
    audio: int = 0


class Price(BaseModel):
    """US dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    audio: float | None = Field(default=None, ge=0)
    frame_tokens: int = Field(default=_FRAME_TOKENS, ge=0)

    def of(self, usage: Usage, *, batch: bool = False) -> float:
        audio = self.input if self.audio is None else self.audio
        millions = (usage.input - usage.audio) * self.input + usage.audio * audio + usage.output * self.output
        return millions / 1e6 / (2 if batch else 1)


@cache
def listed_prices() -> dict[str, Price]:
    listed = tomllib.loads(files(__package__).joinpath("prices.toml").read_text(encoding="utf-8"))
    return {name: Price(**price) for name, price in listed.items()}


def frame_tokens(price: Price | None) -> int:
    return price.frame_tokens if price else _FRAME_TOKENS


def most_usage(request: Request, room: int, price: Price | None) -> Usage:
    """What a call cannot exceed: no tokenizer makes more tokens of a text than it has bytes."""
    schema = json.dumps(request.schema.model_json_schema()) if request.schema else ""
    seconds = sum(math.ceil(clip.span[1] - clip.span[0]) + 1 for clip in request.clips)
    text = len((request.system + request.text + schema).encode()) + _TURN_TOKENS
    media = len(request.frames) * (frame_tokens(price) + _LABEL_TOKENS) + seconds * (VIDEO_TOKENS + AUDIO_TOKENS)
    return Usage(text + media, room, seconds * AUDIO_TOKENS)
