"""Training the memory: stages, growing lengths, several processes, and exact resume."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Protocol

import torch
from accelerate import PartialState
from accelerate.utils import gather_object, reduce
from torch import Tensor

from inference.cache import MediaCache
from inference.detective.bank import Bank
from inference.detective.memory import Memory, weights_hash
from inference.detective.progress import Step, restore, store, write_log
from inference.detective.recurrence import Asking, Detective
from inference.detective.room import Room
from inference.detective.schedule import Schedule
from inference.detective.settings import Card, Reading, read_card
from inference.errors import ReelproofError
from inference.fingerprints import fingerprint
from inference.models.chat import load_backbone
from inference.models.loading import dtype_name, hardware
from inference.whole_files import held

_SAVE_SECONDS, _GRADIENT_NORM = 120, 1.0


@dataclass(frozen=True)
class Lesson:
    """A video that has been read into `bank`, and the reply to learn from it."""

    bank: Bank
    prompt: str
    reply: str
    full_length: bool = True
    """Whether it is as long as is now allowed. Only these show that a length is mastered."""


class Course(Protocol):
    """Lessons depend on their number and on `kept` alone, so a run can be resumed."""

    identity: str
    kept: dict[str, Tensor]
    parallel: bool
    """Whether its lessons can be spread over processes."""

    def lesson(self, detective: Detective, number: int, most_frames: int) -> Lesson: ...

    def validation(self, detective: Detective, most_frames: int) -> Iterator[Lesson]: ...


@dataclass(frozen=True)
class Stage:
    name: str
    course: Course
    schedule: Schedule
    derived: bool = False
    """Whether it follows from the stages before it, and so does not tell one training from another."""


@dataclass(frozen=True)
class Plan:
    reading: Reading
    stages: Sequence[Stage]

    @property
    def identity(self) -> dict[str, str]:
        """What a run must share with the one that it goes on from."""
        own = [stage for stage in self.stages if not stage.derived]
        return {
            "reading": fingerprint(self.reading.model_dump()),
            "data": fingerprint([stage.course.identity for stage in own]),
            "schedule": fingerprint([stage.schedule.model_dump() for stage in own]),
        }


Report = Callable[[Step, int, int], None]
"""It is given each step, with how many of its stage's are done and how many there can be."""


def train_memory(
    model: str,
    plan: Plan,
    out: Path,
    dtype: str | None = None,
    report: Report = lambda *_: None,
    save_seconds: float = _SAVE_SECONDS,
) -> Card | None:
    """Write a checkpoint, a log and a loss plot to `out`. The same call goes on from the last save. Of several
    processes, only the first reports, writes and returns the checkpoint's card."""
    processes = PartialState(cpu=hardware()[0].type == "cpu")
    if processes.num_processes > 1 and not all(stage.course.parallel for stage in plan.stages):
        raise ReelproofError("A recipe runs in one process, since each lesson builds on the last.")
    # Gradients underflow in float16.
    backbone = load_backbone(model, "float32" if dtype_name(dtype) == "float16" else dtype)
    detective = Detective(backbone, Memory(backbone), plan.reading, MediaCache())
    for stage in plan.stages:
        detective.reading = plan.reading.changed(ratio=stage.schedule.ratio)
        Room(detective, [Asking("")]).check(f"The longest video of the {stage.name}", stage.schedule.lengths[-1])
    detective.reading = plan.reading
    if not processes.is_main_process:
        _train(detective, plan, out, processes, lambda *_: None, save_seconds)
        return None
    with held(out, "Another training is writing to {}. Wait for it, or choose another --out."):
        _train(detective, plan, out, processes, report, save_seconds)
    return read_card(out)


def _train(
    detective: Detective,
    plan: Plan,
    out: Path,
    processes: PartialState,
    report: Report,
    save_seconds: float,
) -> None:
    memory, reading, stages = detective.memory, plan.reading, plan.stages
    weights = weights_hash(detective.backbone)
    groups = [{"params": [memory.embedding]}, {"params": list(memory.layers.parameters())}]
    optimizer = torch.optim.AdamW(groups, weight_decay=0, fused=True)
    kept = {stage.name: stage.course.kept for stage in stages}
    progress, saved = restore(out, {"model": weights} | plan.identity, memory, optimizer, kept), time.monotonic()

    def save() -> None:
        if processes.is_main_process:
            steps, longest = len(progress.steps), max(step.bank for step in progress.steps)
            card = Card(
                backbone=detective.backbone.name, weights=weights, reading=reading, steps=steps, longest_bank=longest
            )
            memory.save(out, card)
            write_log(out, progress)
            store(out, progress, memory, optimizer, kept)

    for stage in stages:
        schedule, done = stage.schedule, [step for step in progress.steps if step.stage == stage.name]
        detective.reading = reading.changed(ratio=schedule.ratio)
        while not schedule.is_over(done):
            for group, rate in zip(optimizer.param_groups, schedule.rates(done), strict=True):
                group["lr"] = rate
            done.append(step := _step(detective, stage, len(done), schedule.frames(done), optimizer, processes))
            if processes.is_main_process and schedule.validates(done):
                step.validation_loss, step.validation_accuracy = _validate(detective, stage.course, step.frames)
            progress.steps.append(step)
            if schedule.is_over(done) or time.monotonic() - saved >= save_seconds:
                save()
                saved = time.monotonic()
            report(step, len(done), schedule.end(done))


def _step(
    detective: Detective,
    stage: Stage,
    number: int,
    frames: int,
    optimizer: torch.optim.Optimizer,
    processes: PartialState,
) -> Step:
    """One lesson at a time, with the gradients added up over a batch and over the processes."""
    batch, parameters, results = stage.schedule.batch, list(detective.memory.parameters()), []
    for each in parameters:
        each.grad = torch.zeros_like(each)
    for at in range(processes.process_index, batch, processes.num_processes):
        lesson = stage.course.lesson(detective, number * batch + at, frames)
        loss, right = detective.loss(lesson.bank, lesson.prompt, lesson.reply)
        (loss / batch).backward()
        results.append((loss.item(), right, lesson.full_length, len(lesson.bank)))
    if processes.num_processes > 1:
        results = gather_object(results)
        for each in parameters:
            each.grad = reduce(each.grad, "sum")
    if not torch.nn.utils.clip_grad_norm_(parameters, _GRADIENT_NORM).isfinite():
        raise ReelproofError(f"The gradients of step {number + 1} overflowed. Use a lower learning rate.")
    optimizer.step()
    return Step(
        stage=stage.name,
        frames=frames,
        bank=max(bank for *_, bank in results),
        loss=fmean(loss for loss, *_ in results),
        right=[right for _, right, full_length, _ in results if full_length],
    )


@torch.no_grad()
def _validate(detective: Detective, course: Course, frames: int) -> tuple[float | None, float | None]:
    results = [detective.loss(each.bank, each.prompt, each.reply) for each in course.validation(detective, frames)]
    if not results:
        return None, None
    return fmean(loss.item() for loss, _ in results), fmean(right for _, right in results)
