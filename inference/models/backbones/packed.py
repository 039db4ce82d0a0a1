"""Attention within each of many windows, in one call.

Unless FlashAttention is installed, transformers calls a kernel for each window of Qwen's vision tower, and a GPU spends
its time waiting for the next.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

_NAME = "reelproof_flash"
"""An attention is given all windows at once only if it has "flash" in its name."""


def attend_in_windows(
    module: Any, query: Tensor, key: Tensor, value: Tensor, cu_seq_lens_q: Tensor, max_length_q: int, **_: Any
) -> tuple[Tensor, None]:
    """The tensors are one row, by head, token and channel. `cu_seq_lens_q` has the windows' edges."""
    edges, longest, tokens = cu_seq_lens_q, max_length_q, [each[0].transpose(0, 1) for each in (query, key, value)]

    def attend(windows: list[Tensor], real: Tensor | None = None) -> Tensor:
        queries, keys, values = (each.transpose(1, 2) for each in windows)
        attended = scaled_dot_product_attention(queries, keys, values, real, scale=module.scaling)
        return attended.transpose(1, 2).flatten(0, 1)

    if query.shape[2] == longest * (len(edges) - 1):
        return attend([torch.unflatten(each, 0, (-1, longest)) for each in tokens]), None
    places = edges[:-1, None] + torch.arange(longest, device=edges.device)
    real = places < edges[1:, None]
    attended = attend([each[places * real] for each in tokens], real[:, None, None])
    return attended[real.flatten()], None


@contextmanager
def packed_attention(config: Any) -> Iterator[None]:
    AttentionInterface.register(_NAME, attend_in_windows)
    own, config._attn_implementation = config._attn_implementation, _NAME
    try:
        yield
    finally:
        config._attn_implementation = own
