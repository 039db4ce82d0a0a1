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
from inference.models.local import LocalChat, Prompt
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
        self._last: tuple[object, Passes] | None = None
        taps.make_tappable(backbone.decoder)

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[Reply]:
        return [self.replies_under(request, [self.steering], max_tokens)[0] for request in requests]

    def replies_under(self, request: Request, steerings: Sequence[Steering], max_tokens: int) -> list[Reply]:
        """A reply for each steering. They share their passes, and so do later calls that continue one of them."""
        with self._lock:
            return [self._reply(request, steering, steerings, max_tokens) for steering in steerings]

    def _reply(self, request: Request, steering: Steering, among: Sequence[Steering], max_tokens: int) -> Reply:
        state, trace = self.prefill(request, steering, among)
        [text] = self.backbone.generate(state, max_tokens)
        return Reply((request.reply_start + text).strip(), trace=asdict(trace))

    def prefilled(self, requests: Sequence[Request]) -> Iterator[State]:
        return (self.prefill(request, self.steering)[0] for request in requests)

    @torch.inference_mode()
    def prefill(self, request: Request, steering: Steering, among: Sequence[Steering] = ()) -> tuple[State, Trace]:
        """The decision token is the last before the answer. Whatever else of the reply is given follows it
        unsteered. The passes also serve the steerings that this one is `among`."""
        if not request.frames:
            raise ValueError("CLEAR needs frames")
        opening = ANSWER_START if request.reply_start.startswith(ANSWER_START) else request.reply_start
        passes = self.passes(replace(request, reply_start=opening), [steering, *among])
        state, trace = self._steered(passes, steering)
        if given := self.backbone.vocabulary.plain(request.reply_start.removeprefix(opening)):
            return self.backbone.prefill([self.backbone.embed(given)], after=state), trace
        return state, trace

    @torch.inference_mode()
    def passes(self, request: Request, steerings: Sequence[Steering]) -> Passes:
        """The last request's are kept."""
        layers = {layer for steering in steerings for layer in steering.layers(len(self.backbone.decoder.layers))}
        key = request.digest, request.query
        if not (self._last and self._last[0] == key and layers <= set(self._last[1].layers)):
            self._last = None  # Lets go of another video's cache before this one's is built.
            prompt = self._prompt(request)
            self._last = key, Passes(self.backbone, prompt, self._after_prefix(prompt.inputs.prefix), sorted(layers))
        return self._last[1]

    def _steered(self, passes: Passes, steering: Steering) -> tuple[State, Trace]:
        layers = steering.layers(len(self.backbone.decoder.layers))
        full, salient = passes.full(layers), passes.salient(layers)
        probes = {name: passes.probe(salient if name == "salient" else [], layers) for name in steering.probes}
        state = passes.steered(layers, equations.corrections(full, [*probes.values()], steering.alpha, steering.tau))
        return state, Trace(
            salient=[_span_of(clip, passes.prompt) for clip in salient],
            layers=list(layers),
            distances={
                name: [round(each, 4) for each in equations.distances(full, probe).tolist()]
                for name, probe in probes.items()
            },
            gates={name: equations.gates(full, probe, steering.tau).tolist() for name, probe in probes.items()},
            changed=bool(state.logits.argmax() != passes.logits.argmax()),
        )


def _span_of(clip: range, prompt: Prompt) -> Span:
    """From halfway to the frame before a clip to halfway to the frame after it."""
    times = [patch.times for patch in prompt.patches]
    start = (times[clip.start - 1][-1] + times[clip.start][0]) / 2 if clip.start else 0.0
    if clip.stop < len(times):
        return round(start, 3), round((times[clip.stop - 1][-1] + times[clip.stop][0]) / 2, 3)
    return round(start, 3), round(prompt.request.duration or times[-1][-1], 3)
