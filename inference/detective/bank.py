"""The memory bank: the memory tokens' keys and values, for every layer, at consecutive positions from 0."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from transformers import Cache, DynamicLayer

from inference.models.backbone import State


class _AfterBank(DynamicLayer):  # type: ignore[misc]
    """A layer's cache that holds only what follows the bank, so that the bank is copied one layer at a time."""

    def __init__(self, keys: Tensor, values: Tensor) -> None:
        super().__init__()
        self._keys, self._values = keys, values

    def update(self, key_states: Tensor, value_states: Tensor, *_: Any, **__: Any) -> tuple[Tensor, Tensor]:
        keys, values = super().update(key_states, value_states)
        return torch.cat([self._keys, keys], dim=2), torch.cat([self._values, values], dim=2)

    def get_seq_length(self) -> int:
        return self._keys.shape[2] + int(super().get_seq_length())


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

    @property
    def learning(self) -> bool:
        """Whether gradients flow back through it."""
        return self.keys.requires_grad and torch.is_grad_enabled()

    def tokens(self, start: int, stop: int) -> "Bank":
        return Bank(self.keys[:, :, :, start:stop], self.values[:, :, :, start:stop])

    def with_tokens(self, start: int, part: "Bank") -> "Bank":
        return Bank.joined([self.tokens(0, start), part, self.tokens(start + len(part), len(self))])

    def row(self, at: int) -> "Bank":
        return Bank(self.keys[:, at : at + 1], self.values[:, at : at + 1])

    def state(self) -> State:
        """Equations 5 and 6: the decoder goes on from the bank as from a cache."""
        layers = zip(self.keys.unbind(), self.values.unbind(), strict=True)
        cache, rows = Cache([_AfterBank(keys, values) for keys, values in layers]), self.keys.shape[1]
        mask = torch.ones(rows, len(self), dtype=torch.long, device=self.keys.device)
        return State(torch.empty(rows, 0), cache, mask, torch.full([rows], len(self)))
