"""Training a memory and running it, on a tiny checkpoint."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file

from curation_app.captions import captions_in
from curation_app.training_plans import Options, data_plan, needle_plan
from curation_app.workspace import Workspace
from inference.cases import Case
from inference.datasets import VideoFinder
from inference.detective.asking import VideoDetective
from inference.detective.courses import reply_to
from inference.detective.progress import Step
from inference.detective.recurrence import Asking
from inference.detective.schedule import Schedule, doubling
from inference.detective.sources import Data
from inference.detective.training import train_memory
from inference.errors import ReelproofError
from inference.evaluation.run import evaluate
from inference.replies import chosen_option, stated_reason, time_clues
from inference.subtitles.for_cases import SubtitleFinder
from pipelines.recipes.haystack import PROMPT, Haystack
from pipelines.recipes.needle_grid import NeedleTest, trials_in
from tests.conftest import REELPROOF, case_record, read_lines, reelproof, reelproof_json, write_lines
from tests.films import write_numbered
from tests.tiny_models import write_checkpoint

READING = {"segment_frames": 2, "ratio": 4}
SETTINGS = ["--segment-frames", 2, "--ratio", 4, "--frames", 4, "--steps", 6, "--batch", 2, "--learning-rate", 0.003]
CLUES = {"kind": "glvc", "shortcut": None, "window": [2, 9], "reason": "It is\nseen.", "evidence": [[3, 3], [5, 8.2]]}


def finders(dataset):
    return VideoFinder(dataset), SubtitleFinder(dataset)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model, and a release of three splits."""
    folder = tmp_path_factory.mktemp("detective")
    write_checkpoint(folder / "model", "smolvlm")
    write_numbered(folder / "film.mp4", [number / 4 for number in range(40)])
    (folder / "film.srt").write_text("1\n00:00:03,000 --> 00:00:04,000\nLook.\n")
    for split in ("train", "validation", "test"):
        write_lines(folder / f"{split}.jsonl", [case_record(f"{split}1"), case_record(f"{split}2", **CLUES)])
    write_lines(
        folder / "captions.jsonl",
        [case_record(kind="qa", options=None, answer=None, shortcut=None, answer_text="Digits.")],
    )
    return folder


def plan_for(folder, kind):
    options = Options(READING, most_frames=4, steps=6, batch=2, learning_rate=0.003)
    if kind == "needle":
        return needle_plan(options)
    return data_plan(options, [str(folder)], [folder / "captions.jsonl"], finders)


