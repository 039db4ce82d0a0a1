"""The chat-model interface: everything that describes, probes or answers goes through it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from inference.errors import ModelError

if TYPE_CHECKING:
    from inference.video.reader import Frame


@dataclass(frozen=True)
class Request:
    """One turn. Frame times are as the model should see them; without a `duration` the frames are still pictures."""

    text: str
    frames: Sequence["Frame"] = ()
    duration: float | None = None
    reply_start: str = ""


class ChatModel(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def frame_size(self) -> int:
        """The longest side, in pixels, past which a frame gains nothing."""

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[str]:
        """The most likely reply to each request, its `reply_start` included."""

    def choose(self, requests: Sequence[Request], choices: Sequence[str]) -> list[list[float]]:
        """For each request, the probability that the reply goes on with each of the one-word choices. They sum to 1."""


def load_chat_model(name: str) -> ChatModel:
    """A model by its Hugging Face name or its folder."""
    from transformers import AutoConfig

    from inference.models.loading import pretrained
    from inference.models.local import LocalChat
    from inference.models.smolvlm import SmolVLM

    family = pretrained(AutoConfig, name).model_type
    if family != "smolvlm":
        raise ModelError(f"{name} is a {family} model, and Reelproof runs SmolVLM2 models. Name one of those.")
    return LocalChat(SmolVLM(name))
