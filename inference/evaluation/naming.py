"""Runs in words: the settings of one, and names that tell several apart."""

from collections import Counter
from collections.abc import Sequence

from inference.evaluation.predictions import Run, ViewName

_VIEWS: dict[ViewName, str] = {
    "video": "whole video",
    "question": "question only",
    "subtitles": "subtitles only",
    "evidence": "evidence only",
}
_IN_A_NAME = {
    "Model": "{}",
    "Revision": "revision {:.8}",
    "Server": "server {:.8}",
    "Data type": "{}",
    "Method": "{}",
    "Alpha": "alpha {}",
    "Tau": "tau {}",
    "Probes": "{} probe",
    "Layers": "layers {}",
    "Memory": "memory {:.8}",
    "Reading": "{}",
    "Ablation": "{}",
    "View": "{}",
    "Frames": "{} frames",
    "Subtitles": "{} subtitles",
    "Options": "options {}",
}


def method_name(run: Run) -> str:
    return {"clear": "CLEAR", "detective": "VideoDetective"}.get(run.method, run.method)


def settings_of(run: Run) -> dict[str, str]:
    """Those that apply to the run, and are known."""
    steering, reading = run.steering, run.reading
    settings = {
        "Model": run.model,
        "Revision": run.revision,
        "Server": run.server,
        "Data type": run.dtype,
        "Method": method_name(run),
        "Alpha": steering and f"{steering.alpha:g}",
        "Tau": steering and f"{steering.tau:g}",
        "Probes": steering and " and ".join(steering.probes),
        "Layers": steering and "{:.0%} to {:.0%} of depth".format(*steering.block),
        "Memory": run.memory,
        "Reading": reading and f"{reading.fps:g} fps, {reading.segment_frames} frames a segment, ratio {reading.ratio}",
        "Ablation": reading
        and ("no question, " * (not reading.question_aware) + "no history" * (not reading.history)).rstrip(", "),
        "View": _VIEWS[run.view],
        "Frames": run.frames and str(run.frames),
        "Subtitles": run.view in ("video", "evidence") and ("with" if run.subtitles else "without"),
        "Options": "rotated" if run.rotate else "as given",
        "Format": run.format,
        "Split": run.split,
        "Cases' checksum": run.cases,
    }
    return {name: value for name, value in settings.items() if isinstance(value, str) and value}


def names_of(runs: Sequence[Run], folders: Sequence[str]) -> list[str]:
    """Each run by the settings in which they differ. Where those do not tell it from another, its folder does."""
    settings, models = [settings_of(run) for run in runs], {run.model for run in runs}
    differing = {name for name in _IN_A_NAME if len({each[name] for each in settings if name in each}) > 1}
    if len({each.get("Revision") for each in settings}) <= len(models):
        differing.discard("Revision")
    short = {model: model.rstrip("/").rpartition("/")[2] for model in models}
    if len(set(short.values())) == len(models):
        settings = [each | {"Model": short[each["Model"]]} for each in settings]
    names = [
        ", ".join(form.format(each[name]) for name, form in _IN_A_NAME.items() if name in differing and name in each)
        for each in settings
    ]
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else f"{name} ({folder})" if name else folder
        for name, folder in zip(names, folders, strict=True)
    ]
