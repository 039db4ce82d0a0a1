"""What a paper reports of its review: agreement, time, each annotator's record, and human accuracy."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from curation_app.review.rule import Step
from curation_app.store.tables import CaseRow, Json, State, VerdictRow, VersionRow
from curation_app.workspace import Workspace
from inference.cases import LETTERS, Case

CRITERIA = (
    "The restricted view decides",
    "The distractor is plausible",
    "The answer",
    "It is the only answer",
    "The evidence suffices",
)
_LONGEST_LOOK = 600.0
"""Longer than this on one step, a reviewer is taken to have been away."""

Ratings = dict[tuple[int, int], dict[str, object]]
"""For each version of a case, each reviewer's value."""


@dataclass(frozen=True)
class Agreement:
    """Over the cases that two or more people rated. Alpha is null where they all gave one and the same value."""

    cases: int
    alpha: float | None
    agreeing_pairs: float | None


@dataclass(frozen=True)
class Annotator:
    verdicts: int
    not_blind: int
    median_seconds: float | None
    agreement: float | None
    """The share of their ratings that equal another reviewer's of the same case."""
    with_key: float | None
    checks: int
    checks_right: int


@dataclass(frozen=True)
class Reviews:
    agreement: dict[str, Agreement]
    annotators: dict[str, Annotator]
    seconds_by_step: dict[int, float]
    """Medians."""
    seconds_a_case: float | None
    """The median time that one reviewer took over all the steps of a case."""
    human: Json | None
    """The answer-only pass, scored as a model's answers are; null if there was none."""


def reviews(workspace: Workspace) -> Reviews:
    record = VersionRow.record
    columns = VerdictRow.case_id, VerdictRow.version, VerdictRow.step, VerdictRow.reviewer, VerdictRow.said
    facts = VerdictRow.blind, VerdictRow.seconds, record["answer"].as_integer().label("key")
    query = select(*columns, *facts, record["shortcut"]["distractor"].as_integer().label("distractor")).join(
        VersionRow, (VersionRow.case_id == VerdictRow.case_id) & (VersionRow.number == VerdictRow.version)
    )
    with workspace.read() as session:
        verdicts, human = session.execute(query).all(), _human(session)

    ratings: dict[str, Ratings] = {criterion: defaultdict(dict) for criterion in CRITERIA}
    by_reviewer, by_step = defaultdict(list), defaultdict(list)
    by_case: dict[tuple[int, int, str], float] = defaultdict(float)
    for each in verdicts:
        by_reviewer[each.reviewer].append(each)
        for criterion, value in _ratings(each):
            ratings[criterion][each.case_id, each.version][each.reviewer] = value
        if each.seconds and each.step != Step.CHECK:
            by_step[each.step].append(min(each.seconds, _LONGEST_LOOK))
            by_case[each.case_id, each.version, each.reviewer] += by_step[each.step][-1] * (each.step <= Step.EVIDENCE)
    whole = [
        by_case[key]
        for each in verdicts
        if each.step == Step.EVIDENCE and by_case.get(key := (each.case_id, each.version, each.reviewer))
    ]
    matches = defaultdict(list)
    for by_unit in ratings.values():
        for reviewer, same in _pairs(by_unit):
            matches[reviewer].append(same)
    return Reviews(
        agreement={criterion: _agreement(by_unit) for criterion, by_unit in ratings.items()},
        annotators={name: _annotator(own, matches[name]) for name, own in sorted(by_reviewer.items())},
        seconds_by_step={step: median(seconds) for step, seconds in sorted(by_step.items())},
        seconds_a_case=median(whole) if whole else None,
        human=human,
    )


def _ratings(verdict: Any) -> Iterator[tuple[str, object]]:
    """A first or second step that was not blind rates nothing."""
    said = verdict.said
    if said["action"] == "impression" and verdict.blind:
        yield from zip(CRITERIA[:2], (said["decides"], verdict.distractor in said["plausible"]), strict=True)
    elif said["action"] == "answer" and verdict.step == Step.BLIND_ANSWER and verdict.blind:
        yield from zip(CRITERIA[2:4], (said["answer"], said["only"]), strict=True)
    elif verdict.step == Step.EVIDENCE:
        yield CRITERIA[4], said["action"] == "accept"


def _pairs(ratings: Ratings) -> Iterator[tuple[str, bool]]:
    for unit in ratings.values():
        yield from ((a, unit[a] == unit[b]) for a in unit for b in unit if a != b)


def _agreement(ratings: Ratings) -> Agreement:
    """Krippendorff's alpha for nominal data."""
    units = [Counter(unit.values()) for unit in ratings.values() if len(unit) > 1]
    values, alpha = list({value for unit in units for value in unit}), None
    if len(values) > 1:
        import krippendorff

        counts = [[unit[value] for value in values] for unit in units]
        alpha = float(krippendorff.alpha(value_counts=counts, level_of_measurement="nominal"))
    return Agreement(len(units), alpha, _mean(same for _, same in _pairs(ratings)))


def _annotator(verdicts: Sequence[Any], matches: Sequence[bool]) -> Annotator:
    answers = [
        each for each in verdicts if each.said["action"] == "answer" and each.step == Step.BLIND_ANSWER and each.blind
    ]
    checks, seconds = (
        [each for each in verdicts if each.step == Step.CHECK],
        [each.seconds for each in verdicts if each.seconds],
    )
    return Annotator(
        verdicts=len(verdicts),
        not_blind=sum(not each.blind for each in verdicts if each.step < Step.EVIDENCE),
        median_seconds=median(seconds) if seconds else None,
        agreement=_mean(matches),
        with_key=_mean(each.said["answer"] == each.key for each in answers),
        checks=len(checks),
        checks_right=sum(each.said.get("answer") == each.key for each in checks),
    )


def _mean(hits: Iterable[bool]) -> float | None:
    return fmean(all_hits) if (all_hits := list(hits)) else None


def _human(session: Session) -> Json | None:
    present = (VerdictRow.case_id == CaseRow.id) & (VerdictRow.version == CaseRow.version)
    answered = select(CaseRow.record, VerdictRow.said, VerdictRow.reviewer).join(VerdictRow, present)
    rows = session.execute(
        answered.where(CaseRow.state == State.ACCEPTED, VerdictRow.step == Step.HUMAN, VerdictRow.blind).order_by(
            VerdictRow.id.desc()
        )
    ).all()
    if not rows:
        return None
    from inference.evaluation.metrics import score
    from inference.evaluation.predictions import Prediction

    cases = {record["id"]: Case.model_validate(record) for record, _, _ in rows}
    replies = {
        record["id"]: "" if said["answer"] is None else f"({LETTERS[said['answer']]})" for record, said, _ in rows
    }
    scores = score(list(cases.values()), {name: Prediction(id=name, reply=reply) for name, reply in replies.items()})
    wanted = {
        "cases",
        "accuracy",
        "accuracy_interval",
        "shortcut_error",
        "shortcut_error_interval",
        "by_type",
        "paper_overall",
    }
    return scores.model_dump(include=wanted) | {"people": len({reviewer for *_, reviewer in rows})}
