"""Sending new tasks, with their media."""

import secrets
import time
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache, partial

from sqlalchemy import select

from curation_app.candidates import case_of
from curation_app.dialogue import cues_of
from curation_app.label_studio.client import Server
from curation_app.label_studio.forms import Form
from curation_app.label_studio.media import Media, NoMedia
from curation_app.label_studio.projects import project_for
from curation_app.label_studio.push import Need
from curation_app.label_studio.report import Report
from curation_app.label_studio.sharing import SharedFolder
from curation_app.label_studio.tasks import Task, blind_task, evidence_task
from curation_app.review.rule import Step
from curation_app.review.tasks import warnings_and_faces
from curation_app.store.tables import CaseRow, StudioTaskRow
from curation_app.workspace import Workspace
from inference.subtitles.cues import Cue

_MOST_TASKS, _MOST_SECONDS = 1000, 10
_Ready = tuple[Need, Task, str | None]


def send(
    workspace: Workspace, server: Server, shared: SharedFolder | None, needs: Sequence[Need], report: Report
) -> list[Need]:
    """In batches, so that people can start while scenes are being cut. Returns the needs whose media failed."""
    media, failed = Media(workspace, server, shared), []
    cues = lru_cache(1)(partial(_cues, workspace))
    batches: dict[Form, list[_Ready]] = defaultdict(list)
    began = time.monotonic()

    def flush() -> None:
        for form, batch in batches.items():
            _import(workspace, server, form, batch)
            report.sent += len(batch)
            report.waiting += len(batch)
        batches.clear()

    for need in needs:
        with workspace.read() as session:
            row = session.get_one(CaseRow, need.case_id)
            if (row.version, row.step) != (need.version, need.step) or (video := row.video) is None:
                continue
            case = case_of(row)
            if need.step == Step.EVIDENCE:
                task = evidence_task(case, video.duration, cues(video.id), **warnings_and_faces(session, row, case))
            else:
                task = blind_task(case, need.step, video.duration, cues(video.id))
        try:
            address = media.address(video.id, task.excerpt) if task.excerpt else None
            batches[task.form].append((need, task, address))
        except NoMedia as problem:
            failed.append(need)
            report.problems += [str(problem)] * (str(problem) not in report.problems)
        if sum(map(len, batches.values())) >= _MOST_TASKS or time.monotonic() - began > _MOST_SECONDS:
            flush()
            began = time.monotonic()
    flush()
    return failed


def _cues(workspace: Workspace, video_id: int) -> list[Cue]:
    with workspace.read() as session:
        return cues_of(session, video_id)


def _import(workspace: Workspace, server: Server, form: Form, batch: Sequence[_Ready]) -> None:
    """Each task's ticket is stored before it is sent. If the answer is never stored, the next pull finds the task by
    that ticket."""
    project = project_for(workspace, server, form)
    with workspace.write() as session:
        unsent = select(StudioTaskRow).filter_by(project_id=project.id, remote_id=None)
        earlier = {
            Need(row.case_id, row.version, row.put_up_at, row.step): row
            for row in session.scalars(unsent.where(StudioTaskRow.case_id.in_([need.case_id for need, _, _ in batch])))
        }
        rows = [
            earlier.get(need) or StudioTaskRow(project_id=project.id, ticket=secrets.token_hex(12), **need._asdict())
            for need, _, _ in batch
        ]
        session.add_all(rows)
    bodies = [task.body(row.ticket, address) for row, (_, task, address) in zip(rows, batch, strict=True)]
    made = server.call("POST", f"projects/{project.remote_id}/import", params={"return_task_ids": True}, json=bodies)
    with workspace.write() as session:
        session.add_all(rows)
        # An edition that imports in the background gives no ids. The next pull finds those tasks too.
        for row, remote_id in zip(rows, made.get("task_ids", ()), strict=False):
            row.arrived(remote_id, project.reviews)
