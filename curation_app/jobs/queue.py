"""The DBOS queue. A workflow is one stage of one video, and a video has at most one workflow at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict
from typing import Any

from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, WorkflowHandle, error
from filelock import FileLock
from sqlalchemy import URL
from sqlalchemy.exc import OperationalError

from curation_app.jobs.plan import Task
from curation_app.jobs.workers import Worker
from curation_app.workspace import Workspace

POLL_SECONDS = 0.05

Outcome = dict[str, str]
"""`done`, with a remark or none; `failed` or `fatal`, with the cause; `waiting` for a batch; or `stopped`, if the
stage is to be planned again."""


class StageQueue:
    def __init__(self, worker: Worker, execute: Callable[[Task], Outcome]) -> None:
        self.worker = worker

        @DBOS.step(name="run_stage")
        def step(task: dict[str, Any]) -> Outcome:
            return execute(Task(**task))

        @DBOS.workflow(name="stage")
        def workflow(task: dict[str, Any]) -> Outcome:
            return step(task)

        self._workflow = workflow

    def launch(self, lanes: int) -> None:
        DBOS.launch()
        self._queue = DBOS.register_queue("stages", worker_concurrency=lanes, polling_interval_sec=POLL_SECONDS)

    def submit(self, task: Task) -> WorkflowHandle[Outcome] | None:
        """None if the video is already being worked on."""
        try:
            with SetEnqueueOptions(deduplication_id=str(task.video_id)):
                return self._queue.enqueue(self._workflow, asdict(task))
        except error.DBOSQueueDeduplicatedError:
            return None

    def tend(self, doing: dict[str, Any]) -> None:
        if self.worker.beat(doing):
            self.worker.free_orphans()


@contextmanager
def stage_queue(
    workspace: Workspace, worker: Worker, execute: Callable[[Task], Outcome], lanes: int
) -> Iterator[StageQueue]:
    url = workspace.engine.url
    if url.get_backend_name() == "sqlite":
        url = URL.create("sqlite", database=str(workspace.folder / "jobs.sqlite"))
    DBOS(
        config={
            "name": "reelproof",
            "system_database_url": url.render_as_string(hide_password=False),
            # DBOS gives a process only work of its own version. So each runs just the stages that it has claimed.
            "application_version": worker.id,
            "executor_id": worker.id,
            "serializer": DBOSPortableJSONSerializer(),
            "enable_otlp": False,
            "log_level": "CRITICAL",
        }
    )
    try:
        queue = StageQueue(worker, execute)
        with FileLock(workspace.folder / "jobs.lock"):
            worker.join()
            queue.launch(lanes)
        worker.free_orphans()
        yield queue
    finally:
        with suppress(OperationalError):
            worker.leave()
        DBOS.destroy(destroy_registry=True)
