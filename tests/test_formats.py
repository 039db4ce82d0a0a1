"""Each benchmark's loader and scoring rule, on invented records in the published shapes."""

import csv
import json
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.cases import LETTERS
from inference.datasets import open_dataset
from inference.errors import ReelproofError
from inference.formats import NAMES, format_name
from inference.formats.keys import by_text, split_options, without_letters
from inference.formats.nextgqa import overlap
from tests.conftest import case_record, reelproof, reelproof_json, write_lines
from tests.published import (
    FIVE,
    INLINE,
    KEY,
    LETTERED,
    LONG,
    LV,
    OPTIONS,
    QUESTION,
    SAMPLES,
    SPANS,
    published,
    scores_for,
    write,
)


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "videomme": {"id": "001-1", "video": "v.mp4", "subtitles": "subtitle/v.srt", "tags": ["duration: long"]},
        "mlvu": {"video": "4_count/v.mp4", "tags": ["task: count"]},
        "longvideobench": {"id": "v_0", "subtitles": "subtitles/v_en.json", "tags": ["duration: 600"]},
        "lvbench": {"id": "55", "video": "v.mp4", "evidence": [[15, 3619]]},
        "videoevalpro": {"options": None, "answer": None, "answer_text": KEY},
        "nextqa": {"id": "4000000001_3", "options": FIVE, "tags": ["category: temporal", "type: TN"]},
        "nextgqa": {"id": "4000000001_3", "options": FIVE, "evidence": [[10, 20]]},
        "mvbench": {"video": "star/Charades_v1_480/v.mp4", "window": [1.5, 7], "tags": ["task: action_sequence"]},
        "cinepile": {"options": FIVE, "subtitles": "A: Hello. Bye."}
        | {"tags": ["category: Setting and Technical Analysis", "split: other"]},
        "videovista": {"id": "0", "video": "v.0.mp4"}
        | {"tags": ["type: Event Prediction", "category: Film", "ability: reasoning", "duration: 2 to 5 minutes"]},
    }.items(),
)
def test_a_published_record_becomes_its_case_from_the_file_or_the_folder(tmp_path, name, expected):
    dataset = open_dataset(published(tmp_path, name), name)
    expected = {"kind": "qa", "question": QUESTION, "options": OPTIONS, "answer": 2} | expected
    assert {field: dataset.cases[0].record().get(field) for field in expected} == expected
    assert (dataset.problems, dataset.notes) == ([], [])
    assert open_dataset(tmp_path, name).cases == dataset.cases


@pytest.mark.parametrize("name", NAMES)
def test_any_container_gives_the_same_cases(tmp_path, name):
    path = published(tmp_path, name)
    record = {"key": "v", "type": "tv"} | LV if name == "lvbench" else SAMPLES[name][1]
    for suffix in (".parquet", ".json", ".jsonl", ".csv"):
        other = write(tmp_path / f"{path.stem}{suffix}", [record])
        assert open_dataset(other, name).cases == open_dataset(path, name).cases


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("mlvu", {"video_name": "v.mp4", "task_type": "count", "question": INLINE + "\n", "answer": "C"}),
        ("longvideobench", LONG | {f"option{at}": option for at, option in enumerate([*OPTIONS, "N/A"])}),
        ("lvbench", LV | {"video_path": "v.mp4", "type": "tv"}),
    ],
)
def test_a_repack_gives_the_cases_of_the_original(tmp_path, name, record):
    repack = open_dataset(write(tmp_path / "repack.parquet", [record]), name)
    assert repack.cases == open_dataset(published(tmp_path, name), name).cases


def test_videovista_s_sequel_has_letters_for_keys(tmp_path):
    record = {"question_id": "q", "video_path": "v.mp4", "question": QUESTION, "options": OPTIONS, "answer": "C"}
    [case] = open_dataset(write(tmp_path / "a.json", [record | {"language": "en"}]), "videovista").cases
    assert (case.answer, case.tags) == (2, ("language: en",))


