import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.audit.auditing import audit, open_subject
from inference.audit.evidence import FRAMES, evidence
from inference.audit.findings import Subject
from inference.audit.page import render_audit
from inference.cases import Case
from inference.evaluation.failures import is_seen
from inference.spans import spread
from tests.conftest import case_record, reelproof, reelproof_json, write_lines
from tests.services import WORDS


def clean(seed, count=400):
    chance, records = random.Random(seed), []
    for at in range(count):
        start = chance.uniform(0, 500)
        records.append(
            {
                "id": f"c{at}",
                "kind": "qa",
                "video": f"film{at // 8}.mp4",
                "video_duration": 600,
                "question": f"Where is the {' '.join(chance.sample(WORDS, 3))}?",
                "options": [
                    " ".join([word, *chance.sample(WORDS, chance.randint(1, 3))]) for word in chance.sample(WORDS, 4)
                ],
                "answer": chance.randrange(4),
                "evidence": [[start, start + chance.uniform(1, 60)]],
            }
        )
    return records


def audited(**splits):
    found = audit(Subject("set", {name: [Case(**each) for each in records] for name, records in splits.items()}))
    return found, {finding.check: finding for finding in found.findings}


@pytest.mark.parametrize("seed", range(8))
def test_a_clean_set_has_no_flaw(seed):
    records = clean(seed)
    found, _ = audited(train=records[:320], test=records[320:])
    assert (found.flaws, found.chance) == ([], 0.25)
    assert 0.17 < found.blind_accuracy < 0.33


def test_a_favoured_place_is_found():
    records = [each | {"answer": 1} if at % 3 == 0 else each for at, each in enumerate(clean(0))]
    found, by_check = audited(test=records)
    assert found.flaws == ["key_position", "blind_classifier"]
    assert by_check["key_position"].cases == [each["id"] for each in records if each["answer"] == 1]


@pytest.mark.parametrize(
    ("tell", "flaws"),
    [
        (lambda key, _: f"{key} and then some more words on it", ["key_length", "blind_classifier"]),
        (lambda key, _: "Truly".ljust(len(key.split()[0]), "y") + key[key.index(" ") :], ["blind_classifier"]),
        (lambda key, question: question.split()[3] + key[key.index(" ") :], ["blind_classifier"]),
    ],
    ids=["long", "worded", "echoing"],
)
def test_keys_that_give_themselves_away_are_found(tell, flaws):
    for each in (records := clean(1)):
        each["options"][each["answer"]] = tell(each["options"][each["answer"]], each["question"])
    found, _ = audited(test=records)
    assert (found.flaws, found.blind_accuracy > 0.7) == (flaws, True)


def test_what_holds_only_within_a_video_is_not_learnt():
    for at, each in enumerate(records := clean(2)):
        each["options"] = [f"{word}{at // 8:02}" for word in "wxyz"]
        each["options"][each["answer"]] = f"k{at // 8:02}"
    assert audited(test=records)[0].blind_accuracy < 0.33


def test_planted_cases_are_listed_and_no_others():
    records = clean(3)
    records[3]["options"][1] = records[3]["options"][0].upper() + "."
    records[9] = records[8] | {"id": "c9", "options": records[8]["options"][::-1]}
    records[20]["evidence"], records[21]["evidence"] = [[590, 640]], [[0, 300], [200, 595]]
    records[22] |= {"window": [100, 200], "evidence": [[50, 120]]}
    records[398] |= {name: records[30][name] for name in ("question", "options", "answer")}
    records[399]["video"] = ".\\FILM5.mkv"
    found, by_check = audited(train=records[:320], test=records[320:])
    assert {check: set(by_check[check].cases) for check in found.flaws} == {
        "duplicate_options": {"c3"},
        "duplicate_questions": {"c8", "c9"},
        "split_leaks": {"c30", "c398", "c399", *(f"c{at}" for at in range(40, 48))},
        "evidence_out_of_range": {"c20", "c22"},
        "evidence_whole_video": {"c21"},
    }


@given(st.lists(st.tuples(st.floats(20, 400), st.floats(0, 50)), min_size=1, max_size=3))
def test_evidence_is_missed_just_where_a_run_would_miss_it(spans):
    case = Case(**case_record(window=[20, 450], evidence=[[start, start + length] for start, length in spans]))
    figures = list(evidence(Subject("set", {"test": [case]})))[-1].figures
    for count in FRAMES:
        seen = [is_seen(span, spread(case.window, count)) for span in case.evidence]
        assert (figures[f"some_{count}"], figures[f"all_{count}"]) == (not all(seen), not any(seen))


@pytest.mark.parametrize(
    "records", [[case_record()], [case_record(answer=None, options=None, shortcut=None, kind="qa")]]
)
def test_a_set_too_small_to_judge_says_what_was_not_checked(records):
    found, _ = audited(test=records)
    assert (found.flaws, found.blind_accuracy) == ([], None)
    assert any("blind classifier" in gap for gap in found.not_checked)


def test_the_page_keeps_text_as_text_and_names_unreadable_records(tmp_path):
    records = [case_record("<i>", question="<script>x</script>", options=["<b>"] * 3), case_record("bad", answer=7)]
    subject = open_subject([write_lines(tmp_path / "<u>.jsonl", records)])
    page = render_audit(audit(subject), subject)
    assert not re.search("<script|<i>|<u>", page)
    assert "&lt;script&gt;x" in page and "line 2" in page


def test_the_curator_s_audit_is_that_of_the_release(workspace, tmp_path, server):
    reelproof("import", write_lines(tmp_path / "cases.jsonl", [each | {"answer": 0} for each in clean(4, 40)]))
    before = reelproof_json("release", "audit", "--draft", "--splits", "train=1,test=1")
    reelproof("export", "v1", "--out", "v1", "--draft", "--splits", "train=1,test=1")
    model = "--model", "openai:small", "--url", f"{server.url}/v1"
    after = reelproof_json("release", "audit", tmp_path / "v1", *model, cwd=tmp_path / "v1")
    assert before["findings"] == [each for each in after["findings"] if each["check"] != "question_only"]
    assert (before["blind_accuracy"] > 0.9, len(server.calls), 0 <= after["question_only_accuracy"] <= 1) == (
        True,
        40,
        True,
    )
    assert (tmp_path / "v1-audit.html").exists()
    reelproof("release", "verify", "v1")


def test_next_gqa(media):
    found = audit(open_subject([media / "benchmarks" / "nextgqa" / "val.csv"], "nextgqa"))
    assert (found.splits, found.videos, found.chance) == ({"val": 3358}, 567, pytest.approx(0.2))
    assert "blind_classifier" in found.flaws and "key_position" not in found.flaws
