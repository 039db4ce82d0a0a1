"""A run's row of Table 3 in the S-MME paper: accuracy and ShortErr for each type of shortcut, and their mean."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from inference.evaluation.bootstrap import resampled_sums, units_of
from inference.evaluation.metrics import Marked, Rates, Scores
from inference.evaluation.paired import RESAMPLES
from inference.spans import Span

RATES = {"accuracy": "Accuracy", "shortcut_error": "ShortErr"}
_TYPES = {"linguistic": "Linguistic", "visual": "Visual"}


class Estimate(BaseModel):
    """A fraction, with its 95% interval where it has one."""

    value: float | None
    interval: Span | None = None


def rates_of(rates: Rates) -> dict[str, Estimate]:
    return {
        "accuracy": Estimate(value=rates.accuracy, interval=rates.accuracy_interval),
        "shortcut_error": Estimate(value=rates.shortcut_error, interval=rates.shortcut_error_interval),
    }


def paper_row(scores: Scores, marked: Sequence[Marked]) -> dict[str, dict[str, Estimate]]:
    """Empty without S-MME cases. Overall needs both types."""
    row = {name: rates_of(scores.by_type[kind]) for kind, name in _TYPES.items() if kind in scores.by_type}
    if overall := scores.paper_overall:
        row["Overall"] = {
            rate: Estimate(value=getattr(overall, rate), interval=span or _between([it[rate] for it in row.values()]))
            for rate, span in zip(RATES, _intervals_of_means(marked), strict=True)
        }
    return row


def _intervals_of_means(marked: Sequence[Marked]) -> list[Span | None]:
    """Both types are resampled together, since they share videos. None where every resample is the same."""
    smme = [(each, each.case.shortcut) for each in marked if each.keyed and each.case.kind == "smme"]
    units, _ = units_of([each.case.video for each, _ in smme])
    types = np.array([shortcut is not None and shortcut.type == "visual" for _, shortcut in smme], dtype=np.intp)
    tallies = np.zeros((units.max() + 1, len(_TYPES), 3))
    np.add.at(tallies, (units, types), [(1, each.right, each.took_shortcut) for each, _ in smme])
    draws = resampled_sums(tallies, RESAMPLES)
    draws = draws[draws[:, :, 0].all(axis=1)]
    ends = np.quantile((draws[:, :, 1:] / draws[:, :, :1]).mean(axis=1), [0.025, 0.975], axis=0)
    return [(low, high) if low < high else None for low, high in ends.T.tolist()]


def _between(estimates: Sequence[Estimate]) -> Span:
    lows, highs = zip(*(each.interval or (0.0, 1.0) for each in estimates), strict=True)
    return fmean(lows), fmean(highs)
