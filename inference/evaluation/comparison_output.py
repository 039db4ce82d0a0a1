"""A comparison as tables and plots."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from inference.evaluation.comparison import ComparedRun, Comparison
from inference.evaluation.paper_table import RATES, Estimate, rates_of
from inference.evaluation.plots import Series, bar_plot
from inference.evaluation.report.summary import clue_figures, groups_of, left_out_notes, open_ended_notes, rate_notes
from inference.evaluation.tabulating import SUFFIXES, Heading, Table, TableFormat
from inference.spans import Span
from inference.whole_files import write_whole

_MARKS = {"accuracy": "Acc.↑", "shortcut_error": "ShortErr↓"}


def tables(comparison: Comparison, *, narrow: bool = False) -> list[Table]:
    """The paper's Table 3, the scores over all cases, and the paired tests; each where it applies. `narrow` puts the
    intervals on a line of their own, to fit a page or a terminal."""
    runs, first = comparison.runs, comparison.runs[0]
    overall = ["Overall is the unweighted mean of the two types of shortcut."] * ("Overall" in first.paper_table)
    notes = [f"In percent. Cases: {first.scores.cases}.", *rate_notes(first.scores), *_caveats(comparison)]
    made = [
        _estimates(runs, [_paper_columns(each) for each in runs], narrow, overall),
        _estimates(runs, [_pooled_columns(each) for each in runs], narrow, notes),
        _tests(runs),
    ]
    return [table for table in made if table.rows]


def figures(comparison: Comparison) -> Table:
    """Everything in one table for a spreadsheet: a row for each run, and a plain number in each cell."""
    rows = [dict(_figures(each)) for each in comparison.runs]
    headings = list(dict.fromkeys(name for row in rows for name in row))
    return Table(headings, [[row.get(name) for name in headings] for row in rows])


def rendered(comparison: Comparison, format: TableFormat) -> str:
    if format == "csv":
        return figures(comparison).csv()
    return "\n".join(table.render(format) for table in tables(comparison, narrow=format == "latex"))


def plots(comparison: Comparison) -> dict[str, str]:
    """For accuracy and for ShortErr, a bar for each run in each type of case."""
    made = {}
    for rate, label in RATES.items():
        by_run = [{name: rates_of(it)[rate] for name, it in groups_of(each.scores).items()} for each in comparison.runs]
        if groups := [name for name, estimate in by_run[0].items() if estimate.value is not None]:
            bars = [[its.get(group) or Estimate(value=None) for group in groups] for its in by_run]
            series = [
                Series(each.name, [bar.value for bar in its], [bar.interval for bar in its])
                for each, its in zip(comparison.runs, bars, strict=True)
            ]
            made[rate] = bar_plot(groups, series, title=f"{label}, with 95% intervals", y_label=label)
    return made


def write_comparison(comparison: Comparison, out: Path) -> list[Path]:
    files = {f"comparison{suffix}": rendered(comparison, format) for format, suffix in SUFFIXES.items()}
    files["comparison.json"] = comparison.model_dump_json(indent=2) + "\n"
    files |= {f"{rate}.svg": svg for rate, svg in plots(comparison).items()}
    for name, text in files.items():
        write_whole(out / name, text)
    return [out / name for name in files]


def _paper_columns(run: ComparedRun) -> dict[Heading, Estimate]:
    return {(group, _MARKS[rate]): each for group, rates in run.paper_table.items() for rate, each in rates.items()}


def _pooled_columns(run: ComparedRun) -> dict[Heading, Estimate]:
    scores = run.scores
    columns: dict[Heading, Estimate] = {("All cases", _MARKS[rate]): each for rate, each in rates_of(scores).items()}
    if scores.benchmark and scores.benchmark.figures:
        name, value = next(iter(scores.benchmark.figures.items()))
        columns[scores.benchmark.name, name] = Estimate(value=value)
    columns |= {("GLVC", name): Estimate(value=value) for name, value in clue_figures(scores).items()}
    columns["GLVC", "Reason"] = Estimate(value=scores.reason_score)
    columns["Open-ended", "Exact"] = Estimate(value=scores.open_ended.exact_match if scores.open_ended else None)
    columns["Rotated", "Acc.↑"] = Estimate(value=scores.rotation.accuracy if scores.rotation else None)
    return {heading: each for heading, each in columns.items() if each.value is not None}


def _estimates(
    runs: Sequence[ComparedRun], columns: Sequence[Mapping[Heading, Estimate]], narrow: bool, notes: Sequence[str]
) -> Table:
    headings, rows = list(dict.fromkeys(heading for its in columns for heading in its)), []
    for run, its in zip(runs, columns, strict=True) if headings else ():
        cells = [its.get(heading) or Estimate(value=None) for heading in headings]
        values = ["-" if each.value is None else f"{100 * each.value:.1f}" for each in cells]
        spans = [each.interval for each in cells]
        if not narrow:
            rows.append([run.name, *(f"{it} {_interval(span)}" for it, span in zip(values, spans, strict=True))])
            continue
        name, _, rest = run.name.partition(", ") if any(spans) else (run.name, "", "")
        rows.append([name, *values])
        if any(spans):
            rows.append([rest, *(f"{100 * span[0]:.1f}–{100 * span[1]:.1f}" if span else "" for span in spans)])
    if narrow:
        notes = [note.replace("In brackets", "Under each figure") for note in notes]
    return Table(["Run", *headings], rows, notes)


def _tests(runs: Sequence[ComparedRun]) -> Table:
    several = len(runs) > 2
    tests = [(run, rate, run.against_first[rate]) for rate in RATES for run in runs if rate in run.against_first]
    rows: list[list[str | float]] = [
        [
            run.name,
            RATES[rate],
            f"{100 * test.difference:+z.1f} {_interval(test.interval)}",
            test.gained,
            test.lost,
            *map(_p, [test.p_value, test.corrected_p_value][: 1 + several]),
        ]
        for run, rate, test in tests
    ]
    units = " and ".join(dict.fromkeys(test.by for *_, test in tests))
    notes = [
        f"Differences are in points from the first run ({runs[0].name}), paired case by case. Their 95% intervals are"
        f" bootstrapped, or exact where all changed alike, and p is from an exact two-sided permutation test, by"
        f" {units}.",
        "Gained and lost count the cases that a rate has in one run alone, so for ShortErr a gain is for the worse.",
    ]
    if "case" in units:
        notes.append("With under 10 videos, cases are taken as independent. The result may not hold on other videos.")
    notes += [f"Holm is p corrected for testing {len(runs) - 1} runs."] * several
    return Table(["Run", "Rate", "Difference", "Gained", "Lost", "p", *["Holm"] * several], rows, notes)


def _caveats(comparison: Comparison) -> Iterator[str]:
    """One that holds for every run is said once."""
    first = comparison.runs[0].scores
    said = [open_ended_notes(each.scores) + left_out_notes(each.scores) for each in comparison.runs]
    yield from (shared := [note for note in said[0] if all(note in its for its in said)])
    for run, its in zip(comparison.runs, said, strict=True):
        yield from (f"{run.name}: {note}" for note in its if note not in shared)
    if first.benchmark:
        yield f"{first.benchmark.name}: {first.benchmark.rule}"
    if first.skipped:
        yield f"Records that could not be used, left out: {len(first.skipped)}."
    yield from comparison.warnings


def _figures(run: ComparedRun) -> Iterator[tuple[str, str | float | None]]:
    def estimate(name: str, value: float | None, interval: Span | None) -> Iterator[tuple[str, float | None]]:
        yield name, None if value is None else round(100 * value, 2)
        if interval:
            yield from ((f"{name} low", round(100 * interval[0], 2)), (f"{name} high", round(100 * interval[1], 2)))

    yield from {"Run": run.name, "Folder": run.folder, "Model": run.run.model}.items()
    yield "Cases", run.scores.cases
    for heading, each in (_paper_columns(run) | _pooled_columns(run)).items():
        yield from estimate(" ".join(heading).replace("Acc.↑", "Accuracy").rstrip("↓"), each.value, each.interval)
    yield "Intervals by", run.scores.intervals_by
    for rate, test in run.against_first.items():
        yield from estimate(f"{RATES[rate]} difference", test.difference, test.interval)
        yield f"{RATES[rate]} gained", test.gained
        yield f"{RATES[rate]} lost", test.lost
        yield f"{RATES[rate]} p", f"{test.p_value:.4g}"
        yield f"{RATES[rate]} p Holm", f"{test.corrected_p_value:.4g}"


def _interval(span: Span | None) -> str:
    return f"({100 * span[0]:z.1f} to {100 * span[1]:z.1f})" if span else ""


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"
