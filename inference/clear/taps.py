"""Reading and changing what a decoder computes for one sequence, without touching its code."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_TAPPED = "reelproof_sdpa"
_listener: ContextVar[Callable[[int, Tensor, Tensor, float], None] | None] = ContextVar("listener", default=None)


def _attention(module: Any, query: Tensor, key: Tensor, *rest: Any, scaling: float, **options: Any) -> Any:
    if listener := _listener.get():
        listener(module.layer_idx, query, key, scaling)
    return sdpa_attention_forward(module, query, key, *rest, scaling=scaling, **options)


def make_tappable(decoder: Any) -> None:
    """It computes what it did before, with the same kernel."""
    AttentionInterface.register(_TAPPED, _attention)
    AttentionMaskInterface.register(_TAPPED, sdpa_mask)
    decoder.config._attn_implementation = _TAPPED


@contextmanager
def attention_rows(layers: Sequence[int], rows: range) -> Iterator[list[Tensor]]:
    """For each layer, the attention that these of the new tokens pay to every token, averaged over them and the heads.
    Only these rows are ever computed, never the whole matrix."""
    found: list[Tensor] = []

    def listen(layer: int, query: Tensor, key: Tensor, scaling: float) -> None:
        if layer in layers:
            grouped = query[0, :, rows.start : rows.stop].unflatten(0, (key.shape[1], -1))
            scores = grouped.float() @ key[0, :, None].float().mT * scaling
            places = torch.arange(key.shape[2], device=key.device)
            own = places[key.shape[2] - query.shape[2] :][rows.start : rows.stop]
            found.append(scores.masked_fill(places > own[:, None], -torch.inf).softmax(dim=-1).mean(dim=(0, 1, 2)))

    token = _listener.set(listen)
    try:
        yield found
    finally:
        _listener.reset(token)


@contextmanager
def decision_states(decoder: Any, layers: Sequence[int]) -> Iterator[list[Tensor]]:
    """Equation 4: each layer's output at the last token, before the final norm."""
    found: list[Tensor] = []
    with _after_layers(decoder, layers, lambda _, output: found.append(output[0, -1].float().clone())):
        yield found


@contextmanager
def steered(decoder: Any, layers: Sequence[int], corrections: Tensor) -> Iterator[None]:
    """Equation 6: add each layer's correction to its output at the last token."""

    def correct(at: int, output: Tensor) -> None:
        output[0, -1] += corrections[at].to(output.dtype)

    with _after_layers(decoder, layers, correct):
        yield


@contextmanager
def _after_layers(decoder: Any, layers: Sequence[int], visit: Callable[[int, Tensor], None]) -> Iterator[None]:
    def hook(at: int, module: Any, inputs: Any, output: Tensor) -> None:
        visit(at, output)

    with ExitStack() as hooks:
        for at, layer in enumerate(layers):
            hooks.enter_context(decoder.layers[layer].register_forward_hook(partial(hook, at)))
        yield
