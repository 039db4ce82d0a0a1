"""Finding out what has changed on the server."""

from collections import defaultdict
from contextlib import suppress
from datetime import UTC, timedelta
from functools import cache

from sqlalchemy import func, select

from curation_app.label_studio.client import Absent, Server, where
from curation_app.label_studio.projects import still_there
from curation_app.label_studio.report import Report
from curation_app.store.tables import Json, StudioProjectRow, StudioTaskRow
from curation_app.workspace import Workspace
from inference.fingerprints import fingerprint

# A change is stamped a little before it can be read.
_LOOK_BACK = timedelta(seconds=30)


def pull(workspace: Workspace, server: Server, project: StudioProjectRow, report: Report) -> None:
    """Two calls when nothing is new. The place reached is stored last, and reading a change twice does nothing."""
    remote, census = project.remote_id, None
    assert remote is not None
    with suppress(Absent):
        census = server.census(remote)
    began = server.clock
    if not (census and _as_expected(workspace, project, *census)):
        if not still_there(workspace, server, project):
            return
        _match_tasks(workspace, server, project, remote)

    if census and not census[0]:
        return
    touched = [where("updated_by", "empty", "List", False)]
    if project.since:
        touched.append(where("updated_at", "greater", "Datetime", project.since))
    emails = cache(lambda: {user["id"]: user["email"] for user in server.call("GET", "users/")})
    for page in server.tasks(remote, touched, fields="all", omit="predictions,drafts"):
        for row, task in _changed(workspace, project, page):
            from curation_app.label_studio.following import follow

            follow(workspace, row, task, emails(), report)
    project.since = f"{(began - _LOOK_BACK).astimezone(UTC):%Y-%m-%dT%H:%M:%S.%fZ}"
    with workspace.write() as session:
        session.merge(project)


def _ticket(task: Json) -> str:
    """On SQLite, Label Studio gives a deleted task's id to the next, so an id alone does not name a task."""
    return str(task["data"].get("reelproof"))


def _as_expected(workspace: Workspace, project: StudioProjectRow, total: int, newest: Json | None) -> bool:
    ours = select(func.count(StudioTaskRow.remote_id)).where(StudioTaskRow.project_id == project.id)
    with workspace.read() as session:
        if total != (session.scalar(ours) or 0) + len(project.strangers):
            return False
        if newest is None or newest["id"] in project.strangers:
            return True
        same = select(StudioTaskRow.id).filter_by(project_id=project.id, remote_id=newest["id"], ticket=_ticket(newest))
        return session.scalar(same) is not None


def _changed(workspace: Workspace, project: StudioProjectRow, page: list[Json]) -> list[tuple[int, Json]]:
    """Tasks that differ from when they were last read, with their rows' ids and their own `digest`."""
    tasks = {task["id"]: task | {"digest": _digest(task)} for task in page}
    rows = select(StudioTaskRow).where(StudioTaskRow.project_id == project.id, StudioTaskRow.remote_id.in_(tasks))
    with workspace.read() as session:
        found = [(row, tasks[row.remote_id]) for row in session.scalars(rows.order_by(StudioTaskRow.remote_id))]
    return [(row.id, task) for row, task in found if row.digest != task["digest"] and row.ticket == _ticket(task)]


def _digest(task: Json) -> str:
    annotations = sorted((each["id"], each["updated_at"]) for each in task["annotations"])
    return fingerprint(task["id"], task["overlap"], task["is_labeled"], annotations)


def _match_tasks(workspace: Workspace, server: Server, project: StudioProjectRow, remote: int) -> None:
    """Forget tasks that were deleted, and take in those that an interrupted sync sent. A second copy of a task gets a
    row of its own, so that its annotations count; the next push removes a copy that has none."""
    there = {task["id"]: _ticket(task) for page in server.tasks(remote, [], include="id,data") for task in page}
    with workspace.write() as session:
        by_ticket: dict[str, list[StudioTaskRow]] = defaultdict(list)
        for row in session.scalars(select(StudioTaskRow).filter_by(project_id=project.id)):
            by_ticket[row.ticket].append(row)
            if row.remote_id is not None and there.get(row.remote_id) == row.ticket:
                del there[row.remote_id]
            else:
                row.remote_id = None
        project.strangers = [task for task, ticket in there.items() if ticket not in by_ticket]
        for task, ticket in there.items():
            if twins := by_ticket.get(ticket):
                if (unsent := next((row for row in twins if row.remote_id is None), None)) is None:
                    same = "project_id", "ticket", "case_id", "version", "put_up_at", "step"
                    session.add(unsent := StudioTaskRow(**{name: getattr(twins[0], name) for name in same}))
                unsent.arrived(task, project.reviews)
                project.since = None
        session.merge(project)
