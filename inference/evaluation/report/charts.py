"""The plots of one run."""

from collections.abc import Sequence

import numpy as np

from inference.evaluation.metrics import Marked, Scores
from inference.evaluation.plots import Series, bar_plot, line_plot
from inference.evaluation.predictions import Run
from inference.evaluation.report.summary import CAUSES, failure_counts, groups_of


def rates_plot(scores: Scores) -> str | None:
    """None where there would be one bar or none."""
    groups = list(groups_of(scores).values())
    if len(groups) < 2 and scores.shortcut_error is None:
        return None
    series = [Series("Accuracy", [each.accuracy for each in groups], [each.accuracy_interval for each in groups])]
    if scores.shortcut_error is not None:
        errors = [each.shortcut_error for each in groups]
        series.append(Series("ShortErr", errors, [each.shortcut_error_interval for each in groups]))
    title = f"{' and '.join(each.name for each in series)} by type, with 95% intervals"
    return bar_plot(list(groups_of(scores)), series, title=title, y_label="Share of cases")


def failures_plot(scores: Scores) -> str:
    counts = failure_counts(scores)
    names, series = [CAUSES[cause].short for cause in counts], Series("Wrong answers", list(counts.values()))
    return bar_plot(names, [series], title="Wrong answers by cause", y_label="Cases", percent=False)


def clear_plots(run: Run, marked: Sequence[Marked]) -> list[str]:
    """Distances by layer against tau, and how often each gate fired."""
    traces = [each.prediction.clear for each in marked if each.prediction and each.prediction.clear]
    if not traces or not traces[0]["gates"]:
        return []
    layers, distances, gates = traces[0]["layers"], [], []
    for probe in traces[0]["gates"]:
        name = f"{probe.capitalize()} probe"
        gates.append(Series(name, np.mean([each["gates"][probe] for each in traces], axis=0).tolist()))
        # A state that overflowed has no distance.
        values = np.array([each["distances"][probe] for each in traces], dtype=float)
        if len(values := values[np.isfinite(values).all(axis=1)]):
            low, median, high = np.quantile(values, [0.1, 0.5, 0.9], axis=0).tolist()
            distances.append(Series(name, median, list(zip(low, high, strict=True))))
    return [
        line_plot(
            layers,
            distances,
            title="Distance from the full view: median, and middle 80% of cases",
            x_label="Layer",
            y_label="Cosine distance",
            percent=False,
            level=(f"tau = {run.steering.tau:g}", run.steering.tau) if run.steering else None,
        ),
        line_plot(layers, gates, title="How often each gate fired", x_label="Layer", y_label="Share of cases"),
    ]
