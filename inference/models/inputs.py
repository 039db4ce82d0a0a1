"""A prompt as a decoder takes it: embeddings, their positions, and which of them show what."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import torch
from torch import Tensor


@dataclass(frozen=True)
class Patch:
    """A temporal patch: the frames that a backbone encodes together. For most backbones that is one frame."""

    features: Tensor
    """By level, row, column and channel. Level 0 is the embeddings; the others are deep-stack features."""
    times: Sequence[float]
    elapsed: float = 0.0
    """Seconds since the first frame of the full view, which a part of that view keeps."""
    label: str | None = None
    """Words to put before a still picture."""

    @property
    def size(self) -> int:
        return self.features.shape[1] * self.features.shape[2]


@dataclass(frozen=True)
class Tokens:
    """A run of tokens. Positions count from the end of whatever the run follows."""

    embeddings: Tensor
    positions: Tensor
    """Three rows, on the CPU: time, height and width. They differ only in the visual tokens of an M-RoPE model."""
    visual: Tensor
    """Which tokens are visual, on the CPU."""
    deep: Tensor | None = None
    """By layer, visual token and channel: what is added to the output of the decoder's first layers."""

    @staticmethod
    def of_text(embeddings: Tensor) -> "Tokens":
        return Tokens(embeddings, _counting(len(embeddings)), torch.zeros(len(embeddings), dtype=torch.bool))

    @staticmethod
    def of_patches(patches: Sequence[Patch], positions: Tensor | None = None) -> "Tokens":
        levels = torch.cat([patch.features.flatten(1, 2) for patch in patches], dim=1)
        count = levels.shape[1]
        return Tokens(
            levels[0],
            _counting(count) if positions is None else positions,
            torch.ones(count, dtype=torch.bool),
            levels[1:] if len(levels) > 1 else None,
        )

    @staticmethod
    def joined(runs: Sequence["Tokens"]) -> "Tokens":
        starts = accumulate((run.extent for run in runs), initial=0)
        return Tokens(
            torch.cat([run.embeddings for run in runs]),
            torch.cat([run.positions + start for run, start in zip(runs, starts, strict=False)], dim=1),
            torch.cat([run.visual for run in runs]),
            deep_stack(runs),
        )

    def __len__(self) -> int:
        return len(self.embeddings)

    @property
    def extent(self) -> int:
        """The position of the token after these."""
        return max(0, int(self.positions.max()) + 1) if len(self) else 0

    def split(self, at: int) -> tuple["Tokens", "Tokens"]:
        seen = int(self.visual[:at].sum())
        deep = (None, None) if self.deep is None else (self.deep[:, :seen], self.deep[:, seen:])
        head = Tokens(self.embeddings[:at], self.positions[:, :at], self.visual[:at], deep[0])
        return head, Tokens(self.embeddings[at:], self.positions[:, at:] - head.extent, self.visual[at:], deep[1])

    def common(self, other: "Tokens") -> int:
        """How many leading tokens the two share."""
        most = min(len(self), len(other))
        same = (self.embeddings[:most] == other.embeddings[:most]).all(dim=1).cpu()
        same &= (self.positions[:, :most] == other.positions[:, :most]).all(dim=0)
        return int(same.long().cumprod(dim=0).sum())

    def equal(self, other: "Tokens") -> bool:
        return self.positions.equal(other.positions) and self.embeddings.equal(other.embeddings)


@dataclass(frozen=True)
class Inputs:
    """A whole prompt. The video comes first, so every question on it shares `prefix`."""

    prefix: Tokens
    rest: Tokens
    patches: Sequence[Tensor]
    """Each patch's visual tokens, as places in `prefix`."""
    query: range
    """The question and its options, as places in `rest`."""

    def __len__(self) -> int:
        return len(self.prefix) + len(self.rest)

    def whole(self) -> Tokens:
        return Tokens.joined([self.prefix, self.rest])


def deep_stack(runs: Sequence[Tokens]) -> Tensor | None:
    """The deep-stack features of all their visual tokens, in order."""
    found = [run.deep for run in runs if run.deep is not None]
    return None if not found else torch.cat(found, dim=1) if found[1:] else found[0]


def _counting(count: int) -> Tensor:
    return torch.arange(count).expand(3, -1)
