"""A run as a table, and as one offline HTML page."""

from collections.abc import Sequence
from importlib.resources import files

from inference.cases import LETTERS
from inference.evaluation.metrics import Marked, Rates, Scores
from inference.evaluation.predictions import Run
from inference.spans import Span, clock

HEADINGS = ("Cases", "Count", "Accuracy", "ShortErr")
GROUP_NAMES = {
    "linguistic": "Linguistic shortcut",
    "visual": "Visual shortcut",
    "qa": "Ordinary questions",
    "glvc": "GLVC",
}


def table_rows(scores: Scores) -> list[tuple[str, str, str, str]]:
    def row(name: str, rates: Rates) -> tuple[str, str, str, str]:
        accuracy = percent(rates.accuracy, rates.accuracy_interval)
        return name, str(rates.cases), accuracy, percent(rates.shortcut_error, rates.shortcut_error_interval)

    rows = [row("All, pooled", scores), *(row(GROUP_NAMES[name], rates) for name, rates in scores.by_type.items())]
    if overall := scores.paper_overall:
        rows.append(("Mean of the two shortcuts", "", percent(overall.accuracy), percent(overall.shortcut_error)))
    return rows


def table_notes(scores: Scores) -> list[str]:
    notes = [f"In brackets: 95% intervals, bootstrapped by {scores.intervals_by}."] if scores.cases else []
    if scores.shortcut_error is not None and scores.by_type.keys() & {"qa", "glvc"}:
        notes.append("ShortErr is over the cases that have a shortcut.")
    if None not in scores.miou.values():
        had = {True: ", with subtitles", False: ", without subtitles", None: ""}[scores.subtitles]
        clues = [*(f"mIoU@{k} {percent(value)}" for k, value in scores.miou.items()), f"IoU {percent(scores.iou)}"]
        notes.append(f"Clues{had}: {', '.join(clues)}.")
    if scores.reason_score is not None:
        notes.append(f"Reason score: {scores.reason_score:.2f}, judged by {scores.reason_model}.")
    if scores.reason_similarity is not None:
        notes.append(f"Reason similarity: {scores.reason_similarity:.2f}. For the reason score, name a --judge.")
    if steered := scores.clear:
        fired = " and ".join(f"{percent(share)} for the {probe} probe" for probe, share in steered.gates.items())
        notes.append(f"CLEAR changed {percent(steered.changed)} of the answers. Its gates fired at {fired}.")
    if scores.reason_failure:
        notes.append(f"The reasons were not compared. {scores.reason_failure}")
    counts = {
        "Missing replies, marked wrong": scores.missing,
        "Unreadable replies, marked wrong": scores.unreadable,
        "Reasons that the judge did not grade, left out": scores.ungraded_reasons,
        "Open-ended cases and cases with no key, left out": scores.without_key,
        "Predictions for ids that the dataset lacks, left out": scores.unknown_ids,
    }
    return notes + [f"{what}: {count}." for what, count in counts.items() if count]


def render_report(dataset: str, run: Run, scores: Scores, marked: Sequence[Marked]) -> str:
    import jinja2

    page: jinja2.Template = jinja2.Template(
        files(__package__).joinpath("report.html").read_text(encoding="utf-8"), autoescape=True
    )
    return page.render(
        dataset=dataset,
        model=run.model,
        method="CLEAR" if scores.clear else "baseline",
        frames=run.frames,
        subtitles=scores.subtitles,
        headings=HEADINGS,
        rows=table_rows(scores),
        notes=table_notes(scores),
        marked=marked,
        own_cases=sum(bool(each.case.provenance and run.model in each.case.provenance.models) for each in marked),
        unreviewed=sum(each.case.review == "unreviewed" for each in marked),
        letters=LETTERS,
        clock=clock,
    )


def percent(value: float | None, interval: Span | None = None) -> str:
    if value is None:
        return "-"
    return f"{value:.1%}" + (f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else "")
