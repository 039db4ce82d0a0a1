"""The HTTP client under both SDKs. They do the retrying; every attempt of theirs passes through here."""

import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from inference.errors import ModelError
from inference.models.hosted.books import Ticket
from inference.models.hosted.provider import Provider

_LONGEST_WAIT = 120.0


class Gate(httpx2.Client):
    """Keeps the rate limit, makes every thread wait out a Retry-After, and refuses all calls once one is fatal."""

    def __init__(self, provider: Provider) -> None:
        hosting = provider.hosting
        super().__init__(
            timeout=hosting.timeout,
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=hosting.concurrency),
        )
        self._provider = provider
        self._gap = 60 / hosting.requests_per_minute if hosting.requests_per_minute else 0.0
        self._turn, self._next, self._resume = threading.Lock(), 0.0, 0.0
        self._stopped, self._local = threading.Event(), threading.local()
        self._cause = ""

    def stop(self, cause: str) -> None:
        self._cause = self._cause or cause
        self._stopped.set()

    def check(self) -> None:
        if self._stopped.is_set():
            raise ModelError(self._cause)

    @contextmanager
    def charging(self, ticket: Ticket) -> Iterator[None]:
        self._local.ticket = ticket
        try:
            yield
        finally:
            self._local.ticket = None

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        ticket: Ticket | None = getattr(self._local, "ticket", None)
        if request.method == "POST":
            try:
                self._admit(ticket)
            except ModelError as error:
                self.stop(str(error))
                # Neither SDK retries a 400, whereas an exception would be taken for a bad connection.
                return httpx2.Response(400, json={"error": {"message": self._cause}}, request=request)
        try:
            response = super().send(request, **options)
        except Exception as error:
            if ticket:
                # An attempt that was sent and never answered may still be billed.
                ticket.close(billed=not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout))
            if isinstance(error, httpx2.RemoteProtocolError | httpx2.ReadError):
                raise httpx2.ReadTimeout(str(error)) from error  # google-genai does not retry a dropped connection.
            raise
        if response.is_error:
            if ticket:
                ticket.close(billed=False)
            self._heed(request, response)
        return response

    def _admit(self, ticket: Ticket | None) -> None:
        with self._turn:
            while (wait := max(self._next if ticket else 0, self._resume) - time.monotonic()) > 0:
                self._stopped.wait(wait)
                self.check()
            if ticket and self._gap:
                self._stopped.wait(ticket.books.turn(ticket.model, self._gap))
            self.check()
            if ticket:
                ticket.open()
                self._next = time.monotonic() + self._gap

    def _heed(self, request: httpx2.Request, response: httpx2.Response) -> None:
        body = response.read().decode(errors="replace")
        said = f"{self._provider.name} said: {self._provider.scrubbed(_message(body))}"
        wait = _retry_after(response.headers.get("retry-after")) or self._provider.retry_delay(body) or 0
        cause = self._provider.fatal(response.status_code, body) if request.method == "POST" else None
        if cause or wait > _LONGEST_WAIT:
            self.stop(
                f"{cause or f'The service asks for a wait of {wait / 60:.0f} minutes. Run this again then.'}\n{said}"
            )
            response.status_code = 400
        self._resume = max(self._resume, time.monotonic() + wait)


def _message(body: str) -> str:
    with suppress(ValueError, LookupError, TypeError):
        return str(json.loads(body)["error"]["message"])
    return body


def _retry_after(header: str | None) -> float | None:
    with suppress(ValueError, TypeError):
        return float(header or "")
    with suppress(ValueError, TypeError):
        return parsedate_to_datetime(header or "").timestamp() - time.time()
    return None
