"""`curate` from start to finish, and the quality of what it mines.

python -m benchmarks.mining MEDIA [bunny] [stories]

Each part leaves its workspace and its cases in benchmarks/data, to be read.
"""

import csv
import json
import resource
import shutil
import subprocess
import sys
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import select

from benchmarks.story_truth import true_options
from benchmarks.timing import DATA, REELPROOF
from curation_app.store.tables import ResultRow
from curation_app.workspace import Workspace
from inference.spans import reach
from pipelines.events import find_events
from pipelines.sample_film import story, write_film
from pipelines.shots import Shot

# Stories that neither the tests nor any rule of the miner was made with.
SEEDS = range(104, 107)


def curate(path: Path, scratch: Path) -> list[dict[str, Any]]:
    def reelproof(*arguments: object) -> None:
        subprocess.run([REELPROOF, *map(str, arguments)], cwd=scratch, check=True, stdout=subprocess.DEVNULL)

    began = time.perf_counter()
    reelproof("curate", path.resolve(), "--no-review")
    seconds, memory = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 2**20
    reelproof("export", "draft", "--draft", "--out", "draft")
    cases = [json.loads(line) for line in (scratch / "draft/test.jsonl").read_text().splitlines()]
    long = sum(reach(case["evidence"]) > 30 for case in cases)
    print(f"{path.name}: {seconds:.0f} s, {memory:.2f} GiB, {len(cases)} candidates, {long} beyond any 30 s window")
    return cases


def bunny(media: Path, scratch: Path) -> None:
    curate(media / "films/big_buck_bunny.mp4", scratch)
    with (media / "ground_truth/big_buck_bunny_scenes.csv").open() as file:
        scenes = [(float(row["start"]), float(row["end"])) for row in csv.DictReader(file)]
    with Workspace(scratch / "workspace").read() as session:
        shots = [
            Shot(**shot) for shot in session.scalar(select(ResultRow.value).where(ResultRow.stage == "ingest"))["shots"]
        ]
    arrays = np.load(next(scratch.glob("workspace/derived/*/embed-*.npz")))
    # A gradual change lies in a gap between two scenes, and counts as the middle of that gap.
    changes = [(end + start) / 2 for (_, end), (start, _) in pairwise(scenes)]
    for price in (1, 0.75, 1.5, 2):
        starts = [event.start for event in find_events(shots, arrays["vectors"], arrays["filler"], price)]
        found = int((np.abs(np.subtract.outer(changes, starts)).min(axis=1) <= 2).sum())
        print(f"Events at {price} times the boundary price: {len(starts)} events, {found} of {len(changes)} changes")


def stories(_: Path, scratch: Path) -> None:
    (scratch / "stories").mkdir()
    for seed in SEEDS:
        write_film(scratch / "stories" / f"{seed}.mp4", story(seed))
    cases = curate(scratch / "stories", scratch)
    wrong = [case for case in cases if true_options(case, story(int(Path(case["video"]).stem))) != [case["answer"]]]
    print(f"Keys that are right, and the only right option: {len(cases) - len(wrong)} of {len(cases)}")
    for case in wrong:
        print(f"  {case['video']}: {case['question']} {case['options']} {case['answer']}")


if __name__ == "__main__":
    parts = {"bunny": bunny, "stories": stories}
    for part in sys.argv[2:] or parts:
        shutil.rmtree(DATA / part, ignore_errors=True)
        (DATA / part).mkdir(parents=True)
        parts[part](Path(sys.argv[1]), DATA / part)
