"""Storing and withdrawing verdicts. A case's state is always worked out afresh from those that stand."""

from collections.abc import Sequence

from pydantic import BaseModel, Field, TypeAdapter, ValidationError
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from curation_app.candidates import case_of
from curation_app.review.edits import revise, undo_revision
from curation_app.review.rule import ACTIONS, Accept, Answer, Fix, Impression, Said, Step, decide, first_step, lacking
from curation_app.store.tables import (
    UNREVIEWABLE,
    CaseRow,
    EventRow,
    ExposureRow,
    LeaseRow,
    State,
    VerdictRow,
    VersionRow,
)
from curation_app.workspace import Workspace
from inference.cases import Case
from inference.causes import explain
from inference.errors import ReelproofError
from inference.spans import Span

ALREADY_SAVED = "That step was already saved."
SAID: TypeAdapter[Said] = TypeAdapter(Said)
_SLACK = 0.5


class Verdict(BaseModel):
    """It names the version and step that it was given on, so a double press or an old tab changes nothing."""

    case: int
    version: int
    step: Step
    said: Said
    seconds: float = Field(default=0, ge=0, allow_inf_nan=False)


class Refused(ReelproofError):
    """A verdict that is not stored."""


def verdicts_on(session: Session, row: CaseRow) -> Sequence[VerdictRow]:
    """Those on a case's present version, oldest first."""
    rows = select(VerdictRow).where(VerdictRow.case_id == row.id, VerdictRow.version == row.version)
    return session.scalars(rows.order_by(VerdictRow.id)).all()


def as_put_up(session: Session, row: CaseRow) -> Case:
    """A case's present version, without the corrections of its verdicts."""
    return Case.model_validate(
        session.get_one(VersionRow, (row.id, row.version)).record | {"video": row.record["video"]}
    )


def settle(session: Session, row: CaseRow, reviews: int) -> None:
    if row.state in UNREVIEWABLE:
        return
    given = [(each.step, SAID.validate_python(each.said)) for each in verdicts_on(session, row)]
    flags = select(EventRow.id).where(
        EventRow.case_id == row.id, EventRow.version == row.version, EventRow.kind == "flag"
    )
    outcome = decide(as_put_up(session, row), given, reviews, flagged=session.scalar(flags.limit(1)) is not None)
    row.state, row.step, row.reason = outcome.state, outcome.step, outcome.reason
    row.record, row.kind = outcome.case.record(), outcome.case.kind


def settle_waiting(workspace: Workspace) -> None:
    """After a change in the number of reviews, settle the cases that are under way. Closed ones stay closed."""
    begun = select(CaseRow).where(CaseRow.state == State.OPEN, CaseRow.id.in_(select(VerdictRow.case_id)))
    with workspace.write() as session:
        for row in session.scalars(begun.with_for_update()).all():
            settle(session, row, workspace.review.reviews)


def record(workspace: Workspace, reviewer: str, verdict: Verdict, *, curator: bool = True) -> str:
    """Store a verdict from the review page, and its effect, in one transaction. Returns a sentence on what became of
    the case."""
    reviews = workspace.review.reviews
    with workspace.write() as session:
        row = session.get(CaseRow, verdict.case, with_for_update=True)
        if row is None or row.version != verdict.version or row.state in UNREVIEWABLE:
            return "That case has changed meanwhile, so it takes no verdict."
        if verdict.step == Step.BLIND_ANSWER and row.is_check and row.state == State.ACCEPTED:
            verdict = verdict.model_copy(update={"step": Step.CHECK})
        given = verdicts_on(session, row)
        mine = [each for each in given if each.reviewer == reviewer]
        if any(each.step == verdict.step or (verdict.step == Step.CHECK and each.step < Step.CURATOR) for each in mine):
            return ALREADY_SAVED
        if not _awaited(row, verdict.step, given, mine, reviews):
            return "That case has been settled meanwhile."
        if verdict.step == Step.CURATOR and not curator:
            raise Refused("Only a curator settles a disagreement.")
        seen = session.get(ExposureRow, (reviewer, row.video_id))
        step = {Step.CHECK: Step.BLIND_ANSWER, Step.HUMAN: 0}.get(verdict.step, verdict.step)
        blind = step < Step.EVIDENCE and not (seen and (seen.step > step or (step == 1 and seen.watched)))
        store(session, row, reviewer, verdict, reviews, blind=blind)
        return _told(row, verdict, reviews)


