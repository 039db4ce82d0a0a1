"""Any chat model by name, where there is no workspace to keep its books."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from pydantic import ValidationError

from inference.cache import cache_folder
from inference.causes import explain
from inference.errors import ReelproofError
from inference.fingerprints import fingerprint
from inference.models.chat import ChatModel, load_chat_model, provider_of
from inference.models.hosted.chat import HostedChat
from inference.models.hosted.prices import Usage
from inference.models.hosted.provider import Hosting
from inference.models.hosted.service import Service
from inference.whole_files import write_whole


class _ReplyFiles:
    """Books with a reply cache alone: no budget, and no batches."""

    def __init__(self, server: str | None) -> None:
        self._folder = cache_folder() / "replies" / fingerprint(server)

    def get(self, key: str) -> Any | None:
        path = self._folder / key[:2] / key
        return json.loads(path.read_bytes()) if path.exists() else None

    def __setitem__(self, key: str, value: Any) -> None:
        write_whole(self._folder / key[:2] / key, json.dumps(value))

    def reserve(self, model: str, most: Usage, *, batch: bool = False) -> int:
        return 0

    def turn(self, model: str, gap: float) -> float:
        return 0.0

    def settle(self, entry: int, usage: Usage | None) -> None: ...

    def release(self, entry: int) -> None: ...

    def batches(self, model: str) -> dict[str, dict[str, int]]:
        return {}

    def open_batch(self, model: str, batch: str, entries: Mapping[str, int]) -> None: ...

    def close_batch(self, batch: str) -> None: ...


@contextmanager
def connected(name: str, url: str | None = None) -> Iterator[ChatModel]:
    """A local model, or `openai:MODEL` or `gemini:MODEL`, whose replies are cached. `url` is a server of one's own."""
    if provider_of(name) == "local":
        if url:
            raise ReelproofError(f"A server's address needs a hosted model, as in openai:{name}")
        yield load_chat_model(name)
        return
    try:
        service = Service(name, Hosting(url=url))
    except ValidationError as error:
        raise ReelproofError(explain(error)) from error
    try:
        yield HostedChat(service, _ReplyFiles(url))
    finally:
        service.close(keep_uploads=False)
