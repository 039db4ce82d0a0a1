"""Attention over a long bank.

On a CPU, PyTorch's own kernel is no faster in bfloat16 than in float32. Plain products on blocks of queries are over
twice as fast, and round as transformers' eager attention does. On a GPU, the fastest kernel takes no explicit mask.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention.bias import causal_lower_right
from torch.nn.functional import pad, scaled_dot_product_attention
from transformers import AttentionInterface, AttentionMaskInterface

_NAME, _BLOCK = "reelproof_bank", 128


def attend_in_blocks(
    module: Any, query: Tensor, key: Tensor, value: Tensor, real: Tensor | None, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """The tensors are by row, head, token and channel, and several query heads may share a key head. No query sees a
    later token, or one that is not `real` in its row.

    The CPU compiles and keeps a kernel for every shape of product, so keys are taken in whole blocks. Scores of ever
    larger sizes would leave the heap full of holes, so all blocks share one buffer."""
    (rows, heads, count, width), (groups, length) = query.shape, key.shape[1:3]
    held, lowest = length - count, torch.finfo(key.dtype).min
    key, value = (pad(each, (0, 0, 0, -length % _BLOCK)) for each in (key, value))
    places, padding = torch.arange(key.shape[2]), None if real is None else (~real.bool()).nonzero().unbind(dim=1)
    attended, buffer = query.new_empty(rows, count, heads, width), query.new_empty(rows * heads * _BLOCK * len(places))
    for first in range(held, length, _BLOCK):
        stop = min(length, first + _BLOCK)
        own, end = slice(first - held, stop - held), stop + -stop % _BLOCK
        scores = buffer[: rows * heads * (stop - first) * end].view(rows, heads, -1, end)
        asking, grouped = (
            (query[:, :, own] * scaling).reshape(rows, groups, -1, width),
            scores.view(rows, groups, -1, end),
        )
        torch.matmul(asking, key[:, :, :end].mT, out=grouped)
        scores[..., first:].masked_fill_(places[first:end] > places[first:stop, None], lowest)
        if padding:
            row, place = (each[padding[1] < stop] for each in padding)
            scores[row, :, :, place] = lowest
        torch.softmax(scores, dim=-1, out=scores)
        attended[:, own] = (grouped @ value[:, :, :end]).view(rows, heads, -1, width).transpose(1, 2)
    return attended, None


def attend_unpadded(
    module: Any, query: Tensor, key: Tensor, value: Tensor, real: Tensor | None, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """The same, where every token is real."""
    earlier = causal_lower_right(query.shape[2], key.shape[2])
    attended = scaled_dot_product_attention(query, key, value, earlier, scale=scaling, enable_gqa=True)
    return attended.transpose(1, 2), None


@contextmanager
def fastest_attention(decoder: Any, *, padded: bool) -> Iterator[None]:
    """Where neither applies the decoder keeps its own. With gradients on, the blocks' scores would all be held."""
    own, device = decoder.config._attn_implementation, decoder.device.type
    in_blocks = device == "cpu" and not torch.is_grad_enabled()
    if decoder.dtype == torch.bfloat16 and (in_blocks or (device == "cuda" and not padded)):
        AttentionInterface.register(_NAME, attend_in_blocks if in_blocks else attend_unpadded)
        AttentionMaskInterface.register(_NAME, lambda attention_mask, **_: attention_mask)
        decoder.config._attn_implementation = _NAME
    try:
        yield
    finally:
        decoder.config._attn_implementation = own
