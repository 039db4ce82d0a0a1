"""The CLEAR paper's studies. Every variant is a run of its own, and those on the same frames share their passes."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from inference.causes import explain
from inference.clear.steering import Steering
from inference.errors import ReelproofError
from inference.evaluation.evaluator import Evaluator
from inference.evaluation.metrics import Marked, Scores
from inference.evaluation.predictions import MOST_FRAMES

StudyName = Literal["probes", "alpha", "layers", "frames", "tau"]
PAPER_STUDIES: tuple[StudyName, ...] = ("probes", "alpha", "layers", "frames")

_ALPHAS = (0.05, 0.1, 0.15, 0.25, 0.35)
_TAUS = (0.0, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.2, 0.3)
_BLOCKS = tuple((first / 36, (first + 8) / 36) for first in (4, 12, 20, 28))


@dataclass(frozen=True)
class Variant:
    """A steering of None is the baseline."""

    frames: int
    steering: Steering | None = None

    @property
    def folder_name(self) -> str:
        if not (each := self.steering):
            return f"{self.frames}-frames-baseline"
        block = "-".join(f"{100 * share:.0f}" for share in each.block)
        return f"{self.frames}-frames-{'-'.join(each.probes)}-alpha-{each.alpha}-tau-{each.tau}-depth-{block}"


@dataclass(frozen=True)
class Outcome:
    variant: Variant
    folder: Path
    scores: Scores
    marked: Sequence[Marked]


def variants_of(study: StudyName, frames: int, steering: Steering, values: Sequence[float] = ()) -> list[Variant]:
    """Each baseline comes before the variants that are compared with it. `values` replace the paper's."""
    if study == "frames":
        if not all(1 <= value <= MOST_FRAMES and value % 1 == 0 for value in values):
            raise ReelproofError(f"Frame budgets are whole numbers from 1 to {MOST_FRAMES}.")
        budgets = sorted({*map(int, values)} or {max(1, frames // part) for part in (8, 4, 2, 1)})
        return [Variant(budget, each) for budget in budgets for each in (None, steering)]
    if values and study in ("probes", "layers"):
        raise ReelproofError(f"The {study} study takes no values.")
    changes: dict[str, list[dict[str, object]]] = {
        "probes": [{"probes": probes} for probes in (["question"], ["salient"], ["question", "salient"])],
        "alpha": [{"alpha": alpha} for alpha in sorted({*values} - {0} or _ALPHAS)],
        "layers": [{"block": block} for block in _BLOCKS],
        "tau": [{"tau": tau} for tau in sorted({*values} or _TAUS)],
    }
    try:
        steerings = [Steering.model_validate(steering.model_dump() | change) for change in changes[study]]
    except ValidationError as error:
        raise ReelproofError(explain(error)) from None
    return [Variant(frames, each) for each in (None, *steerings)]


def run_variants(evaluator: Evaluator, out: Path, variants: Sequence[Variant]) -> dict[Variant, Outcome]:
    """A variant that `out` already holds is not run again."""
    if all(case.key_text is None for case in evaluator.dataset.cases):
        raise ReelproofError(f"{evaluator.dataset.path}: has no answers, and a study needs them.")
    folders = {
        variant: evaluator.folder(out / "runs" / variant.folder_name, variant.frames, variant.steering)
        for variant in dict.fromkeys(variants)
    }
    evaluator.fill(list(folders.values()))
    return {variant: Outcome(variant, folder.path, *evaluator.finish(folder)) for variant, folder in folders.items()}


def best_tau(outcomes: Sequence[Outcome]) -> float:
    """The highest accuracy; then the lowest ShortErr; then the nearest to the paper's."""
    return min(
        (
            -(each.scores.accuracy or 0),
            each.scores.shortcut_error or 0,
            abs(steering.tau - Steering().tau),
            steering.tau,
        )
        for each in outcomes
        if (steering := each.variant.steering)
    )[-1]
