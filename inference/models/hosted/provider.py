"""What Reelproof needs of a provider, and how a curator sets one up."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from inference.errors import ModelError
from inference.models.chat import Request
from inference.models.hosted.prices import Price, Usage

RETRIES = 4
THINKING_ROOM = 6000
CUT_OFF, EMPTY = "the reply was cut off at the token limit", "the reply was empty"


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://\S+", url):
        raise ValueError("must be an address like http://127.0.0.1:8000/v1")
    return url


class Hosting(BaseModel):
    """One hosted model's settings."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    url: Annotated[str, AfterValidator(_web_address)] | None = None
    """A server of your own, in place of the provider's."""
    api_key_variable: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """The environment variable that holds the key. With none, the provider's usual one."""
    concurrency: int = Field(default=32, ge=1, le=256)
    """Calls at once, in each process."""
    requests_per_minute: float | None = Field(default=None, gt=0)
    """Over all the processes that mine a workspace."""
    timeout: float = Field(default=300, gt=0)
    """Seconds a call."""
    reasoning: bool | None = None
    """Whether it thinks before it answers. By default this is told from its name."""
    reasoning_effort: Literal["minimal", "low", "medium", "high"] | None = None
    """minimal, low, medium or high."""
    media: Literal["none", "frames", "clips"] | None = None
    """What it is shown: none, frames or clips. By default Gemini gets clips and others get frames."""
    price: Price | None = None
    """Dollars for a million tokens, as in { input = 0.5, output = 2 }. With none, the listed price."""


@dataclass(frozen=True)
class Completion:
    """A reply that arrived, and so was paid for, whether or not it can be used."""

    text: str
    failure: str | None
    usage: Usage | None


class NoReply(Exception):
    """The SDK gave up on one call. Nothing arrived, so it may be asked again another time."""


class Provider(ABC):
    """It speaks to one model through the provider's own SDK, over the HTTP client that it is given."""

    key_variables: tuple[str, ...]
    batch_bytes: int
    """The most request data that one batch may hold."""
    thinkers: re.Pattern[str]
    default_media: str

    def __init__(self, name: str, hosting: Hosting) -> None:
        self.name, self.model, self.hosting = name, name.partition(":")[2], hosting
        self.media = hosting.media or self.default_media
        self.reasons = (
            bool(hosting.reasoning_effort or self.thinkers.match(self.model))
            if hosting.reasoning is None
            else hosting.reasoning
        )

    def api_key(self) -> str:
        variables = (self.hosting.api_key_variable,) if self.hosting.api_key_variable else self.key_variables
        key = next((value for variable in variables if (value := os.environ.get(variable, "").strip())), None)
        if key is None and not self.hosting.url:
            raise ModelError(f"{self.name} needs an API key. Put it in the environment variable {variables[0]}.")
        if key and not re.fullmatch(r"[!-~]+", key):
            raise ModelError(f"The API key in {variables[0]} has a space or an odd character in it. Copy it again.")
        return key or "no-key-needed"

    def scrubbed(self, message: object) -> str:
        """A server's words, fit to store and print: some repeat the key, or a part of it."""
        text = re.sub(r"\b(?:sk-|AIza)[\w*.-]+|(?<=//)[^/\s]+(?=@)", "[hidden]", str(message))
        key = self.api_key()
        return " ".join((text.replace(key, "[hidden]") if len(key) > 3 else text).split())[:300]

    @abstractmethod
    def connect(self, http: Any) -> None: ...

    @abstractmethod
    def fatal(self, status: int, body: str) -> str | None:
        """Why no further call can succeed, if an error response says so."""

    def retry_delay(self, body: str) -> float | None:
        """A wait that an error's body asks for, where it has no Retry-After header."""
        return None

    @abstractmethod
    def prepare(self, request: Request, room: int) -> Any:
        """A call's JSON data, for at most `room` tokens of output. Any clips are uploaded by now."""

    @abstractmethod
    def complete(self, call: Any) -> Completion: ...

    @abstractmethod
    def submit(self, calls: Mapping[str, Any]) -> str:
        """Start a batch of calls by key, and return its id."""

    @abstractmethod
    def collect(self, batch: str) -> dict[str, Completion] | None:
        """The replies of a batch that has ended, by key; None while it runs."""

    def forget(self, sha256: str | None = None) -> None:
        """Delete what was uploaded of one video, or of all."""
        return
