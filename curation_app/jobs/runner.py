"""Running the missing stages of a workspace until none is left."""

import errno
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

from dbos import WorkflowHandle
from sqlalchemy.exc import OperationalError

from curation_app.jobs.failures import clear_failure, record_failure
from curation_app.jobs.models import Models, Spending
from curation_app.jobs.plan import VERSIONS, Goal, Stage, Task, plan, runs_elsewhere
from curation_app.jobs.queue import POLL_SECONDS, Outcome, StageQueue, stage_queue
from curation_app.jobs.stages import run_stage
from curation_app.jobs.work import Work
from curation_app.jobs.workers import Worker
from curation_app.settings import Settings
from curation_app.workspace import Workspace
from inference.errors import AwaitingBatch, ModelError, ReelproofError

# One video's calls come in waves. Several videos at once fill the gaps between them.
_HOSTED_VIDEOS = 8
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 60.0


class Watcher(Protocol):
    """Told how the work goes. `advanced` is called from other threads."""

    def planned(self, tasks: list[Task]) -> None: ...

    def advanced(self, task: Task, share: float) -> None: ...

    def finished(self, task: Task, failure: str | None, left: list[Task]) -> None:
        """`left` is what that video still needs."""

    def remark(self, text: str) -> None: ...


class _Stopped(Exception):
    """The run is over, and the stage under way gives up."""


@dataclass
class _Turn:
    """Where a video stands: its next task, that task's workflow, and how long it has waited for a batch."""

    task: Task
    workflow: WorkflowHandle[Outcome] | None = None
    not_before: float = 0.0
    waited: float = 0.0


@contextmanager
def running(
    workspace: Workspace,
    settings: Settings,
    goal: Goal,
    watcher: Watcher,
    spending: Spending,
    stages: Collection[Stage] = VERSIONS,
) -> Iterator["Run"]:
    models = Models(workspace, settings, spending)
    run = Run(workspace, settings, goal, watcher, models, stages)
    worker = Worker(workspace, settings.digest if goal == "mine" else None)
    with stage_queue(workspace, worker, run.execute, 1 + _HOSTED_VIDEOS) as run.queue:
        try:
            yield run
        finally:
            run.stopped.set()
            models.close()


class Run:
    queue: StageQueue

    def __init__(
        self,
        workspace: Workspace,
        settings: Settings,
        goal: Goal,
        watcher: Watcher,
        models: Models,
        stages: Collection[Stage],
    ) -> None:
        self._workspace, self._settings, self._goal = workspace, settings, goal
        self._watcher, self._models, self._stages = watcher, models, stages
        self._turns: dict[int, _Turn] = {}
        self._failed = 0
        self._doing: dict[str, tuple[str, float]] = {}
        self._lost: OperationalError | None = None
        self.stopped = threading.Event()

    def drive(self, tasks: list[Task]) -> int:
        """Work on the videos of these tasks. Earlier ones go first, so that review can begin, and those that another
        process works on are passed over. Returns how many have failed; the others finish."""
        for task in tasks:
            self._turns.setdefault(task.video_id, _Turn(task))
        elsewhere = {stage for stage in self._stages if runs_elsewhere(stage, self._settings)}
        while self._turns:
            free = {False: 1, True: _HOSTED_VIDEOS}
            for turn in [turn for turn in self._turns.values() if turn.workflow]:
                if not self._ended(turn):
                    free[turn.task.stage in elsewhere] -= 1
            for turn in self._turns.values():
                if not turn.workflow and free[turn.task.stage in elsewhere] > 0 and turn.not_before <= time.monotonic():
                    turn.workflow = self.queue.submit(turn.task)
                    free[turn.task.stage in elsewhere] -= turn.workflow is not None
                    turn.not_before = time.monotonic() + _FIRST_WAIT
            self.rest(POLL_SECONDS)
        return self._failed

    def rest(self, seconds: float) -> None:
        for _ in range(round(seconds / POLL_SECONDS)):
            self.queue.tend(dict(self._doing))
            time.sleep(POLL_SECONDS)

    def _ended(self, turn: _Turn) -> bool:
        assert turn.workflow
        if (status := turn.workflow.get_status().status) in {"ENQUEUED", "PENDING"}:
            return False
        [(how, text)] = ({"stopped": ""} if status == "CANCELLED" else turn.workflow.get_result()).items()
        task, turn.workflow = turn.task, None
        self._doing.pop(task.name, None)
        if self._lost:
            raise self._lost
        if how == "fatal":
            raise ReelproofError(text)
        if how == "waiting":
            if not turn.waited:
                self._watcher.remark(f"{task.name}: waiting for a batch, which may take a day. Ctrl-C loses nothing.")
            wait = min(_LONGEST_WAIT, max(_FIRST_WAIT, turn.waited / 4))
            turn.not_before, turn.waited = time.monotonic() + wait, turn.waited + wait
            return True
        left = [] if how == "failed" else self._plan(task)
        if how != "stopped":
            self._watcher.finished(task, text if how == "failed" else None, left)
        if how == "done" and text:
            self._watcher.remark(text)
        self._failed += how == "failed"
        if left and left[0].stage in self._stages:
            self._turns[task.video_id] = _Turn(left[0])
        else:
            del self._turns[task.video_id]
        return True

    def _plan(self, task: Task) -> list[Task]:
        return plan(self._workspace, self._settings, self._goal, task.video_id)

    def execute(self, task: Task) -> Outcome:
        def progress(share: float) -> None:
            if self.stopped.is_set():
                raise _Stopped
            self._doing[task.name] = task.stage, share
            self._watcher.advanced(task, share)

        try:
            # Another process may have done this since it was planned.
            if task not in self._plan(task)[:1]:
                return {"stopped": ""}
            progress(0.0)
            clear_failure(self._workspace, task)
            remark = run_stage(Work(self._workspace, self._settings, self._models, task, progress))
        except AwaitingBatch:
            return {"waiting": ""}
        except Exception as error:
            return self._outcome_of(task, error)
        return {"done": remark}

    def _outcome_of(self, task: Task, error: Exception) -> Outcome:
        if isinstance(error, OperationalError):
            self._lost = error
        if self.stopped.is_set() or self._lost:
            return {"stopped": ""}
        if isinstance(error, ModelError):
            return {"fatal": str(error)}
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            return {"fatal": f"The disk that holds {self._workspace.folder} is full. Make room and run this again."}
        cause = str(error) if isinstance(error, ReelproofError) else f"{type(error).__name__}: {error}"
        return {"failed": record_failure(self._workspace, task, cause)}
