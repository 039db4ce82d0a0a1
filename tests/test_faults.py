"""Kills at random points, a full disk, odd paths, and input past each stated limit."""

import random
import resource
import shutil
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from sqlalchemy import select

from curation_app.importing import import_cases
from curation_app.releases.checking import verify
from curation_app.store.tables import ResultRow
from curation_app.workspace import Workspace
from tests.conftest import REELPROOF, case_record, read_lines, reelproof, reelproof_json, write_lines
from tests.films import write_numbered, write_video
from tests.working import add_films, count, wait_for

_GB = 2**30


def capped(limit, size):
    return lambda: resource.setrlimit(limit, (size, size))


def kill_soon_after(condition, command, seconds):
    with subprocess.Popen(
        [REELPROOF, *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        try:
            wait_for(condition, process)
            time.sleep(seconds)
        finally:
            process.kill()


def results(workspace):
    with workspace.read() as session:
        return dict(session.execute(select(ResultRow.key, ResultRow.value)).all())


def test_stages_killed_at_random_points_end_as_an_unbroken_run_does(tmp_path):
    broken, unbroken = (Workspace(tmp_path / name, create=True) for name in ("workspace", "unbroken"))
    command, chance = ["worker", "--stages", "ingest", "--until-done"], random.Random(0)
    add_films(broken, tmp_path, range(8), frames=400)
    reelproof("add", *tmp_path.glob("*.mp4"), "--workspace", unbroken.folder)
    for done in (1, 3, 5):
        kill_soon_after(lambda done=done: count(broken, ResultRow) >= done, command, chance.uniform(0, 0.2))
    for workspace in (broken, unbroken):
        reelproof(*command, "--workspace", workspace.folder)
    assert results(broken) == results(unbroken) and len(results(broken)) == 8
    assert not list(broken.folder.rglob("*.part*"))


def test_an_eval_killed_at_random_points_answers_each_case_once(film, server, tmp_path):
    records = [case_record(f"c{at}", options=["Lured here", "Wrong there", "Right now"]) for at in range(300)]
    cases, chance = write_lines(tmp_path / "cases.jsonl", records), random.Random(0)
    command = [
        "eval",
        cases,
        "--model",
        "openai:gpt-4o-mini",
        "--url",
        f"{server.url}/v1",
        "--frames",
        4,
        "--out",
        "run",
    ]
    server.latency = 0.2
    for calls in (20, 90, 170):
        kill_soon_after(lambda calls=calls: len(server.calls) >= calls, command, chance.uniform(0, 0.3))
    assert not Path("run/scores.json").exists()
    assert reelproof_json(*command)["accuracy"] == 1
    assert [each["id"] for each in read_lines(Path("run/predictions.jsonl"))] == [each["id"] for each in records]


def test_a_stage_that_finds_no_room_stores_nothing_and_is_done_by_the_next_run(workspace, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (90, 360, 640, 3), np.uint8)
    reelproof("add", write_video(tmp_path / "noise.mp4", noise, range(90), options={"preset": "ultrafast"}))
    command = ["worker", "--stages", "ingest", "--until-done"]
    assert "too large" in reelproof(*command, preexec_fn=capped(resource.RLIMIT_FSIZE, 2**21)).stderr
    assert (results(workspace), list(workspace.folder.glob("derived/*/*"))) == ({}, [])
    reelproof(*command)
    assert (len(results(workspace)), reelproof_json("status")["failures"]) == (1, [])


def test_an_export_that_is_killed_or_finds_the_disk_full_is_whole_or_absent(workspace, tmp_path):
    import_cases(workspace, write_lines(tmp_path / "cases.jsonl", [case_record(f"c{at}") for at in range(2000)]))
    command, chance = ["export", "v1", "--draft", "--out"], random.Random(0)
    assert (
        "too large"
        in reelproof(*command, "out/full", ok=False, preexec_fn=capped(resource.RLIMIT_FSIZE, 100_000)).stderr
    )
    assert list((tmp_path / "out").iterdir()) == []
    for at in range(3):
        with subprocess.Popen([REELPROOF, *command, f"out/{at}"], stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not list(tmp_path.glob(f"out/.{at}.part*")):
                time.sleep(0.001)
            time.sleep(chance.uniform(0, 0.02))
            process.kill()
        if not (tmp_path / "out" / str(at)).exists():
            reelproof(*command, f"out/{at}")
        assert verify(tmp_path / "out" / str(at)).problems == []
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["0", "1", "2"]


def test_paths_with_spaces_quotes_and_other_scripts(film, tmp_path):
    (odd := tmp_path / "a 'b' \"c\" $d %20 ?#; фильм 映画").mkdir()
    video, where = shutil.copy(film, odd / f"{odd.name}.mp4"), ["--workspace", odd / odd.name]
    reelproof("import", write_lines(odd / "cases.jsonl", [case_record(video=video.name)]), *where)
    reelproof("add", video, *where)
    reelproof("worker", "--stages", "ingest", "--until-done", *where)
    reelproof("backup", odd / "backup", *where)
    reelproof("restore", odd / "backup", "--workspace", odd / "restored")
    reelproof("export", "v1", "--draft", "--with-videos", "--out", odd / "v1", "--workspace", odd / "restored")
    [case] = read_lines(odd / "v1" / "test.jsonl")
    assert (odd / "v1" / case["video"]).read_bytes() == film.read_bytes()
    assert (verify(odd / "v1").problems, len(results(Workspace(odd / "restored")))) == ([], 1)


def hollow(name, megabytes):
    """A file of this size that takes no room."""
    with Path(name).open("wb") as file:
        file.truncate(megabytes * 2**20 + 1)
    return name


def cast_of(photos):
    Path("cast").mkdir()
    for at in range(photos):
        Path(f"cast/{at}.jpg").touch()
    return "cast"


PAST_A_LIMIT = {
    "limit of 48": lambda: ["inspect", "shots", write_numbered(Path("long.mkv"), [3600 * at for at in range(50)])],
    "8K": lambda: [
        *("inspect", "shots"),
        write_video(Path("wide.mkv"), [np.zeros((4640, 8192, 3), np.uint8)], [0], options={"preset": "ultrafast"}),
    ],
    "20 MB": lambda: ["inspect", "subtitles", hollow("film.srt", 20)],
    "50 MB": lambda: ["add", "film.mp4", "--catalog", hollow("films.csv", 50)],
    "5000": lambda: ["add", "film.mp4", "--cast", cast_of(5001)],
    "300 MB": lambda: ["import", hollow("cases.csv", 300)],
    "1024 MB": lambda: ["release", "audit", hollow("cases.jsonl", 1024)],
    "4096": lambda: ["eval", write_lines(Path("cases.jsonl"), [case_record()]), "--frames", 4097, "--out", "run"],
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_within_a_cap_on_memory_and_time(film, limit):
    def caps():
        capped(resource.RLIMIT_DATA, _GB)()
        capped(resource.RLIMIT_CPU, 15)()

    assert limit in reelproof(*PAST_A_LIMIT[limit](), ok=False, preexec_fn=caps).stderr
