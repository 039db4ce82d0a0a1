"""Equations 2 to 8 of the CLEAR paper. Hidden states have a row for each steered layer."""

from collections.abc import Sequence

import torch
from torch import Tensor


def top_clips(scores: Tensor, count: int) -> list[int]:
    """Equation 2, in time order."""
    return sorted(scores.argsort(descending=True, stable=True)[:count].tolist())


def clip_scores(attention: Tensor, clips: Sequence[Tensor]) -> Tensor:
    """Equation 3. `attention` is each token's mean attention from the query's tokens, and a clip is the places of its
    visual tokens."""
    return torch.stack([attention[tokens].mean() for tokens in clips])


def residuals(full: Tensor, probe: Tensor) -> Tensor:
    """Equation 5."""
    return full - probe


def corrections(full: Tensor, probes: Sequence[Tensor], alpha: float, tau: float) -> Tensor:
    """What equation 6 adds to the decision token's state at each layer."""
    gated = (alpha * gates(full, probe, tau)[:, None] * residuals(full, probe) for probe in probes)
    return sum(gated, torch.zeros_like(full))


def gates(full: Tensor, probe: Tensor, tau: float) -> Tensor:
    """Equation 7."""
    return distances(full, probe) > tau


def distances(full: Tensor, probe: Tensor) -> Tensor:
    """Equation 8."""
    return 1 - torch.cosine_similarity(full, probe, dim=-1)
