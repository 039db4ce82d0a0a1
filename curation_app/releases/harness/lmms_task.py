"""The functions of task.yaml, for lmms-eval."""

import importlib
import sys
from pathlib import Path


def _own_rules():
    """Several releases can be in one run, each with a package of this name."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "reelproof_rules"]:
        del sys.modules[name]
    sys.path.insert(0, str(Path(__file__).absolute().parent))
    try:
        return importlib.import_module("reelproof_rules")
    finally:
        del sys.path[0]


rules = _own_rules()


def doc_to_visual(doc):
    return [rules.video_of(doc)]


def doc_to_text(doc, lmms_eval_specific_kwargs=None):
    return doc["prompt"]


def doc_to_target(doc):
    return (doc["answer_text"] or "") if doc["answer"] is None else chr(ord("A") + doc["answer"])


def process_results(doc, results):
    return {name: {"score": mark, "video": doc["video"]} for name, mark in rules.marks(doc, results[0]).items()}


def mean(marks):
    return sum(each["score"] for each in marks) / len(marks)
