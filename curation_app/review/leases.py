"""Which case is whose, and what each person has been shown."""

import time

from sqlalchemy import update
from sqlalchemy.orm import Session

from curation_app.review.rule import Step
from curation_app.settings import Review
from curation_app.store.tables import CaseRow, ExposureRow, LeaseRow


def lease(session: Session, settings: Review, reviewer: str, row: CaseRow, step: int) -> None:
    """Any sign of life renews all of a person's leases that nobody can have taken over."""
    now = time.time()
    expires = now + 60 * settings.lease_minutes
    session.execute(
        update(LeaseRow).where(LeaseRow.reviewer == reviewer, LeaseRow.expires > now).values(expires=expires)
    )
    session.merge(LeaseRow(case_id=row.id, reviewer=reviewer, video_id=row.video_id, step=step, expires=expires))


def expose(session: Session, reviewer: str, video_id: int, step: int, *, working: bool = True) -> None:
    """Note that a person is shown a video at this step. If they are `working` on it, the queue keeps them there."""
    seen = session.get(ExposureRow, (reviewer, video_id))
    if seen is None:
        session.add(seen := ExposureRow(reviewer=reviewer, video_id=video_id, step=0, watched=False, seen_at=0))
    shown: int = {Step.CHECK: Step.BLIND_ANSWER, Step.HUMAN: 0}.get(Step(step), min(step, Step.EVIDENCE))
    seen.step, seen.watched = max(seen.step, shown), seen.watched or step > Step.RESTRICTED_VIEW
    if working and step != Step.CHECK:
        seen.seen_at = time.time()
