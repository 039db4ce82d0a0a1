"""A release in the real tools of others. Only the Hub, which cannot run here, is a fake."""

import json
import os
import random
import shutil
import subprocess
import sys

import pytest

from curation_app.importing import import_cases
from curation_app.releases.checking import verify
from curation_app.releases.contents import Choice
from curation_app.releases.exporting import Extras, export
from curation_app.workspace import Workspace
from inference.datasets import open_dataset
from inference.evaluation.prompting import Prompter
from inference.evaluation.run import score_files
from tests.conftest import ROOT, case_record, read_lines, reelproof, write_lines
from tests.films import write_numbered
from tests.hub import Hub

REPLIES = [
    "C",
    "A",
    "Best answer: C",
    "The answer is B, not A.",
    "It hails",
    "Cannot tell.",
    "",
    "A man, so the answer is C.",
]
CLUES = ["", "\nTime Clues: ['1s', '4s~5s']", "\nReason: Carol hides it.\nTime Clues: [9s~15s]"]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder, records = tmp_path_factory.mktemp("a release's home"), []
    for film in range(2):
        write_numbered(folder / f"film{film}.mp4", [number / 2 for number in range(20 + 9 * film)])
        scene = {"kind": "glvc", "shortcut": None, "window": [2, 8], "evidence": [[3, 3], [6, 7]], "reason": "So."}
        open_ended = {"kind": "qa", "shortcut": None, "options": None, "answer": None, "answer_text": "Rain"}
        for at, fields in enumerate([{"own": {"a": 1}}] * 8 + [scene] * 8 + [open_ended]):
            records.append(case_record(f"{film}-{at}", video=f"film{film}.mp4", **fields))
    import_cases(
        workspace := Workspace(folder / "workspace", create=True), write_lines(folder / "cases.jsonl", records)
    )
    choice = Choice(draft=True, shares={"train": 0.5, "test": 0.5})
    return export(workspace, "v1.0", folder / "v1", choice, Extras("cc-by-4.0", clips=True)).folder


def test_datasets_loads_the_folder(release, tmp_path):
    import datasets

    loaded = datasets.load_dataset(str(release), cache_dir=str(tmp_path))
    assert list(loaded) == ["train", "test"]
    for split, rows in loaded.items():
        for row, case in zip(rows, read_lines(release / f"{split}.jsonl"), strict=True):
            shortcut = case.pop("shortcut", {})
            assert (row | json.loads(row["more"])).items() >= case.items()
            assert (row["distractor"], row["shortcut_clip"]) == (shortcut.get("distractor"), shortcut.get("clip"))


def test_mlcroissant_validates_it_and_reads_its_records(release):
    import mlcroissant

    dataset = mlcroissant.Dataset(release / "croissant.json")
    assert not dataset.metadata.issues.errors
    for row, case in zip(dataset.records("test"), read_lines(release / "test.jsonl"), strict=True):
        assert (row["test/id"].decode(), row["test/answer"]) == (case["id"], case.get("answer"))
        assert [list(span) for span in row["test/evidence"]] == case["evidence"]


@pytest.mark.install
def test_lmms_eval_runs_its_task_and_gets_our_scores(release, tmp_path):
    """lmms-eval's pins exclude our PyAV, so it is installed apart, with just what it imports that we lack."""
    install = (
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--no-compile",
        "--target",
        "tools",
        "-r",
        ROOT / "tests" / "lmms-eval.txt",
    )
    subprocess.run([sys.executable, "-m", *install], check=True)
    chance, cases = random.Random(0), open_dataset(release).cases
    replies = {case.id: REPLIES[at % 8] + chance.choice(CLUES) * bool(case.window) for at, case in enumerate(cases)}
    (tmp_path / "replies.json").write_text(json.dumps(replies))
    (tmp_path / "videos").mkdir()
    renamed = shutil.copy(release.parent / cases[0].video, tmp_path / "videos" / "renamed.mp4")
    subprocess.run(
        [sys.executable, ROOT / "tests" / "lmms_replay.py", release, "reelproof_v1_0", "replies.json", "out.json"],
        env=os.environ | {"PYTHONPATH": "tools", "REELPROOF_VIDEOS": "videos", "HF_HOME": str(tmp_path / "hf")},
        check=True,
    )
    theirs = json.loads((tmp_path / "out.json").read_text())
    ours = score_files(release, write_lines(tmp_path / "p.jsonl", [{"id": k, "reply": v} for k, v in replies.items()]))
    scores = {"accuracy": ours.accuracy, "shortcut_error": ours.shortcut_error, "iou": ours.iou}
    scores |= {f"miou_{tolerance}": score for tolerance, score in ours.miou.items()}
    assert {name: theirs["results"][f"{name},none"] for name in scores} == pytest.approx(scores)
    assert all(0 < score < 1 for score in scores.values()), scores
    for case in cases:
        video = release / case.clip_path if case.window else renamed
        assert theirs["shown"][case.id] == [Prompter().prompts(case)[0], str(video)]
    assert verify(release).problems == []


def test_push_is_private_unless_told_and_sends_the_release_alone(release, tmp_path, monkeypatch):
    with Hub() as hub:
        for name, value in {"HF_ENDPOINT": hub.url, "HF_TOKEN": "hf_test", "HF_HOME": str(tmp_path / "hf")}.items():
            monkeypatch.setenv(name, value)
        for _ in range(2):
            assert "which is private" in reelproof("release", "push", release, "team/set").stdout
        files = [*json.loads((release / "manifest.json").read_text())["files"], "manifest.json"]
        assert hub.files == {name: (release / name).read_bytes() for name in files}
        assert (hub.private, hub.tags, hub.commits) == (True, ["v1.0"], 1)
        reelproof("release", "push", release, "team/set", "--public")
        assert not hub.private
        assert "is public already" in reelproof("release", "push", release, "team/set", ok=False).stderr
        (shutil.copytree(release, tmp_path / "copy") / "answers.jsonl").write_text("secret")
        assert "extra: answers.jsonl" in reelproof("release", "push", "copy", "team/set", "--public", ok=False).stderr
        hub.shutdown()
