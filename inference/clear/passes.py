"""The unsteered passes over one request, which every steering of it shares.

The paper runs four passes. Here the full pass is the baseline's, on a prefix that all questions on a video share; the
salient view reuses the vision features; and only the decision token is run again to be steered.
"""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from inference.clear import equations, taps
from inference.clear.steering import Steering
from inference.models.backbone import Backbone, State
from inference.models.local import Prompt

_WORTH_REUSING = 1 / 8
"""The share of a view that must be cached already to pay for the explicit mask that going on from a cache needs."""


class Passes:
    """Clips are runs of the prompt's patches. Hidden states have a row for each of the layers asked for, which must be
    among those tapped."""

    def __init__(self, backbone: Backbone, prompt: Prompt, before: State, layers: Sequence[int]) -> None:
        """`before` is the state after the prompt's prefix."""
        self.prompt, self.layers, self.clips = prompt, layers, _clips([len(patch.times) for patch in prompt.patches])
        self._backbone, self._before, rest = backbone, before, prompt.inputs.rest
        with (
            taps.attention_rows(layers, prompt.inputs.query or range(len(rest))) as attention,
            taps.decision_states(backbone.decoder, layers) as full,
        ):
            state = backbone.prefill([rest], after=before)
        self._attention, self._full = torch.stack(attention).cpu(), torch.stack(full)
        # Only the question's part of the cache is kept, so no more copies of the video's are held than in the baseline.
        self._after = replace(state, cache=None)
        self._asked = [
            (layer.keys[:, :, -len(rest) :].clone(), layer.values[:, :, -len(rest) :].clone())
            for layer in state.cache.layers
        ]
        self._probes: dict[tuple[range, ...], Tensor] = {}

    @property
    def logits(self) -> Tensor:
        """Unsteered."""
        return self._after.logits

    def clip_scores(self, layers: range) -> Tensor:
        places = [torch.cat([self.prompt.inputs.patches[at] for at in clip]) for clip in self.clips]
        return equations.clip_scores(self._at(layers, self._attention).mean(dim=0), places)

    def salient(self, layers: range) -> list[range]:
        best = equations.top_clips(self.clip_scores(layers), Steering.salient(len(self.clips)))
        return [self.clips[at] for at in best]

    def full(self, layers: range) -> Tensor:
        return self._at(layers, self._full)

    def probe(self, clips: Sequence[range], layers: range) -> Tensor:
        """The decision token's states in the view of these clips. With none, that is the question alone."""
        if (view := tuple(clips)) not in self._probes:
            self._probes[view] = self._full if list(view) == self.clips else self._run_probe(view)
        return self._at(layers, self._probes[view])

    def _run_probe(self, clips: Sequence[range]) -> Tensor:
        patches = [self.prompt.patches[at] for clip in clips for at in clip]
        tokens, after = self.prompt.inputs_with(self._backbone, patches).whole(), None
        prefix = self.prompt.inputs.prefix
        if (shared := prefix.common(tokens)) >= _WORTH_REUSING * len(tokens):
            head, tokens = tokens.split(shared)
            after = self._before.rewound(len(prefix) - shared, head.extent)
        with taps.decision_states(self._backbone.decoder, self.layers, then_stop=True) as states:
            self._backbone.forward([tokens], after, keep=False)
        return torch.stack(states)

    def steered(self, layers: range, corrections: Tensor) -> State:
        """A state of the caller's own, after the decision token."""
        state = replace(self._after, cache=self._before.copy().cache)
        for at, (keys, values) in enumerate(self._asked):
            state.cache.update(keys, values, at)
        if not corrections.any():
            return state
        rest = self.prompt.inputs.rest
        state = state.rewound(1, int(state.position) - 1)
        with taps.steered(self._backbone.decoder, layers, corrections):
            return self._backbone.forward([rest.split(len(rest) - 1)[1]], state)

    def _at(self, layers: range, rows: Tensor) -> Tensor:
        return rows[[self.layers.index(layer) for layer in layers]]


def _clips(sizes: Sequence[int]) -> list[range]:
    """Clips of frames, with their edges moved back to those of patches. `sizes` is each patch's number of frames."""
    starts = [clip.start // sizes[0] for clip in Steering.clips(sum(sizes))]
    return [range(*ends) for ends in zip(starts, [*starts[1:], len(sizes)], strict=True)]
