import csv
import io
import json
import os
from pathlib import Path

import pytest

from inference.clear.steering import Steering
from inference.datasets import open_dataset
from inference.errors import ReelproofError
from inference.evaluation.comparison import compare
from inference.evaluation.comparison_output import rendered, tables
from inference.evaluation.naming import names_of
from inference.evaluation.paired import holm
from inference.evaluation.predictions import Prediction
from inference.models.connecting import connected
from tests.conftest import case_record, reelproof, write_lines
from tests.runs import made_up_cases, made_up_predictions, made_up_run, write_run
from tests.services import Fault

CASES = made_up_cases(60, kinds=("linguistic", "visual", "glvc"))


def run_on(cases, name, accuracy=0.5, /, *, answered=None, **settings):
    """A run in the current folder, on a dataset of its own. With `answered`, it stopped after that many."""
    write_lines(Path(f"{name}.jsonl"), [case.record() for case in cases])
    run = made_up_run(**{"dataset": f"../{name}.jsonl", "frames": 4} | settings)
    predictions = made_up_predictions(cases[:answered], run, accuracy, seed=name)
    return write_run(Path(name), run, predictions, cases if answered is None else None)


def replies_in(name, replies, **settings):
    predictions = {id: Prediction(id=id, reply=reply) for id, reply in replies.items()}
    return write_run(Path(name), made_up_run(**settings), predictions)


def test_the_command_tests_each_run_against_the_first_with_no_videos_and_no_torch(tmp_path):
    runs = run_on(CASES, "base", 0), run_on(CASES, "clear", 1, steering=Steering()), run_on(CASES, "more", frames=8)
    done = reelproof("compare", *runs, "--out", "tables", "--json", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "numpy" in done.stderr and "torch" not in done.stderr
    first, clear, more = json.loads(done.stdout)["runs"]
    assert [each["name"] for each in (first, clear)] == ["baseline, 4 frames", "CLEAR, 4 frames"]
    assert (first["against_first"], clear["paper_table"]["Overall"]["accuracy"]["value"]) == ({}, 1)
    gains = [each["against_first"]["accuracy"] for each in (clear, more)]
    assert (gains[0]["gained"], gains[0]["lost"], gains[0]["p_value"]) == (60, 0, pytest.approx(2 / 2**15))
    assert [each["corrected_p_value"] for each in gains] == holm([each["p_value"] for each in gains])
    assert gains[1]["difference"] == more["scores"]["accuracy"]

    written = {path.name: path.read_text(encoding="utf-8") for path in (tmp_path / "tables").iterdir()}
    assert json.loads(written["comparison.json"]) == json.loads(done.stdout)
    assert "CLEAR, 4 frames" in written["accuracy.svg"] and "GLVC" not in written["shortcut_error.svg"]
    assert "Holm" in written["comparison.md"] and r"\multicolumn{2}{c}{Overall}" in written["comparison.tex"]
    row = list(csv.DictReader(io.StringIO(written["comparison.csv"])))[2]
    assert float(row["GLVC mIoU@10"]) == round(100 * more["scores"]["miou"]["10"], 2)
    assert float(row["ShortErr difference low"]) == round(
        100 * more["against_first"]["shortcut_error"]["interval"][0], 2
    )


def test_the_command_prints_for_a_terminal_or_in_a_format():
    runs = run_on(CASES, "a", 0, model="maker/a-model-with-a-long-name"), run_on(CASES, "b", 1)
    lines = [" ".join(line.split()) for line in reelproof("compare", *runs).stdout.split("\n")]
    assert {"#1 a-model-with-a-long-name", "#2 100.0 0.0 100.0 0.0 100.0 0.0"} < set(lines)
    assert reelproof("compare", *runs, "--as", "latex", encoding="utf-8").stdout == rendered(compare(runs), "latex")


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ([{}, {}], ["a", "b"]),
        ([{"model": "x/m", "revision": "1"}, {"model": "x/n", "revision": "2"}], ["m", "n"]),
        ([{"model": "x/m"}, {"model": "y/m"}], ["x/m", "y/m"]),
        ([{"revision": "0123456789"}, {"revision": "abcdefabcd"}], ["revision 01234567", "revision abcdefab"]),
        ([{}, {"view": "question", "frames": 0}], ["whole video", "question only"]),
        ([{}, {"subtitles": True}], ["without subtitles", "with subtitles"]),
        (
            [{}, {"steering": Steering()}, {"steering": Steering(alpha=0.3)}],
            ["baseline", "CLEAR, alpha 0.15", "CLEAR, alpha 0.3"],
        ),
        ([{}, {}, {"frames": 8}], ["32 frames (a)", "32 frames (b)", "8 frames"]),
    ],
)
def test_runs_are_named_by_what_differs(settings, names):
    assert names_of([made_up_run(**each) for each in settings], list("abc")[: len(names)]) == names