@pytest.mark.parametrize("name", NAMES)
def test_the_likely_format_is_named_when_none_or_another_is_given(tmp_path, name):
    path = published(tmp_path, name)
    for given_path in (path, tmp_path):
        with pytest.raises(ReelproofError, match=rf"use --format {name}\."):
            open_dataset(given_path)
    for other in set(NAMES) - {name} - ({"nextqa", "nextgqa"} if name.startswith("next") else set()):
        with pytest.raises(ReelproofError, match=rf"since its records have .* use --format {name}\."):
            open_dataset(path, other)


def test_spellings_and_mistakes(tmp_path):
    assert [format_name(each) for each in ("Video-MME", "NExT_GQA", "VideoEval Pro")] == [NAMES[0], NAMES[6], NAMES[4]]
    with pytest.raises(ReelproofError, match="Did you mean mvbench"):
        format_name("mvbnch")
    with pytest.raises(ReelproofError, match="is a case file"):
        open_dataset(write_lines(tmp_path / "cases.jsonl", [case_record()]), "mlvu")
    with pytest.raises(ReelproofError, match=r"needs its gsub_val\.json.*--format nextqa"):
        open_dataset(published(tmp_path, "nextqa"), "nextgqa")


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("a.parquet", "version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
        ("a.parquet", "PAR1 cut off", "cannot be read as Parquet"),
        ("a.json", '[{"video": "v.mp4"}, {"vid', "is not valid JSON"),
        ("a.json", "<!DOCTYPE html>", "is a web page"),
        ("a.json", "// Mine\n[\n]", "is not valid JSON"),
        ("a.json", "[]", "has no records"),
        ("a.csv", "question,answer,Answer\nq,a,b\n", "two columns named answer"),
        ("a.zip", "PK", "unpack it"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused_with_its_cause(tmp_path, file, content, cause):
    (tmp_path / file).write_text(content)
    with pytest.raises(ReelproofError, match=cause):
        open_dataset(tmp_path / file, "mlvu")


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("videomme", {"question_id": "2", "answer": "E"}, "row 1 (2): the answer 'E' is not the letter"),
        ("videomme", {"question_id": "2", "answer": "AB"}, "'AB' is not the letter"),
        ("videomme", {"question_id": "2", "options": LETTERED[::-1]}, "lettered D, C, B, A"),
        ("mlvu", {"answer": "A girl"}, "item 1: the answer 'A girl' is not the text"),
        ("mlvu", {"candidates": []}, "needs 2 to 8 options"),
        ("mlvu", {"question": ["a"]}, "question: ['a'] is not text"),
        ("longvideobench", {"id": "x", "correct_choice": 4}, "'4' is not the number"),
        ("longvideobench", {"id": "x", "correct_choice": True}, "'True' is not the number"),
        ("longvideobench", {"id": "x", "candidates": ["a", None, "c"]}, "option B is empty"),
        ("lvbench", {"qa": [LV | {"question": QUESTION}]}, "line 1, question 1 (55): its question has no lines"),
        ("nextqa", {"qid": 4, "a3": ""}, "line 2 (4000000001_4): a3 is missing"),
        ("nextqa", {"video": "4.00E+09"}, "a spreadsheet has rounded"),
        ("mvbench", {"start": 9}, "make no window"),
        ("mvbench", {"end": "soon"}, "end is 'soon', which is not a number"),
        ("cinepile", {"answer_key_position": 1}, "is not the option at its answer_key_position"),
        ("videovista", {"question_id": 1, "image_name": "p.jpg"}, "asks about the picture p.jpg"),
    ],
)
def test_an_odd_record_is_named_and_does_not_stop_the_others(tmp_path, name, change, cause):
    dataset = open_dataset(published(tmp_path, name, change, {}), name)
    [problem] = scores_for(dataset, ["C"]).skipped
    assert [case.key_text for case in dataset.cases] == [KEY]
    assert cause in problem
    assert SAMPLES[name][0] in problem


