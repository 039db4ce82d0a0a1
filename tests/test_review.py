import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import select

from curation_app.funnel import funnel
from curation_app.importing import import_cases
from curation_app.releases.exporting import export
from curation_app.review import desk
from curation_app.review.queue import next_screen
from curation_app.review.remarks import last_verdict, undo
from curation_app.review.rule import Accept, Answer, Impression, Reject, decide
from curation_app.review.viewing import blind_spans, glimpse, salient_clip
from curation_app.store.tables import CaseRow, VerdictRow
from inference.cases import Case
from inference.errors import ReelproofError
from tests.conftest import case_record, read_lines, write_lines
from tests.reviewers import review_well, say


@pytest.fixture
def next_task(database, workspace, film, tmp_path):
    """Imports the cases that it is given, and returns what the reviewer sees next."""

    def next_task(*records):
        if records:
            import_cases(workspace, write_lines(tmp_path / "cases.jsonl", records))
        return next_screen(workspace, "ann")["task"]

    return next_task


IMPRESSIONS = st.builds(
    Impression, decides=st.booleans(), plausible=st.lists(st.integers(0, 3), min_size=1, max_size=2)
)
ANSWERS = st.builds(Answer, answer=st.sampled_from([2, 2, 2, 1, None]), only=st.sampled_from([True, True, False]))
SUFFICES = Accept(evidence=[(1, 2), (8, 9)])


@given(st.lists(st.tuples(IMPRESSIONS, ANSWERS), min_size=1, max_size=3), st.randoms())
def test_the_acceptance_rule(reviews, chance):
    case, given = Case(**case_record()), [each for review in reviews for each in enumerate([*review, SUFFICES], 1)]
    chance.shuffle(given)
    outcome = decide(case, given, len(reviews))
    lured = {not impression.decides and 0 in impression.plausible for impression, _ in reviews}
    passed = all(answer.answer == 2 and answer.only for _, answer in reviews) and len(lured) == 1
    assert outcome.state == ("accepted" if passed else "disputed")
    assert not passed or (outcome.case.kind == "smme") == lured.pop()
    assert decide(case, given[1:], len(reviews)).state == "open"
    assert decide(case, [*given, (4, Reject(reason="No"))], len(reviews)).state == "rejected"


@pytest.mark.parametrize(
    ("second", "state", "reason"),
    [
        ([(2, Answer(answer=2, only=True)), (3, Accept(evidence=[(1, 3), (8, 9)]))], "accepted", None),
        (
            [(2, Answer(answer=2, only=True)), (3, Accept(evidence=[(1, 2)]))],
            "disputed",
            "reviewers marked different evidence",
        ),
        ([(2, Reject(reason="Unclear"))], "disputed", "some reviewers rejected it"),
    ],
)
def test_two_reviewers_must_agree(second, state, reason):
    first = [(2, Answer(answer=2, only=True)), (3, SUFFICES)]
    outcome = decide(Case(**case_record(kind="qa", shortcut=None)), first + second, 2)
    assert (outcome.state, outcome.reason) == (state, reason)


@given(
    st.lists(st.tuples(st.integers(0, 7000), st.integers(0, 600)), min_size=1, max_size=6, unique=True),
    st.integers(0, 400),
)
def test_the_evidence_is_hidden_among_other_spans_and_a_case_takes_under_three_minutes(evidence, clip):
    evidence = [(start, start + length) for start, length in evidence]
    case = Case(
        **case_record(evidence=evidence, shortcut={"type": "visual", "distractor": 0, "clip": [9000, 9000 + clip]})
    )
    spans, (start, end) = blind_spans(case, 36000), salient_clip(case, 36000)
    assert all(any(a <= first and last <= b for a, b in spans) for first, last in evidence)
    assert sum(not any(a <= first <= b for first, _ in evidence) for a, b in spans) >= max(2, len(evidence))
    tours = [min(b - a, glimpse(shown, step)) for step, shown in ((2, spans), (3, evidence)) for a, b in shown]
    assert end - start + sum(tours) <= 180.001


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
    task = next_task(case_record(option_spans=[[[4, 6]], [[0, 1]], [[8, 9]], [[6, 7]]], reason="Because."))
    shown = {"case", "version", "step", "left", "question", "options", "video", "spans", "glimpse"}
    assert (set(task), task["video"], task["spans"]) == (shown, {"url": "clips/1/1", "duration": 2}, [(0, 2)])
    review_well(workspace, task)
    task = next_task()
    assert (set(task), task["spans"]) == (shown, [(0, 10)])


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
    assert not any(b'"ann"' in path.read_bytes() for path in folder.rglob("*") if path.is_file())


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


def test_undo_takes_back_one_verdict_unless_the_next_step_was_seen(workspace, next_task):
    def undo_last():
        return undo(workspace, "ann", last_verdict(workspace, "ann"))

    say(workspace, next_task(case_record("a"), case_record("b")), action="impression", decides=True, plausible=[1])
    undo_last()
    with pytest.raises(ReelproofError, match="no verdict to undo"):
        undo(workspace, "ann", 1)
    assert (next_task()["case"], next_task()["step"]) == (1, 1)
    for _ in range(4):
        review_well(workspace, next_task())
    next_task()
    with pytest.raises(ReelproofError, match="seen the next step"):
        undo_last()

    fields = {name: case_record()[name] for name in ("options", "answer", "evidence", "shortcut")}
    for said in ({"action": "accept", "evidence": [[3, 5]]}, {"action": "fix", "question": "Other?", **fields}):
        before = next_task()
        say(workspace, before, **said)
        undo_last()
        assert (next_task(), funnel(workspace).kinds) == (before, {"smme": 2})
    with workspace.read() as session:
        assert sum("Withdrawn" in each.what for each in desk.history(session, session.get(CaseRow, 1))) == 3


def test_no_step_can_be_skipped_and_any_can_reject(workspace, next_task):
    with pytest.raises(ReelproofError, match="does not take"):
        say(workspace, next_task(case_record()), action="accept", evidence=[[1, 2]])
    say(workspace, next_task(), action="reject", reason="The wording is unclear")
    assert (next_task(), funnel(workspace).rejected_because) == (None, {"The wording is unclear": 1})
