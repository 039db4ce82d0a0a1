"""A worker: it takes some stages of any video, as they come due, for as long as it runs."""

import time
from collections.abc import Callable, Collection
from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.exc import OperationalError

from curation_app.jobs.models import Spending
from curation_app.jobs.plan import Stage, Task, plan
from curation_app.jobs.runner import Watcher, running
from curation_app.jobs.workers import OtherSettings
from curation_app.settings import Settings
from curation_app.store.database import first_line
from curation_app.store.tables import FailureRow
from curation_app.workspace import Workspace

_LEAST_REST, _RESTS_A_PLAN, _RETRY_SECONDS, _PATIENCE_SECONDS = 1.0, 10, 3.0, 30.0


@dataclass(frozen=True)
class StandingWorker:
    workspace: Workspace
    read_settings: Callable[[], Settings]
    stages: Collection[Stage]
    watcher: Watcher
    spending: Spending

    def run(self, until_done: bool) -> None:
        """It outlasts the database's restarts. A stage that fails is tried again by the next worker to start, or by
        `mine`."""
        with self.workspace.write() as session:
            session.execute(delete(FailureRow).where(FailureRow.stage.in_(self.stages)))
        while True:
            try:
                if self._work(self.read_settings(), until_done):
                    return
                self.watcher.remark("The settings have changed. Going on with the new ones.")
            except OperationalError as error:
                self.watcher.remark(f"The database failed: {first_line(error)}. Trying again.")
                time.sleep(_RETRY_SECONDS)
            except OtherSettings as error:
                self.watcher.remark(str(error))
                time.sleep(_PATIENCE_SECONDS)

    def _work(self, settings: Settings, until_done: bool) -> bool:
        """True once it is done, and false if the settings change first."""
        with running(self.workspace, settings, "mine", self.watcher, self.spending, self.stages) as run:
            while self.read_settings().digest == settings.digest:
                began, chains = time.monotonic(), self._due(settings)
                rest = max(_LEAST_REST, _RESTS_A_PLAN * (time.monotonic() - began))
                if until_done and not any(task.stage in self.stages for chain in chains for task in chain):
                    return True
                if own := [chain[0] for chain in chains if chain[0].stage in self.stages]:
                    self.watcher.planned([task for chain in chains for task in chain if task.stage in self.stages])
                    run.drive(own)
                else:
                    run.rest(rest)
        return False

    def _due(self, settings: Settings) -> list[list[Task]]:
        """Each video's missing stages, unless the first of them has failed."""
        chains: dict[int, list[Task]] = {}
        for task in plan(self.workspace, settings, "mine"):
            chains.setdefault(task.video_id, []).append(task)
        with self.workspace.read() as session:
            failed = set(session.execute(select(FailureRow.video_id, FailureRow.stage)).tuples())
        return [chain for video, chain in chains.items() if (video, chain[0].stage) not in failed]
