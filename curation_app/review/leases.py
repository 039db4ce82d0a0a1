"""Which case is whose, and what each person has been shown."""

import time

from sqlalchemy import ColumnElement, delete, exists, select, update
from sqlalchemy.orm import Session

from curation_app.people import has_users
from curation_app.review.rule import Step
from curation_app.settings import Review
from curation_app.store.tables import CaseRow, ExposureRow, LeaseRow, VerdictRow
from curation_app.workspace import Workspace


def given_by(reviewer: str) -> ColumnElement[bool]:
    """For looking among one case's verdicts. With a plain comparison, SQLite would go through all of the person's."""
    return VerdictRow.reviewer + "" == reviewer


def lease(session: Session, settings: Review, reviewer: str, row: CaseRow, step: int) -> None:
    """Any sign of life renews all of a person's leases that nobody can have taken over."""
    now = time.time()
    expires = now + 60 * settings.lease_minutes
    session.execute(
        update(LeaseRow).where(LeaseRow.reviewer == reviewer, LeaseRow.expires > now).values(expires=expires)
    )
    session.merge(LeaseRow(case_id=row.id, reviewer=reviewer, video_id=row.video_id, step=step, expires=expires))


def may_resume(workspace: Workspace, reviewer: str) -> bool:
    """Whether a person is in the middle of reviewing, or has the workspace to themselves."""
    held = select(LeaseRow.case_id).where(LeaseRow.reviewer == reviewer, LeaseRow.expires > time.time())
    with workspace.read() as session:
        return not has_users(session) or session.scalar(held.limit(1)) is not None


def release_unbegun(workspace: Workspace, reviewer: str) -> None:
    begun = exists().where(VerdictRow.case_id == LeaseRow.case_id, given_by(reviewer))
    with workspace.write() as session:
        session.execute(delete(LeaseRow).where(LeaseRow.reviewer == reviewer, ~begun))


def expose(session: Session, reviewer: str, video_id: int, step: int, *, working: bool = True) -> None:
    """Note that a person is shown a video at this step. If they are `working` on it, the queue keeps them there."""
    seen = session.get(ExposureRow, (reviewer, video_id))
    if seen is None:
        session.add(seen := ExposureRow(reviewer=reviewer, video_id=video_id, step=0, watched=False, seen_at=0))
    shown: int = {Step.CHECK: Step.BLIND_ANSWER, Step.HUMAN: 0}.get(Step(step), min(step, Step.EVIDENCE))
    seen.step, seen.watched = max(seen.step, shown), seen.watched or step > Step.RESTRICTED_VIEW
    if working and step != Step.CHECK:
        seen.seen_at = time.time()
