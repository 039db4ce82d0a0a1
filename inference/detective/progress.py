"""What a training run keeps on disk besides its checkpoint: all that it needs to go on, a log, and a loss plot."""

from pathlib import Path
from statistics import fmean

import safetensors.torch
import torch
from pydantic import BaseModel
from safetensors import SafetensorError, safe_open
from torch import Tensor

from inference.detective.memory import Memory
from inference.detective.settings import CHECKPOINT
from inference.errors import ReelproofError
from inference.evaluation.plots import Series, line_plot
from inference.whole_files import whole, write_whole

_STATE, _POINTS = "resume.safetensors", 40

Kept = dict[str, dict[str, Tensor]]
"""By stage, what its course keeps between lessons."""


class Step(BaseModel):
    stage: str
    frames: int
    """The most that a video could have."""
    bank: int
    loss: float
    right: list[bool]
    """For each lesson of full length, whether the reply's first token was."""
    validation_loss: float | None = None
    validation_accuracy: float | None = None


class Progress(BaseModel):
    plan: dict[str, str]
    steps: list[Step] = []


def store(out: Path, progress: Progress, memory: Memory, optimizer: torch.optim.Optimizer, kept: Kept) -> None:
    """In one file, so that a kill leaves either this step or the one saved before."""
    parts = {"memory": memory.state_dict(), **{f"kept {stage}": tensors for stage, tensors in kept.items()}}
    parts |= {f"optimizer {number}": tensors for number, tensors in optimizer.state_dict()["state"].items()}
    flat = {f"{part}/{name}": each.contiguous() for part, tensors in parts.items() for name, each in tensors.items()}
    with whole(out / _STATE) as path:
        safetensors.torch.save_file(flat, path, {"progress": progress.model_dump_json()})


def restore(out: Path, plan: dict[str, str], memory: Memory, optimizer: torch.optim.Optimizer, kept: Kept) -> Progress:
    if not (path := out / _STATE).exists():
        if (out / CHECKPOINT).exists():
            raise ReelproofError(f"{out} holds a trained memory already. Choose another --out.")
        return Progress(plan=plan)
    parts: Kept = {}
    try:
        with safe_open(path, "pt", device=str(memory.embedding.device)) as file:
            progress = Progress.model_validate_json(file.metadata()["progress"])
            for key in file.offset_keys():
                part, _, name = key.partition("/")
                parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
    except (SafetensorError, KeyError, ValueError):
        raise ReelproofError(f"{path}: is damaged, so training cannot go on from it. Choose another --out.") from None
    if different := [name for name in plan if progress.plan.get(name) != plan[name]]:
        raise ReelproofError(f"{out} holds training that differs in: {', '.join(different)}. Choose another --out.")
    memory.load_state_dict(parts["memory"])
    moments = {int(part.split()[1]): tensors for part, tensors in parts.items() if part.startswith("optimizer ")}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
    for stage, tensors in kept.items():
        tensors.update(parts.get(f"kept {stage}", {}))
    return progress


def write_log(out: Path, progress: Progress) -> None:
    steps, size = progress.steps, -(-len(progress.steps) // _POINTS)
    runs = [steps[first : first + size] for first in range(0, len(steps), size)]
    checked = [[step.validation_loss for step in run if step.validation_loss is not None] for run in runs]
    series = [
        Series("Training", [fmean(step.loss for step in run) for run in runs]),
        Series("Validation", [fmean(losses) if losses else None for losses in checked]),
    ]
    ends = [min(len(steps), size * (at + 1)) for at in range(len(runs))]
    files = {
        "log.jsonl": "".join(step.model_dump_json(exclude_none=True) + "\n" for step in steps),
        "loss.svg": line_plot(ends, series, x_label="Step", y_label="Loss", percent=False),
    }
    for name, text in files.items():
        write_whole(out / name, text)
