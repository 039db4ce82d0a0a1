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
from inference.errors import ReelproofError

_BEAT_SECONDS, _STALE_SECONDS = 5.0, 60.0


class OtherSettings(ReelproofError):
    """A live process mines under other settings."""


class Worker:
    def __init__(self, workspace: Workspace, settings: str | None) -> None:
        """`settings` is a hash of those that it mines under."""
        self.id, self._workspace, self._settings, self._last = uuid.uuid4().hex, workspace, settings, 0.0

    def join(self) -> None:
        """Two that mined under different settings would each undo the other's work, for ever."""
        with self._workspace.read() as session:
            others = [other for other in session.scalars(select(WorkerRow)) if self._lives(other)]
        for other in others:
            if other.host != socket.gethostname() and self._workspace.engine.dialect.name == "sqlite":
                raise ReelproofError(f"{other.host} is at work here. Several machines need REELPROOF_DATABASE_URL.")
            if self._settings and other.settings not in (None, self._settings):
                raise OtherSettings(
                    f"Process {other.pid} on {other.host} is mining this workspace with other models or prompts. Wait"
                    " for it, or put the settings in settings.toml and run both with no options."
                )
        self.beat()

    def _lives(self, worker: WorkerRow) -> bool:
        """Another with our own host and number is an earlier life of this process, or of its container."""
        return worker.id == self.id or (
            is_alive(worker) and (worker.host, worker.pid) != (socket.gethostname(), os.getpid())
        )

    def beat(self, doing: Json | None = None) -> bool:
        """Say that this process lives and what it does, if that is due."""
        if time.time() - self._last < _BEAT_SECONDS:
            return False
        self._last = time.time()
        with self._workspace.write() as session:
            session.merge(
                WorkerRow(
                    id=self.id,
                    host=socket.gethostname(),
                    pid=os.getpid(),
                    heartbeat=self._last,
                    doing=doing,
                    settings=self._settings,
                )
            )
        return True

    def free_orphans(self) -> None:
        """Cancel the workflows of dead processes. Their results are still missing, so they are planned again."""
        from dbos import DBOS

        running = DBOS.list_workflows(status=["PENDING", "ENQUEUED"], load_input=False, load_output=False)
        with self._workspace.write() as session:
            workers = session.scalars(select(WorkerRow)).all()
            alive = {worker.id for worker in workers if self._lives(worker)}
            session.execute(delete(WorkerRow).where(WorkerRow.id.in_({worker.id for worker in workers} - alive)))
        if orphans := [each.workflow_id for each in running if each.app_version not in alive]:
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


def under_way(workspace: Workspace) -> dict[str, tuple[str, float]]:
    """For each video that any live process works on, its stage and the share of that which is done."""
    with workspace.read() as session:
        workers = [worker for worker in session.scalars(select(WorkerRow)) if is_alive(worker)]
    return {name: (stage, share) for worker in workers for name, (stage, share) in (worker.doing or {}).items()}
