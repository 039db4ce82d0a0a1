"""Accuracy, ShortErr, mIoU@k and plain IoU."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from pydantic import BaseModel

from inference.cases import Case
from inference.causes import listing
from inference.clue_overlap import TOLERANCES, clue_iou, predicted_clues, temporal_iou
from inference.errors import ReelproofError
from inference.evaluation.bootstrap import FEWEST_VIDEOS, ratio_interval
from inference.evaluation.failures import Cause, cause_of
from inference.evaluation.predictions import NO_SUBTITLES, Prediction
from inference.evaluation.rotation import Rotated, rotation_scores
from inference.replies import chosen_option
from inference.spans import Span

_RESAMPLES = 2000


@dataclass(frozen=True)
class Marked:
    """A case beside what was said of it. A missing or unreadable reply has no choice, and is wrong."""

    case: Case
    prediction: Prediction | None
    choice: int | None
    grade: bool | None = None
    """A judge's verdict, or that of a benchmark's own rule. It outranks the choice."""

    @property
    def reply(self) -> str | None:
        return self.prediction.reply if self.prediction else None

    @property
    def keyed(self) -> bool:
        """Whether the answer could be marked."""
        return self.case.answer is not None or self.grade is not None

    @property
    def cause(self) -> Cause | None:
        """Why the answer was wrong, if it was."""
        if self.right or not self.keyed:
            return None
        if not (self.reply or "").strip():
            return "no_answer"
        made = self.prediction
        return cause_of(self.case, self.choice, made.frame_times if made else None, made.window if made else None)

    @property
    def right(self) -> bool:
        if self.grade is not None:
            return self.grade
        if self.choice is None or not self.case.options:
            return False
        # A key that was published as text is right in each place where the options repeat it.
        repeats_key = self.case.options[self.choice] == self.case.key_text == self.case.answer_text
        return self.choice == self.case.answer or (repeats_key and self.keyed)

    @property
    def took_shortcut(self) -> bool:
        return self.case.shortcut is not None and self.choice == self.case.shortcut.distractor


class Rates(BaseModel):
    """Fractions, each with its 95% bootstrap interval. A rate over no cases is null."""

    cases: int
    accuracy: float | None
    accuracy_interval: Span | None
    shortcut_error: float | None
    shortcut_error_interval: Span | None
    intervals_by: str


class PaperOverall(BaseModel):
    """The unweighted mean of the two shortcut types, as in the Overall column of the S-MME paper."""

    accuracy: float
    shortcut_error: float


class Steered(BaseModel):
    """The share of answers whose first token CLEAR changed, and of layers at which each probe's gate fired."""

    changed: float
    gates: dict[str, float]


class Group(BaseModel):
    cases: int
    score: float | None


class Benchmark(BaseModel):
    """A public benchmark's scores by its own rule, as fractions. The first figure is the one that papers report."""

    name: str
    rule: str
    figures: dict[str, float | None]
    breakdown: dict[str, dict[str, Group]]
    notes: list[str] = []
    """What is odd about records that were kept."""


class OpenEnded(BaseModel):
    """The cases with an `answer_text` and no options. Only a judge's grades count towards the other rates."""

    cases: int
    exact_match: float
    """The share of answers with the key's words, but for case, punctuation and articles."""
    judge: str | None = None
    accuracy: float | None = None
    not_attempted: int = 0
    ungraded: int = 0
    """Answers that the judge's reply was of no use for. They are left out."""


class Scores(Rates):
    miou: dict[str, float | None]
    iou: float | None
    reason_score: float | None = None
    """From a judge, if one was named."""
    reason_similarity: float | None = None
    reason_model: str | None = None
    reason_failure: str | None = None
    ungraded_reasons: int = 0
    subtitles: bool | None
    """Whether the model had subtitles, where its predictions say."""
    clear: Steered | None
    beyond_training: int
    """The cases that were longer than VideoDetective's memory was trained for."""
    rotation: Rotated | None
    failures: dict[Cause, int]
    """The wrong answers, by cause."""
    open_ended: OpenEnded | None = None
    benchmark: Benchmark | None = None
    skipped: list[str] = []
    """Records of a public benchmark that could not be used, each with its cause."""
    missing: int
    missing_because: dict[str, int]
    without_subtitles: int
    """In a run with subtitles, the cases that had none."""
    unreadable: int
    without_clues: int = 0
    """Of the GLVC cases with evidence, those for which no time could be read."""
    without_key: int
    held_back: bool = False
    """Whether that is because the release holds its answers back."""
    unknown_ids: int
    by_type: dict[str, Rates]
    paper_overall: PaperOverall | None


def mark(cases: Sequence[Case], predictions: Mapping[str, Prediction]) -> list[Marked]:
    stale = [
        f"{case.id}: its prediction was made for another question or other options"
        for case in cases
        if case.id in predictions and predictions[case.id].case_hash not in (None, case.digest())
    ]
    if stale:
        raise ReelproofError(listing(stale) + "\nScore against the dataset that was evaluated, or run eval again.")
    pairs = [(case, predictions.get(case.id)) for case in cases]
    return [
        Marked(case, made, chosen_option(made.reply, case.options) if made and made.reply and case.options else None)
        for case, made in pairs
    ]


