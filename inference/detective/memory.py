"""All that VideoDetective trains: one embedding, and each layer's Q, K and V projections for memory tokens."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn

from inference.detective.settings import Card, checkpoint_in, read_card
from inference.errors import ModelError
from inference.models.backbone import Backbone
from inference.whole_files import whole

_PROJECTIONS = ("q_proj", "k_proj", "v_proj")


class _Projection(nn.Module):
    """It keeps its own precision, and computes in the backbone's."""

    def __init__(self, original: nn.Linear) -> None:
        super().__init__()
        self.weight = nn.Parameter(original.weight.detach().to(torch.float32, copy=True))
        self.bias = None if original.bias is None else nn.Parameter(original.bias.detach().to(torch.float32, copy=True))

    def forward(self, hidden: Tensor) -> Tensor:
        return nn.functional.linear(hidden, self.weight.to(hidden), None if self.bias is None else self.bias.to(hidden))


class Memory(nn.Module):
    """Untrained, it is the BOS embedding, or EOS where there is none, and copies of the backbone's projections."""

    def __init__(self, backbone: Backbone) -> None:
        super().__init__()
        tokenizer = backbone.processor.tokenizer
        token = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        self.embedding = nn.Parameter(backbone.embed([token]).embeddings[0].to(torch.float32, copy=True))
        self.layers = nn.ModuleList(
            nn.ModuleDict({name: _Projection(getattr(layer.self_attn, name)) for name in _PROJECTIONS})
            for layer in backbone.decoder.layers
        )

    @contextmanager
    def projecting(self, decoder: Any) -> Iterator[None]:
        """Equation 2: while this lasts, the decoder's tokens are memory tokens."""
        places = [
            (layer.self_attn, name, getattr(layer.self_attn, name), getattr(own, name))
            for layer, own in zip(decoder.layers, self.layers, strict=True)
            for name in _PROJECTIONS
        ]
        try:
            for attention, name, _, projection in places:
                setattr(attention, name, projection)
            yield
        finally:
            for attention, name, original, _ in places:
                setattr(attention, name, original)

    def save(self, folder: Path, card: Card) -> None:
        header = {"format_version": str(card.format_version), "card": card.model_dump_json()}
        with whole(checkpoint_in(folder)) as part:
            # `save_file` would make a file that only its owner can read.
            part.write_bytes(safetensors.torch.save(self.state_dict(), header))


def load_memory(path: Path, backbone: Backbone) -> Memory:
    card = read_card(path)
    if card.weights != weights_hash(backbone):
        raise ModelError(
            f"{path} was trained on {card.backbone}, and {backbone.name} has other weights. Name that one."
        )
    memory = Memory(backbone)
    memory.load_state_dict(safetensors.torch.load_file(checkpoint_in(path)))
    return memory


def weights_hash(backbone: Backbone) -> str:
    """Of the signs of each layer's value projection. They are the same under any name and data type, and a fine-tune
    changes some."""
    digest = hashlib.sha256()
    for layer in backbone.decoder.layers:
        digest.update(layer.self_attn.v_proj.weight.signbit().cpu().numpy().tobytes())
    return digest.hexdigest()[:24]
