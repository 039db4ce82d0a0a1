"""A study as a table and plots."""

from collections.abc import Sequence
from pathlib import Path

from inference.evaluation.metrics import Rates, Scores
from inference.evaluation.paired import holm, paired
from inference.evaluation.paper_table import RATES
from inference.evaluation.plots import Series, bar_plot, line_plot
from inference.evaluation.report import percent
from inference.evaluation.studies import Outcome, StudyName
from inference.evaluation.tabulating import SUFFIXES, Heading, Table
from inference.whole_files import write_whole

_TITLES = {
    "probes": "The probes",
    "alpha": "Strength α",
    "layers": "Steered layers",
    "frames": "Frames",
    "tau": "Threshold τ",
}
_PROBES: dict[tuple[str, ...], str] = {("question",): "Q-only", ("salient",): "S-only"}


def write_study(study: StudyName, outcomes: Sequence[Outcome], out: Path) -> Table:
    """The table in each format, and a plot for each rate."""
    table = table_of(study, outcomes)
    for format, suffix in SUFFIXES.items():
        write_whole(out / f"{study}{suffix}", (_numbers(study, outcomes) if format == "csv" else table).render(format))
    for rate, name in RATES.items():
        if getattr(outcomes[0].scores, rate) is not None:
            write_whole(out / f"{study}-{name.lower()}.svg", _plot(study, outcomes, rate))
    return table


def table_of(study: StudyName, outcomes: Sequence[Outcome]) -> Table:
    first = outcomes[0].scores
    rates = [rate for rate in RATES if rate == "accuracy" or first.shortcut_error is not None]
    types = [name for name in ("linguistic", "visual") if name in first.by_type and study == "probes"]
    baselines = {each.variant.frames: each for each in outcomes if not each.variant.steering}
    gains = {
        each.variant: gain
        for each in outcomes
        if each.variant.steering and (gain := paired(baselines[each.variant.frames].marked, each.marked).accuracy)
    }
    p_values = dict(zip(gains, holm([gain.p_value for gain in gains.values()]), strict=True))

    def row(outcome: Outcome) -> list[str | None]:
        scores, gain, steered = outcome.scores, gains.get(outcome.variant), outcome.scores.clear
        return [
            label_of(study, outcome),
            *(percent(getattr(scores.by_type[name], rate)) for name in types for rate in RATES),
            *(percent(*_rate(scores, rate)) for rate in rates),
            f"{100 * gain.difference:+.1f}" if gain else None,
            f"{p_values[outcome.variant]:.3f}" if gain else None,
            percent(steered.changed) if steered else None,
            percent(sum(steered.gates.values()) / len(steered.gates)) if steered else None,
        ]

    headings: list[Heading] = [_TITLES[study], *((name.title(), rate) for name in types for rate in RATES.values())]
    headings += [
        *(("Pooled", RATES[rate]) if types else RATES[rate] for rate in rates),
        "Gain",
        "p",
        "Changed",
        "Gates",
    ]
    notes = [
        f"{first.cases} cases. In brackets: 95% intervals, bootstrapped by {first.intervals_by}.",
        "Gain is in points of accuracy over the baseline, and p its paired test, with Holm's correction.",
        "Changed is the share of answers that CLEAR changed, and Gates the share of its gates that fired.",
    ]
    return Table(headings, [row(each) for each in outcomes], notes)


def _numbers(study: StudyName, outcomes: Sequence[Outcome]) -> Table:
    """A number in each cell, in percent."""

    def cells(scores: Scores) -> dict[str, float | None]:
        found: dict[str, float | None] = {}
        for group, rates in {"pooled": scores, **scores.by_type}.items():
            for rate in RATES:
                value, interval = _rate(rates, rate)
                if interval:
                    found |= dict(
                        zip((f"{group}_{rate}{end}" for end in ("", "_low", "_high")), (value, *interval), strict=True)
                    )
        return found | {"changed": scores.clear.changed if scores.clear else None}

    rows = [cells(each.scores) for each in outcomes]
    return Table(
        [study, *rows[0]],
        [
            [label_of(study, outcome), *(each and round(100 * each, 2) for each in row.values())]
            for outcome, row in zip(outcomes, rows, strict=True)
        ],
    )


def label_of(study: StudyName, outcome: Outcome) -> str:
    steering = outcome.variant.steering
    if study == "frames":
        return f"{outcome.variant.frames}, {'CLEAR' if steering else 'baseline'}"
    if not steering:
        return "Baseline"
    if study == "layers":
        traces = (each.prediction.clear for each in outcome.marked if each.prediction and each.prediction.clear)
        layers = next(traces, {"layers": ["?"]})["layers"]
        return f"{layers[0]} to {layers[-1]}"
    return _PROBES.get(steering.probes, "CLEAR") if study == "probes" else f"{getattr(steering, study):g}"


def _rate(rates: Rates, rate: str) -> tuple[float | None, tuple[float, float] | None]:
    return getattr(rates, rate), getattr(rates, f"{rate}_interval")


def _plot(study: StudyName, outcomes: Sequence[Outcome], rate: str) -> str:
    def series(name: str, some: Sequence[Outcome]) -> Series:
        values, intervals = zip(*(_rate(each.scores, rate) for each in some), strict=True)
        return Series(name, values, intervals)

    name, axis = RATES[rate], _TITLES[study]
    steered = [each for each in outcomes if each.variant.steering]
    if study in ("probes", "layers"):
        return bar_plot(
            [label_of(study, each) for each in outcomes], [series(name, outcomes)], title=axis, y_label=name
        )
    if study == "frames":
        lines = [series("Baseline", [each for each in outcomes if not each.variant.steering]), series("CLEAR", steered)]
        budgets = [each.variant.frames for each in steered]
        return line_plot(budgets, lines, x_label=axis, y_label=name, bands=False, log_x=True)
    values, level = [getattr(each.variant.steering, study) for each in steered], getattr(outcomes[0].scores, rate)
    return line_plot(values, [series("CLEAR", steered)], x_label=axis, y_label=name, level=("Baseline", level))
