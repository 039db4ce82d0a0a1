import base64
import io
import json
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from sqlalchemy import select

from curation_app.importing import import_cases
from curation_app.label_studio.forms import ALONE, ANSWER, CLIP, EVIDENCE
from curation_app.label_studio.home import read_login
from curation_app.label_studio.sync import Sync
from curation_app.review.edits import revise
from curation_app.review.rule import Answer, Fix, Reject
from curation_app.review.verdicts import Verdict, record
from curation_app.store.tables import CaseRow, EventRow, State, StudioProjectRow, VerdictRow
from curation_app.workspace import Workspace
from tests.conftest import REELPROOF, case_record, program, read_lines, reelproof, reelproof_json, write_lines
from tests.films import number_on, write_numbered
from tests.studio import PASSWORD, Person, Studio, Team, serving
from tests.test_label_studio_tasks import SUFFICES, chose, marked

pytestmark = pytest.mark.browser

MARKUP = "<script>alert(1)</script> $5 $video ![x](y) <img src=x>"
# 24 frames a second for ten seconds, then 4.
TIMES = [number / 24 for number in range(240)] + [10 + number / 4 for number in range(120)]
RIGHT, WRONG = chose(answer="C", only="Yes"), chose(answer="A", only="Yes")


@pytest.fixture(scope="module")
def studio(tmp_path_factory):
    """A real server, installed afresh, on a film that starts late and whose frame rate varies."""
    folder = tmp_path_factory.mktemp("studio")
    write_numbered(folder / "film.mkv", TIMES, start=30)
    (folder / "film.srt").write_text("1\n00:00:22,000 --> 00:00:24,000\nIt costs $5 ![x](y)\n")
    glvc = {"kind": "glvc", "shortcut": None, "window": [18, 38], "evidence": [[20, 20]], "reason": MARKUP}
    records = [
        case_record("clip", question=MARKUP, options=[MARKUP, "Two", "Three", "Four"]),
        case_record("alone", shortcut={"type": "linguistic", "distractor": 0}),
        case_record("scene", **glvc),
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("REELPROOF_DATABASE_URL", raising=False)
        cases = write_lines(folder / "cases.jsonl", [each | {"video": "film.mkv"} for each in records])
        import_cases(Workspace(folder / "workspace", create=True), cases)
    with serving(folder, "--port", "0") as (process, way_in):
        yield Studio(folder, process, **way_in)
    shutil.rmtree(folder / "cache")


@pytest.fixture(scope="module")
def ann(studio):
    return Person(studio, "ann@example.org")


@pytest.fixture(scope="module")
def bob(studio):
    return Person(studio, "bob@example.org")


@pytest.fixture
def team(studio, ann, film, tmp_path):
    return lambda *names, **options: Team(studio, ann, tmp_path, names, **options)


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def reasons(report):
    return [each.reason for each in report.set_aside]


@pytest.fixture
def page(studio):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page, faults = browser.new_page(viewport={"width": 1366, "height": 768}), []
        page.route(lambda url: not url.startswith(studio.url), lambda route: (faults.append(route), route.abort()))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        yield page
        assert faults == []


def shown_frame(page):
    picture = page.locator("video").evaluate(
        """async (video) => {
          while (video.readyState < 2 || video.seeking) await new Promise((done) => setTimeout(done, 20));
          const canvas = Object.assign(document.createElement("canvas"), { width: 192, height: 96 });
          canvas.getContext("2d").drawImage(video, 0, 0, 192, 96);
          return canvas.toDataURL();
        }"""
    )
    return number_on(Image.open(io.BytesIO(base64.b64decode(picture.split(",")[1]))))


def test_cases_of_both_kinds_go_from_label_studios_page_to_a_release(studio, page, ann, tmp_path):
    workspace = Workspace(studio.folder / "workspace")
    with workspace.read() as session:
        projects = {row.form: row.remote_id for row in session.scalars(select(StudioProjectRow))}

    def count(form):
        return ann.call("GET", "tasks/", params={"project": projects[form.name]})["total"]

    def begin(form, tasks):
        until(lambda: count(form) == tasks)
        page.goto(f"{studio.url}/projects/{projects[form.name]}/data?labeling=1")

    def see(question, length=None):
        expect(page.locator(".question")).to_have_text(question, timeout=30_000)
        if length:
            about = re.compile(f"00:00:({length - 1:02}|{length:02}):")
            expect(page.locator(".watch input").last).to_have_value(about, timeout=30_000)
        page.wait_for_timeout(500)
        page.screenshot(path=tmp_path / f"page-{len(list(tmp_path.iterdir()))}.png")

    def submit(*keys):
        for key in keys:
            page.keyboard.press(key)
        with page.expect_response(lambda sent: "/annotations" in sent.url and sent.request.method == "POST"):
            page.keyboard.press("Control+Enter")

    def point(seconds):
        length = page.locator("video").evaluate("video => video.duration")
        box = page.locator("#waveform-layer-main").bounding_box()
        return box["x"] + box["width"] * seconds / length, box["y"] + box["height"] * 0.7

    def mark(start, end):
        page.keyboard.press("e")
        page.mouse.move(*point(start))
        page.mouse.down()
        page.mouse.move(*point(end), steps=8)
        page.mouse.up()

    page.goto(studio.invite)
    page.fill("[name=email]", "eve@example.org")
    page.fill("[name=password]", PASSWORD)
    page.select_option("[name=how_find_us]", index=1)
    page.get_by_role("button", name="Create Account").click()
    page.wait_for_url(lambda url: "signup" not in url)

    begin(ALONE, 1)
    see("What happens in alone?")
    page.locator(".say").get_by_test_id("select-trigger").click()
    page.get_by_role("option", name="The wording is unclear").click()
    page.get_by_placeholder("Note (optional)").fill("Who?")
    page.locator(".question").click()
    submit()

    begin(CLIP, 1)
    see(MARKUP, 2)
    expect(page.locator(".lsf-choice").first).to_contain_text(MARKUP)
    assert shown_frame(page) == 4 * 24 and count(ANSWER) == 0
    submit("2", "5", "n")

    begin(ANSWER, 2)
    see(MARKUP, 40)
    submit("3", "y")
    see("What happens in scene?", 20)
    assert shown_frame(page) == TIMES.index(18) and count(EVIDENCE) == 0
    expect(page.locator(".lines")).to_contain_text("It costs $5 ![x](y)")
    submit("3", "y")

    begin(EVIDENCE, 2)
    see(MARKUP, 40)
    page.mouse.click(*point(25.1))
    until(lambda: shown_frame(page) == TIMES.index(25))
    mark(28, 33)
    page.locator(".lines").get_by_label("play").last.click()
    until(lambda: 8 * 24 <= shown_frame(page) < 10 * 24)
    assert page.evaluate("[...document.querySelectorAll('video, audio')].filter((each) => !each.muted).length") == 1
    submit("y")
    see("What happens in scene?", 20)
    expect(page.locator("textarea[name=reason]")).to_have_value(MARKUP)
    mark(10, 14)
    page.locator("textarea[name=reason]").fill(f"{MARKUP} Indeed.")
    page.locator(".question").click()
    submit("y")

    until(lambda: reelproof_json("status", "--workspace", workspace.folder)["accepted"] == 2)
    reelproof("export", "v1", "--out", "release", "--workspace", workspace.folder)
    released = {each["id"]: each for path in Path("release").glob("*.jsonl") for each in read_lines(path)}
    clip, scene = released["clip"], released["scene"]
    assert "alone" not in released and (clip["kind"], clip["question"]) == ("smme", MARKUP)
    assert clip["evidence"] == [[1, 2], [8, 9], pytest.approx([28, 33], abs=0.15)]
    assert scene["evidence"] == [[20, 20], pytest.approx([28, 32], abs=0.15)]
    assert scene["reason"] == f"{MARKUP} Indeed."
    with workspace.read() as session:
        verdicts = session.scalars(select(VerdictRow).order_by(VerdictRow.id)).all()
    assert verdicts[0].said == {"action": "reject", "reason": "The wording is unclear", "note": "Who?"}
    assert {(each.reviewer, each.blind == (each.step < 3)) for each in verdicts} == {("eve@example.org", True)}


def test_edits_and_deletions_are_followed_and_the_key_ends_blindness(team, ann):
    team = team("one", "two")
    assert team.sync().sent == 2
    tasks = team.tasks(ANSWER)
    first = ann.annotate(tasks["one"], RIGHT)
    assert team.sync().sent == 0 and team.answers() == [("ann", 2, True)]
    ann.edit(first, WRONG)
    assert team.sync().withdrawn == 1 and team.answers() == [("ann", 0, True)]
    second = ann.annotate(tasks["two"], RIGHT)
    assert team.sync().sent == 2

    ann.edit(first, RIGHT)
    assert "answer given blind stays" in reasons(team.sync())[0] and team.answers()[0] == ("ann", 0, True)
    assert not team.sync().eventful and len(team.rows(EventRow, kind="set aside")) == 1

    ann.call("DELETE", f"annotations/{second}/")
    assert team.sync().removed == 2 and team.case("two").step == 2 and not team.tasks(EVIDENCE)
    ann.annotate(tasks["two"], RIGHT)
    assert team.sync().sent == 2 and team.answers()[1] == ("ann", 2, False)

    accepts = [ann.annotate(task, [*chose(accept=SUFFICES), marked(3, 5)]) for task in team.listed(EVIDENCE)]
    team.sync()
    assert (team.case("one").state, team.case("two").state) == (State.DISPUTED, State.ACCEPTED)
    ann.edit(accepts[1], [*chose(accept=SUFFICES), marked(6, 7.5)])
    team.sync()
    assert team.case("two").record["evidence"] == [[6, 7.5]]
    record(team.workspace, "cy", Verdict(case=team.case("one").id, version=1, step=4, said=Reject(reason="No")))
    ann.edit(accepts[0], [*chose(accept=SUFFICES), marked(1, 9)])
    assert reasons(team.sync()) == ["a curator has settled the case"]


def test_what_is_set_aside_or_skipped_leaves_its_task_open_to_others(team, ann, bob):
    team = team("one")
    team.sync()
    [task] = team.listed(ANSWER)
    skip = bob.annotate(task, [], was_cancelled=True)
    invalid = ann.annotate(task, chose(answer="Z", only="Yes"))
    report = team.sync()
    assert (report.skips, reasons(report), report.waiting) == (1, ["'Z' is not a choice for 'answer'"], 1)
    assert [each.reviewer for each in team.rows(EventRow, kind="skip")] == [bob.email]
    bob.call("DELETE", f"annotations/{skip}/")
    team.sync()
    assert not team.rows(EventRow, kind="skip") and bob.offered(task) == task["id"]

    ann.edit(invalid, RIGHT)
    again = ann.annotate(task, WRONG)
    assert "already given a verdict" in reasons(team.sync())[0] and team.answers() == [("ann", 2, True)]
    assert bob.offered(task) is None
    ann.call("DELETE", f"annotations/{again}/")
    bob.edit(invalid, WRONG)
    assert reasons(team.sync()) == [f"it was changed by {bob.email}"] and team.answers() == []
    assert bob.offered(task) == task["id"]


def test_verdicts_from_the_app_and_from_label_studio_add_up(team, ann, bob):
    team = team("one", reviews=2)
    team.sync()
    [task] = team.listed(ANSWER)
    team.answer_in_app("Ann@Example.org", "one", Answer(answer=2, only=True))
    ann.annotate(task, RIGHT)
    assert "already given a verdict" in reasons(team.sync())[0] and team.case("one").step == 2
    assert bob.offered(task) == task["id"]
    bob.annotate(task, RIGHT)
    assert team.sync().sent == 1
    for person in (ann, bob):
        assert team.case("one").state == State.OPEN
        person.annotate(team.tasks(EVIDENCE)["one"], [*chose(accept=SUFFICES), marked(1, 2)])
        team.sync()
    assert team.case("one").state == State.ACCEPTED


def test_a_lower_number_of_reviews_moves_cases_on(team, studio, ann):
    team = team("one", reviews=2)
    team.sync()
    ann.annotate(team.tasks(ANSWER)["one"], RIGHT)
    assert team.sync().sent == 0
    (team.workspace.folder / "settings.toml").unlink()
    assert Sync(Workspace(team.workspace.folder), studio.url, team.token).run().sent == 1


def test_tasks_follow_their_cases_and_deleted_ones_come_back(team, ann):
    team = team("edited", "dropped", "settled", "deleted")
    team.sync()
    tasks = team.tasks(ANSWER)
    team.answer_in_app("cy", "settled", Reject(reason="No"))
    with team.workspace.write() as session:
        session.get(CaseRow, team.case("dropped").id).state = State.DROPPED
        fix = Fix(question="better", options=["a", "b"], answer=0, evidence=[(1, 2)], shortcut=None)
        revise(session, session.get(CaseRow, team.case("edited").id), fix, "cy")
    ann.annotate(tasks["edited"], RIGHT)
    ann.call("DELETE", f"tasks/{tasks['deleted']['id']}/")
    ann.call("POST", f"projects/{tasks['edited']['project']}/import", json=[tasks["edited"]["data"] | {"reelproof": 1}])
    report = team.sync()
    assert (report.sent, report.removed, report.waiting) == (2, 2, 2) and "has been edited" in reasons(report)[0]
    assert set(team.tasks(ANSWER)) == {"edited", "better", "deleted"} and not team.sync().eventful

    ann.annotate(team.tasks(ANSWER)["deleted"], RIGHT)
    team.sync()
    ann.call("DELETE", f"projects/{tasks['edited']['project']}/")
    assert team.sync().sent == 1 and set(team.tasks(ANSWER)) == {"better"} and team.case("deleted").step == 3


def test_a_kill_after_an_import_and_syncs_at_once_double_nothing(team, studio, ann):
    team = team("one", "two", "three")
    arguments = ["label-studio", "sync", "--url", studio.url, "--token", team.token, "--json"]
    dying = (
        "import os; from curation_app.cli import main; from curation_app.store.tables import StudioTaskRow;"
        "StudioTaskRow.arrived = lambda *_: os.kill(os.getpid(), 9); main()"
    )
    assert subprocess.run([sys.executable, "-c", dying, *arguments]).returncode == -signal.SIGKILL
    sent = team.listed(ANSWER)
    ann.annotate(sent[0], RIGHT)
    # As if the server had finished the killed import only after a later sync had sent the task again.
    ann.call("POST", f"projects/{sent[1]['project']}/import", json=[{"data": sent[1]["data"]}])
    ann.call("DELETE", f"tasks/{sent[2]['id']}/")
    both = [subprocess.Popen([REELPROOF, *arguments], stdout=subprocess.PIPE) for _ in range(2)]
    reports = [json.loads(each.communicate()[0]) for each in both]
    assert [sum(each[name] for each in reports) for name in ("sent", "removed", "verdicts")] == [1, 1, 1]
    assert [task["data"]["question"] for task in team.listed(ANSWER)] == ["one", "two", "three"]


def test_syncs_killed_at_random_points_lose_and_double_nothing(team, studio, ann):
    team, chance = team(*(names := [f"q{at}" for at in range(6)])), random.Random(0)
    command = [REELPROOF, "label-studio", "sync", "--url", studio.url, "--token", team.token]
    began = time.monotonic()
    reelproof(*command[1:])
    usual, tasks = time.monotonic() - began, team.tasks(ANSWER)
    for name in names:
        ann.annotate(tasks[name], RIGHT)
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
            time.sleep(usual * chance.uniform(0.5, 1))
            process.kill()
    # The server may still be finishing an import whose sender was killed.
    until(lambda: team.sync() and sorted(task["data"]["question"] for task in team.listed(EVIDENCE)) == names)
    assert team.answers() == [("ann", 2, True)] * 6


def test_watching_ends_at_ctrl_c_with_one_report(team, studio, ann):
    team = team("one")
    command = [REELPROOF, "label-studio", "sync", "--watch", "--json", "--url", studio.url, "--token", team.token]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Sent 1 task." in process.stderr.readline()
            ann.annotate(team.tasks(ANSWER)["one"], RIGHT)
            assert "Stored 1 verdict." in process.stderr.readline()
        finally:
            process.send_signal(signal.SIGINT)
        report = json.load(process.stdout)
    assert (report["sent"], report["verdicts"], report["waiting"], process.returncode) == (2, 1, 1, 0)


def test_a_teams_server_takes_a_personal_token_and_plays_uploads(team, studio, bob, film, tmp_path, monkeypatch):
    team = team("one")
    assert "does not accept" in reelproof("label-studio", "sync", "--url", studio.url, "--token", "0", ok=False).stderr
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", bob.call("POST", "token/")["token"])
    with serving(tmp_path, "--url", studio.url) as (process, way_in):
        assert way_in == {"url": studio.url, "invite": studio.invite}
        [task] = until(lambda: team.listed(ANSWER))
        part = bob.http.get(task["data"]["video"], headers={"Range": "bytes=100-199"})
        assert (part.status_code, part.content) == (206, film.read_bytes()[100:200])
        bob.annotate(task, RIGHT)
        assert until(lambda: team.listed(EVIDENCE))[0]["data"]["video"] == task["data"]["video"]
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0


def test_a_teams_server_plays_from_a_shared_folder_and_a_lost_film_is_reported(team, studio, bob, film, tmp_path):
    team, root = team("one"), studio.folder / "workspace" / "derived" / "label-studio"
    (tmp_path / "mount").symlink_to(root)
    arguments = ["label-studio", "sync", "--url", studio.url, "--token", team.token, "--media-folder", "mount"]
    film.rename(tmp_path / "moved.mp4")
    assert "film.mp4 has moved" in reelproof_json(*arguments, ok=False)["problems"][0]
    (tmp_path / "moved.mp4").rename(film)
    assert "--media-root" in reelproof(*arguments, "--media-root", tmp_path, ok=False).stderr
    assert reelproof_json(*arguments, "--media-root", root)["sent"] == 1
    assert bob.http.get(team.tasks(ANSWER)["one"]["data"]["video"]).content == film.read_bytes()


def test_secrets_stay_in_their_file_and_the_server_dies_with_the_command(studio):
    workspace = studio.folder / "workspace"
    home, token = workspace / "label-studio", read_login(workspace).token
    assert (home / "login.json").stat().st_mode & 0o777 == 0o600
    for path in (*workspace.glob("*.sqlite*"), home / "server.log", studio.folder / "serve.txt"):
        assert not any(each.encode() in path.read_bytes() for each in (token, studio.password, studio.invite[-20:]))
    assert "already running" in reelproof("label-studio", "serve", "--workspace", workspace, ok=False).stderr

    children = psutil.Process(studio.process.pid).children(recursive=True)
    studio.process.kill()
    assert children
    until(lambda: all(not each.is_running() or each.status() == psutil.STATUS_ZOMBIE for each in children), 10)
    with serving(studio.folder, "--port", "0") as (_, way_in):
        assert way_in["password"] == studio.password and "Installing" not in (studio.folder / "serve.txt").read_text()
        assert reelproof_json("label-studio", "sync", "--workspace", workspace)["set_aside"] == []
