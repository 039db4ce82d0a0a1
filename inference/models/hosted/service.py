"""One hosted model for the length of a run: its connection, its calls in flight, and its limits."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from inference.models.chat import Reply, provider_of
from inference.models.hosted.gemini import Gemini
from inference.models.hosted.openai import OpenAI
from inference.models.hosted.prices import Price, listed_prices
from inference.models.hosted.provider import Hosting, Provider

_HOPELESS_AFTER = 8


def provider_for(name: str, hosting: Hosting) -> Provider:
    return {"openai": OpenAI, "gemini": Gemini}[provider_of(name)](name, hosting)


def price_of(name: str, hosting: Hosting) -> Price | None:
    return hosting.price or listed_prices().get(name)


class Service:
    def __init__(self, name: str, hosting: Hosting) -> None:
        from inference.models.hosted.gate import Gate

        self.provider, self.price = provider_for(name, hosting), price_of(name, hosting)
        self.gate = Gate(self.provider)
        self.provider.connect(self.gate)
        self.unanswered: dict[str, str] = {}
        """Why each call that got no reply got none. It is not asked again in this run."""
        self._pool = ThreadPoolExecutor(hosting.concurrency)
        self._flying: dict[str, Future[Reply]] = {}
        self._lock = threading.RLock()
        self._in_a_row = 0

    def once(self, key: str, call: Callable[[], Reply]) -> Future[Reply]:
        """Two threads that ask the same at once share one call."""
        with self._lock:
            self.gate.check()
            if (future := self._flying.get(key)) is None:
                future = self._flying[key] = self._pool.submit(call)
                future.add_done_callback(lambda _: self._flying.pop(key))
            return future

    def answered(self) -> None:
        self._in_a_row = 0

    def failed(self, key: str, cause: str) -> None:
        """One failure is one item's. Many with no reply between them are the service's, or the settings'."""
        self.unanswered[key] = cause
        self._in_a_row += 1
        if self._in_a_row >= _HOPELESS_AFTER:
            self.gate.stop(f"{self._in_a_row} calls in a row to {self.provider.name} failed: {cause}")

    def stop(self) -> None:
        with self._lock:
            self.gate.stop("The run was stopped.")

    def close(self, *, keep_uploads: bool) -> None:
        """Calls in flight are paid for, so their replies are waited for and stored."""
        self.stop()
        self._pool.shutdown()
        if not keep_uploads:
            self.provider.forget()
