"""The files with which lmms-eval and VLMEvalKit run a release, in environments that have no Reelproof."""

import json
import re
from importlib.resources import files

from curation_app.releases.contents import Contents
from inference.clue_overlap import TOLERANCES
from inference.evaluation.prompting import Prompter
from inference.manifests import Manifest
from inference.prompts import fill

_RULES = ("errors", "spans", "replies", "clue_overlap")
_LEAST_TOKENS = 16


def task_name(manifest: Manifest) -> str:
    return "reelproof_" + re.sub(r"[^a-z0-9]+", "_", manifest.name.casefold())


def harness_files(manifest: Manifest, contents: Contents) -> dict[str, bytes]:
    """Replies are read and scored by copies of our own modules, so the scores are ours."""
    own = files(__package__) / "harness"
    texts = {name: (own / name).read_text("utf-8") for name in ("lmms_task.py", "vlmevalkit.py")}
    texts["reelproof_rules/__init__.py"] = (own / "rules.py").read_text("utf-8")
    for name in _RULES:
        source = (files("inference") / f"{name}.py").read_text("utf-8")
        texts[f"reelproof_rules/{name}.py"] = source.replace("from inference.", "from .")
    split, cases = list(contents.splits.items())[-1]
    keyed, prompter = [case for case in cases if case.answer is not None], Prompter()
    metrics = ["accuracy", *["shortcut_error"] * any(case.kind == "smme" for case in keyed)]
    if any(case.kind == "glvc" and case.evidence for case in cases):
        metrics += [*(f"miou_{tolerance}" for tolerance in TOLERANCES), "iou"]
    texts["task.yaml"] = fill(
        (own / "task.yaml").read_text("utf-8"),
        task=json.dumps(task_name(manifest)),
        split=split,
        tokens=max(_LEAST_TOKENS, *(prompter.reply_tokens(case, prompter.asks_clues(case)) for case in cases)),
        metrics="".join(
            f"  - metric: {name}\n    aggregation: !function lmms_task.mean\n"
            f"    higher_is_better: {json.dumps(name != 'shortcut_error')}\n"
            for name in metrics
        ).rstrip(),
    )
    return {f"harness/{name}": text.encode() for name, text in texts.items()}
