"""The chat-model interface: everything that describes, mines, probes, judges or answers goes through it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from pydantic import BaseModel

from inference.cache import MediaCache
from inference.errors import ModelError
from inference.fingerprints import fingerprint
from inference.spans import Span, clock

if TYPE_CHECKING:
    from inference.models.backbone import Backbone
    from inference.video.reader import Frame, Video


@dataclass(frozen=True)
class Clip:
    """A stretch of video with its sound."""

    video: "Video" = field(compare=False)
    sha256: str
    span: Span

    @property
    def digest(self) -> str:
        return fingerprint(self.sha256, self.span)


@dataclass(frozen=True)
class Request:
    """One turn. Frame times are as the model should see them; without a `duration` the frames are still pictures.

    Only a local model's reply can be given a `reply_start`, and only a hosted one can be held to a `schema`.
    """

    text: str
    frames: Sequence["Frame"] = ()
    duration: float | None = None
    reply_start: str = ""
    system: str = ""
    clips: Sequence[Clip] = ()
    schema: type[BaseModel] | None = None
    query: range | None = None
    """The characters of `text` that are the question and its options, if not all."""

    def label_of(self, frame: "Frame") -> str | None:
        """The words that go before a frame."""
        return frame.label or (None if self.duration is None else f"Frame at {clock(frame.time)}:")

    @property
    def digest(self) -> str:
        media = (
            [(frame.label or frame.time, frame.digest) for frame in self.frames],
            [clip.digest for clip in self.clips],
        )
        schema = self.schema and self.schema.model_json_schema()
        return fingerprint(self.text, self.system, self.duration, self.reply_start, media, schema)


@dataclass(frozen=True)
class Reply:
    """A reply's text, or with `failure` the reason why there is none to use."""

    text: str = ""
    failure: str | None = None
    trace: dict[str, Any] | None = None
    """What a method did to reach it."""
    detail: str | None = None
    """What a service said of a failure."""

    @property
    def failure_in_full(self) -> str | None:
        return f"{self.failure}: {self.detail}" if self.detail else self.failure


class ChatModel(Protocol):
    """Safe to call from many threads."""

    @property
    def name(self) -> str: ...

    @property
    def frame_size(self) -> int:
        """The longest side, in pixels, past which a frame gains nothing; 0 for a model that takes no frames."""

    @property
    def takes_clips(self) -> bool: ...

    @property
    def concurrency(self) -> int:
        """How many calls it is worth making at once."""

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[Reply]:
        """The reply to each request. One that fails does not fail the others."""

    def choose(self, requests: Sequence[Request], choices: Sequence[str]) -> list[list[float]]:
        """For each request, the probability that the reply is each of the letters. A hosted model gives its whole
        vote to one, or to none if its reply is unreadable."""


def provider_of(name: str) -> str:
    """The prefix of a hosted model's name, openai or gemini; for any other name, local."""
    prefix = name.partition(":")[0]
    return prefix if prefix in {"openai", "gemini"} and ":" in name else "local"


def backbone_type(name: str) -> type["Backbone"]:
    """Reads the model's configuration, and no weights."""
    if provider_of(name) != "local":
        raise ModelError(f"{name} is hosted, so its hidden states cannot be steered. Name a local model.")
    from inference.models.backbones import FAMILIES

    name = name.removeprefix("local:")
    if (kind := _config(name).model_type) not in FAMILIES:
        raise ModelError(
            f"{name} is a {kind} model, which is not a backbone. Name a model of one of these types: "
            f"{', '.join(FAMILIES)}. docs/backbones.md lists checkpoints."
        )
    return FAMILIES[kind]


def load_backbone(name: str, dtype: str | None = None) -> "Backbone":
    """A local model whose hidden states a method can read and change. Without a `dtype` it has the hardware's."""
    return backbone_type(name)(name.removeprefix("local:"), dtype)


def load_chat_model(name: str, dtype: str | None = None, cache: MediaCache | None = None) -> ChatModel:
    """A local model by its Hugging Face name or its folder. A backbone keeps its vision features in `cache`."""
    from inference.models.backbones import FAMILIES
    from inference.models.generic import GenericChat
    from inference.models.local import LocalChat

    name = name.removeprefix("local:")
    if (config := _config(name)).model_type not in FAMILIES:
        return GenericChat(name, config, dtype)
    return LocalChat(FAMILIES[config.model_type](name, dtype), cache)


def _config(name: str) -> Any:
    from transformers import AutoConfig

    from inference.models.loading import pretrained

    return pretrained(AutoConfig, name)
