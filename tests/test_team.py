"""Several people on one queue."""

import random
import time
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import event, select, update

from curation_app import people
from curation_app.funnel import funnel
from curation_app.releases.exporting import export
from curation_app.review import desk, tallies
from curation_app.review.agreement import Annotator, reviews
from curation_app.review.leases import release_unbegun
from curation_app.review.queue import next_screen, unskip
from curation_app.review.remarks import Remark, last_verdict, remark, undo
from curation_app.review.rule import Fix
from curation_app.review.throttle import Throttle, Throttled
from curation_app.review.verdicts import Verdict, record, settle_waiting
from curation_app.store.tables import LeaseRow, TokenRow, UserRow, VerdictRow
from curation_app.workspace import Workspace
from inference.errors import ReelproofError
from tests.conftest import case_record, read_lines
from tests.reviewers import review_well, say, team

PASSWORD = "a long password"


def task_of(workspace, who, **options):
    return next_screen(workspace, who, curator=False, **options)["task"]


def work_through(workspace, who):
    while task := task_of(workspace, who):
        review_well(workspace, task, who)


@settings(max_examples=8)
@given(st.integers(1, 3), st.integers(0, 999))
def test_people_in_any_order_give_each_step_its_reviews_and_all_are_blind(tmp_path_factory, count, seed):
    workspace, chance = team(tmp_path_factory.mktemp("team"), 3, 2, reviews=count), random.Random(seed)
    screens = dict.fromkeys("abcd")
    for _ in range(1000):
        who = chance.choice("abcd")
        if screens[who]:
            assert task_of(workspace, who)["case"] == screens[who]["case"]
            assert review_well(workspace, screens[who], who) in {"Saved.", "Accepted."}
        screens[who] = task_of(workspace, who)
        if not any(screens.values()):
            break
    with workspace.read() as session:
        verdicts = session.scalars(select(VerdictRow)).all()
        assert session.scalars(select(LeaseRow)).all() == []
    assert Counter((each.case_id, each.step) for each in verdicts) == {
        (case, step): count for case in range(1, 7) for step in (1, 2, 3)
    }
    assert all(each.blind for each in verdicts if each.step < 3)
    assert funnel(workspace).accepted == 6


def test_no_query_goes_through_all_of_a_person_s_verdicts_for_each_case(tmp_path):
    workspace, asked = team(tmp_path, 2, 2, check_every=1), []
    work_through(workspace, "ann")
    desk.set_check(workspace, 1, 1, True)
    desk.reopen(workspace, "cat", 3, 1)
    event.listen(workspace.engine, "before_cursor_execute", lambda *call: asked.append(call[2:4]))
    work_through(workspace, "bob")
    release_unbegun(workspace, "bob")
    with workspace.engine.connect() as connection:
        nested = [(sql, values) for sql, values in asked if "EXISTS" in sql]
        plans = [
            row[3] for sql, values in nested for row in connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {sql}", values)
        ]
    assert {"case_id=?" in plan for plan in plans if " verdicts" in plan} == {True}


def test_a_lease_keeps_a_case_until_it_runs_out(database, tmp_path):
    workspace = team(tmp_path, 1)
    review_well(workspace, task_of(workspace, "ann"), "ann")
    late = task_of(workspace, "ann")
    assert task_of(workspace, "bob") is None
    with workspace.write() as session:
        session.execute(update(LeaseRow).values(expires=time.time()))
    assert task_of(workspace, "bob")["step"] == 2
    assert review_well(workspace, late, "ann") == "Saved."
    work_through(workspace, "bob")
    assert funnel(workspace).accepted == 1


def test_nobody_learns_another_s_verdict_and_only_a_curator_settles(database, tmp_path):
    workspace = team(tmp_path, 1, reviews=2)
    review_well(workspace, task_of(workspace, "ann"), "ann")
    say(workspace, task_of(workspace, "ann"), "ann", action="answer", answer=1, only=True)
    say(workspace, task_of(workspace, "ann"), "ann", action="accept", evidence=[[2.5, 3.5]])
    for _ in range(2):
        review_well(workspace, task_of(workspace, "bob"), "bob")
    task = task_of(workspace, "bob")
    assert (task["spans"], task["dispute"], task["blind_answer"], "ann" in str(task)) == (
        [(1, 2), (8, 9)],
        None,
        2,
        False,
    )
    assert (review_well(workspace, task, "bob"), task_of(workspace, "bob")) == ("Saved.", None)

    task = next_screen(workspace, "cat", mode="disputes")["task"]
    assert [(each["reviewer"], each["answer"]) for each in task["verdicts"] if "answer" in each] == [
        ("ann", 1),
        ("bob", 2),
    ]
    ruling = Verdict(
        case=1, version=1, step=4, said={"action": "accept", "evidence": [[8, 9]], "shortcut_stands": False}
    )
    with pytest.raises(ReelproofError, match="Only a curator"):
        record(workspace, "bob", ruling, curator=False)
    assert record(workspace, "cat", ruling) == "Accepted as an ordinary question."


