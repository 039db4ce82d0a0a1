"""Open-ended answers, with a judge and without."""

import json

import pytest

from inference.datasets import open_dataset
from inference.errors import ModelError
from inference.evaluation.open_answers import normalised, stated_answer
from inference.models.connecting import connected
from tests.conftest import case_record, write_lines
from tests.published import published, scores_for
from tests.services import Fault

VERDICTS = {"Jo": "correct", "The cook": "incorrect", "I cannot tell": "not_attempted", "Hm": "maybe"}


@pytest.fixture
def judge(server, monkeypatch, tmp_path):
    def verdict(call):
        candidate = json.loads(call.text.split("<data>\n")[1].split("\n")[0])["candidate"]
        return Fault(text=json.dumps({"comparison": "So.", "verdict": VERDICTS[candidate]}))

    monkeypatch.setenv("REELPROOF_CACHE", str(tmp_path / "cache"))
    server.fault = verdict
    with connected("openai:judge", f"{server.url}/v1") as model:
        yield model


def test_only_a_correct_verdict_is_right_and_no_answer_needs_no_judge(tmp_path, judge, server):
    replies = [*(f"Answer: {each}" for each in VERDICTS), "Answer:", None]
    path = published(tmp_path, "videoevalpro", *({"question": f"Who, {at}?"} for at in range(6)))
    dataset = open_dataset(path, "videoevalpro")
    scores = scores_for(dataset, replies, judge)
    assert (scores.accuracy, scores.benchmark.figures) == (1 / 5, {"Judged accuracy": 1 / 5})
    assert (scores.open_ended.not_attempted, scores.open_ended.ungraded, len(server.calls)) == (1, 1, 4)
    assert (scores.missing, scores.unreadable, scores.without_key) == (1, 0, 1)
    with pytest.raises(ModelError, match="graded nothing"):
        scores_for(dataset, ["Hm"], judge)


def test_mlvu_s_open_tasks_stay_out_of_its_mean(tmp_path, judge, server):
    published(tmp_path, "mlvu")
    change = {"question_type": "subPlot", "candidates": None, "scoring_points": ["Jo orders"]}
    published(tmp_path, "mlvu", change, file="json/8_sub_scene.json")
    dataset = open_dataset(tmp_path, "mlvu")
    assert "name a --judge" in scores_for(dataset, ["A", "Jo"]).benchmark.rule
    assert scores_for(dataset, ["A", "Jo"], judge).benchmark.figures == {"M-Avg": 0, "Open tasks, judged": 1}
    assert "Jo orders" in server.calls[0].text


def test_a_user_s_open_cases_are_counted_apart_until_a_judge_is_named(tmp_path, judge):
    open_case = {"kind": "qa", "shortcut": None, "options": None, "answer": None}
    records = [case_record("a"), case_record("b", **open_case, answer_text="The girl")]
    records += [case_record("c", **open_case, answer_text="A cook."), case_record("held", **open_case)]
    dataset, replies = open_dataset(write_lines(tmp_path / "a.jsonl", records)), ["C", "Jo", "The cook", "Jo"]
    scores = scores_for(dataset, replies)
    assert (scores.cases, scores.without_key, scores.open_ended.exact_match) == (1, 3, 0.5)
    scores = scores_for(dataset, replies, judge)
    assert (scores.accuracy, scores.without_key, scores.open_ended.accuracy) == (2 / 3, 1, 0.5)


@pytest.mark.parametrize(
    ("reply", "key", "same"),
    [
        ("<think>Red?</think>**Answer:** the BLUE car.\nReason: It is.\nTime Clues: ['3s']", "Blue car", True),
        ("The answer is 3.5", "3.5", True),
        ("Answer: -3", "3", False),
        ("3.5", "3 5", False),
        ("Answer: A", "The", False),
        ("Answering machine", "answering machine", True),
    ],
)
def test_exact_match(reply, key, same):
    assert (normalised(stated_answer(reply)) == normalised(key)) == same
