"""CLEAR from the command line and from Python, on real weights."""

import pytest

from inference.clear.asking import Clear
from inference.clear.steering import Steering
from pipelines.sample_film import story, write_film
from tests.conftest import case_record, read_lines, reelproof, reelproof_json, write_lines

MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
QUESTION, OPTIONS = "Which comes last?", ["A star", "A heart", "A house"]


@pytest.fixture(scope="module")
def film(tmp_path_factory):
    write_film(path := tmp_path_factory.mktemp("story") / "story.mp4", story()[:5])
    return path


@pytest.mark.weights
def test_eval_and_python_give_one_answer_and_record_the_trace(film, tmp_path):
    fields = {"video": str(film), "question": QUESTION, "options": OPTIONS}
    cases = write_lines(
        tmp_path / "cases.jsonl", [case_record("whole", **fields), case_record("part", window=[20, 30], **fields)]
    )
    running = ["eval", cases, "--model", MODEL, "--frames", 2, "--out", "run"]
    assert reelproof_json(*running, "--method", "clear", "--tau", 0)["clear"]["gates"]["question"] == 1
    whole, part = read_lines(tmp_path / "run" / "predictions.jsonl")
    assert (part["clear"]["salient"], "CLEAR changed" in (tmp_path / "run" / "report.html").read_text()) == (
        [[20, 30]],
        True,
    )
    answer = Clear(MODEL, Steering(tau=0)).ask(film, QUESTION, OPTIONS, frames=2)
    assert (f"Answer: {answer.text}", answer.trace.distances) == (whole["reply"], whole["clear"]["distances"])
    assert "differs in: method, steering" in reelproof(*running, ok=False).stderr
