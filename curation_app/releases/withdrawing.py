"""Taking cases out of later releases."""

from collections.abc import Sequence

from sqlalchemy import delete, select

from curation_app.store.tables import CaseRow, EventRow, LeaseRow, State
from curation_app.workspace import Workspace
from inference.errors import ReelproofError

_LONGEST_REASON = 500


def withdraw_cases(workspace: Workspace, ids: Sequence[str], reason: str, curator: str = "") -> None:
    """All of them or none. Their verdicts stay, and every later release lists them with the reason."""
    if not 0 < len(reason := " ".join(reason.split())) <= _LONGEST_REASON:
        raise ReelproofError(f"Give a reason of up to {_LONGEST_REASON} characters. Later releases will publish it.")
    with workspace.write() as session:
        for name in ids:
            row = session.scalar(select(CaseRow).where(CaseRow.public_id == name).with_for_update())
            if row is None or row.state == State.DROPPED:
                raise ReelproofError(f"The workspace has no case with the id {name!r}, so none was withdrawn.")
            row.state, row.reason, row.is_check = State.WITHDRAWN, reason, False
            session.add(EventRow(case_id=row.id, version=row.version, reviewer=curator, kind="withdrawal", text=reason))
            session.execute(delete(LeaseRow).where(LeaseRow.case_id == row.id))