def test_broken_lines_and_clashing_ids_are_named(tmp_path):
    path = published(tmp_path, "longvideobench", {}, {}, {"correct_choice": 0}, file="a.jsonl")
    path.write_text('{"id": "cut\n7\n' + path.read_text())
    dataset = open_dataset(path, "longvideobench")
    assert [case.answer for case in dataset.cases] == [2]
    assert [problem.removeprefix(f"{path}, ") for problem in dataset.problems] == [
        "line 1: is not one whole JSON object",
        "line 2: is not a JSON object",
        "line 5 (v_0): an earlier question has the id 'v_0'",
    ]


def test_a_csv_file_as_a_spreadsheet_saves_it(tmp_path):
    text = "My subset;;\r\n\r\nVideo ID;QID;Question;Answer;A0;A1;A2;A3;A4\r\n7.0;1;Où?;1;a;b;c;d;e\r\n;;;\r\n"
    (tmp_path / "a.csv").write_text(text + "7;2;Why; how?;1;a;b;c;d;e\r\n", encoding="utf-16", newline="")
    dataset = open_dataset(tmp_path / "a.csv", "nextqa")
    assert [(case.id, case.question, case.key_text) for case in dataset.cases] == [("7_1", "Où?", "b")]
    assert "line 6: has more cells than the header" in dataset.problems[0]


def test_a_numeral_is_an_option_s_text_in_a_file_of_text_answers(tmp_path):
    path = published(tmp_path, "nextqa", {"answer": "2"}, {"qid": 4, "answer": KEY}, {"qid": 5, "answer": "Nobody"})
    assert [case.answer for case in open_dataset(path, "nextqa").cases] == [4, 2, 3]


def test_a_repeated_key_is_right_in_both_places_only_where_the_key_is_text(tmp_path):
    by_words = published(tmp_path, "mlvu", {"candidates": [KEY, "No", KEY]})
    by_number = published(tmp_path, "longvideobench", {"candidates": [KEY, "No", KEY]})
    assert [scores_for(open_dataset(by_words, "mlvu"), letter).accuracy for letter in "ABC"] == [1, 0, 1]
    assert [scores_for(open_dataset(by_number, "longvideobench"), letter).accuracy for letter in "ABC"] == [0, 0, 1]


def test_made_up_ids_survive_a_subset_another_order_and_a_held_back_key(tmp_path):
    def ids(*changes):
        return [case.id for case in open_dataset(published(tmp_path, "mlvu", *changes), "mlvu").cases]

    first, second, again, other_task = ids({}, {"question": "Why?"}, {}, {"question_type": "ego"})
    assert len({first, second, again, other_task}) == 4
    assert ids({"question": "Why?"}, {"answer": None}) == [second, first]
    retyped = unicodedata.normalize("NFD", QUESTION).replace(" ", "\xa0")
    assert ids({"question": retyped, "question_type": "Count"}) == [first]


def test_a_folder_with_two_splits_needs_one_named_and_held_back_keys_are_not_scored(tmp_path):
    published(tmp_path, "longvideobench")
    published(tmp_path, "longvideobench", {"id": "t", "correct_choice": -1}, file="lvb_test_wo_gt.json")
    with pytest.raises(ReelproofError, match=r"lvb_test_wo_gt\.json and lvb_val\.json; name one"):
        open_dataset(tmp_path, "longvideobench")
    assert open_dataset(tmp_path, "longvideobench", "validation").cases[0].id == "v_0"
    scores = scores_for(open_dataset(tmp_path, "longvideobench", "test"), ["A"])
    assert (scores.without_key, scores.benchmark.figures, scores.skipped) == (1, {"Accuracy": None}, [])


