"""A backbone that answers under CLEAR.

The paper runs four passes. Here the full pass is the baseline's, on a prefix that all questions on a video share; the
salient view reuses the vision features; and only the decision token is run again to be steered.
"""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import torch
from torch import Tensor

from inference.clear import equations, taps
from inference.clear.steering import Steering
from inference.models.backbone import Backbone, Inputs, State
from inference.models.chat import Reply, Request
from inference.models.local import LocalChat
from inference.prompts import ANSWER_START
from inference.spans import Span
from inference.video.reader import Frame

PROBES = ("question", "salient")


@dataclass(frozen=True)
class Trace:
    """What CLEAR did for one request. `salient` is on the request's clock, and each probe has a value for each
    layer."""

    salient: list[Span]
    layers: list[int]
    distances: dict[str, list[float]]
    gates: dict[str, list[bool]]
    changed: bool
    """Whether the reply's first token is another than it would have been."""


class ClearChat(LocalChat):
    def __init__(self, backbone: Backbone, steering: Steering | None = None) -> None:
        super().__init__(backbone)
        self.steering = steering or Steering()
        self._layers = self.steering.layers(len(backbone.decoder.layers))
        self._last: tuple[tuple[str, object], State, Trace] | None = None
        taps.make_tappable(backbone.decoder)

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[Reply]:
        with self._lock:
            replies = []
            for request in requests:
                state, trace = self.prefill(request)
                [text] = self._generate(state, max_tokens)
                replies.append(Reply((request.reply_start + text).strip(), trace=asdict(trace)))
            return replies

    def _prefilled(self, requests: Sequence[Request]) -> Iterator[State]:
        return (self.prefill(request)[0] for request in requests)

    def prefill(self, request: Request) -> tuple[State, Trace]:
        """The decision token is the last before the answer. Whatever else of the reply is given follows it
        unsteered."""
        if not request.frames:
            raise ValueError("CLEAR needs frames")
        opening = ANSWER_START if request.reply_start.startswith(ANSWER_START) else request.reply_start
        asked = replace(request, reply_start=opening)
        if self._last is None or self._last[0] != (asked.digest, asked.query):
            self._last = (asked.digest, asked.query), *self._steered(asked)
        _, state, trace = self._last
        if given := self.backbone.tokens(request.reply_start.removeprefix(opening)):
            return self.backbone.prefill([self.backbone.embed(given)], after=state), trace
        return state.copy(), trace

    @torch.inference_mode()
    def _steered(self, request: Request) -> tuple[State, Trace]:
        backbone, layers, steering = self.backbone, self._layers, self.steering
        inputs, clips = self._inputs(request), steering.clips(len(request.frames))
        before = self._after_prefix(inputs.prefix)
        with (
            taps.attention_rows(layers, inputs.query) as attention,
            taps.decision_states(backbone.decoder, layers) as full,
        ):
            state = backbone.prefill([inputs.rest], after=before)

        tokens = [[token for frame in clip for token in inputs.frames[frame]] for clip in clips]
        scores = equations.clip_scores(torch.stack(attention).mean(dim=0), tokens)
        salient = [clips[at] for at in equations.top_clips(scores, steering.salient(len(clips)))]
        views: tuple[list[Frame], ...] = [], [request.frames[frame] for clip in salient for frame in clip]
        hidden, probes = (
            torch.stack(full),
            [self._hidden(self._inputs(replace(request, frames=view))) for view in views],
        )

        unsteered, corrections = state.logits, equations.corrections(hidden, probes, steering.alpha, steering.tau)
        if corrections.any():
            with taps.steered(backbone.decoder, layers, corrections):
                state = backbone.again(state, inputs.rest[-1])
        return state, Trace(
            salient=[_span_of(clip, request) for clip in salient],
            layers=list(layers),
            distances={
                name: [round(each, 4) for each in equations.distances(hidden, probe).tolist()]
                for name, probe in zip(PROBES, probes, strict=True)
            },
            gates={
                name: equations.gates(hidden, probe, steering.tau).tolist()
                for name, probe in zip(PROBES, probes, strict=True)
            },
            changed=bool(state.logits.argmax() != unsteered.argmax()),
        )

    def _hidden(self, inputs: Inputs) -> Tensor:
        with taps.decision_states(self.backbone.decoder, self._layers) as states:
            self.backbone.prefill([torch.cat([inputs.prefix, inputs.rest])])
        return torch.stack(states)


def _span_of(clip: range, request: Request) -> Span:
    """From halfway to the frame before a clip to halfway to the frame after it."""
    times = [frame.time for frame in request.frames]
    start = (times[clip.start - 1] + times[clip.start]) / 2 if clip.start else 0.0
    end = (times[clip.stop - 1] + times[clip.stop]) / 2 if clip.stop < len(times) else request.duration or times[-1]
    return round(start, 3), round(end, 3)
