"""Slowing down those who guess passwords."""

import threading
import time
from collections import deque

from inference.errors import ReelproofError


class Throttled(ReelproofError):
    pass


class Throttle:
    """Allows each key a few failures, and then one more only as the oldest is forgotten."""

    def __init__(self, failures: int, seconds: float) -> None:
        self._most, self._seconds, self._lock = failures, seconds, threading.Lock()
        self._failures: dict[str, deque[float]] = {}

    def attempt(self, key: str) -> None:
        """It counts as a failure at once, so that attempts side by side get no further."""
        with self._lock:
            now = time.monotonic()
            self._failures = {
                each: times for each, times in self._failures.items() if times and now - times[-1] < self._seconds
            }
            times = self._failures.setdefault(key, deque(maxlen=self._most))
            if len(times) == self._most and (wait := times[0] + self._seconds - now) > 0:
                raise Throttled(f"Too many failed attempts. Try again in {int(wait // 60) + 1} min.")
            times.append(now)

    def succeeded(self, key: str) -> None:
        with self._lock:
            if self._failures.get(key):
                self._failures[key].pop()