@pytest.mark.parametrize("name", ["mlvu", "mvbench"])
def test_tasks_count_the_same_whatever_their_size(tmp_path, name):
    published(tmp_path, name, {}, {"question": "Two?"}, {"question": "Three?"})
    file, change = ("5_order", {"question_type": "order"}) if name == "mlvu" else ("state_change", {})
    published(tmp_path, name, change, file=f"json/{file}.json")
    scores = scores_for(open_dataset(tmp_path, name), ["C", None, "", "C"])
    assert (scores.accuracy, *scores.benchmark.figures.values()) == (0.5, pytest.approx((1 / 3 + 1) / 2))
    assert "Only 2 of its" in scores.benchmark.rule


def test_lvbench_counts_a_question_under_each_type_and_keeps_one_with_no_time(tmp_path):
    both = LV | {"uid": 56, "question_type": ["reasoning", "summarization"], "time_reference": "00:15-None"}
    scores = scores_for(open_dataset(published(tmp_path, "lvbench", {"qa": [LV, both]}), "lvbench"), ["C"])
    groups = scores.benchmark.breakdown["question type"]
    assert {name: (each.cases, each.score) for name, each in groups.items()} == {
        "reasoning": (2, 0.5),
        "summarization": (1, 0),
    }
    assert "(56): its time_reference '00:15-None'" in scores.benchmark.notes[0]


def test_cinepile_s_letter_must_not_be_followed_by_other_words(tmp_path):
    replies = ["C", f"Answer: C) {KEY}.", "Answer: C. A gi", "Answer: C) The cook", "D"]
    changes = [{"question": reply, "hard_split": str(at > 1)} for at, reply in enumerate(replies)]
    scores = scores_for(open_dataset(published(tmp_path, "cinepile", *changes), "cinepile"), replies)
    assert scores.benchmark.figures == {"Accuracy": 3 / 5, "Hard split": 1 / 3}


def test_videovista_splits_understanding_from_reasoning(tmp_path):
    path = published(tmp_path, "videovista", {}, {"question_id": 1, "Type": "Objects Count", "time": 700})
    benchmark = scores_for(open_dataset(path, "videovista"), ["C", "A"]).benchmark
    assert benchmark.figures == {"Accuracy": 0.5, "Understanding": 0, "Reasoning": 1}
    assert list(benchmark.breakdown["duration"]) == ["2 to 5 minutes", "10 minutes or more"]


def test_nextgqa_s_figures(tmp_path):
    path = published(tmp_path, "nextgqa", *({"qid": qid} for qid in range(6)))
    spans = [[[-0.3, 4], [10, 20]], [[10, 20]], [[10, 31]], [[10, 20]], [[10, 20]], [[5, 2]]]
    write(tmp_path / "gsub_val.json", {"4000000001": {"duration": 30, "location": dict(enumerate(spans))}})
    write(tmp_path / "map_vid_vidorID.json", {"4000000001": "0101/4000000001"})
    dataset = open_dataset(path, "nextgqa")
    assert (dataset.cases[0].video, dataset.cases[0].evidence[0]) == ("0101/4000000001.mp4", (0, 4))
    said = [("C", "'15s~25s'"), ("C", "'12s'"), ("A", "'10s~31s'"), ("C", "'0s~5s', '10s~20s'"), None, ("C", "")]
    benchmark = scores_for(dataset, [each and "Answer: {}\nTime Clues: [{}]".format(*each) for each in said]).benchmark
    assert benchmark.figures == pytest.approx(
        {"Acc@GQA": 2 / 5, "Acc@QA": 4 / 6, "mIoP": 2.5 / 5, "IoP@0.3": 3 / 5, "IoP@0.5": 3 / 5}
        | {"mIoU": (1 / 3 + 1) / 5, "IoU@0.3": 2 / 5, "IoU@0.5": 1 / 5}
    )
    assert "(4000000001_5): [5, 2] is not a span" in benchmark.notes[0]