def test_a_skip_passes_a_case_on_and_a_flag_calls_a_curator(database, tmp_path):
    workspace = team(tmp_path, 2)
    remark(workspace, "ann", Remark(case=task_of(workspace, "ann")["case"], version=1, kind="skip"))
    remark(workspace, "ann", Remark(case=2, version=1, kind="flag", text="Look."))
    work_through(workspace, "ann")
    assert (
        next_screen(workspace, "ann", curator=False)["counts"].items()
        >= {"open": 1, "disputed": 1, "skipped": 1}.items()
    )
    assert [each.id for each in desk.search(workspace, desk.Search(remarked=True))] == [2]
    for mode in ("human", "disputes"):
        unskip(workspace, "ann", mode)
    assert next_screen(workspace, "ann", mode="human")["counts"]["skipped"] == 0
    assert next_screen(workspace, "ann", curator=False)["counts"]["skipped"] == 1
    unskip(workspace, "ann")
    assert task_of(workspace, "ann")["case"] == 1


def test_an_edit_voids_earlier_verdicts_and_fewer_reviews_settle_what_waits(database, tmp_path):
    workspace = team(tmp_path, 2, reviews=2)
    work_through(workspace, "ann")
    fix = Fix(
        **{name: case_record()[name] for name in ("options", "answer", "evidence", "shortcut")}, question="100% new_?"
    )
    desk.edit_case(workspace, "cat", 1, 1, fix)
    with pytest.raises(ReelproofError, match="changed this case meanwhile"):
        desk.edit_case(workspace, "cat", 1, 1, fix)
    (workspace.folder / "settings.toml").write_text("")
    settle_waiting(workspace := Workspace(workspace.folder))
    assert [(each.id, each.state) for each in desk.search(workspace, desk.Search("SNOWS"))] == [
        (1, "open"),
        (2, "accepted"),
    ]
    assert [each.id for each in desk.search(workspace, desk.Search("0% w_"))] == [1]


def test_a_written_case_is_reviewed_and_credited_to_a_person(database, tmp_path):
    workspace = team(tmp_path, 1)
    fix = Fix(question="Why?", options=["So", "No", "Yes"], answer=2, evidence=[(2, 3)], reason="Seen.", shortcut=None)
    name = desk.write_case(workspace, "cat", 1, fix, (1, 9))
    with pytest.raises(ReelproofError, match="outside the case's scene"):
        desk.write_case(workspace, "cat", 1, fix, (5, 9))
    work_through(workspace, "ann")
    [_, case] = read_lines(export(workspace, "v1", tmp_path / "v1").folder / "test.jsonl")
    assert (case["id"], case["kind"], set(case["provenance"]["supplied_by"].values())) == (name, "glvc", {"person"})


def test_check_cases_look_like_any_other_and_change_nothing(database, tmp_path):
    workspace = team(tmp_path, 3, 2, check_every=2)
    while (task := task_of(workspace, "cat")) and funnel(workspace).accepted < 3:
        review_well(workspace, task, "cat")
    remark(workspace, "cat", Remark(case=task["case"], version=1, kind="skip"))
    desk.set_check(workspace, 1, 1, True)
    blind = []
    while task := task_of(workspace, "ann"):
        blind += [task] * (task["step"] == 2)
        say(workspace, task, action="answer", answer=0, only=True) if task["case"] == 1 else review_well(
            workspace, task
        )
    assert [task["case"] for task in blind] == [4, 5, 1, 6]
    assert blind[2].keys() == blind[0].keys()
    ann = reviews(workspace).annotators["ann"]
    assert (ann.checks, ann.checks_right, ann.with_key, funnel(workspace).accepted) == (1, 0, 1, 6)


def test_human_accuracy_comes_only_from_people_new_to_the_video(database, tmp_path):
    workspace = team(tmp_path, 4)
    work_through(workspace, "ann")
    assert (reviews(workspace).human, task_of(workspace, "ann", mode="human")) == (None, None)
    for answer in (2, 2, 2, 0):
        task = task_of(workspace, "bob", mode="human")
        assert (task["spans"], "answer" in task) == ([], False)
        say(workspace, task, "bob", action="answer", answer=answer, only=True)
    human = reviews(workspace).human
    assert (human["accuracy"], human["shortcut_error"], human["people"], funnel(workspace).accepted) == (
        0.75,
        0.25,
        1,
        4,
    )
    assert task_of(workspace, "cy", mode="human") is None


def test_alpha_is_that_of_a_published_example(database, tmp_path):
    """Krippendorff's own two observers of ten binary units, for whom alpha is 0.095."""
    workspace = team(tmp_path, 10, reviews=2)
    for who, values in {"meg": "0100000010", "owen": "1110010000"}.items():
        for value in values:
            say(workspace, task_of(workspace, who), who, action="impression", decides=value == "1", plausible=[0])
    agreement = reviews(workspace).agreement
    assert agreement["The restricted view decides"].alpha == pytest.approx(0.095, abs=5e-4)
    assert (agreement["The distractor is plausible"].alpha, agreement["The answer"].cases) == (None, 0)


