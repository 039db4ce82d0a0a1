"""What a paper reports of its review: agreement, time, each annotator's record, and human accuracy."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from curation_app.review.rule import Step
from curation_app.review.tallies import CRITERIA, Seconds, Tally, tally_of
from curation_app.store.tables import CaseRow, Json, State, VerdictRow
from curation_app.workspace import Workspace
from inference.cases import LETTERS, Case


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
        tally, human = tally_of(workspace, session), _human(session)
    names, steps = sorted({sort.reviewer for sort in tally.sorts}), sorted(tally.seconds_by_step.keys() - {Step.CHECK})
    return Reviews(
        agreement={criterion: _agreement(tally, criterion) for criterion in CRITERIA},
        annotators={name: _annotator(tally, name) for name in names},
        seconds_by_step={step: _median(tally.seconds_by_step[step]) or 0 for step in steps},
        seconds_a_case=_median(tally.seconds_a_case),
        human=human,
    )


def _agreement(tally: Tally, criterion: str) -> Agreement:
    """Krippendorff's alpha for nominal data."""
    units = {given: count for (name, given), count in tally.units.items() if name == criterion}
    values, alpha = list({value for given in units for value, _ in given}), None
    if len(values) > 1:
        import krippendorff

        rows = np.repeat(
            [[dict(given).get(value, 0) for value in values] for given in units], [*units.values()], axis=0
        )
        alpha = float(krippendorff.alpha(value_counts=rows, level_of_measurement="nominal"))
    pairs = ((same, count) for (name, _, same), count in tally.pairs.items() if name == criterion)
    return Agreement(sum(units.values()), alpha, _share(pairs))


def _annotator(tally: Tally, name: str) -> Annotator:
    own = {sort: count for sort, count in tally.sorts.items() if sort.reviewer == name}
    answers = {sort: count for sort, count in own.items() if sort.step == Step.BLIND_ANSWER and sort.blind}
    checks = {sort: count for sort, count in own.items() if sort.step == Step.CHECK}
    return Annotator(
        verdicts=sum(own.values()),
        not_blind=sum(count for sort, count in own.items() if sort.step < Step.EVIDENCE and not sort.blind),
        median_seconds=_median(tally.seconds_by_reviewer[name]),
        agreement=_share((same, count) for (_, reviewer, same), count in tally.pairs.items() if reviewer == name),
        with_key=_share((sort.hit, count) for sort, count in answers.items() if sort.hit is not None),
        checks=sum(checks.values()),
        checks_right=sum(count for sort, count in checks.items() if sort.hit),
    )


def _share(counted: Iterable[tuple[bool, int]]) -> float | None:
    every = list(counted)
    return sum(count for hit, count in every if hit) / sum(count for _, count in every) if every else None


def _median(parts: Sequence[Seconds]) -> float | None:
    return float(np.median(np.concatenate(parts))) if any(map(len, parts)) else None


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
