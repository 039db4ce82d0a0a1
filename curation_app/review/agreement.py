"""What a paper reports of its review: agreement, time, each annotator's record, and human accuracy."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean, median
from typing import Any

from sqlalchemy import ColumnElement, ScalarSelect, case, func, select, tuple_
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
    with workspace.read() as session:
        ratings, counts, human = _shared_ratings(session), _counts(session), _human(session)
        by_reviewer, by_step, whole = _seconds(session)
    matches = defaultdict(list)
    for by_unit in ratings.values():
        for reviewer, same in _pairs(by_unit):
            matches[reviewer].append(same)
    return Reviews(
        agreement={criterion: _agreement(by_unit) for criterion, by_unit in ratings.items()},
        annotators={name: _annotator(own, by_reviewer[name], matches[name]) for name, own in sorted(counts.items())},
        seconds_by_step={step: median(seconds) for step, seconds in sorted(by_step.items())},
        seconds_a_case=median(whole) if whole else None,
        human=human,
    )


def _as_reviewed(field: ColumnElement[int]) -> ScalarSelect[int]:
    """A field of the version that a verdict is about."""
    its = (VersionRow.case_id == VerdictRow.case_id) & (VersionRow.number == VerdictRow.version)
    return select(field).where(its).scalar_subquery()


def _shared_ratings(session: Session) -> dict[str, Ratings]:
    """Those of the steps that several people took."""
    unit = VerdictRow.case_id, VerdictRow.version, VerdictRow.step
    shared = select(*unit).group_by(*unit).having(func.count() > 1)
    lure = _as_reviewed(VersionRow.record["shortcut"]["distractor"].as_integer())
    query = select(*unit, VerdictRow.reviewer, VerdictRow.said, case((VerdictRow.step == Step.RESTRICTED_VIEW, lure)))
    # A first or second step that was not blind rates nothing.
    query = query.where(tuple_(*unit).in_(shared), VerdictRow.blind | (VerdictRow.step == Step.EVIDENCE))
    ratings: dict[str, Ratings] = {criterion: defaultdict(dict) for criterion in CRITERIA}
    for case_id, version, step, reviewer, said, distractor in session.connection().execute(query):
        for criterion, value in _ratings(step, said, distractor):
            ratings[criterion][case_id, version][reviewer] = value
    return ratings


def _ratings(step: int, said: Json, distractor: int | None) -> Iterator[tuple[str, object]]:
    if said["action"] == "impression":
        yield from zip(CRITERIA[:2], (said["decides"], distractor in said["plausible"]), strict=True)
    elif said["action"] == "answer" and step == Step.BLIND_ANSWER:
        yield from zip(CRITERIA[2:4], (said["answer"], said["only"]), strict=True)
    elif step == Step.EVIDENCE:
        yield CRITERIA[4], said["action"] == "accept"


def _counts(session: Session) -> dict[str, list[Any]]:
    """For each reviewer, how many verdicts they have of each sort. `hit` is null for one that is no answer."""
    said, key = VerdictRow.said, _as_reviewed(VersionRow.record["answer"].as_integer())
    answers = VerdictRow.step.in_([Step.BLIND_ANSWER, Step.CHECK]) & (said["action"].as_string() == "answer")
    hit = case((answers, func.coalesce(said["answer"].as_integer() == key, False)))
    sorts = select(VerdictRow.reviewer, VerdictRow.step, VerdictRow.blind, hit.label("hit")).subquery()
    counts = defaultdict(list)
    for row in session.execute(select(sorts, func.count().label("verdicts")).group_by(*sorts.c)):
        counts[row.reviewer].append(row)
    return counts


def _seconds(session: Session) -> tuple[dict[str, list[float]], dict[int, list[float]], list[float]]:
    """By reviewer, by step, and for each review that came to its last step."""
    by_reviewer, by_step = defaultdict(list), defaultdict(list)
    timed = select(VerdictRow.reviewer, VerdictRow.step, VerdictRow.seconds).where(VerdictRow.seconds > 0)
    for reviewer, step, seconds in session.connection().execute(timed).all():
        by_reviewer[reviewer].append(seconds)
        by_step[step].append(min(seconds, _LONGEST_LOOK))
    by_step.pop(Step.CHECK, None)
    total = func.sum(case((VerdictRow.seconds > _LONGEST_LOOK, _LONGEST_LOOK), else_=VerdictRow.seconds))
    whole = select(total).where(VerdictRow.step <= Step.EVIDENCE)
    whole = whole.group_by(VerdictRow.case_id, VerdictRow.version, VerdictRow.reviewer)
    return by_reviewer, by_step, [*session.scalars(whole.having(func.max(VerdictRow.step) == Step.EVIDENCE, total > 0))]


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


def _annotator(counts: Sequence[Any], seconds: Sequence[float], matches: Sequence[bool]) -> Annotator:
    def verdicts(rows: Iterable[Any]) -> int:
        return sum(row.verdicts for row in rows)

    answers = [row for row in counts if row.step == Step.BLIND_ANSWER and row.blind and row.hit is not None]
    checks = [row for row in counts if row.step == Step.CHECK]
    return Annotator(
        verdicts=verdicts(counts),
        not_blind=verdicts(row for row in counts if row.step < Step.EVIDENCE and not row.blind),
        median_seconds=median(seconds) if seconds else None,
        agreement=_mean(matches),
        with_key=verdicts(row for row in answers if row.hit) / verdicts(answers) if answers else None,
        checks=verdicts(checks),
        checks_right=verdicts(row for row in checks if row.hit),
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