def test_kept_tallies_follow_verdicts_as_they_are_given_and_undone(database, tmp_path, monkeypatch):
    workspace, chance = team(tmp_path, 7, reviews=2), random.Random(0)
    for _ in range(30):
        if task := task_of(workspace, who := chance.choice(["ann", "bob"])):
            for again in range(chance.randint(1, 2) if task["step"] == 1 else 0):
                if again:
                    undo(workspace, who, last_verdict(workspace, who))
                say(workspace, task, who, action="impression", decides=bool(again), plausible=[chance.randrange(4)])
                with monkeypatch.context() as patch:
                    patch.setattr(tallies, "CASES_A_BLOCK", 3)
                    kept = reviews(workspace)
                assert kept == reviews(Workspace(workspace.folder))
    assert kept.agreement["The restricted view decides"].cases == 7


def test_each_annotator_s_record_and_the_times(database, tmp_path):
    workspace = team(tmp_path, 2)
    answer, accept = {"action": "answer", "only": True}, {"action": "accept", "evidence": [[1, 2]]}
    said = [
        ("ann", 1, 2, answer | {"answer": 2}, True, 10),
        ("ann", 1, 3, accept, False, 9000),
        ("ann", 2, 2, answer | {"answer": None}, True, 20),
        ("bob", 1, 2, answer | {"answer": 2}, True, 30),
        ("bob", 1, 3, {"action": "reject", "reason": "No"}, False, 0),
        ("bob", 2, 2, answer | {"answer": 1}, False, 50),
        ("bob", 2, 5, {"action": "reject", "reason": "No"}, True, 70),
    ]
    with workspace.write() as session:
        fields = "reviewer", "case_id", "step", "said", "blind", "seconds"
        session.add_all(VerdictRow(version=1, **dict(zip(fields, each, strict=True))) for each in said)
    found = reviews(workspace)
    assert found.annotators == {
        "ann": Annotator(3, 0, median_seconds=20, agreement=2 / 3, with_key=0.5, checks=0, checks_right=0),
        "bob": Annotator(4, 1, median_seconds=50, agreement=2 / 3, with_key=1, checks=1, checks_right=0),
    }
    assert (found.seconds_by_step, found.seconds_a_case) == ({2: 25, 3: 600}, (610 + 30) / 2)


def person(workspace, token):
    with workspace.read() as session:
        return people.person_with(session, token)


def test_an_invite_works_once_and_only_hashes_are_stored(database, workspace):
    link = people.invite(workspace)
    with pytest.raises(ReelproofError, match="at least 10"):
        people.join(workspace, link, "Ann", "short")
    token = people.join(workspace, link, " Ann ", PASSWORD)
    assert (person(workspace, token), person(workspace, link)) == (people.Person("Ann", "annotator"), None)
    for used, cause in [(link, "has been used"), (token, "has been used"), (people.invite(workspace), "name is taken")]:
        with pytest.raises(ReelproofError, match=cause):
            people.join(workspace, used, "ANN", PASSWORD)
    stored = b"".join(path.read_bytes() for path in workspace.folder.iterdir())
    assert not any(secret.encode() in stored for secret in (link, token, PASSWORD))
    with workspace.read() as session:
        assert session.scalar(select(UserRow.password_hash)).startswith("$argon2id$")


def test_spare_links_for_the_first_curator_lapse(database, workspace):
    people.join(workspace, people.invite(workspace), "Ann", PASSWORD)
    used, spare = people.invite_first_curator(workspace), people.invite_first_curator(workspace)
    assert person(workspace, people.join(workspace, used, "Cat", PASSWORD)).curator
    with pytest.raises(ReelproofError, match="has expired"):
        people.join(workspace, spare, "Eve", PASSWORD)
    assert people.invite_first_curator(workspace) is None


def test_sessions_end(database, workspace):
    first = people.join(workspace, people.invite(workspace), "Ann", PASSWORD)
    second = people.join(workspace, people.invite(workspace, people.Role.CURATOR, "ann"), "", "another password")
    assert (person(workspace, first), person(workspace, second).role) == (None, "annotator")
    people.change_user(workspace, "Ann", disabled=True)
    assert person(workspace, second) is None
    with pytest.raises(ReelproofError, match="do not match"):
        people.log_in(workspace, "Ann", "another password")
    people.change_user(workspace, "Ann", disabled=False)
    third = people.log_in(workspace, "aNN", "another password")
    with workspace.write() as session:
        assert people.person_with(session, third)
        session.execute(update(TokenRow).values(expires=time.time()))
    assert person(workspace, third) is None


def test_a_throttle_forgets(monkeypatch):
    throttle, now = Throttle(2, 60), time.monotonic()
    for _ in range(2):
        throttle.attempt("ann")
    with pytest.raises(Throttled):
        throttle.attempt("ann")
    throttle.attempt("bob")
    monkeypatch.setattr(time, "monotonic", lambda: now + 61)
    throttle.attempt("ann")
