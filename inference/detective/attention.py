"""Attention over a long bank on a CPU.

PyTorch's own kernel is no faster in bfloat16 than in float32 there. Plain products on blocks of queries are over twice
as fast, and round as transformers' eager attention does.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface
from transformers.masking_utils import sdpa_mask

_NAME, _BLOCK = "reelproof_blocks", 128


def attend_in_blocks(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, scaling: float, **_: Any
) -> tuple[Tensor, None]:
    """The tensors are by row, head, token and channel, and several query heads may share a key head. No query sees a
    later token."""
    (rows, heads, count, width), groups, parts = query.shape, key.shape[1], []
    held = key.shape[2] - count
    hidden = torch.ones(1, 1, count, held + count, dtype=torch.bool).triu(held + 1) if mask is None else ~mask
    for first in range(0, count, _BLOCK):
        stop = min(count, first + _BLOCK)
        asking, keys, values = query[:, :, first:stop] * scaling, key[:, :, : held + stop], value[:, :, : held + stop]
        scores = (asking.reshape(rows, groups, -1, width) @ keys.mT).view(rows, heads, -1, held + stop)
        # What a block's first and last queries both see, all of its queries see.
        visible = int(hidden[:, 0, [first, stop - 1]].flatten(0, 1).any(dim=0).byte().argmax())
        scores[..., visible:].masked_fill_(hidden[..., first:stop, visible : held + stop], torch.finfo(key.dtype).min)
        weighed = scores.softmax(dim=-1).view(rows, groups, -1, held + stop) @ values
        parts.append(weighed.view(rows, heads, stop - first, -1).transpose(1, 2))
    return torch.cat(parts, dim=1), None


@contextmanager
def fastest_attention(decoder: Any) -> Iterator[None]:
    """With gradients on, the blocks' scores would all be held, so the decoder keeps its own."""
    own = decoder.config._attn_implementation
    if (decoder.device.type, decoder.dtype) == ("cpu", torch.bfloat16) and not torch.is_grad_enabled():
        AttentionInterface.register(_NAME, attend_in_blocks)
        AttentionMaskInterface.register(_NAME, sdpa_mask)
        decoder.config._attn_implementation = _NAME
    try:
        yield
    finally:
        decoder.config._attn_implementation = own
