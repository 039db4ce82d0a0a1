"""Reelproof at GLVC's size and ten times it.

python -m benchmarks.scale MEDIA pages | again | workers
"""

import os
import shutil
import statistics
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import ExitStack
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from PIL import Image
from playwright.sync_api import sync_playwright
from sqlalchemy import insert, select, update

from benchmarks.review import crowded_store, window
from benchmarks.timing import REELPROOF, race
from curation_app.jobs.plan import FILES, file_name, keys_of
from curation_app.ports import free_port
from curation_app.review.launch import review_server
from curation_app.settings import Settings
from curation_app.store.tables import CaseRow, CharacterRow, ResultRow, SceneRow, State, TrackRow, VideoRow
from curation_app.workspace import Workspace
from inference.video.reader import Frame
from pipelines.sample_film import story, write_film
from tests.browsing import Client
from tests.conftest import reelproof

_SIZES, _FILMS = (1200, 120_000), 135
_SCENES, _CHARACTERS, _TRACKS = 25, 12, 10
_QUEUES = {"": "#options button", "answer-only": "#options button", "disagreements": "#verdicts tr"}
_LAST_DRAWN = {
    "scenes": "#list .scene",
    "characters": "#gallery .face",
    "videos": "[data-testid=stDataFrame]",
    "cases": "text=Tick a row to open it",
    "write": "text=Add for review",
    "results": "text=Human accuracy is not measured",
    "people": "text=Make my curator account",
    "export": "text=The audit looks for",
}


def with_films(workspace: Workspace) -> Workspace:
    """Each video gets scenes and characters, and every other reviewed one some disagreements."""
    with workspace.write() as session:
        videos = session.scalars(select(VideoRow.id)).all()
        scenes = [(video, 280 * at) for video in videos for at in range(_SCENES)]
        session.execute(insert(SceneRow), [{"video_id": video, "start": at, "end": at + 280} for video, at in scenes])
        cast = [{"video_id": video, "number": at + 1} for video in videos for at in range(_CHARACTERS)]
        session.execute(insert(CharacterRow), cast)
        face = {
            "quality": 1,
            "boxes": [],
            "vector": b"<" * 1024,
            "portrait": Frame(0, Image.new("RGB", (192, 192))).jpeg,
        }
        tracks = [
            {"video_id": each["video_id"], "character_id": number, "start": at, "end": at + 1, **face}
            for number, each in enumerate(cast, 1)
            for at in range(_TRACKS)
        ]
        session.execute(insert(TrackRow), tracks)
        some = CaseRow.state == State.ACCEPTED, CaseRow.id % 10 == 0, CaseRow.video_id % 2 == 0
        session.execute(update(CaseRow).where(*some).values(state=State.DISPUTED))
    return workspace


def pages(folder: Path, _: Path) -> None:
    """A page is opened afresh, and timed until its last part is drawn. Each time comes after a new verdict, but for the
    queues, which come last since a visit moves a person on to another video."""
    seconds: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    with ExitStack() as stack:
        tab, ports = window(stack.enter_context(sync_playwright())), {}
        for size in _SIZES:
            ports[size] = free_port("127.0.0.1", 0)
            workspace = with_films(crowded_store(folder / str(size), size))
            stack.enter_context(review_server(workspace.folder, "127.0.0.1", ports[size], "ann"))

        def visit(size: int, name: str, last: str) -> None:
            began = time.perf_counter()
            tab.goto(f"http://127.0.0.1:{ports[size]}/{name}")
            while not tab.locator(last).count():
                assert time.perf_counter() < began + 60, name
                tab.wait_for_timeout(10)
            seconds[name][size].append(time.perf_counter() - began)

        for _ in range(5):
            for size, port in ports.items():
                (client := Client(port)).pass_step(client.api()["task"])
                began = time.perf_counter()
                reelproof("status", "--workspace", folder / str(size))
                seconds["status"][size].append(time.perf_counter() - began)
                for name, last in _LAST_DRAWN.items():
                    visit(size, name, last)
        for (name, last), _, size in product(_QUEUES.items(), range(5), _SIZES):
            visit(size, name, last)
    for name, by_size in seconds.items():
        small, large = (statistics.median(by_size[size]) for size in _SIZES)
        first = " and ".join(f"{by_size[size][0]:.2f}" for size in _SIZES)
        print(f"{name or 'review'}: {small:.2f} s and {large:.2f} s: {large / small:.2f} times; the first time {first}")


def again(folder: Path, media: Path) -> None:
    """One film is mined. The others are copies with another checksum, and get its results under their own keys."""
    source, films = media / "films" / "tears_of_steel.mp4", folder / "films"
    films.mkdir()
    command = ["curate", films, "--no-review", "--workspace", folder / "workspace"]
    shutil.copy(source, films / "0.mp4")
    reelproof(*command)
    for at in range(1, _FILMS):
        (films / f"{at}.mp4").write_bytes(source.read_bytes() + b"\0\0\0\x0cfree" + at.to_bytes(4))
    reelproof("add", films, *command[3:])
    with (workspace := Workspace(folder / "workspace")).write() as session:
        first, *others = session.scalars(select(VideoRow).order_by(VideoRow.id))
        for result in session.scalars(select(ResultRow)).all():
            for video in others:
                stage, key = result.stage, keys_of(video, Settings())[result.stage]
                session.add(ResultRow(key=key, video_id=video.id, stage=stage, value=result.value, seconds=0))
                if stage in FILES:
                    (copy := workspace.derived(video.sha256, file_name(stage, key))).parent.mkdir(exist_ok=True)
                    os.link(workspace.derived(first.sha256, file_name(stage, result.key)), copy)

    def decode() -> None:
        for path in films.iterdir():
            with av.open(path) as container:
                container.streams.video[0].thread_type = "AUTO"
                sum(1 for _ in container.decode(video=0))

    imported = reelproof(*command, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    print("Model libraries imported:", [name for name in ("torch", "onnxruntime") if f" {name}\n" in imported])
    race(f"curate again, {_FILMS} videos", lambda: reelproof(*command), {"decoding them": decode}, rounds=1)


def workers(folder: Path, _: Path) -> None:
    """Every stage of two drawn stories, from the workers' start, with each worker held to one core."""
    films, seconds = [folder / f"{seed}.mp4" for seed in range(2)], []
    for seed, film in enumerate(films):
        write_film(film, story(300 + seed))
    for count in (1, 2):
        reelproof("add", *films, *(where := ["--workspace", folder / str(count)]))
        began, cores = time.perf_counter(), sorted(os.sched_getaffinity(0))[:count]
        commands = [["taskset", "-c", str(core), REELPROOF, "worker", "--until-done", *where] for core in cores]
        assert not any(each.wait() for each in [subprocess.Popen(command) for command in commands])
        seconds.append(time.perf_counter() - began)
    print(f"One worker {seconds[0]:.0f} s, two {seconds[1]:.0f} s: {seconds[0] / seconds[1]:.2f} times")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        {"pages": pages, "again": again, "workers": workers}[sys.argv[2]](Path(scratch), Path(sys.argv[1]).resolve())
