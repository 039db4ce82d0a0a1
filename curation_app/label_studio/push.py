"""Making the server's tasks match what the cases still need."""

from collections import defaultdict
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from curation_app.label_studio.client import Absent, Server
from curation_app.label_studio.report import Report
from curation_app.review.rule import lacking
from curation_app.store.tables import CaseRow, State, StudioProjectRow, StudioTaskRow, VerdictRow, VersionRow
from curation_app.workspace import Workspace

_AT_ONCE = 500


class Need(NamedTuple):
    """A step of one version of a case."""

    case_id: int
    version: int
    put_up_at: datetime
    step: int


def needs(session: Session, reviews: int) -> dict[Need, int]:
    """How many verdicts each case lacks at the first step that is not complete for its whole video, by video and with
    the best cases first."""
    is_open = CaseRow.state == State.OPEN
    earliest = select(CaseRow.video_id, func.min(CaseRow.step).label("step")).where(is_open).group_by(CaseRow.video_id)
    videos = earliest.subquery()
    due = (
        select(CaseRow.id, CaseRow.version, VersionRow.created_at, CaseRow.step)
        .join(videos, (videos.c.video_id == CaseRow.video_id) & (videos.c.step == CaseRow.step))
        .join(VersionRow, (VersionRow.case_id == CaseRow.id) & (VersionRow.number == CaseRow.version))
        .where(is_open)
        .order_by(CaseRow.video_id, CaseRow.rank, CaseRow.id)
    )
    verdicts = select(VerdictRow.case_id, VerdictRow.step, VerdictRow.said["action"].as_string()).join(CaseRow)
    given: dict[int, list[tuple[int, str]]] = defaultdict(list)
    for case_id, step, action in session.execute(verdicts.where(is_open, VerdictRow.version == CaseRow.version)):
        given[case_id].append((step, action))
    return {
        Need(*row): lacking(given[row[0]], row[3], reviews) if row[0] in given else reviews
        for row in session.connection().execute(due).all()
    }


def adjust(workspace: Workspace, server: Server, report: Report) -> list[Need]:
    """Have the server offer each task to just as many more people as it needs, and return the needs that have no task.

    Label Studio counts annotations that were set aside, and knows nothing of verdicts given in the app.
    """
    task = StudioTaskRow
    live = (
        select(task.case_id, task.version, task.put_up_at, task.step)
        .add_columns(task.id, StudioProjectRow.remote_id, task.remote_id, task.annotated, task.overlap, task.closed)
        .join(StudioProjectRow)
        .where(StudioProjectRow.server == server.name, task.remote_id.is_not(None))
        .order_by(task.annotated.desc(), task.id)
    )
    unmet = _settled_needs(workspace)
    with workspace.read() as session:
        tasks = session.connection().execute(live).all()
    unwanted: dict[int, list[tuple[int, int]]] = defaultdict(list)
    for case_id, version, put_up_at, step, row_id, project, remote_id, annotated, overlap, closed in tasks:
        wanted = max(0, unmet.pop(Need(case_id, version, put_up_at, step), 0))
        report.waiting += wanted > 0
        if not wanted and not annotated:
            unwanted[project].append((row_id, remote_id))
        elif closed != (not wanted) or (wanted and overlap != annotated + wanted):
            with suppress(Absent):
                change = {"overlap": annotated + wanted, "is_labeled": not wanted}
                server.call("PATCH", f"tasks/{remote_id}/", json=change)
            _store(workspace, [{"id": row_id, "overlap": annotated + wanted, "closed": not wanted}])
    for project, rows in unwanted.items():
        for at in range(0, len(rows), _AT_ONCE):
            some = rows[at : at + _AT_ONCE]
            server.delete_unannotated(project, [remote_id for _, remote_id in some])
            _store(workspace, [{"id": row_id, "remote_id": None} for row_id, _ in some])
            report.removed += len(some)
    return [need for need, wanted in unmet.items() if wanted > 0]


def _settled_needs(workspace: Workspace) -> dict[Need, int]:
    """A step that lacks nothing shows that the number of reviews was lowered."""
    with workspace.read() as session:
        if min((found := needs(session, workspace.review.reviews)).values(), default=1) > 0:
            return found
    from curation_app.review.verdicts import settle_waiting

    settle_waiting(workspace)
    with workspace.read() as session:
        return needs(session, workspace.review.reviews)


def _store(workspace: Workspace, changes: list[dict[str, object]]) -> None:
    with workspace.write() as session:
        session.execute(update(StudioTaskRow), changes)
