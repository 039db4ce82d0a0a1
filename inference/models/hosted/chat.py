"""A hosted model as a chat model: concurrent, cached by request, and charged to a ledger."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

from inference.errors import AwaitingBatch, ModelError, OverBudget
from inference.fingerprints import fingerprint
from inference.models.chat import Reply, Request
from inference.models.hosted.books import Books, Ticket
from inference.models.hosted.prices import most_usage
from inference.models.hosted.provider import CUT_OFF, THINKING_ROOM, Completion, NoReply
from inference.models.hosted.service import Service
from inference.replies import chosen_option

NO_REPLY = "no reply came"
_VOTE_TOKENS = 32


class HostedChat:
    """With `batch`, calls that are not cached are put aside and AwaitingBatch is raised; `submit_batches` sends
    them."""

    def __init__(self, service: Service, books: Books, *, batch: bool = False) -> None:
        self._service, self._provider, self._books, self._batch = service, service.provider, books, batch
        self.name, self.concurrency = self._provider.name, self._provider.hosting.concurrency
        self.frame_size, self.takes_clips = (
            0 if self._provider.media == "none" else 512,
            self._provider.media == "clips",
        )
        self.unanswered: dict[str, str] = {}
        self._put_aside: dict[str, tuple[Request, int]] = {}

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[Reply]:
        """A reply that is cut off is asked for once more, with more room."""
        room = max_tokens + THINKING_ROOM * self._provider.reasons
        replies = self._replies(requests, room)
        cut = [at for at, reply in enumerate(replies) if reply.failure == CUT_OFF]
        for at, reply in zip(cut, self._replies([requests[at] for at in cut], 2 * room + THINKING_ROOM), strict=True):
            replies[at] = reply
        return replies

    def choose(self, requests: Sequence[Request], choices: Sequence[str]) -> list[list[float]]:
        votes = [
            None if each.failure else chosen_option(each.text, choices) for each in self.reply(requests, _VOTE_TOKENS)
        ]
        return [[float(vote == choice) for choice in range(len(choices))] for vote in votes]

    def _replies(self, requests: Sequence[Request], room: int) -> list[Reply]:
        if not self.frame_size and any(request.frames for request in requests):
            raise ModelError(f"{self.name} is set to take no media. Use it for mining or judging only.")
        hosting = self._provider.hosting
        keys = [fingerprint(self.name, hosting.reasoning_effort, room, each.digest) for each in requests]
        asked = dict(zip(keys, requests, strict=True))
        known = {key: self._known(key) for key in asked}
        missing = {key: (request, room) for key, request in asked.items() if known[key] is None}
        if missing and self._batch:
            self._put_aside |= missing
            raise AwaitingBatch
        calls = {key: self._service.once(key, partial(self._call, key, *call)) for key, call in missing.items()}
        replies = [known[key] or calls[key].result() for key in keys]
        self.unanswered |= {key: self._service.unanswered[key] for key in keys if key in self._service.unanswered}
        return replies

    def _known(self, key: str) -> Reply | None:
        if (cached := self._books.get(key)) is not None:
            return Reply(**cached[0])
        cause = self._service.unanswered.get(key)
        return None if cause is None else Reply(failure=NO_REPLY, detail=cause)

    def _call(self, key: str, request: Request, room: int) -> Reply:
        gate, most = self._service.gate, most_usage(request, room, self._service.price)
        gate.check()
        if known := self._known(key):
            return known
        ticket, usage = Ticket(self._books, self.name, most), None
        try:
            call = self._provider.prepare(request, room)
            with gate.charging(ticket):
                completion = self._provider.complete(call)
            usage = completion.usage
            self._service.answered()
            return self._keep(key, completion)
        except ModelError as error:
            gate.stop(str(error))
            raise
        except NoReply as error:
            self._service.failed(key, str(error))
            gate.check()
            return Reply(failure=NO_REPLY, detail=str(error))
        finally:
            ticket.close(billed=True, usage=usage)

    def _keep(self, key: str, completion: Completion) -> Reply:
        reply = Reply(completion.text, completion.failure)
        self._books[key] = [asdict(reply)]
        return reply

    def collect_batches(self) -> bool:
        """Store the replies of the batches that have ended. True if none is left."""
        for batch, entries in self._books.batches(self.name).items():
            try:
                completions = self._provider.collect(batch)
            except NoReply as error:
                raise ModelError(f"The batch {batch} of {self.name} could not be fetched: {error}") from None
            if completions is None:
                continue
            for key, entry in entries.items():
                if key in completions:
                    self._keep(key, completions[key])
                    self._books.settle(entry, completions[key].usage)
                else:
                    self._books.release(entry)
                    self._service.unanswered[key] = f"the batch {batch} ended without it"
            self._books.close_batch(batch)
        return not self._books.batches(self.name)

    def submit_batches(self) -> None:
        """Send what was put aside, or as much of it as the budget allows."""
        calls: dict[str, Any] = {}
        size = 0
        try:
            for key, (request, room) in self._put_aside.items():
                call = self._provider.prepare(request, room)
                length = len(json.dumps(call))
                if calls and size + length > self._provider.batch_bytes:
                    self._submit(calls)
                    calls, size = {}, 0
                calls[key], size = call, size + length
            self._submit(calls)
        except NoReply as error:
            self._service.gate.check()
            raise ModelError(f"{self.name} did not take a batch: {error}") from None
        except OverBudget:
            if not self._books.batches(self.name):
                raise

    def _submit(self, calls: dict[str, Any]) -> None:
        entries: dict[str, int] = {}
        refusal = None
        for key in calls:
            try:
                most = most_usage(*self._put_aside[key], self._service.price)
                entries[key] = self._books.reserve(self.name, most, batch=True)
            except OverBudget as error:
                refusal = error
                break
        try:
            if entries:
                self._books.open_batch(self.name, self._provider.submit({key: calls[key] for key in entries}), entries)
        except (NoReply, ModelError):
            for entry in entries.values():
                self._books.release(entry)
            raise
        if refusal:
            raise refusal