SPAN = st.lists(st.integers(0, 12), min_size=2, max_size=2).map(sorted)
WORDS = st.text("ABab (.)1é", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(SPAN, SPAN)
def test_overlap_agrees_with_counting_seconds(predicted, reference):
    ours, theirs = set(range(*predicted)), set(range(*reference))
    counted = (reference[0] <= predicted[0] <= reference[1], 0)
    if ours:
        counted = (len(ours & theirs) / len(ours), len(ours & theirs) / len(ours | theirs))
    assert overlap(predicted, reference) == pytest.approx(tuple(map(float, counted)))


@given(st.lists(WORDS, min_size=2, max_size=8), st.data())
def test_options_come_back_as_they_were_written(options, data):
    pairs = list(zip(LETTERS, options, strict=False))
    assert without_letters([f"{letter}. {option}" for letter, option in pairs]) == options
    question = "Put in order:\n(A) rain\n(B) snow"
    assert split_options(question + "".join(f"\n({letter}) {option}" for letter, option in pairs)) == (
        question,
        options,
    )
    key = data.draw(st.sampled_from(options))
    assert options[by_text(options, key)["answer"]] == key


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(["['a'", "²", "/"]),
    lambda inner: st.lists(inner, max_size=9) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=9,
)


@pytest.mark.parametrize("name", NAMES)
@given(data=st.data())
def test_no_value_in_one_record_costs_another(tmp_path, name, data):
    good = {"key": "v"} | LV if name == "lvbench" else SAMPLES[name][1]
    odd = good | {data.draw(st.sampled_from(sorted(good))): data.draw(JUNK)}
    write(tmp_path / "gsub_val.json", SPANS)
    dataset = open_dataset(write(tmp_path / "val.json", [good, good, odd]), name)
    assert dataset.cases[0].key_text == KEY
    assert all("item 3" in problem for problem in dataset.problems)
    assert scores_for(dataset, ["C"]).benchmark.figures


def test_the_real_nextgqa_files(media, tmp_path):
    folder = media / "benchmarks" / "nextgqa"
    spans = json.loads((folder / "gsub_val.json").read_text())
    with (folder / "val.csv").open() as file:
        rows = list(csv.DictReader(file))

    def prediction(at, row):
        key = [row[f"a{number}"] for number in range(5)].index(row["answer"])
        start, end = spans[row["video_id"]]["location"][row["qid"]][-1]
        reply = f"Answer: {LETTERS[(key + at % 2) % 5]}\nTime Clues: ['{start}s~{end}s']"
        return {"id": f"{row['video_id']}_{row['qid']}", "reply": reply}

    predictions = write_lines(tmp_path / "p.jsonl", [prediction(*each) for each in enumerate(rows)])
    scores = reelproof_json("score", folder / "val.csv", predictions, "--format", "NExT-GQA")
    figures = scores["benchmark"]["figures"]
    assert (scores["cases"], scores["skipped"], scores["benchmark"]["notes"]) == (3358, [], [])
    assert (scores["accuracy"], figures["Acc@GQA"], figures["mIoU"]) == (0.5, 0.5, 1)


def test_scoring_imports_no_model_or_video_library(tmp_path):
    path = published(tmp_path, "nextgqa")
    script = (
        "import sys, inference.formats; assert 'pydantic' not in sys.modules\n"
        "from inference.datasets import open_dataset; from inference.evaluation.scoring import Prediction, scored\n"
        "dataset = open_dataset(sys.argv[1], 'nextgqa'); name = dataset.cases[0].id\n"
        "scored(dataset, {name: Prediction(id=name, reply='C')})\n"
        "print(sorted({'torch', 'av', 'pyarrow', 'scipy'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "[]\n"


def test_import_takes_a_benchmark_and_twice_adds_nothing(tmp_path, film):
    path = published(tmp_path, "cinepile", {"videoID": "film"}, {}, {"answer_key_position": 7})
    report = reelproof_json("import", path, "--format", "CinePile", "--videos", tmp_path)
    assert (report["added"], len(report["problems"])) == (2, 1)
    assert {flag: [name[:2] for name in ids] for flag, ids in report["flagged"].items()} == {
        "its video was not found": ["v_"]
    }
    assert "2 already known" in reelproof("import", path, "--format", "cinepile").stdout
