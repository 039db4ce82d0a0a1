"""What a reviewer can do besides giving a verdict: skip, flag, comment and undo."""

import time
from typing import Literal

from pydantic import BaseModel, Field
from sqlalchemy import delete, func, select

from curation_app.review.leases import lease
from curation_app.review.rule import Step
from curation_app.review.verdicts import withdraw
from curation_app.store.tables import CaseRow, EventRow, ExposureRow, LeaseRow, State, VerdictRow
from curation_app.workspace import Workspace
from inference.errors import ReelproofError


class Remark(BaseModel):
    """A skipped case goes to someone else. A flagged one is seen by a curator before it can be accepted."""

    case: int
    version: int
    kind: Literal["skip", "flag", "comment"]
    text: str = Field(default="", max_length=2000)


def remark(workspace: Workspace, reviewer: str, said: Remark) -> str:
    with workspace.write() as session:
        if session.get(CaseRow, said.case, with_for_update=True) is None:
            raise ReelproofError("There is no such case.")
        fields = {
            "case_id": said.case,
            "version": said.version,
            "reviewer": reviewer,
            "kind": said.kind,
            "text": said.text,
        }
        if session.scalar(select(EventRow.id).filter_by(**fields)) is None:
            session.add(EventRow(**fields))
        if said.kind == "skip":
            session.execute(delete(LeaseRow).where(LeaseRow.case_id == said.case, LeaseRow.reviewer == reviewer))
    return {"skip": "Skipped.", "flag": "Flagged for the curator.", "comment": "Comment saved."}[said.kind]


def last_verdict(workspace: Workspace, reviewer: str) -> int | None:
    with workspace.read() as session:
        return session.scalar(select(func.max(VerdictRow.id)).where(VerdictRow.reviewer == reviewer))


def undo(workspace: Workspace, reviewer: str, verdict_id: int) -> str:
    """Withdraw one's own verdict, and have its case next. It is named, so that a double press undoes only one."""
    with workspace.write() as session:
        verdict = session.get(VerdictRow, verdict_id)
        if verdict is None or verdict.reviewer != reviewer:
            raise ReelproofError("You have no verdict to undo.")
        row = session.get_one(CaseRow, verdict.case_id, with_for_update=True)
        seen, step = session.get(ExposureRow, (reviewer, row.video_id)), verdict.step
        if step < Step.EVIDENCE and verdict.blind and seen and seen.step > step and verdict.said["action"] != "reject":
            raise ReelproofError("That answer stays, since you have now seen the next step. You can flag the case.")
        rulings = select(VerdictRow.id).filter_by(case_id=row.id, version=verdict.version, step=Step.CURATOR)
        replaced = row.version != verdict.version and verdict.said["action"] != "fix"
        if replaced or (step < Step.CURATOR and session.scalar(rulings)):
            raise ReelproofError("That verdict stays, since its case has been changed or settled by a curator.")
        withdraw(session, row, verdict, workspace.review.reviews, "undone")
        if row.state == State.OPEN or step > Step.CURATOR:
            lease(session, workspace.review, reviewer, row, step)
        if seen:
            seen.seen_at = time.time()
        return "Undone."
