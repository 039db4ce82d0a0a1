"""Counting verdicts. Each block of cases is counted on its own, and again only once its verdicts have changed."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import ColumnElement, ScalarSelect, case, func, select, tuple_
from sqlalchemy.orm import Session

from curation_app.review.rule import Step
from curation_app.store.tables import Json, VerdictRow, VersionRow
from curation_app.workspace import Workspace

CRITERIA = (
    "The restricted view decides",
    "The distractor is plausible",
    "The answer",
    "It is the only answer",
    "The evidence suffices",
)
_LONGEST_LOOK = 600.0
"""Longer than this on one step, a reviewer is taken to have been away."""
CASES_A_BLOCK = 2000

Seconds = NDArray[np.float64]


class Sort(NamedTuple):
    reviewer: str
    step: int
    blind: bool
    hit: bool | None
    """Whether it is the key; None for a verdict that is no answer."""


@dataclass
class Tally:
    sorts: Counter[Sort] = field(default_factory=Counter)
    units: Counter[tuple[str, frozenset[tuple[object, int]]]] = field(default_factory=Counter)
    """Cases that several people rated: by criterion, and by how many gave each value."""
    pairs: Counter[tuple[str, str, bool]] = field(default_factory=Counter)
    """Pairs of ratings of one case: by criterion, the first's reviewer, and whether they are the same."""
    seconds_by_reviewer: defaultdict[str, list[Seconds]] = field(default_factory=lambda: defaultdict(list))
    seconds_by_step: defaultdict[int, list[Seconds]] = field(default_factory=lambda: defaultdict(list))
    seconds_a_case: list[Seconds] = field(default_factory=list)

    def add(self, other: "Tally") -> None:
        self.sorts.update(other.sorts)
        self.units.update(other.units)
        self.pairs.update(other.pairs)
        self.seconds_a_case += other.seconds_a_case
        for reviewer, parts in other.seconds_by_reviewer.items():
            self.seconds_by_reviewer[reviewer] += parts
        for step, parts in other.seconds_by_step.items():
            self.seconds_by_step[step] += parts


_counted: WeakKeyDictionary[Workspace, dict[int, tuple[object, Tally]]] = WeakKeyDictionary()


def tally_of(workspace: Workspace, session: Session) -> Tally:
    blocks, total = _counted.setdefault(workspace, {}), Tally()
    for first in range(0, 1 + (session.scalar(select(func.max(VerdictRow.case_id))) or 0), CASES_A_BLOCK):
        within = VerdictRow.case_id.between(first, first + CASES_A_BLOCK - 1)
        state = _state(session, within)
        if first not in blocks or blocks[first][0] != state:
            blocks[first] = state, _count(session, within)
        total.add(blocks[first][1])
    return total


def _state(session: Session, within: ColumnElement[bool]) -> object:
    """Verdicts come and go, and never change. SQLite gives the id of an undone one to the next, so the newest is also
    told by its time."""
    ids = select(func.count(), func.sum(VerdictRow.id), func.max(VerdictRow.id)).where(within)
    count, total, newest = session.execute(ids).one()
    return count, total, session.scalar(select(VerdictRow.created_at).where(VerdictRow.id == newest))


def _count(session: Session, within: ColumnElement[bool]) -> Tally:
    tally = Tally(_sorts(session, within))
    for (criterion, *_), given in _shared_ratings(session, within).items():
        if len(given) > 1:
            tally.units[criterion, frozenset(Counter(given.values()).items())] += 1
            tally.pairs.update((criterion, a, given[a] == given[b]) for a in given for b in given if a != b)
    by_reviewer, by_step = defaultdict(list), defaultdict(list)
    timed = select(VerdictRow.reviewer, VerdictRow.step, VerdictRow.seconds).where(within, VerdictRow.seconds > 0)
    for reviewer, step, seconds in session.connection().execute(timed).all():
        by_reviewer[reviewer].append(seconds)
        by_step[step].append(min(seconds, _LONGEST_LOOK))
    tally.seconds_by_reviewer.update({reviewer: [np.array(each)] for reviewer, each in by_reviewer.items()})
    tally.seconds_by_step.update({step: [np.array(each)] for step, each in by_step.items()})
    tally.seconds_a_case.append(_whole_reviews(session, within))
    return tally


def _as_reviewed(value: ColumnElement[int]) -> ScalarSelect[int]:
    """A field of the version that a verdict is about."""
    its = (VersionRow.case_id == VerdictRow.case_id) & (VersionRow.number == VerdictRow.version)
    return select(value).where(its).scalar_subquery()


def _sorts(session: Session, within: ColumnElement[bool]) -> Counter[Sort]:
    said, key = VerdictRow.said, _as_reviewed(VersionRow.record["answer"].as_integer())
    answers = VerdictRow.step.in_([Step.BLIND_ANSWER, Step.CHECK]) & (said["action"].as_string() == "answer")
    hit = case((answers, func.coalesce(said["answer"].as_integer() == key, False)))
    sorts = select(VerdictRow.reviewer, VerdictRow.step, VerdictRow.blind, hit.label("hit")).where(within).subquery()
    return Counter(
        {Sort(*row[:-1]): row[-1] for row in session.execute(select(sorts, func.count()).group_by(*sorts.c))}
    )


def _shared_ratings(session: Session, within: ColumnElement[bool]) -> dict[tuple[str, int, int], dict[str, object]]:
    """Each reviewer's value, by criterion, case and version, for the steps that several people took."""
    unit = VerdictRow.case_id, VerdictRow.version, VerdictRow.step
    shared = select(*unit).where(within).group_by(*unit).having(func.count() > 1)
    lure = _as_reviewed(VersionRow.record["shortcut"]["distractor"].as_integer())
    query = select(*unit, VerdictRow.reviewer, VerdictRow.said, case((VerdictRow.step == Step.RESTRICTED_VIEW, lure)))
    # A first or second step that was not blind rates nothing.
    query = query.where(within, tuple_(*unit).in_(shared), VerdictRow.blind | (VerdictRow.step == Step.EVIDENCE))
    ratings: dict[tuple[str, int, int], dict[str, object]] = defaultdict(dict)
    for case_id, version, step, reviewer, said, distractor in session.connection().execute(query):
        for criterion, value in _ratings(step, said, distractor):
            ratings[criterion, case_id, version][reviewer] = value
    return ratings


def _ratings(step: int, said: Json, distractor: int | None) -> Iterator[tuple[str, object]]:
    if said["action"] == "impression":
        yield from zip(CRITERIA[:2], (said["decides"], distractor in said["plausible"]), strict=True)
    elif said["action"] == "answer" and step == Step.BLIND_ANSWER:
        yield from zip(CRITERIA[2:4], (said["answer"], said["only"]), strict=True)
    elif step == Step.EVIDENCE:
        yield CRITERIA[4], said["action"] == "accept"


def _whole_reviews(session: Session, within: ColumnElement[bool]) -> Seconds:
    """How long each review took that came to its last step."""
    total = func.sum(case((VerdictRow.seconds > _LONGEST_LOOK, _LONGEST_LOOK), else_=VerdictRow.seconds))
    whole = select(total).where(within, VerdictRow.step <= Step.EVIDENCE)
    whole = whole.group_by(VerdictRow.case_id, VerdictRow.version, VerdictRow.reviewer)
    return np.array(session.scalars(whole.having(func.max(VerdictRow.step) == Step.EVIDENCE, total > 0)).all(), float)
