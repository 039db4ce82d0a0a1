"""Heartbeats. DBOS never takes over from a dead process by itself, so each live one frees the work of those that
died."""

import os
import socket
import time
import uuid

import psutil
from sqlalchemy import delete, select

from curation_app.store.tables import Json, WorkerRow
from curation_app.workspace import Workspace

_BEAT_SECONDS, _STALE_SECONDS = 5.0, 60.0


class Worker:
    def __init__(self, workspace: Workspace) -> None:
        self.id, self._workspace, self._last = uuid.uuid4().hex, workspace, 0.0

    def beat(self, doing: Json | None = None) -> bool:
        """Say that this process lives and what it does, if that is due."""
        if time.time() - self._last < _BEAT_SECONDS:
            return False
        self._last = time.time()
        with self._workspace.write() as session:
            session.merge(
                WorkerRow(id=self.id, host=socket.gethostname(), pid=os.getpid(), heartbeat=self._last, doing=doing)
            )
        return True

    def free_orphans(self) -> None:
        """Cancel the workflows of dead processes. Their results are still missing, so they are planned again."""
        from dbos import DBOS

        running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        with self._workspace.write() as session:
            workers = session.scalars(select(WorkerRow)).all()
            alive = {worker.id for worker in workers if worker.id == self.id or is_alive(worker)}
            session.execute(delete(WorkerRow).where(WorkerRow.id.not_in(alive)))
        if orphans := [each.workflow_id for each in running if each.executor_id not in alive]:
            DBOS.cancel_workflows(orphans)

    def leave(self) -> None:
        with self._workspace.write() as session:
            session.execute(delete(WorkerRow).where(WorkerRow.id == self.id))


def is_alive(worker: WorkerRow) -> bool:
    """On this machine a death is seen at once; elsewhere, when the heartbeat goes stale."""
    try:
        if worker.host == socket.gethostname() and psutil.Process(worker.pid).status() == psutil.STATUS_ZOMBIE:
            return False
    except psutil.NoSuchProcess:
        return False
    return time.time() - worker.heartbeat < _STALE_SECONDS
