"""Reading and changing what a decoder computes for one sequence, without touching its code."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_TAPPED, _ROWS_AT_ONCE = "reelproof_sdpa", 32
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
            found.append(_mean_attention(query[0], key[0].float(), scaling, rows))

    token = _listener.set(listen)
    try:
        yield found
    finally:
        _listener.reset(token)


def _mean_attention(query: Tensor, key: Tensor, scaling: float, rows: range) -> Tensor:
    """Queries and keys are by head, token and channel. Several query heads may share a key head."""
    places = torch.arange(key.shape[1], device=key.device)
    total = torch.zeros_like(places, dtype=torch.float32)
    for start in range(rows.start, rows.stop, _ROWS_AT_ONCE):
        part = slice(start, min(start + _ROWS_AT_ONCE, rows.stop))
        own = places[-query.shape[1] :][part]
        scores = (query[:, part].float() * scaling).reshape(len(key), -1, key.shape[2]) @ key.mT
        scores = scores.view(len(query), len(own), -1).masked_fill_(places > own[:, None], -torch.inf)
        total += scores.softmax(dim=-1).sum(dim=(0, 1))
    return total / (len(query) * len(rows))


class _Enough(Exception):
    """Ends a pass once the last layer that is read has run."""


@contextmanager
def decision_states(decoder: Any, layers: Sequence[int], *, then_stop: bool = False) -> Iterator[list[Tensor]]:
    """Equation 4: each layer's output at the last token, before the final norm. With `then_stop`, the later layers and
    the logits are not computed."""
    found: list[Tensor] = []

    def keep(at: int, output: Tensor) -> None:
        found.append(output[0, -1].float().clone())
        if then_stop and len(found) == len(layers):
            raise _Enough

    with _after_layers(decoder, layers, keep), suppress(_Enough):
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
