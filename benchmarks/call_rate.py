"""How near LLM mining comes to the possible call rate, on a loopback server that takes 1 s a reply.

python -m benchmarks.call_rate [VIDEOSxSTORIES...]
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.timing import REELPROOF
from curation_app.jobs.models import Models, Spending
from curation_app.jobs.plan import plan
from curation_app.jobs.stages import run_stage
from curation_app.jobs.work import Work
from curation_app.library import add_video
from curation_app.settings import Settings
from curation_app.workspace import Workspace
from pipelines.sample_film import story, write_film
from tests.services import KEY, Server

AT_ONCE = 32


def measure(folder: Path, videos: int, stories: int) -> None:
    """Each video is so many drawn stories in a row. They are ingested first, since that makes no call."""
    workspace, settings = Workspace(folder, create=True), Settings()
    for seed in range(videos):
        scenes = [scene for at in range(stories) for scene in story(200 + seed * stories + at)]
        write_film(folder / f"{seed}.mp4", scenes)
        add_video(workspace, folder / f"{seed}.mp4")
    models = Models(workspace, settings, Spending())
    for task in plan(workspace, settings, "mine"):
        if task.stage in {"ingest", "embed"}:
            run_stage(Work(workspace, settings, models, task, lambda _: None))

    with Server() as server:
        server.latency = 1
        command = [REELPROOF, "mine", "--workspace", folder, "--llm", "openai:gpt-4.1", "--llm-url", f"{server.url}/v1"]
        options = {"env": os.environ | {"OPENAI_API_KEY": KEY}, "check": True, "capture_output": True}
        began = time.monotonic()
        subprocess.run(command, **options)
        whole, calls = time.monotonic() - began, len(server.calls)
        calling = server.calls[-1].at + 1 - server.calls[0].at
        subprocess.run(command, **options)
        print(
            f"{videos} videos of {stories} stories: {calls} calls, at most {server.most_flying} at once;"
            f" {calls / calling / AT_ONCE:.1%} of the "
            f"possible rate from first call to last reply ({calling:.0f} s), {calls / whole / AT_ONCE:.1%} over"
            " the whole "
            f"command ({whole:.0f} s); a rerun made {len(server.calls) - calls} calls"
        )


if __name__ == "__main__":
    for size in sys.argv[1:] or ["1x1", "8x1", "1x20"]:
        with TemporaryDirectory() as scratch:
            measure(Path(scratch), *map(int, size.split("x")))
