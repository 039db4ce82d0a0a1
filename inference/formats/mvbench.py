"""MVBench: a JSON file for each of twenty tasks, each with its own folder of videos."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import Any

from inference.cases import Case
from inference.evaluation.metrics import Marked
from inference.formats.figures import Figures, task_mean
from inference.formats.format import Format
from inference.formats.keys import by_text
from inference.formats.records import Record, Unusable, field_name, tag
from inference.spans import Span

_TASKS_IN = {
    "star/Charades_v1_480": "action_sequence action_prediction object_interaction",
    "sta/sta_video": "action_localization",
    "tvqa/frames_fps3_hq": "episodic_reasoning",
    "clevrer/video_validation": "object_existence moving_direction moving_count moving_attribute"
    " counterfactual_inference",
    "perception/videos": "object_shuffle action_count state_change character_order",
    "ssv2_video": "action_antonym",
    "Moments_in_Time_Raw/videos": "fine_grained_action",
    "FunQA_test/test": "unexpected_action",
    "scene_qa/video": "scene_transition",
    "nturgbd": "fine_grained_pose",
    "vlnqa": "egocentric_navigation",
}
_FOLDERS = {task: folder for folder, tasks in _TASKS_IN.items() for task in tasks.split()}
# lmms-eval reads a revision whose videos are cut to their windows.
_CUT = {
    "star/Charades_v1_480": "star/Charades_segment",
    "sta/sta_video": "sta/sta_video_segment",
    "tvqa/frames_fps3_hq": "tvqa/video_fps3_hq_segment",
}


def read(record: Record) -> dict[str, Any]:
    task = field_name(record.optional("task_type", "task") or record.path.stem)
    video, window, folder = record.video("video"), _window(record), _FOLDERS.get(task, "")
    if folder in _CUT and _is_cut(video, window):
        window, folder = None, _CUT[folder]
    return {
        "video": str(PurePosixPath(folder, video)),
        "window": window,
        "question": record.text("question"),
        "tags": [tag("task", task)],
    } | by_text(record.texts("candidates"), record.optional("answer"))


def _window(record: Record) -> Span | None:
    start, end = record.number("start"), record.number("end")
    if start is None and end is None:
        return None
    if start is None or end is None or end < max(0.0, start):
        raise Unusable(f"start {start} and end {end} make no window")
    return max(0.0, start), end


def _is_cut(video: str, window: Span | None) -> bool:
    """A cut video's name ends in its window, as in ABCDE_1.5_17.1.mp4."""
    named = re.search(r"_(-?\d+(?:\.\d+)?)_(\d+(?:\.\d+)?)$", PurePosixPath(video).stem)
    return bool(named and (not window or abs(float(named[2]) - window[1]) < 1))


def foreign_folders(case: Case) -> set[str]:
    """Two sources name their videos alike, and a window must not be cut from a video that has been cut to it."""
    own = set(PurePosixPath(case.video).parts)
    alike = {"clevrer", "perception"}
    cut = {PurePosixPath(folder).name for folder in _CUT.values()}
    return (alike - own if alike & own else set()) | (cut if case.window else set())


def figures(marked: Sequence[Marked]) -> Figures:
    return {"Mean of the tasks": task_mean(marked)}


FORMAT = Format(
    title="MVBench",
    files=("json/*.json", "*.json"),
    tasks=len(_FOLDERS),
    needs=("video", "question", "candidates"),
    lacks=("question_type",),
    read=read,
    foreign_folders=foreign_folders,
    rule="The unweighted mean of the tasks' accuracies.",
    figures=figures,
)
