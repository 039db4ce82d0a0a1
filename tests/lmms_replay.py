"""Runs a release's task in lmms-eval, on a model that opens each video and gives recorded replies.

python lmms_replay.py RELEASE TASK REPLIES OUT
"""

import json
import sys
from pathlib import Path

from lmms_eval.evaluator import simple_evaluate
from lmms_eval.models.simple.dummy import Dummy
from lmms_eval.tasks import TaskManager

release, name, replies, out = sys.argv[1:]
replies, shown = json.loads(Path(replies).read_text()), {}


class Replay(Dummy):
    def generate_until(self, requests):
        texts = []
        for prompt, _, to_visual, number, task, split in (request.args for request in requests):
            case = self.task_dict[task][split][number]
            shown[case["id"]] = prompt, *to_visual(case)
            texts.append(replies[case["id"]])
        return texts


tasks = TaskManager(include_path=f"{release}/harness", include_defaults=False)
results = simple_evaluate(Replay(), tasks=[name], task_manager=tasks)["results"][name]
Path(out).write_text(json.dumps({"results": results, "shown": shown}))
