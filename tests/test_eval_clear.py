"""CLEAR from the command line and from Python, on real weights."""

import json
from itertools import chain
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from inference.clear.asking import Clear
from inference.clear.passes import Passes
from inference.clear.steering import Steering
from inference.datasets import open_dataset
from inference.evaluation.evaluator import Evaluator
from inference.evaluation.run import evaluate
from inference.evaluation.scoring import read_predictions
from inference.evaluation.studies import PAPER_STUDIES, Outcome, Variant, best_tau, run_variants, variants_of
from inference.models.revisions import revision_of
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
    assert json.loads((tmp_path / "run" / "run.json").read_text())["revision"] == revision_of(MODEL)
    assert (
        "differs in: dtype"
        in reelproof(*running, "--method", "clear", "--tau", 0, "--dtype", "float16", ok=False).stderr
    )


@pytest.mark.weights
def test_the_studies_share_their_passes_and_agree_with_plain_runs(film, tmp_path, monkeypatch):
    fields = {"video": str(film), "question": QUESTION, "options": OPTIONS}
    cases = write_lines(tmp_path / "validation.jsonl", [case_record(**fields)])
    passes, begin = [], Passes.__init__
    monkeypatch.setattr(Passes, "__init__", lambda *given: passes.append(begin(*given)))
    steering = Steering(tau=0.01)
    studies = {name: variants_of(name, 2, steering) for name in (*PAPER_STUDIES, "tau")}
    outcomes = run_variants(Evaluator(open_dataset(cases), MODEL), tmp_path / "out", [*chain(*studies.values())])
    assert (len(outcomes), len(passes)) == (22, 2)
    for clear in (None, steering):
        evaluate(cases, tmp_path / str(bool(clear)), model=MODEL, frames=2, clear=clear)
        assert read_predictions(tmp_path / str(bool(clear))) == read_predictions(outcomes[Variant(2, clear)].folder)

    settings = [cases, "--model", MODEL, "--frames", 2, "--out", "out"]
    results = reelproof_json("study", "all", *settings, "--tau", 0.01)
    assert {name: [row["variant"] for row in rows] for name, rows in results.items()} == {
        "probes": ["Baseline", "Q-only", "S-only", "CLEAR"],
        "alpha": ["Baseline", "0.05", "0.1", "0.15", "0.25", "0.35"],
        "layers": ["Baseline", "3 to 9", "10 to 16", "17 to 22", "23 to 29"],
        "frames": ["1, baseline", "1, CLEAR", "2, baseline", "2, CLEAR"],
    }
    assert [list(row["scores"]["clear"]["gates"]) for row in results["probes"][1:3]] == [["question"], ["salient"]]
    gates = [row["scores"]["clear"]["gates"]["question"] for row in reelproof_json("calibrate", *settings)["runs"][1:]]
    assert gates == sorted(gates, reverse=True) != gates[::-1]
    for name in studies:
        assert ElementTree.parse(tmp_path / "out" / f"{name}-shorterr.svg").getroot().tag.endswith("svg")
        assert len((tmp_path / "out" / f"{name}.csv").read_text().splitlines()) == 1 + len(studies[name])


def test_tau_is_chosen_by_accuracy_then_shorterr_then_the_paper_and_never_on_test_cases(tmp_path):
    def best(*rates):
        return best_tau(
            [
                Outcome(
                    Variant(2, Steering(tau=tau)), tmp_path, SimpleNamespace(accuracy=right, shortcut_error=lured), []
                )
                for tau, (right, lured) in zip((0, 0.1, 0.3), rates, strict=True)
            ]
        )

    assert best((0.6, 0.4), (0.5, 0.1), (0.5, 0.1)) == 0
    assert best((0.5, 0.4), (0.5, 0.2), (0.5, 0.1)) == 0.3
    assert best((0.5, 0.1), (0.5, 0.1), (0.5, 0.1)) == 0.1
    cases = write_lines(tmp_path / "test.jsonl", [case_record()])
    assert "validation split" in reelproof("calibrate", cases, "--out", "out", ok=False).stderr
    assert "no split named validation" in reelproof("calibrate", tmp_path, "--out", "out", ok=False).stderr