@pytest.fixture(scope="module")
def trained(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REELPROOF_CACHE", str(folder / "cache"))
        for kind in ("data", "needle"):
            train_memory(str(folder / "model"), plan_for(folder, kind), folder / kind, "float32")
    return folder / "data"


def test_two_stages_grow_in_length_and_the_loss_falls(trained):
    steps = read_lines(trained / "log.jsonl")
    assert [(step["stage"], step["frames"]) for step in steps] == [("captions", 60), ("questions", 2)] + [
        ("questions", 4)
    ] * 5
    assert steps[-1]["validation_loss"] < steps[2]["loss"]
    assert {name.split(".")[0] for name in load_file(trained / "memory.safetensors")} == {"embedding", "layers"}
    assert "Validation" in (trained / "loss.svg").read_text()


@pytest.mark.parametrize("kind", ["data", "needle"])
def test_a_run_that_is_stopped_goes_on_exactly(folder, trained, kind):
    def stop(step, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_memory(str(folder / "model"), plan_for(folder, kind), Path("out"), "float32", stop, save_seconds=0)
    done = []
    train_memory(
        str(folder / "model"), plan_for(folder, kind), Path("out"), "float32", lambda _, at, __: done.append(at)
    )
    own, whole = (load_file(each / "memory.safetensors") for each in (Path("out"), folder / kind))
    assert (done[:3], all(own[name].equal(whole[name]) for name in whole)) == ([4, 5, 6], True)
    with pytest.raises(ReelproofError, match="differs in: data, schedule"):
        train_memory(str(folder / "model"), plan_for(folder, "needle" if kind == "data" else "data"), Path("out"))


def test_two_processes_train_what_one_does(folder, trained):
    launch = [
        sys.executable,
        "-m",
        "torch.distributed.run",
        "--standalone",
        "--local-addr=127.0.0.1",
        "--nproc-per-node=2",
        "--no-python",
    ]
    data = ["--data", folder, "--captions", folder / "captions.jsonl", "--subtitles", "--dtype", "float32"]
    command = [*launch, REELPROOF, "detective", "train", "--model", folder / "model", "--out", "out", *data, *SETTINGS]
    done = subprocess.run(
        [*map(str, command), "--json"],
        capture_output=True,
        text=True,
        timeout=600,
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""},
    )
    assert (done.returncode, json.loads(done.stdout or "{}").get("steps")) == (0, 7), done.stderr
    two, one = ([step["loss"] for step in read_lines(each / "log.jsonl")] for each in (Path("out"), trained))
    assert two == pytest.approx(one, rel=1e-3)


def test_eval_and_python_answer_from_the_memory(folder, trained):
    command = ["eval", folder, "--method", "detective", "--out", "run", "--dtype", "float32"]
    assert "reelproof detective train" in reelproof(*command, ok=False).stderr
    assert reelproof_json(*command, "--memory", trained, "--rotate")["beyond_training"] == 2
    whole, part = read_lines(Path("run/predictions.jsonl"))
    assert (part["frame_times"][0], len(whole["rotations"]), "\nTime Clues:" in part["reply"]) == (2.5, 3, True)
    assert "trained on shorter videos" in Path("run/report.html").read_text()
    case = case_record("test1")
    found = VideoDetective(trained, dtype="float32").ask(
        folder / "film.mp4", case["question"], case["options"], clues=False
    )
    assert (found.text, found.beyond_training) == (whole["reply"].removeprefix("Answer:").strip(), True)

    assert evaluate(folder, "short", memory=trained, frames=4, subtitles=True).beyond_training == 0
    with pytest.raises(ReelproofError, match="differs in: memory"):
        evaluate(folder, "short", memory=folder / "needle", frames=4, subtitles=True)


def test_a_memory_loads_on_its_backbone_under_any_name_and_on_no_other(folder, trained, tmp_path):
    VideoDetective(trained, str(shutil.copytree(folder / "model", "copy")), dtype="bfloat16")
    with pytest.raises(ReelproofError, match="has other weights"):
        VideoDetective(trained, write_checkpoint(tmp_path / "other", "smolvlm", seed=1))
    Path("memory.safetensors").write_bytes((trained / "memory.safetensors").read_bytes()[:5000])
    with pytest.raises(ReelproofError, match="is damaged"):
        VideoDetective(tmp_path)


def test_a_video_that_would_overflow_stops_the_run_before_any_case(folder, trained):
    write_numbered(Path("long.mp4"), [0, 2000, 4000])
    cases = write_lines(
        Path("cases.jsonl"), [case_record(video=str(folder / "film.mp4")), case_record("b", video="long.mp4")]
    )
    with pytest.raises(ReelproofError, match=r"long\.mp4: .* Use --ratio 8 or --fps"):
        evaluate(cases, "run", memory=trained)
    assert not Path("run").exists()


def test_the_grid_s_shared_start_changes_no_answer(folder, trained, monkeypatch):
    detective, banks = VideoDetective(folder / "needle", dtype="float32").detective, []
    monkeypatch.setattr(detective, "answer", lambda bank, *_: banks.append(bank) or "Answer: A")
    grid = NeedleTest(detective, longest_bank=4).run([2, 5], cases=4, untrained=False)
    assert [(each.frames, each.beyond_training, each.accuracy) for each in grid.lengths] == [
        (4, False, 0.25),
        (10, True, 0.25),
    ]
    haystack = Haystack("test", 10)
    needle = trials_in(10, 4)[-1].needle, haystack.needle(3)
    with torch.no_grad():
        plain = detective.read([haystack.segment(first, 2, needle) for first in range(0, 10, 2)], [Asking(PROMPT)])
    assert plain.keys.equal(banks[-1].keys)


@pytest.mark.parametrize("text", ["", "train.jsonl,fromat=nextqa", ",weight=2"])
def test_a_mistyped_source_is_refused(text):
    with pytest.raises(ReelproofError, match="--data takes a path"):
        Data.parse(text)


def test_test_splits_are_refused_and_sources_are_mixed_by_weight(folder):
    def plan(*data):
        return data_plan(Options({}), list(map(str, data)), [], finders)

    with pytest.raises(ReelproofError, match="is a test split"):
        plan(folder / "test.jsonl")
    (only_test := Path("release")).mkdir()
    shutil.copy(folder / "test.jsonl", only_test)
    with pytest.raises(ReelproofError, match="no split named train; it has test"):
        plan(only_test)
    with pytest.raises(ReelproofError, match="Video-MME is a test set"):
        plan(write_lines(Path("mixed.jsonl"), [case_record(source_format="videomme")]))
    course = plan(f"{folder},weight=2.5", folder / "captions.jsonl").stages[0].course
    assert sorted(case.id[:2] for _, case, _ in course._order(0)) == ["c1"] + ["tr"] * 5


def test_the_reply_that_is_learnt_is_read_back_by_the_scorer():
    reply = "Answer: " + reply_to(case := Case.model_validate(case_record(**CLUES)))[0]
    assert (chosen_option(reply, case.options), stated_reason(reply), time_clues(reply)) == (
        2,
        "It is seen.",
        [(1, 1), (3, 6)],
    )


@pytest.mark.weights
def test_a_workspace_s_descriptions_are_captions(curated):
    captions = captions_in(Workspace(curated / "workspace"))
    assert len({case.window for case in captions}) == len(captions) > 3
    assert any("star" in case.answer_text for case in captions)


@given(st.lists(st.booleans(), min_size=200, max_size=200), st.integers(1, 9), st.integers(1, 300))
def test_a_length_grows_only_once_it_is_mastered(marks, first, last):
    lengths = doubling(first, last)
    schedule = Schedule(steps=200, batch=1, learning_rate=1, embedding_rate=1, lengths=lengths, settling=5)
    assert list(lengths) == sorted(set(lengths))
    done = []
    while not schedule.is_over(done):
        if (frames := schedule.frames(done)) != (done[-1].frames if done else lengths[0]):
            assert sum(step.right[0] and step.frames == done[-1].frames for step in done[-15:]) >= 14
        assert 0 < schedule.rates(done)[1] <= 1
        done.append(Step(stage="", frames=frames, bank=1, loss=0, right=[marks[len(done)] or len(done) % 5 > 0]))
    assert len(done) == 200 or [step.frames for step in done[-20:]] == [last] * 20
