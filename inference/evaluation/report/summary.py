"""A run's scores in words."""

from collections.abc import Sequence
from typing import NamedTuple

from inference.evaluation.failures import Cause
from inference.evaluation.metrics import Marked, Rates, Scores
from inference.evaluation.predictions import Run
from inference.spans import Span

HEADINGS = ("Cases", "Count", "Accuracy", "ShortErr")
GROUP_NAMES = {
    "linguistic": "Linguistic shortcut",
    "visual": "Visual shortcut",
    "qa": "Ordinary questions",
    "glvc": "GLVC",
}
_LONGER = "The memory was trained on shorter videos than those of {} of these cases, and may fail on them."
_LONGEST_CAUSE = 300
_RECORDS_SHOWN, _MOST_GROUPS = 3, 20


class Wording(NamedTuple):
    short: str
    full: str


CAUSES: dict[Cause, Wording] = {
    "evidence_missed": Wording("Evidence not sampled", "No sampled frame fell in the evidence"),
    "evidence_partly_seen": Wording("Evidence partly seen", "Only part of the evidence was seen"),
    "followed_shortcut": Wording("Saw it, took shortcut", "It saw the evidence and followed the shortcut"),
    "misread_evidence": Wording("Saw it, other error", "It saw the evidence and gave another wrong answer"),
    "no_answer": Wording("No answer", "The reply was missing or named no option"),
    "unknown": Wording("Not known", "Not known: the evidence or the sampled frames are not recorded"),
}


def groups_of(scores: Scores) -> dict[str, Rates]:
    """Each type of case by its name, in the paper's order."""
    return {name: scores.by_type[kind] for kind, name in GROUP_NAMES.items() if kind in scores.by_type}


def table_rows(scores: Scores) -> list[tuple[str, str, str, str]]:
    def row(name: str, rates: Rates) -> tuple[str, str, str, str]:
        accuracy = percent(rates.accuracy, rates.accuracy_interval)
        return name, str(rates.cases), accuracy, percent(rates.shortcut_error, rates.shortcut_error_interval)

    rows = [row("All, pooled", scores), *(row(name, rates) for name, rates in groups_of(scores).items())]
    if overall := scores.paper_overall:
        rows.append(("Mean of the two shortcuts", "", percent(overall.accuracy), percent(overall.shortcut_error)))
    return rows


def table_notes(scores: Scores) -> list[str]:
    """The lines that follow the table in a terminal."""
    notes = [*rate_notes(scores), *_benchmark_notes(scores), *open_ended_notes(scores)]
    notes += [*_clue_notes(scores), *reason_notes(scores)]
    if rotation := scores.rotation:
        notes.append(
            f"With the options rotated: accuracy {percent(rotation.accuracy)}, right every time "
            f"{percent(rotation.always_right)}, the same option every time {percent(rotation.consistent)}."
        )
    notes += clear_notes(scores) + [_LONGER.format(scores.beyond_training)] * bool(scores.beyond_training)
    if counts := failure_counts(scores):
        wrong = sum(counts.values())
        notes.append("Why the wrong answers were wrong:")
        notes += [f"  {CAUSES[cause].full}: {count} ({count / wrong:.0%})." for cause, count in counts.items()]
    notes += left_out_notes(scores)
    for what, records in odd_records(scores).items():
        more = len(records) - _RECORDS_SHOWN
        notes += [f"{what}: {len(records)}.", *(f"  {each}" for each in records[:_RECORDS_SHOWN])]
        notes += [f"  ... and {more} more, which --json lists"] * (more > 0)
    return notes


def run_warnings(run: Run, marked: Sequence[Marked]) -> list[str]:
    own = sum(bool(each.case.provenance and run.model in each.case.provenance.models) for each in marked)
    unreviewed = sum(each.case.review == "unreviewed" for each in marked)
    longer = sum(bool(each.prediction and each.prediction.beyond_training) for each in marked)
    warnings = {
        _LONGER.format(longer): longer,
        f"{run.model} helped to mine or probe {own} of these cases, so the set is biased against it.": own,
        f"No person has reviewed {unreviewed} of these cases.": unreviewed,
    }
    return [text for text, count in warnings.items() if count]


def odd_records(scores: Scores) -> dict[str, list[str]]:
    records = {
        "Records that could not be used, left out": scores.skipped,
        "Records that were kept though odd": scores.benchmark.notes if scores.benchmark else [],
    }
    return {what: lines for what, lines in records.items() if lines}


def open_ended_notes(scores: Scores) -> list[str]:
    if not (open_ended := scores.open_ended):
        return []
    judged = "To mark them, name a --judge."
    if open_ended.judge:
        judged = f"{open_ended.judge} judged {percent(open_ended.accuracy)} right"
        judged += f", and {open_ended.not_attempted} not attempted." if open_ended.not_attempted else "."
    return [
        f"Open-ended answers: {open_ended.cases}, of which {percent(open_ended.exact_match)} match exactly. {judged}"
    ]


