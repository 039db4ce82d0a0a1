"""A backbone as a chat model. No frame is encoded twice, and requests on the same frames share one pass over them."""

import threading
from collections.abc import Iterator, Sequence
from itertools import groupby

import torch
from torch import Tensor

from inference.cache import MediaCache
from inference.errors import TooLong
from inference.models.backbone import Backbone, Inputs, State
from inference.models.chat import Reply, Request
from inference.models.features import FeatureStore

_TOKENS_A_BATCH = 6000


class LocalChat:
    takes_clips, concurrency = False, 1

    def __init__(self, backbone: Backbone, cache: MediaCache | None = None) -> None:
        self.backbone = backbone
        self.name, self.frame_size = backbone.name, backbone.frame_size
        self._features = FeatureStore(backbone, cache)
        self._lock = threading.Lock()
        self._shared: tuple[Tensor, State] | None = None

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[Reply]:
        with self._lock:
            endings = [text for state in self._prefilled(requests) for text in self._generate(state, max_tokens)]
        return [Reply((request.reply_start + text).strip()) for request, text in zip(requests, endings, strict=True)]

    def choose(self, requests: Sequence[Request], choices: Sequence[str]) -> list[list[float]]:
        with self._lock:
            tokens = [self.backbone.tokens(f" {choice}")[0] for choice in choices]
            states = self._prefilled(requests)
            return [row for state in states for row in state.logits[:, tokens].softmax(dim=1).tolist()]

    def _inputs(self, request: Request) -> Inputs:
        features, times = [*map(self._features.of, request.frames)], [frame.time for frame in request.frames]
        text = f"{request.system}\n\n{request.text}" if request.system else request.text
        query, by = request.query or range(len(request.text)), len(text) - len(request.text)
        query = range(by + query.start, by + query.stop)
        inputs = self.backbone.build_inputs(text, features, times, request.duration, request.reply_start, query)
        if (length := len(inputs.prefix) + len(inputs.rest)) > self.backbone.context:
            raise TooLong(
                f"{len(features)} frames and the text make {length} tokens, and {self.name} reads at most "
                f"{self.backbone.context}. Use fewer frames or a shorter text."
            )
        return inputs

    def _prefilled(self, requests: Sequence[Request]) -> Iterator[State]:
        """States that cover the requests in order. How they are batched depends on the requests alone, never on
        earlier calls, so a resumed run rounds as an unbroken one does."""
        runs = [list(run) for _, run in groupby(requests, lambda each: [frame.digest for frame in each.frames])]
        # Requests on the same frames share a pass over them. Those with frames of their own are batched together.
        groups = [
            [each for run in part for each in run] for _, part in groupby(runs, lambda run: len(run) > 1 and id(run))
        ]
        for group in groups:
            batch: list[Inputs] = []
            for inputs in map(self._inputs, group):
                longest = max(len(each.prefix) + len(each.rest) for each in [*batch, inputs])
                if batch and (len(batch) + 1) * longest > _TOKENS_A_BATCH:
                    yield self._prefill(batch)
                    batch = []
                batch.append(inputs)
            yield self._prefill(batch)

    def _prefill(self, batch: list[Inputs]) -> State:
        if not all(inputs.prefix.equal(batch[0].prefix) for inputs in batch):
            return self.backbone.prefill([torch.cat([inputs.prefix, inputs.rest]) for inputs in batch])
        state, rests = self._after_prefix(batch[0].prefix), [inputs.rest for inputs in batch]
        # Rotations of one question's options also share their subtitles and the question.
        if len(rests) > 1 and (common := _common_length(rests)):
            state, rests = self.backbone.prefill([rests[0][:common]], after=state), [rest[common:] for rest in rests]
        return self.backbone.prefill(rests, after=state)

    def _after_prefix(self, prefix: Tensor) -> State:
        if self._shared is None or not self._shared[0].equal(prefix):
            self._shared = prefix, self.backbone.prefill([prefix])
        return self._shared[1]

    def _generate(self, state: State, max_tokens: int) -> list[str]:
        replies: list[list[int]] = [[] for _ in state.logits]
        writing = set(range(len(replies)))
        for written in range(1, max_tokens + 1):
            tokens: list[int] = state.logits.argmax(dim=1).tolist()
            writing = {row for row in writing if tokens[row] not in self.backbone.stop_tokens}
            for row in writing:
                replies[row].append(tokens[row])
            if not writing or written == max_tokens:
                break
            state = self.backbone.step(state, tokens)
        return [self.backbone.tokenizer.decode(reply, skip_special_tokens=True) for reply in replies]


def _common_length(rows: Sequence[Tensor]) -> int:
    """How many leading embeddings all rows share, leaving each at least one of its own."""
    most = min(len(row) for row in rows) - 1
    same = torch.stack([(row[:most] == rows[0][:most]).all(dim=1) for row in rows]).all(dim=0)
    return int(same.long().cumprod(dim=0).sum())
