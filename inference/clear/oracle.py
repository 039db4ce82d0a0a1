"""CLEAR as the paper states it: four whole passes through the model's own processor and forward pass.

It is what the fast path is held to, so it uses none of that path's inputs, taps or equations.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize

from inference.clear.steering import Steering
from inference.models.backbone import Backbone
from inference.models.chat import Request
from inference.models.reference import Generation, own_generation, own_inputs, own_text


class Oracle:
    """Clips are runs of frames. Making one runs the full pass."""

    def __init__(self, backbone: Backbone, request: Request, layers: range) -> None:
        self._backbone, self._request, self._layers = backbone, request, layers
        self._inputs = own_inputs(backbone, request)
        size, frames = backbone.patch_frames, len(request.frames)
        starts = [clip.start - clip.start % size for clip in Steering.clips(frames)]
        self.clips = [range(*ends) for ends in zip(starts, [*starts[1:], frames], strict=True)]
        with self._attention_from(self._query_places()) as attention:
            self._full = self._states(self._inputs)
        paid = torch.stack(attention).mean(dim=0)
        self.clip_scores = torch.stack([paid[self._visual_places(clip)].mean() for clip in self.clips]).cpu()

    def probes(self, salient: Sequence[range]) -> dict[str, Tensor]:
        """The second and third passes: the decision token's states with no frames, and with these clips alone."""
        frames = [self._request.frames[at] for clip in salient for at in clip]
        view = own_inputs(self._backbone, replace(self._request, frames=frames))
        if "second_per_grid_ts" in view:
            view["position_ids"] = self._true_positions(view, salient)
        question = own_inputs(self._backbone, replace(self._request, frames=[]))
        return {"question": self._states(question), "salient": self._states(view)}

    def distances(self, probe: Tensor) -> Tensor:
        return 1 - (normalize(self._full) * normalize(probe)).sum(dim=1)

    def steered(self, probes: Sequence[Tensor], alpha: float, tau: float, max_tokens: int) -> Generation:
        """The fourth pass, and the reply that goes on from it."""
        added = torch.zeros_like(self._full)
        for probe in probes:
            fired = self.distances(probe) > tau
            added[fired] += alpha * (self._full - probe)[fired]
        waiting = list(added)

        def steer(module: Any, inputs: Any, output: Tensor) -> None:
            if waiting:
                output[0, -1] += waiting.pop(0).to(output.dtype)

        with self._hooked(steer):
            return own_generation(self._backbone, self._inputs, max_tokens)

    @torch.inference_mode()
    def _states(self, inputs: dict[str, Any]) -> Tensor:
        states: list[Tensor] = []
        with self._hooked(lambda module, inputs, output: states.append(output[0, -1].float().clone())):
            self._backbone.model.model.rope_deltas = None  # Qwen keeps the last prompt's, for `generate`.
            self._backbone.model(**inputs, use_cache=False, logits_to_keep=1)
        return torch.stack(states)

    @contextmanager
    def _attention_from(self, rows: list[int]) -> Iterator[list[Tensor]]:
        """Each layer builds its whole attention matrix, which is cut down to one row before the next layer runs."""
        config, found = self._backbone.decoder.config, []
        kernel, config._attn_implementation = config._attn_implementation, "eager"
        try:
            with self._hooked(
                lambda module, inputs, output: found.append(output[1][0, :, rows].float().mean(dim=(0, 1))), "self_attn"
            ):
                yield found
        finally:
            config._attn_implementation = kernel

    @contextmanager
    def _hooked(self, hook: Any, part: str = "") -> Iterator[None]:
        with ExitStack() as hooks:
            for at in self._layers:
                hooks.enter_context(self._backbone.decoder.layers[at].get_submodule(part).register_forward_hook(hook))
            yield

    def _query_places(self) -> list[int]:
        """Counted from the prompt's end, which filling in the frames does not move."""
        request, text = self._request, own_text(self._backbone, self._request)
        query, by = request.query or range(len(request.text)), text.rindex(request.text)
        spans = self._backbone.processor.tokenizer(text, return_offsets_mapping=True)["offset_mapping"]
        return [
            at - len(spans)
            for at, (start, end) in enumerate(spans)
            if start < by + query.stop and by + query.start < end
        ]

    def _visual_places(self, clip: range) -> Tensor:
        """Patches are of one size. What is left over is LLaVA's closing newline."""
        size, places = self._backbone.patch_frames, self._visual(self._inputs).nonzero()[:, 0]
        each = len(places) // -(-len(self._request.frames) // size)
        return places[clip.start // size * each : -(-clip.stop // size) * each]

    def _visual(self, inputs: dict[str, Any]) -> Tensor:
        config, tokens = self._backbone.config, inputs["input_ids"][0]
        visual: Tensor = tokens == getattr(config, "video_token_id", config.image_token_id)
        return visual

    def _true_positions(self, view: dict[str, Any], salient: Sequence[range]) -> Tensor:
        """Qwen2.5-VL's processor takes any frames to be evenly spread. These keep their positions in the full view."""
        whole = self._backbone.model.model.get_rope_index(**self._inputs)[0]
        kept = whole[..., torch.cat([self._visual_places(clip) for clip in salient])]
        first = int(self._visual(view).nonzero()[0])
        after = torch.arange(view["input_ids"].shape[1] - first - kept.shape[-1], device=kept.device) + kept.max() + 1
        return torch.cat([whole[..., :first], kept, after.expand(3, 1, -1)], dim=-1)
