"""A backbone that answers under CLEAR."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import torch

from inference.cache import MediaCache
from inference.clear import equations, taps
from inference.clear.passes import Passes
from inference.clear.steering import Steering
from inference.models.backbone import Backbone, State
from inference.models.chat import Reply, Request
from inference.models.local import LocalChat
from inference.prompts import ANSWER_START
from inference.spans import Span


@dataclass(frozen=True)
class Trace:
    """What CLEAR did for one request. `salient` is on the request's clock, and each probe that ran has a value
    for each layer."""

    salient: list[Span]
    layers: list[int]
    distances: dict[str, list[float]]
    gates: dict[str, list[bool]]
    changed: bool
    """Whether the reply's first token is another than it would have been."""


class ClearChat(LocalChat):
    def __init__(self, backbone: Backbone, steering: Steering | None = None, cache: MediaCache | None = None) -> None:
        super().__init__(backbone, cache)
        self.steering = steering or Steering()
        self._last: Passes | None = None
        taps.make_tappable(backbone.decoder)

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[Reply]:
        return [self.replies_under(request, [self.steering], max_tokens)[0] for request in requests]

    def replies_under(self, request: Request, steerings: Sequence[Steering], max_tokens: int) -> list[Reply]:
        """A reply for each steering. They share their passes, and so do later calls that continue one of them."""
        with self._lock:
            return [self._reply(request, steering, steerings, max_tokens) for steering in steerings]

    def _reply(self, request: Request, steering: Steering, among: Sequence[Steering], max_tokens: int) -> Reply:
        state, trace = self.prefill(request, steering, among)
        [text] = self._generate(state, max_tokens)
        return Reply((request.reply_start + text).strip(), trace=asdict(trace))

    def _prefilled(self, requests: Sequence[Request]) -> Iterator[State]:
        return (self.prefill(request, self.steering)[0] for request in requests)

    @torch.inference_mode()
    def prefill(self, request: Request, steering: Steering, among: Sequence[Steering] = ()) -> tuple[State, Trace]:
        """The decision token is the last before the answer. Whatever else of the reply is given follows it
        unsteered. The passes also serve the steerings that this one is `among`."""
        if not request.frames:
            raise ValueError("CLEAR needs frames")
        opening = ANSWER_START if request.reply_start.startswith(ANSWER_START) else request.reply_start
        passes = self._passes(replace(request, reply_start=opening), [steering, *among])
        state, trace = self._steered(passes, steering)
        if given := self.backbone.tokens(request.reply_start.removeprefix(opening)):
            return self.backbone.prefill([self.backbone.embed(given)], after=state), trace
        return state, trace

    def _passes(self, request: Request, steerings: Sequence[Steering]) -> Passes:
        layers = {layer for steering in steerings for layer in steering.layers(len(self.backbone.decoder.layers))}
        if not (
            self._last
            and (self._last.request.digest, self._last.request.query) == (request.digest, request.query)
            and layers <= set(self._last.layers)
        ):
            self._last = None  # Frees its cache before the next is built.
            self._last = Passes(self.backbone, request, sorted(layers), self._inputs, self._after_prefix)
        return self._last

    def _steered(self, passes: Passes, steering: Steering) -> tuple[State, Trace]:
        layers = steering.layers(len(self.backbone.decoder.layers))
        full, salient = passes.full(layers), passes.salient(layers)
        probes = {name: passes.probe(salient if name == "salient" else [], layers) for name in steering.probes}
        state = passes.steered(layers, equations.corrections(full, [*probes.values()], steering.alpha, steering.tau))
        return state, Trace(
            salient=[_span_of(clip, passes.request) for clip in salient],
            layers=list(layers),
            distances={
                name: [round(each, 4) for each in equations.distances(full, probe).tolist()]
                for name, probe in probes.items()
            },
            gates={name: equations.gates(full, probe, steering.tau).tolist() for name, probe in probes.items()},
            changed=bool(state.logits.argmax() != passes.unsteered.logits.argmax()),
        )


def _span_of(clip: range, request: Request) -> Span:
    """From halfway to the frame before a clip to halfway to the frame after it."""
    times = [frame.time for frame in request.frames]
    start = (times[clip.start - 1] + times[clip.start]) / 2 if clip.start else 0.0
    end = (times[clip.stop - 1] + times[clip.stop]) / 2 if clip.stop < len(times) else request.duration or times[-1]
    return round(start, 3), round(end, 3)
