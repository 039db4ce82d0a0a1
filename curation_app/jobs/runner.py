"""Running the missing stages of a workspace until none is left."""

import errno
import threading
import time
from typing import TYPE_CHECKING, Protocol

from sqlalchemy import Delete, delete

from curation_app.jobs.plan import Goal, Task, plan
from curation_app.library import cause_of, file_of
from curation_app.settings import Settings, read_settings
from curation_app.store.tables import FailureRow, VideoRow
from curation_app.workspace import Workspace
from inference.errors import ModelError, ReelproofError

if TYPE_CHECKING:
    from curation_app.jobs.queue import Outcome, StageQueue
    from curation_app.jobs.stages import Loaders


class Watcher(Protocol):
    """Told how the work goes. `advanced` is called from another thread."""

    def planned(self, tasks: list[Task]) -> None: ...

    def advanced(self, task: Task, share: float) -> None: ...

    def finished(self, task: Task, failure: str | None) -> None: ...


class _Stopped(Exception):
    """The run is over, and the stage under way gives up."""


def run_jobs(workspace: Workspace, goal: Goal, watcher: Watcher, loaders: "Loaders | None" = None) -> int:
    """Returns how many videos failed; the others finish. With nothing to do, neither DBOS nor a model is loaded."""
    settings = read_settings(workspace.folder)
    tasks = plan(workspace, settings, goal)
    if not tasks:
        return 0

    from curation_app.jobs.queue import stage_queue
    from curation_app.jobs.stages import Loaders

    watcher.planned(tasks)
    run = _Run(workspace, settings, goal, watcher, loaders or Loaders())
    with stage_queue(workspace, run.execute) as queue:
        try:
            return run.drive(queue, list(dict.fromkeys(task.video_id for task in tasks)))
        finally:
            run.stopped.set()


class _Run:
    def __init__(
        self, workspace: Workspace, settings: Settings, goal: Goal, watcher: Watcher, loaders: "Loaders"
    ) -> None:
        self._workspace, self._settings, self._goal = workspace, settings, goal
        self._watcher, self._loaders = watcher, loaders
        self.stopped = threading.Event()

    def drive(self, queue: "StageQueue", videos: list[int]) -> int:
        """Finish one video before starting the next, passing over those that another process is working on."""
        from curation_app.jobs.queue import POLL_SECONDS

        failed = 0
        while videos:
            queue.tend()
            tasks = plan(self._workspace, self._settings, self._goal, videos[0])
            if not tasks:
                videos.pop(0)
            elif (workflow := queue.submit(tasks[0])) is None:
                videos.append(videos.pop(0))
                time.sleep(POLL_SECONDS)
            else:
                while (status := workflow.get_status()).status in {"ENQUEUED", "PENDING"}:
                    queue.tend()
                    time.sleep(POLL_SECONDS)
                outcome = {"stopped": ""} if status.status == "CANCELLED" else workflow.get_result()
                if "fatal" in outcome:
                    raise ReelproofError(outcome["fatal"])
                if "stopped" not in outcome:
                    self._watcher.finished(tasks[0], outcome.get("failed"))
                if "failed" in outcome:
                    failed += 1
                    videos.pop(0)
        return failed

    def execute(self, task: Task) -> "Outcome":
        from curation_app.jobs.stages import StageRun

        def progress(share: float) -> None:
            if self.stopped.is_set():
                raise _Stopped
            self._watcher.advanced(task, share)

        # Another process may have queued this, long ago or under other settings.
        if task not in plan(self._workspace, self._settings, "mine", task.video_id):
            return {"stopped": ""}
        try:
            progress(0.0)
            StageRun(self._workspace, self._settings, self._loaders, task, progress).run()
        except _Stopped:
            return {"stopped": ""}
        except ModelError as error:
            return {"fatal": str(error)}
        except Exception as error:
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                return {"fatal": f"The disk that holds {self._workspace.folder} is full. Make room and run this again."}
            return {"failed": self._record(task, error)}
        with self._workspace.write() as session:
            session.execute(_earlier_failure(task))
        return {}

    def _record(self, task: Task, error: Exception) -> str:
        with self._workspace.write() as session:
            video = session.get_one(VideoRow, task.video_id)
            path = file_of(video)
            cause = cause_of(error, path) if path and isinstance(error, ReelproofError) else str(error)
            if not isinstance(error, ReelproofError):
                cause = f"{type(error).__name__}: {cause}"
            name = str(path) if path else next((location.path for location in video.locations), video.name)
            session.execute(_earlier_failure(task))
            session.merge(FailureRow(path=name, stage=task.stage, video_id=video.id, cause=cause))
        return f"{name}: {cause}"


def _earlier_failure(task: Task) -> Delete:
    return delete(FailureRow).where(FailureRow.video_id == task.video_id, FailureRow.stage != "subtitles")