def store(session: Session, row: CaseRow, reviewer: str, verdict: Verdict, reviews: int, *, blind: bool) -> VerdictRow:
    """Check a verdict on a locked case's present version, add it, and settle the case. Raises Refused, and then changes
    nothing."""
    said = verdict.said
    _check(row, verdict)
    stored = VerdictRow(
        case_id=row.id,
        version=row.version,
        step=verdict.step,
        reviewer=reviewer,
        said=said.model_dump(mode="json"),
        blind=blind,
        seconds=verdict.seconds,
    )
    if isinstance(said, Fix):
        try:
            revise(session, row, said, reviewer)
        except ValidationError as error:
            raise Refused(f"Not saved: {explain(error)}") from error
    session.add(stored)
    if verdict.step <= Step.CURATOR:
        settle(session, row, reviews)
    lease = session.get(LeaseRow, (row.id, reviewer))
    if lease and verdict.step < Step.EVIDENCE and said.action != "reject":
        lease.step = verdict.step + 1
    elif lease:
        session.delete(lease)
    if row.state != State.OPEN and verdict.step <= Step.CURATOR:
        session.execute(delete(LeaseRow).where(LeaseRow.case_id == row.id))
    return stored


def withdraw(session: Session, row: CaseRow, verdict: VerdictRow, reviews: int, why: str) -> None:
    """Take a verdict on a locked case back, leaving it in the case's history."""
    if row.state == State.WITHDRAWN and verdict.said["action"] == "fix":
        raise Refused("That fix cannot be undone, since the case has been withdrawn.")
    text = f"Step {verdict.step}, {why}: {SAID.validate_python(verdict.said).model_dump_json(exclude_none=True)}"
    session.add(
        EventRow(case_id=row.id, version=verdict.version, reviewer=verdict.reviewer, kind="withdrawn", text=text)
    )
    if verdict.said["action"] == "fix":
        undo_revision(session, row, verdict.version)
    session.delete(verdict)
    if verdict.step <= Step.CURATOR:
        settle(session, row, reviews)


def _awaited(row: CaseRow, step: Step, given: Sequence[VerdictRow], mine: Sequence[VerdictRow], reviews: int) -> bool:
    """A verdict that comes after its lease ran out is still kept, while the case is open."""
    if step >= Step.CURATOR:
        return row.state == (State.DISPUTED if step == Step.CURATOR else State.ACCEPTED)
    if row.state != State.OPEN or any(each.said["action"] == "reject" for each in mine):
        return False
    actions = [(each.step, each.said["action"]) for each in given]
    first = first_step(case_of(row))
    if step < first or (not mine and any(lacking(actions, at, reviews) > 0 for at in range(first, step))):
        raise Refused("Not saved: the case is not at that step.")
    return True


def _check(row: CaseRow, verdict: Verdict) -> None:
    case, said = case_of(row), verdict.said
    if said.action not in ACTIONS[verdict.step]:
        raise Refused(f"Step {verdict.step} does not take the action {said.action}.")
    if isinstance(said, Impression | Answer):
        named = said.plausible if isinstance(said, Impression) else [said.answer or 0]
        if not all(0 <= option < len(case.options or ()) for option in named):
            raise Refused("Not saved: the case has no such option.")
    if isinstance(said, Accept) and not case.key_text:
        raise Refused("Not saved: this case has no answer. Press F to give it one.")
    if isinstance(said, Accept | Fix):
        check_spans(said.evidence, case.window, row.video.duration if row.video else None)


def check_spans(spans: Sequence[Span], window: Span | None, duration: float | None) -> None:
    if duration is not None and any(end > duration + _SLACK for _, end in spans):
        raise Refused("Not saved: a span ends after the video does.")
    if window and any(start < window[0] - _SLACK or end > window[1] + _SLACK for start, end in spans):
        raise Refused("Not saved: a span lies outside the case's scene.")


def _told(row: CaseRow, verdict: Verdict, reviews: int) -> str:
    """Where several people review, what became of a case would tell of the others' verdicts."""
    if isinstance(verdict.said, Fix):
        return "Fixed. The new version is reviewed from its first step."
    if verdict.said.action == "reject":
        return "Rejected."
    if verdict.step not in {Step.EVIDENCE, Step.CURATOR} or (reviews > 1 and verdict.step == Step.EVIDENCE):
        return "Saved."
    if row.state == State.DISPUTED:
        return "Sent to the curator."
    demoted = row.kind != row.versions[-1].record["kind"]
    return "Saved." if row.state == State.OPEN else "Accepted as an ordinary question." if demoted else "Accepted."
