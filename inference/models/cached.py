"""A local chat model that is never asked the same thing twice, and is loaded only when it has to be asked."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any, Protocol

from inference.fingerprints import fingerprint
from inference.models.chat import ChatModel, Reply, Request


class ReplyCache(Protocol):
    def get(self, key: str) -> Any | None: ...

    def __setitem__(self, key: str, value: Any) -> None: ...


class CachedChat:
    """A call is cached whole, because a local model's rounding depends on what shares a batch."""

    takes_clips, concurrency = False, 1

    def __init__(self, name: str, load: Callable[[str], ChatModel], cache: ReplyCache) -> None:
        self.name, self._load, self._cache = name, load, cache

    @cached_property
    def _model(self) -> ChatModel:
        return self._load(self.name)

    @property
    def frame_size(self) -> int:
        return self._model.frame_size

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[Reply]:
        def ask() -> list[Any]:
            return [asdict(reply) for reply in self._model.reply(requests, max_tokens)]

        return [Reply(**reply) for reply in self._once(requests, max_tokens, ask)]

    def choose(self, requests: Sequence[Request], choices: Sequence[str]) -> list[list[float]]:
        return self._once(requests, list(choices), lambda: self._model.choose(requests, choices))

    def _once(self, requests: Sequence[Request], setting: object, ask: Callable[[], list[Any]]) -> list[Any]:
        key = fingerprint(self.name, setting, [request.digest for request in requests])
        if (replies := self._cache.get(key)) is None:
            self._cache[key] = replies = ask()
        return replies
