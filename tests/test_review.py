import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from curation_app.funnel import funnel
from curation_app.importing import import_cases
from curation_app.releases import export
from curation_app.review.queue import next_screen
from curation_app.review.rule import Answer, Impression, as_accepted, judge
from curation_app.review.verdicts import Verdict, record, reopen_last
from curation_app.store.tables import VerdictRow
from inference.cases import Case
from inference.errors import ReelproofError
from tests.conftest import case_record, read_lines, write_lines


def say(workspace, task, **said):
    return record(workspace, "ann", Verdict(case=task["case"], version=task["version"], step=task["step"], said=said))


def review_well(workspace, task):
    if task["step"] == 1:
        return say(workspace, task, action="impression", decides=False, plausible=[0, 1])
    if task["step"] == 2:
        return say(workspace, task, action="answer", answer=2, only=True)
    return say(workspace, task, action="accept", evidence=task["spans"])


@pytest.fixture
def next_task(workspace, film, tmp_path):
    """Imports the cases that it is given, and returns what the reviewer sees next."""

    def next_task(*records):
        if records:
            import_cases(workspace, write_lines(tmp_path / "cases.jsonl", records))
        return next_screen(workspace, "ann")["task"]

    return next_task


@given(st.booleans(), st.lists(st.integers(0, 3), min_size=1, max_size=2), st.none() | st.integers(0, 3), st.booleans())
def test_the_acceptance_rule(decides, plausible, answer, only):
    case = Case(**case_record())
    judgement = judge(case, Impression(decides=decides, plausible=plausible), Answer(answer=answer, only=only))
    assert (judgement.dispute is None) == (answer == 2 and only)
    assert (as_accepted(case, judgement).kind == "smme") == (not decides and 0 in plausible)


def test_every_case_of_a_video_passes_a_step_before_the_next_step(workspace, next_task):
    linguistic = {"type": "linguistic", "distractor": 1}
    seen, task = (
        [],
        next_task(
            case_record("qa", kind="qa", shortcut=None), case_record("clip"), case_record("words", shortcut=linguistic)
        ),
    )
    while task:
        seen.append((task["step"], task["question"].split()[-1][:-1]))
        review_well(workspace, task)
        task = next_task()
    assert seen == [(1, "words"), (1, "clip"), *((step, id) for step in (2, 3) for id in ("clip", "words", "qa"))]
    assert funnel(workspace).accepted == 3


def test_blind_steps_hold_nothing_of_the_key(workspace, next_task):
    spans = [[[4, 6]], [[0, 1]], [[8, 9]], [[6, 7]]]
    task = next_task(case_record(option_spans=spans, reason="Because."))
    shown = {"case", "version", "step", "left", "question", "options", "video", "spans"}
    assert (set(task), task["spans"]) == (shown, [(4, 6)])
    review_well(workspace, task)
    task = next_task()
    assert (set(task), task["spans"]) == (shown, [(0, 1), (1, 2), (4, 6), (6, 7), (8, 9)])


def test_a_verdict_sent_twice_counts_once(workspace, next_task):
    task = next_task(case_record())
    assert [review_well(workspace, task) for _ in range(2)] == ["Saved.", "That step was already saved."]
    assert next_task()["step"] == 2


def test_a_wrong_blind_answer_goes_to_the_curator(workspace, next_task):
    review_well(workspace, next_task(case_record()))
    say(workspace, next_task(), action="answer", answer=1, only=True)
    review_well(workspace, next_task())
    assert (funnel(workspace).accepted, funnel(workspace).disputed, next_task()["step"]) == (0, 1, 4)
    review_well(workspace, next_task())
    assert funnel(workspace).accepted == 1


def test_the_reviewer_s_spans_are_released_and_their_name_is_not(workspace, next_task, tmp_path):
    review_well(workspace, next_task(case_record()))
    review_well(workspace, next_task())
    with pytest.raises(ReelproofError, match="after the video"):
        say(workspace, next_task(), action="accept", evidence=[[8, 99]])
    assert "ordinary" in say(workspace, next_task(), action="accept", evidence=[[8, 9], [3, 5]])
    folder = export(workspace, "v1", tmp_path / "v1").folder
    [case] = read_lines(folder / "test.jsonl")
    assert (case["evidence"], case["kind"], case["review"]) == ([[3, 5], [8, 9]], "qa", "accepted")
    assert case["provenance"]["supplied_by"].items() >= {"evidence": "person", "question": "import"}.items()
    assert not any('"ann"' in path.read_text() for path in folder.iterdir())


def test_a_fix_is_a_new_version_whose_review_is_marked_not_blind(workspace, next_task):
    review_well(workspace, next_task(case_record()))
    review_well(workspace, next_task())
    fields = {name: case_record()[name] for name in ("options", "answer", "evidence", "shortcut")}
    with pytest.raises(ReelproofError, match="must not be empty"):
        say(workspace, next_task(), action="fix", question="", **fields)
    say(workspace, next_task(), action="fix", question="What falls?", **fields)
    assert (next_task()["question"], next_task()["step"], next_task()["version"]) == ("What falls?", 1, 2)
    review_well(workspace, next_task())
    with workspace.read() as session:
        assert session.scalars(select(VerdictRow.blind).where(VerdictRow.step == 1).order_by(VerdictRow.id)).all() == [
            True,
            False,
        ]


def test_the_last_accepted_case_can_be_reopened(workspace, next_task):
    say(workspace, next_task(case_record()), action="impression", decides=True, plausible=[1])
    review_well(workspace, next_task())
    review_well(workspace, next_task())
    reopen_last(workspace, "ann")
    assert (funnel(workspace).accepted, funnel(workspace).kinds, next_task()["step"]) == (0, {"smme": 1}, 1)


def test_no_step_can_be_skipped_and_any_can_reject(workspace, next_task):
    with pytest.raises(ReelproofError, match="does not take"):
        say(workspace, next_task(case_record()), action="accept", evidence=[[1, 2]])
    say(workspace, next_task(), action="reject", reason="The wording is unclear")
    assert (next_task(), funnel(workspace).rejected_because) == (None, {"The wording is unclear": 1})