def rate_notes(scores: Scores) -> list[str]:
    notes = []
    if scores.cases:
        by_case = [name for name, rates in groups_of(scores).items() if rates.intervals_by == "case"]
        but = (
            f"; by case, for lack of videos: {', '.join(by_case)}" if scores.intervals_by == "video" and by_case else ""
        )
        notes.append(f"In brackets: 95% intervals, bootstrapped by {scores.intervals_by}{but}.")
    if scores.shortcut_error is not None and scores.by_type.keys() & {"qa", "glvc"}:
        notes.append("ShortErr is over the cases that have a shortcut.")
    return notes


def clue_figures(scores: Scores) -> dict[str, float | None]:
    """Empty where no case has clues."""
    if None in scores.miou.values():
        return {}
    return {f"mIoU@{k}": value for k, value in scores.miou.items()} | {"IoU": scores.iou}


def with_subtitles(scores: Scores) -> str:
    return {True: ", with subtitles", False: ", without subtitles", None: ""}[scores.subtitles]


def reason_notes(scores: Scores) -> list[str]:
    notes = []
    if scores.reason_score is not None:
        notes.append(f"Reason score: {scores.reason_score:.2f}, judged by {scores.reason_model}.")
    if scores.reason_similarity is not None:
        notes.append(f"Reason similarity: {scores.reason_similarity:.2f}. For the reason score, name a --judge.")
    if scores.reason_failure:
        notes.append(f"The reasons were not compared. {scores.reason_failure}")
    return notes


def clear_notes(scores: Scores) -> list[str]:
    if not (steered := scores.clear):
        return []
    fired = ", ".join(f"{probe} probe {percent(share)}" for probe, share in steered.gates.items())
    idle = " So this is the baseline. CLEAR needs 4 frames or more, and perhaps a tau from `reelproof calibrate`."
    return [
        f"CLEAR changed {percent(steered.changed)} of the answers. Layers at which a gate fired: {fired or 'none'}."
        + idle * (not any(steered.gates.values()))
    ]


def failure_counts(scores: Scores) -> dict[Cause, int]:
    """Empty where nothing is known of what the model saw of the evidence."""
    counts = {cause: count for cause in CAUSES if (count := scores.failures.get(cause))}
    return counts if counts.keys() - {"unknown", "no_answer"} else {}


def left_out_notes(scores: Scores) -> list[str]:
    ungraded = scores.open_ended.ungraded if scores.open_ended else 0
    counts = {
        "Missing replies, never marked right": scores.missing,
        **{
            f"  Of those, {cause[:_LONGEST_CAUSE]}": count
            for cause, count in [*scores.missing_because.items()][:_RECORDS_SHOWN]
        },
        "The same command asks again for": sum(scores.missing_because.values()),
        "Cases that had no subtitles to give": scores.without_subtitles,
        "Unreadable replies, marked wrong": scores.unreadable,
        "Cases with no readable time clue, whose IoU is 0": scores.without_clues,
        "Reasons that the judge did not grade, left out": scores.ungraded_reasons,
        "Answers that the judge did not grade, left out": ungraded,
        "Cases with no key, or open-ended with no judge, left out": scores.without_key - ungraded,
        "Predictions for ids that the dataset lacks, left out": scores.unknown_ids,
    }
    held_back = ["The release holds its answers back. Whoever has them can run `reelproof score --answers FILE`."]
    return [f"{what}: {count}." for what, count in counts.items() if count] + held_back * scores.held_back


def percent(value: float | None, interval: Span | None = None) -> str:
    if value is None:
        return "-"
    return f"{value:.1%}" + (f" ({100 * interval[0]:.1f} to {100 * interval[1]:.1f})" if interval else "")


def _benchmark_notes(scores: Scores) -> list[str]:
    if not (benchmark := scores.benchmark):
        return []
    figures = ", ".join(f"{name} {percent(value)}" for name, value in benchmark.figures.items())
    return [f"{benchmark.name}: {figures}. {benchmark.rule}"] + [
        f"  By {facet}: {', '.join(f'{name} {percent(group.score)}' for name, group in groups.items())}."
        for facet, groups in benchmark.breakdown.items()
        if 0 < len(groups) <= _MOST_GROUPS and any(group.score is not None for group in groups.values())
    ]


def _clue_notes(scores: Scores) -> list[str]:
    figures = ", ".join(f"{name} {percent(value)}" for name, value in clue_figures(scores).items())
    return [f"Clues{with_subtitles(scores)}: {figures}."] if figures else []
