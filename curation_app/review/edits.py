"""Changing a case by hand. A change makes a new version, which earlier verdicts do not count for."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from curation_app.candidates import case_of, put_up
from curation_app.review.rule import Fix
from curation_app.store.tables import CaseRow, LeaseRow, VerdictRow
from inference.case_flags import flags
from inference.cases import Case
from inference.errors import ReelproofError


def fixed(case: Case, fix: Fix) -> Case:
    fields = fix.model_dump(exclude={"action"}) | {"evidence": sorted(fix.evidence) or None}
    fields["reason"] = case.reason if fix.reason is None else fix.reason.strip() or None
    if case.kind != "glvc":
        fields["kind"] = "smme" if fix.shortcut else "qa"
    if len(fix.options or ()) != len(case.options or ()):
        fields["option_spans"] = None
    if fix.shortcut and fix.shortcut.type == "visual" and not fix.shortcut.clip:
        raise ReelproofError("Not saved: a visual shortcut needs the start and end of its clip.")
    return case.changed("person", **fields)


def revise(session: Session, row: CaseRow, fix: Fix, author: str) -> None:
    case = case_of(row)
    new = fixed(case, fix)
    if new.model_dump(exclude={"provenance"}) == case.model_dump(exclude={"provenance"}):
        raise ReelproofError("Not saved: nothing was changed.")
    put_up(row, new, author=author)
    row.flags, row.is_check = flags(new, row.video.duration if row.video else None), False
    session.execute(delete(LeaseRow).where(LeaseRow.case_id == row.id))


def undo_revision(session: Session, row: CaseRow, version: int) -> None:
    later = select(VerdictRow.id).where(VerdictRow.case_id == row.id, VerdictRow.version > version)
    if row.version != version + 1 or session.scalar(later.limit(1)):
        raise ReelproofError("That fix cannot be undone, since the new version has been reviewed or changed.")
    session.delete(row.versions[-1])
    session.flush()
    session.expire(row, ["versions"])
    row.version = version
    row.flags = flags(Case.model_validate(row.versions[-1].record), row.video.duration if row.video else None)
    session.execute(delete(LeaseRow).where(LeaseRow.case_id == row.id))