@pytest.mark.parametrize(
    ("cases", "settings", "cause"),
    [
        (CASES[:-2], {}, "first and other are on different cases: only first has c58 and 1 more"),
        ([*CASES[:-1], CASES[-1].model_copy(update={"question": "Who?"})], {}, "differ in the question of c59"),
        ([*CASES[:-1], CASES[-1].model_copy(update={"answer": 0})], {}, "differ in the key of c59"),
        (CASES, {"answered": 25}, "other is unfinished: it has 25 of 60 predictions"),
        (CASES, {"dataset": "../gone.jsonl"}, "other: its dataset is not at .*gone.jsonl.*--dataset"),
        (CASES, {"dataset": None}, "other: its run.json does not say which dataset.*--dataset"),
        (CASES[:-1], {"dataset": "../first.jsonl"}, r"other was not run on .*not asked some of them \(c59\)"),
        (made_up_cases(61), {"dataset": "../first.jsonl"}, r"answered cases that are not there \(c60\)"),
        ([CASES[0].model_copy(update={"question": "Who?"})], {"dataset": "../first.jsonl"}, "asked other questions"),
    ],
)
def test_runs_that_cannot_be_paired_are_refused_with_the_cause(cases, settings, cause):
    with pytest.raises(ReelproofError, match=cause):
        compare([run_on(CASES, "first"), run_on(cases, "other", **settings)])


def test_what_is_no_finished_run_is_named():
    first, killed = run_on(CASES, "first"), run_on(CASES, "killed", answered=3)
    with (killed / "predictions.jsonl").open("a") as file:
        file.write('{"id": "c3", "re')
    Path("sharded/shard-1-of-2").mkdir(parents=True)
    for others, cause in [
        ([], "at least two"),
        ([first.resolve()], "named twice"),
        ([killed], "killed is unfinished"),
        (["sharded"], "sharded is unfinished"),
        (["first.jsonl"], "is not a folder"),
        (["."], "has no run.json"),
    ]:
        with pytest.raises(ReelproofError, match=cause):
            compare([first, *others])


def test_a_folder_from_an_earlier_version_is_compared_once_its_dataset_is_named():
    few = [case.model_copy(update={"review": "unreviewed"}) for case in CASES[:12]]
    old, new = run_on(few, "old"), run_on(few, "new", view="evidence", cases="another checksum")
    record = {"model": "maker/model-2B", "method": "baseline", "steering": None, "frames": 4, "cases": "0"}
    (old / "run.json").write_text(json.dumps(record))
    text = rendered(compare([old, new], dataset="old.jsonl"), "markdown")
    for said in ("| evidence only ", "permutation test, by case", "under 10 videos", "No person has reviewed 12"):
        assert said in text
    assert "Holm" not in text


def test_a_public_benchmark_has_its_headline_figure_and_missing_replies_are_told():
    rows = [f"7,{qid},Why {qid}?,0,CW,a,b,c,d,e" for qid in range(4)]
    Path("val.csv").write_text("\n".join(["video,qid,question,answer,type,a0,a1,a2,a3,a4", *rows]))
    ids = [case.id for case in open_dataset("val.csv", "nextqa").cases]
    runs = [
        replies_in(name, dict(zip(ids, replies, strict=True)), dataset="../val.csv", format="nextqa")
        for name, replies in {"one": "ABBB", "two": ["A", "A", "A", None]}.items()
    ]
    scores, tests = tables(compare(runs))
    assert (scores.names[-1], [row[-1] for row in scores.cells]) == ("NExT-QA Accuracy", ["25.0", "75.0"])
    assert "two: Missing replies, never marked right: 1." in scores.notes
    assert [row[:2] + row[3:] for row in tests.cells] == [["two", "Accuracy", "2", "0", "0.500"]]


def test_open_ended_answers_are_tested_only_when_a_judge_is_named(server, monkeypatch, tmp_path):
    monkeypatch.setenv("REELPROOF_CACHE", str(tmp_path / "cache"))
    record = case_record(kind="qa", shortcut=None, options=None, answer=None, answer_text="A girl")
    write_lines(Path("open.jsonl"), [record])
    runs = [replies_in(name, {"c1": name}, dataset="../open.jsonl") for name in ("Nobody", "Josephine")]
    [scores] = tables(compare(runs))
    assert scores.names == ["Run", "Open-ended Exact"] and "name a --judge" in " ".join(scores.notes)

    verdicts = {True: "correct", False: "incorrect"}
    server.fault = lambda call: Fault(
        text=json.dumps({"comparison": "", "verdict": verdicts["Josephine" in call.text]})
    )
    with connected("openai:judge", f"{server.url}/v1") as judge:
        assert compare(runs, judge=judge).runs[1].against_first["accuracy"].gained == 1
