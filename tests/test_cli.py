import subprocess
import sys

import pytest
from PIL import Image

from tests.conftest import reelproof, reelproof_json
from tests.films import number_on, pan, write_edit


def test_inspect_video_and_frames(film):
    assert reelproof_json("inspect", "video", film).items() >= {"duration": 10, "width": 192, "height": 96}.items()
    frames = reelproof_json("inspect", "frames", film, "--at", "0:09.5, 1", "--out", "out")
    assert [(frame["time"], number_on(Image.open(frame["path"]))) for frame in frames] == [(1, 24), (9.5, 228)]
    assert reelproof_json("inspect", "frames", film, "--count", 2) == [
        {"time": 2.5, "path": None},
        {"time": 7.5, "path": None},
    ]


def test_inspect_shots(tmp_path):
    shots = reelproof_json("inspect", "shots", write_edit(tmp_path / "a.mp4", pan(1, 48) + pan(2, 24)))
    assert [(shot["start"], shot["end"]) for shot in shots] == [(0, 2), (2, 3)]


@pytest.mark.weights
def test_inspect_events(curated):
    events = reelproof_json("inspect", "events", curated / "videos" / "story.mp4")
    assert [event["start"] for event in events] == [0, 4, 11, 17, 25, 31, 39, 47, 54, 70, 78, 84]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["curate"], "Name the videos"),
        (["curate", "nowhere", "--no-review"], "nowhere: no such file or folder"),
        (["curate", "film.mp4", "--host", "192.0.2.1"], "no address of this machine"),
        (["inspect", "faces", "film.mp4", "--face-model", "none"], "with no face model"),
        (["add", "film.mp4", "--cast", "empty"], "has no photos"),
        (["add", "film.mp4", "--catalog", "films.csv"], "films.csv: cannot be read"),
        (["inspect", "faces", "film.mp4", "--face-model", "empty"], "holds no .onnx files"),
        (["add", "empty"], "No videos were found"),
        (["status"], "There is no workspace"),
        (["import", "nothing.jsonl"], "no such file"),
        (["score", "empty", "p.jsonl"], "has no train.jsonl"),
        (["score", "film.mp4", "p.jsonl"], "film.mp4"),
        (["inspect", "frames", "film.mp4"], "either --count"),
        (["inspect", "frames", "film.mp4", "--at", "soon"], "'soon' is not a time"),
        (["inspect", "frames", "film.mp4", "--at", "11"], "runs from 0 to 10 s"),
        (["inspect", "frames", "film.mp4", "--at", "1", "--out", "film.mp4/x"], "Not a directory"),
    ],
)
def test_a_mistake_names_its_cause_and_leaves_nothing(film, tmp_path, arguments, cause):
    (tmp_path / "empty").mkdir()
    done = reelproof(*arguments, "--json", ok=False)
    assert (cause in done.stderr, done.stdout) == (True, "")
    assert not (tmp_path / "workspace").exists()


@pytest.mark.parametrize("arguments", [["--help"], ["status"]])
def test_quick_commands_import_nothing_heavy(workspace, arguments):
    code = "from curation_app.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", code, *arguments], capture_output=True, text=True, check=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"alembic", "av", "dbos", "numpy", "streamlit", "torch"}
