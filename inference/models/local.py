"""A backbone as a chat model. No frame is encoded twice, and requests on the same frames share one pass over them."""

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import torch

from inference.cache import MediaCache
from inference.errors import TooLong
from inference.models.backbone import Backbone, State
from inference.models.chat import Reply, Request
from inference.models.features import FeatureStore
from inference.models.inputs import Inputs, Patch, Tokens

_TOKENS_A_BATCH = 6000


@dataclass(frozen=True)
class Prompt:
    """A request as a backbone takes it. Without a `duration` the patches are still pictures."""

    request: Request
    patches: Sequence[Patch]
    duration: float | None
    inputs: Inputs

    def inputs_with(self, backbone: Backbone, patches: Sequence[Patch]) -> Inputs:
        """The same request, shown other patches."""
        return _inputs(backbone, self.request, patches, self.duration)


class LocalChat:
    takes_clips, concurrency = False, 1

    def __init__(self, backbone: Backbone, cache: MediaCache | None = None) -> None:
        self.backbone = backbone
        self.name, self.frame_size = backbone.name, backbone.frame_size
        self.features = FeatureStore(backbone, cache)
        self._lock = threading.Lock()
        self._shared: tuple[Tokens, State] | None = None

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[Reply]:
        with self._lock:
            endings = [text for state in self.prefilled(requests) for text in self.backbone.generate(state, max_tokens)]
        return [Reply((request.reply_start + text).strip()) for request, text in zip(requests, endings, strict=True)]

    def choose(self, requests: Sequence[Request], choices: Sequence[str]) -> list[list[float]]:
        with self._lock:
            tokens = [self.backbone.vocabulary.plain(f" {choice}")[0] for choice in choices]
            states = self.prefilled(requests)
            return [row for state in states for row in state.logits[:, tokens].softmax(dim=1).tolist()]

    @torch.inference_mode()
    def _prompt(self, request: Request) -> Prompt:
        patches, duration = self.features.shown(request)
        prompt = Prompt(request, patches, duration, _inputs(self.backbone, request, patches, duration))
        if len(prompt.inputs) > self.backbone.context:
            raise TooLong(
                f"{len(request.frames)} frames and the text make {len(prompt.inputs)} tokens, and {self.name} reads at "
                f"most {self.backbone.context}. Use fewer frames or a shorter text."
            )
        return prompt

    def prefilled(self, requests: Sequence[Request]) -> Iterator[State]:
        """States that cover the requests in order. How they are batched depends on the requests alone, never on
        earlier calls, so a resumed run rounds as an unbroken one does."""
        runs = [list(run) for _, run in groupby(requests, lambda each: [frame.digest for frame in each.frames])]
        # Requests on the same frames share a pass over them. Those with frames of their own are batched together.
        groups = [
            [each for run in part for each in run] for _, part in groupby(runs, lambda run: len(run) > 1 and id(run))
        ]
        for group in groups:
            batch: list[Inputs] = []
            for inputs in (self._prompt(request).inputs for request in group):
                longest = max(len(each) for each in [*batch, inputs])
                if batch and (len(batch) + 1) * longest > _TOKENS_A_BATCH:
                    yield self._prefill(batch)
                    batch = []
                batch.append(inputs)
            yield self._prefill(batch)

    def _prefill(self, batch: list[Inputs]) -> State:
        if not all(inputs.prefix.equal(batch[0].prefix) for inputs in batch):
            return self.backbone.prefill([inputs.whole() for inputs in batch])
        state, rests = self._after_prefix(batch[0].prefix), [inputs.rest for inputs in batch]
        # Rotations of one question's options also share their subtitles and the question.
        if len(rests) > 1 and (common := _common_length(rests)):
            state = self.backbone.prefill([rests[0].split(common)[0]], after=state)
            rests = [rest.split(common)[1] for rest in rests]
        return self.backbone.prefill(rests, after=state)

    def _after_prefix(self, prefix: Tokens) -> State:
        if self._shared is None or not self._shared[0].equal(prefix):
            self._shared = None  # Frees one video's cache before the next is built.
            self._shared = prefix, self.backbone.prefill([prefix])
        return self._shared[1]


def _inputs(backbone: Backbone, request: Request, patches: Sequence[Patch], duration: float | None) -> Inputs:
    text = f"{request.system}\n\n{request.text}" if request.system else request.text
    query, by = request.query or range(len(request.text)), len(text) - len(request.text)
    return backbone.build_inputs(text, patches, duration, request.reply_start, range(by + query.start, by + query.stop))


def _common_length(rows: Sequence[Tokens]) -> int:
    """How many leading tokens all rows share, leaving each at least one of its own."""
    return min(min(rows[0].common(row), len(row) - 1) for row in rows)
