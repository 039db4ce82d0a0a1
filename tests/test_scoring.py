import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.cases import LETTERS, Case
from inference.clue_overlap import clue_iou
from inference.datasets import read_cases
from inference.errors import ReelproofError
from inference.evaluation.metrics import score
from inference.evaluation.predictions import Prediction
from tests.conftest import case_record, reelproof, reelproof_json, write_lines

LINGUISTIC = {"type": "linguistic", "distractor": 1}


def scored(records, replies):
    predictions = {id: Prediction(id=id, reply=reply) for id, reply in replies.items()}
    return score([Case(**record) for record in records], predictions)


def test_rates_are_pooled_and_the_paper_s_overall_is_not():
    records = [case_record("v1"), case_record("v2"), case_record("v3"), case_record("l1", shortcut=LINGUISTIC)]
    records += [case_record("q1", kind="qa", shortcut=None), case_record("held", answer=None)]
    scores = scored(records, {"v1": "C", "v2": "A", "v3": "No idea.", "l1": "B", "held": "A", "stray": "A"})
    assert (scores.cases, scores.accuracy, scores.shortcut_error) == (5, 1 / 5, 2 / 4)
    assert (scores.missing, scores.unreadable, scores.without_key, scores.unknown_ids) == (1, 1, 1, 1)
    assert scores.paper_overall.accuracy == pytest.approx((1 / 3 + 0) / 2)
    assert scores.paper_overall.shortcut_error == pytest.approx((1 / 3 + 1) / 2)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 14)), min_size=1, max_size=40))
def test_rates_count_the_choices_and_lie_in_their_intervals(chosen):
    records = [case_record(str(at), video=f"{video}.mp4") for at, (_, video) in enumerate(chosen)]
    scores = scored(records, {str(at): LETTERS[choice] for at, (choice, _) in enumerate(chosen)})
    choices = [choice for choice, _ in chosen]
    assert scores.accuracy == pytest.approx(choices.count(2) / len(chosen))
    assert scores.shortcut_error == pytest.approx(choices.count(0) / len(chosen))
    assert scores.accuracy_interval[0] <= scores.accuracy <= scores.accuracy_interval[1]
    assert scores.intervals_by == ("video" if len({video for _, video in chosen}) >= 10 else "case")


def test_the_interval_widens_when_whole_videos_go_together():
    def width(video_of):
        records = [case_record(str(at), video=f"{video_of(at)}.mp4") for at in range(400)]
        low, high = scored(records, {str(at): "C" if at < 200 else "A" for at in range(400)}).accuracy_interval
        return high - low

    assert width(lambda at: at) == pytest.approx(2 * 1.96 * 0.025, abs=0.01)
    assert width(lambda at: at // 40) > 0.5


def test_one_right_answer_proves_little():
    assert scored([case_record()], {"c1": "C"}).accuracy_interval == (0.025, 1)


def test_clues_are_matched_one_to_one_and_from_the_window_s_start():
    reference = [[112, 112], [140, 155], [300, 310]]
    record = case_record(kind="glvc", shortcut=None, window=[100, 500], evidence=reference)
    scores = scored([record], {"c1": "Answer: C\nReason: So.\nTime Clues: ['14s', '43s~62s', '300s']"})
    assert scores.miou == {"5": 0.2, "10": 0.5, "15": 0.5}
    assert clue_iou([(4, 4), (0, 0)], [(2, 2), (8, 8)], 5) == 1
    assert clue_iou([(5, 5)], [(0, 0)], 5) == 0


def test_a_reply_with_no_readable_time_is_counted():
    cases = [Case(**case_record(name, kind="glvc", shortcut=None)) for name in "abc"]
    replies = {"a": "C\nTime Clues: ['1s~2s']", "b": "C\nTime Clues: ['On a bridge']", "c": "C"}
    assert score(cases, {name: Prediction(id=name, reply=reply) for name, reply in replies.items()}).without_clues == 2


def test_a_prediction_for_another_case_is_refused():
    made_for = Case(**case_record(question="Something else?")).digest()
    with pytest.raises(ReelproofError, match="c1: its prediction was made for another question"):
        score([Case(**case_record())], {"c1": Prediction(id="c1", reply="C", case_hash=made_for)})


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n\r\n").encode(),
        lambda text: json.dumps([json.loads(line) for line in text.split("\n")], indent=1).encode(),
    ],
)
def test_a_case_file_as_people_save_it(tmp_path, save):
    records = [case_record("a", question="Où est le café?\u2028Ici?"), case_record(7)]
    (tmp_path / "a.jsonl").write_bytes(save("\n".join(json.dumps(record, ensure_ascii=False) for record in records)))
    assert list(read_cases(tmp_path / "a.jsonl").all_or_fail().values()) == [Case(**record) for record in records]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"answer": 4}, "answer is 4, but there are 4 options"),
        ({"answer": "B"}, "answer: "),
        ({"answer": True}, "answer: "),
        ({"answer": 0}, "distractor is the answer"),
        ({"shortcut": None}, "needs a shortcut"),
        ({"options": ["One"]}, "options: "),
        ({"evidence": [[5, 1]]}, "ends before it starts"),
        ({"question": " "}, "must not be empty"),
        ({"id": "good", "answer": 1}, "used twice"),
    ],
)
def test_a_bad_row_is_named_by_line(tmp_path, fields, cause):
    records = read_cases(write_lines(tmp_path / "a.jsonl", [case_record("good"), case_record(**fields)]))
    assert list(records.by_id) == ["good"]
    assert "line 2" in records.problems[0]
    assert cause in records.problems[0]


def test_score_needs_no_videos_and_no_workspace(tmp_path):
    cases = write_lines(tmp_path / "cases.jsonl", [case_record("a"), case_record("b")])
    predictions = write_lines(tmp_path / "p.jsonl", [{"id": "a", "reply": "C"}, {"id": "b", "reply": "(A)"}])
    scores = reelproof_json("score", cases, predictions)
    assert (scores["accuracy"], scores["shortcut_error"], list(scores["miou"])) == (0.5, 0.5, ["5", "10", "15"])
    assert "50.0%" in reelproof("score", cases, predictions).stdout
    assert not (tmp_path / "workspace").exists()
