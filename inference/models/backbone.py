"""The backbone interface: a local vision-language model, opened up as far as the methods need."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


@dataclass(frozen=True)
class Inputs:
    """A prompt as embeddings. The video comes first, so every question on it shares `prefix`."""

    prefix: Tensor
    rest: Tensor
    frames: Sequence[range]
    """Each frame's visual tokens, as places in `prefix`."""
    query: range
    """The question and its options, as places in `rest`."""


@dataclass(frozen=True)
class State:
    """A batch after a forward pass: next-token logits, the key-value cache, and which cached places are real."""

    logits: Tensor
    cache: Any
    mask: Tensor

    def copy(self) -> "State":
        """Caches grow by making new tensors, so two can share those that they have."""
        cache = copy.copy(self.cache)
        cache.layers = [copy.copy(layer) for layer in cache.layers]
        return State(self.logits, cache, self.mask)


class Backbone(ABC):
    """A subclass says how frames are encoded and prompts are laid out; running the decoder is shared."""

    name: str
    tokenizer: Any
    decoder: Any
    head: Any
    stop_tokens: frozenset[int]
    frame_size: int
    """The longest side, in pixels, past which a frame gains nothing."""

    @abstractmethod
    def encode(self, image: Image.Image) -> Tensor:
        """One frame's visual tokens."""

    @abstractmethod
    def build_inputs(
        self,
        text: str,
        features: Sequence[Tensor],
        times: Sequence[float],
        duration: float | None,
        reply_start: str,
        query: range,
    ) -> Inputs:
        """A user's turn and the start of the reply. Without a `duration` the frames are still pictures.
        `query` is the part of `text` that asks."""

    def tokens(self, text: str, *, markup: bool = False) -> list[int]:
        """Unless it is our own `markup`, text that spells a control token stays text."""
        return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=not markup))

    def tokens_with_part(self, text: str, part: range) -> tuple[list[int], range]:
        """A text's tokens, and which of them hold these of its characters."""
        encoded = self.tokenizer(text, add_special_tokens=False, split_special_tokens=True, return_offsets_mapping=True)
        inside = [
            at for at, (start, end) in enumerate(encoded["offset_mapping"]) if start < part.stop and part.start < end
        ]
        return list(encoded["input_ids"]), range(inside[0], inside[-1] + 1) if inside else range(0)

    def embed(self, tokens: Sequence[int]) -> Tensor:
        table = self.decoder.get_input_embeddings()
        embeddings: Tensor = table(torch.tensor(tokens, dtype=torch.long, device=table.weight.device))
        return embeddings

    @property
    def context(self) -> int:
        return int(self.decoder.config.max_position_embeddings)

    @torch.inference_mode()
    def prefill(self, rows: Sequence[Tensor], after: State | None = None) -> State:
        """Run rows of embeddings as one batch. Each continues `after`, a batch of one, which is left as it was."""
        embeddings = pad_sequence(list(rows), batch_first=True, padding_side="left")
        ones = [torch.ones(len(row), dtype=torch.long, device=row.device) for row in rows]
        mask = pad_sequence(ones, batch_first=True, padding_side="left")
        if after is None:
            return self._forward(embeddings, None, mask)
        cache = after.copy().cache
        if rows[1:]:
            cache.batch_repeat_interleave(len(rows))
        return self._forward(embeddings, cache, torch.cat([after.mask.expand(len(rows), -1), mask], dim=1))

    @torch.inference_mode()
    def step(self, state: State, tokens: Sequence[int]) -> State:
        """Add one token to each row. This uses `state` up."""
        mask = torch.nn.functional.pad(state.mask, (0, 1), value=1)
        return self._forward(self.embed(tokens)[:, None], state.cache, mask)

    @torch.inference_mode()
    def again(self, state: State, embedding: Tensor) -> State:
        """Run the last token of a batch of one once more, in its own place. This uses `state` up."""
        state.cache.crop(-1)
        return self._forward(embedding[None, None], state.cache, state.mask)

    def _forward(self, embeddings: Tensor, cache: Any, mask: Tensor) -> State:
        positions = (mask.cumsum(dim=1) - 1).clamp(min=0)[:, -embeddings.shape[1] :]
        output = self.decoder(
            inputs_embeds=embeddings, attention_mask=mask, position_ids=positions, cache=cache, use_cache=True
        )
        return State(self.head(output.last_hidden_state[:, -1]).float(), output.cache, mask)