def score(cases: Sequence[Case], predictions: Mapping[str, Prediction]) -> Scores:
    return scores_of(mark(cases, predictions), predictions)


def scores_of(marked: Sequence[Marked], predictions: Mapping[str, Prediction]) -> Scores:
    """Cases with no key to mark against are counted in `without_key` and left out of the rates."""
    cases = [each.case for each in marked]
    ids = {case.id for case in cases}
    if ids.isdisjoint(predictions):
        example = f" The cases' ids are like {cases[0].id!r}." if cases else ""
        raise ReelproofError(
            f"No prediction has the id of a case. Check that both files are of the same dataset.{example}"
        )
    keyed = [each for each in marked if each.keyed]
    groups: dict[str, list[Marked]] = {}
    for each in keyed:
        groups.setdefault(each.case.group, []).append(each)
    by_type = {name: _rates(group) for name, group in sorted(groups.items())}
    overall = None
    if "linguistic" in by_type and "visual" in by_type:
        both = by_type["linguistic"], by_type["visual"]
        overall = PaperOverall(
            accuracy=fmean(rates.accuracy or 0 for rates in both),
            shortcut_error=fmean(rates.shortcut_error or 0 for rates in both),
        )
    clues = [
        (predicted_clues(each.reply or "", each.case.window), each.case.evidence)
        for each in marked
        if each.case.kind == "glvc" and each.case.evidence
    ]
    made = [each.prediction for each in marked if each.prediction]
    return Scores(
        **_rates(keyed).model_dump(),
        miou={str(k): fmean(clue_iou(*pair, k) for pair in clues) if clues else None for k in TOLERANCES},
        iou=fmean(temporal_iou(*pair) for pair in clues) if clues else None,
        subtitles=_had_subtitles(predictions),
        clear=_steered(marked),
        beyond_training=sum(bool(each.beyond_training) for each in made),
        rotation=rotation_scores(cases, predictions),
        failures=Counter(each.cause for each in keyed if each.cause),
        missing=sum(each.reply is None for each in marked),
        missing_because=dict(
            Counter(each.failure for each in made if each.failure and each.reply is None).most_common()
        ),
        without_subtitles=sum(each.subtitles_hash == NO_SUBTITLES for each in made),
        unreadable=sum(each.reply is not None and each.choice is None for each in keyed if each.case.options),
        without_clues=sum(not predicted for predicted, _ in clues),
        without_key=len(marked) - len(keyed),
        unknown_ids=len(predictions.keys() - ids),
        by_type=by_type,
        paper_overall=overall,
    )


def _steered(marked: Sequence[Marked]) -> Steered | None:
    """An open answer can change in its spelling alone, so those count as changed only where no case has options."""
    traced = [(each.case, each.prediction.clear) for each in marked if each.prediction and each.prediction.clear]
    if not traced:
        return None
    traces = [trace for _, trace in traced]
    choices = [trace for case, trace in traced if case.options] or traces
    gates = {probe: fmean(fired for each in traces for fired in each["gates"][probe]) for probe in traces[0]["gates"]}
    return Steered(changed=fmean(each["changed"] for each in choices), gates=gates)


def _had_subtitles(predictions: Mapping[str, Prediction]) -> bool | None:
    recorded = [each for each in predictions.values() if each.case_hash]
    return any(each.subtitle_share is not None for each in recorded) if recorded else None


def _rates(marked: Sequence[Marked]) -> Rates:
    by_video = len({each.case.video for each in marked}) >= FEWEST_VIDEOS
    smme = [each for each in marked if each.case.kind == "smme"]

    def rate(group: Sequence[Marked], hits: list[bool]) -> tuple[float | None, Span | None]:
        units = [each.case.video if by_video else each.case.id for each in group]
        return (fmean(hits), _interval(hits, units)) if group else (None, None)

    accuracy, accuracy_interval = rate(marked, [each.right for each in marked])
    error, error_interval = rate(smme, [each.took_shortcut for each in smme])
    return Rates(
        cases=len(marked),
        accuracy=accuracy,
        accuracy_interval=accuracy_interval,
        shortcut_error=error,
        shortcut_error_interval=error_interval,
        intervals_by="video" if by_video else "case",
    )


def _interval(hits: list[bool], units: list[str]) -> Span:
    unit = np.unique(units, return_inverse=True)[1]
    if len(set(hits)) == 1:
        # Resampling identical results shows no doubt at all, so take the exact binomial bound instead.
        bound = 0.025 ** (1 / (int(unit.max()) + 1))
        return (bound, 1.0) if hits[0] else (0.0, 1 - bound)
    return ratio_interval(np.bincount(unit, hits), np.bincount(unit), _RESAMPLES)
