"""The unsteered passes over one request, which every steering of it shares.

The paper runs four passes. Here the full pass is the baseline's, on a prefix that all questions on a video share; the
salient view reuses the vision features; and only the decision token is run again to be steered.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from inference.clear import equations, taps
from inference.clear.steering import Steering
from inference.models.backbone import Backbone, Inputs, State
from inference.models.chat import Request


class Passes:
    def __init__(
        self,
        backbone: Backbone,
        request: Request,
        layers: Sequence[int],
        inputs_of: Callable[[Request], Inputs],
        after_prefix: Callable[[Tensor], State],
    ) -> None:
        self.request, self.layers = request, layers
        self._backbone, self._inputs_of, self._inputs = backbone, inputs_of, inputs_of(request)
        before = after_prefix(self._inputs.prefix)
        with (
            taps.attention_rows(layers, self._inputs.query) as attention,
            taps.decision_states(backbone.decoder, layers) as full,
        ):
            self.unsteered = backbone.prefill([self._inputs.rest], after=before)
        self._attention, self._full = torch.stack(attention), torch.stack(full)
        self._probes: dict[tuple[int, ...], Tensor] = {}

    def salient(self, layers: range) -> list[range]:
        clips = Steering.clips(len(self.request.frames))
        tokens = [[token for frame in clip for token in self._inputs.frames[frame]] for clip in clips]
        scores = equations.clip_scores(self._at(layers, self._attention).mean(dim=0), tokens)
        return [clips[at] for at in equations.top_clips(scores, Steering.salient(len(clips)))]

    def full(self, layers: range) -> Tensor:
        return self._at(layers, self._full)

    def probe(self, clips: Sequence[range], layers: range) -> Tensor:
        frames = tuple(frame for clip in clips for frame in clip)
        if frames not in self._probes:
            inputs = self._inputs_of(replace(self.request, frames=[self.request.frames[at] for at in frames]))
            with taps.decision_states(self._backbone.decoder, self.layers) as states:
                self._backbone.prefill([torch.cat([inputs.prefix, inputs.rest])])
            self._probes[frames] = torch.stack(states)
        return self._at(layers, self._probes[frames])

    def steered(self, layers: range, corrections: Tensor) -> State:
        if not corrections.any():
            return self.unsteered.copy()
        with taps.steered(self._backbone.decoder, layers, corrections):
            return self._backbone.again(self.unsteered.copy(), self._inputs.rest[-1])

    def _at(self, layers: range, rows: Tensor) -> Tensor:
        return rows[[self.layers.index(layer) for layer in layers]]
