"""A chat model that is never asked the same thing twice, and is loaded only when it has to be asked."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Protocol

from inference.fingerprints import fingerprint
from inference.models.chat import ChatModel, Request


class ReplyCache(Protocol):
    def get(self, key: str) -> Any | None: ...

    def __setitem__(self, key: str, value: Any) -> None: ...


class CachedChat:
    """A call is cached whole, because a local model's rounding depends on what shares a batch."""

    def __init__(self, name: str, load: Callable[[str], ChatModel], cache: ReplyCache) -> None:
        self.name, self._load, self._cache = name, load, cache

    @cached_property
    def _model(self) -> ChatModel:
        return self._load(self.name)

    @property
    def frame_size(self) -> int:
        return self._model.frame_size

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[str]:
        return self._once(requests, max_tokens, lambda: self._model.reply(requests, max_tokens))

    def choose(self, requests: Sequence[Request], choices: Sequence[str]) -> list[list[float]]:
        return self._once(requests, list(choices), lambda: self._model.choose(requests, choices))

    def _once(self, requests: Sequence[Request], setting: object, ask: Callable[[], list[Any]]) -> list[Any]:
        asked = [
            (each.text, each.duration, each.reply_start, [(frame.time, frame.digest) for frame in each.frames])
            for each in requests
        ]
        key = fingerprint(self.name, setting, asked)
        if (replies := self._cache.get(key)) is None:
            self._cache[key] = replies = ask()
        return replies
