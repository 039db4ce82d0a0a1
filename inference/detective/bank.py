"""The memory bank: the memory tokens' keys and values, for every layer, at consecutive positions from 0."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from transformers import DynamicCache

from inference.models.backbone import State


@dataclass(frozen=True)
class Bank:
    """Both are by layer, question, head, token and channel. Keys are already rotated to their places."""

    keys: Tensor
    values: Tensor

    @staticmethod
    def joined(parts: Sequence["Bank | None"]) -> "Bank":
        held = [part for part in parts if part is not None]
        return Bank(torch.cat([part.keys for part in held], dim=3), torch.cat([part.values for part in held], dim=3))

    def __len__(self) -> int:
        return self.keys.shape[3]

    def tokens(self, start: int, stop: int) -> "Bank":
        return Bank(self.keys[:, :, :, start:stop], self.values[:, :, :, start:stop])

    def with_tokens(self, start: int, part: "Bank") -> "Bank":
        return Bank.joined([self.tokens(0, start), part, self.tokens(start + len(part), len(self))])

    def row(self, at: int) -> "Bank":
        return Bank(self.keys[:, at : at + 1], self.values[:, at : at + 1])

    def state(self) -> State:
        """Equations 5 and 6: the decoder goes on from the bank as from a cache."""
        cache, rows = DynamicCache(), self.keys.shape[1]
        for layer, (keys, values) in enumerate(zip(self.keys.unbind(), self.values.unbind(), strict=True)):
            cache.update(keys, values, layer)
        mask = torch.ones(rows, len(self), dtype=torch.long, device=self.keys.device)
        return State(torch.empty(rows, 0), cache, mask, torch.full([rows], len(self)))
