"""Progress bars and the time estimate. Where the output is no terminal, each finished stage prints a line instead."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from curation_app.cli.output import console, note
from curation_app.jobs.plan import DOINGS, Stage, Task
from inference.spans import clock

# About how many seconds each stage takes for a second of video, on two cores.
_COSTS: dict[Stage, float] = {
    "ingest": 0.02,
    "embed": 0.12,
    "describe": 0.28,
    "mine": 0.01,
    "dialogue": 0.01,
    "scenes": 0.005,
    "faces": 0.03,
    "characters": 0.001,
    "clues": 0.3,
    "playable": 0.1,
    "probe": 0.17,
}
_TRUST_AFTER = 30.0


def bars() -> Progress:
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TextColumn("{task.fields[left]}", markup=False),
        console=console(stderr=True),
        transient=True,
        disable=not console(stderr=True).is_terminal,
        refresh_per_second=4,
    )


def time_left(seconds: float) -> str:
    return (
        f"about {round(seconds / 60)} min left" if seconds >= 90 else f"about {max(5, round(seconds / 5) * 5)} s left"
    )


class JobProgress:
    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._costs: dict[Task, float] = {}
        self._shares: dict[Task, float] = {}
        self._started: dict[Task, float] = {}
        self._done = 0.0
        self._all = self._progress.add_task("All videos", total=None, left="")
        self._stage = self._progress.add_task("Starting", total=1, left="")

    def planned(self, tasks: list[Task]) -> None:
        self._costs = {task: task.duration * _COSTS[task.stage] for task in tasks}
        self._total, self._began, self._done = sum(self._costs.values()), time.monotonic(), 0.0
        self._progress.reset(self._all, total=self._total)

    def advanced(self, task: Task, share: float) -> None:
        self._progress.update(self._stage, completed=share, description=f"{task.name}: {DOINGS[task.stage]}")
        self._shares = self._shares | {task: share}
        self._started.setdefault(task, time.monotonic())
        done = self._done + sum(part * self._costs.get(each, 0) for each, part in self._shares.items())
        self._progress.update(self._all, completed=done, left=self._left(done))

    def remark(self, text: str) -> None:
        note(text, "yellow")

    def finished(self, task: Task, failure: str | None, left: list[Task]) -> None:
        began = self._started.pop(task, time.monotonic())
        self._shares = {each: part for each, part in self._shares.items() if each != task}
        self._done += self._costs.pop(task, 0)
        unneeded = [each for each in self._costs if each.video_id == task.video_id and each not in left]
        self._total -= sum(self._costs.pop(each) for each in unneeded)
        self._progress.update(self._all, total=self._total)
        if failure:
            note(f"Failed: {failure}", "red")
        elif self._progress.disable:
            took, estimate = (
                clock(time.monotonic() - began),
                f"; {self._left(self._done)}" if self._costs else "",
            )
            note(f"{task.name}: {DOINGS[task.stage]} took {took}{estimate}")
        elif not left:
            note(f"{task.name}: done")

    def _left(self, done: float) -> str:
        """The usual costs, scaled by how this machine has fared against them so far."""
        pace = (time.monotonic() - self._began + _TRUST_AFTER) / (done + _TRUST_AFTER)
        return time_left((self._total - done) * pace)


@contextmanager
def job_progress() -> Iterator[JobProgress]:
    with bars() as progress:
        yield JobProgress(progress)
