import io
import signal

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from sqlalchemy import select

from curation_app.characters import characters_of, regroup, store_tracks
from curation_app.ports import free_port
from curation_app.scenes import scenes_of, store_scenes
from curation_app.store.tables import CaseRow, VideoRow
from curation_app.workspace import Workspace
from pipelines.faces.track import Track
from tests.browsing import PASSWORD, chromium, frame_shown, press, read_guidelines, serving
from tests.conftest import case_record, read_lines, reelproof, reelproof_json, write_lines
from tests.films import write_numbered

pytestmark = pytest.mark.browser

MARKUP = "Is <script>alert(1)</script><img src=x onerror=alert(1)> worth $5 or **$6** ![x](y)?"


@pytest.fixture
def port():
    return free_port("127.0.0.1", 0)


@pytest.fixture
def window():
    with chromium() as window:
        yield window


def give_faces(workspace, spans):
    """One person for each span, of whom the first is the cast's."""
    Image.new("RGB", (8, 8), "teal").save(jpeg := io.BytesIO(), "JPEG")
    people = np.eye(len(spans), dtype=np.float32)
    tracks = [
        Track(span, [(int(span[0]), (0.4, 0.3, 0.6, 0.7))], 0.9, vector, jpeg.getvalue())
        for span, vector in zip(spans, people, strict=True)
    ]
    with workspace.write() as session:
        store_tracks(session, 1, tracks)
        regroup(session, 1, {"<b>Zoe</b>": people[:1]})


def test_cases_go_from_the_keyboard_to_a_release(window, port, tmp_path):
    times, page = [number / 24 for number in range(240)], window()
    write_numbered(tmp_path / "late.mkv", times, "libx265", start=30, options={"x265-params": "log-level=none"})
    records = [case_record("kept", question=MARKUP), case_record("bad"), case_record("fixed", kind="qa", shortcut=None)]
    reelproof("import", write_lines(tmp_path / "cases.jsonl", [record | {"video": "late.mkv"} for record in records]))

    with serving(port):
        page.goto(f"http://127.0.0.1:{port}")
        read_guidelines(page)
        press(page, "1/1/1", "Enter")
        expect(page.locator("#notice")).to_have_text("Choose an option first.")
        expect(page.locator("#question")).to_have_text(MARKUP)
        assert frame_shown(page, 1.01) == 120
        press(page, "1/1/1", "2", "1", "Enter", "Enter")
        press(page, "2/1/1", "r", "1", "Enter")
        press(page, "1/1/2", "u")
        expect(page.locator("#notice")).to_have_text("Undone.")
        press(page, "2/1/1", "r", "4", "Enter")
        press(page, "1/1/2", "3")

    press(page, "1/1/2", "Enter")  # The server was killed outright.
    expect(page.locator("#notice")).to_contain_text("has not answered")
    with serving(port) as server:
        page.reload()
        press(page, "1/1/2", "3", "Enter")
        press(page, "3/1/2", "3", "Enter")
        press(page, "1/1/3")
        frame_shown(page, 1.5)
        press(page, "1/1/3", "x")
        assert frame_shown(page, 2.51) == 60
        press(page, "1/1/3", "i")
        assert frame_shown(page, 3.51) == 84
        press(page, "1/1/3", "o", "Enter")

        press(page, "3/1/3", "f")
        page.get_by_label("Question").fill("What falls, 1 or 2?")
        page.keyboard.press("Enter")
        press(page, "3/2/2", "1", "Enter")
        press(page, "3/2/3")
        box = page.locator("#timeline").bounding_box()
        page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + 20)
        page.mouse.down()
        page.mouse.move(box["x"] + 0.6 * box["width"], box["y"] + 20, steps=5)
        page.mouse.up()
        press(page, "3/2/3", "Enter")
        press(page, "3/2/4", "Enter")
        expect(page.locator("#empty h2")).to_have_text("Nothing is left to review")
        server.send_signal(signal.SIGINT)
        assert server.wait(30) == 0

    assert reelproof_json("status")["rejected_because"] == {"The wording is unclear": 1}
    reelproof("export", "v1", "--out", "v1")
    kept, fixed = read_lines(tmp_path / "v1" / "test.jsonl")
    assert (kept["kind"], kept["question"], kept["evidence"]) == ("smme", MARKUP, [[2.51, 3.51], [8, 9]])
    assert (fixed["question"], fixed["evidence"][1]) == ("What falls, 1 or 2?", pytest.approx([4, 6], abs=0.05))


def test_the_player_steps_loops_nudges_and_zooms_on_a_film_of_changing_frame_rate(window, port, tmp_path):
    times, page = [*np.arange(0, 4, 1 / 24), *np.arange(4, 20, 1 / 3)], window(color_scheme="dark")
    write_numbered(tmp_path / "film.mp4", times)
    record = case_record(
        kind="qa", shortcut=None, options=None, answer=None, answer_text="Rain", evidence=[[2, 2.6], [12, 14]]
    )
    reelproof("import", write_lines(tmp_path / "cases.jsonl", [record]))

    def video(name):
        return page.locator("video.shown").evaluate(f"video => video.{name}")

    with serving(port):
        page.goto(f"http://127.0.0.1:{port}")
        read_guidelines(page)
        press(page, "1/1/3")
        assert frame_shown(page, 3.93) == 94
        for key, number in [(".", 95), (".", 96), (".", 97), (",", 96), (",", 95)]:
            page.keyboard.press(key)
            page.wait_for_timeout(300)
            assert frame_shown(page) == number

        page.locator("#chips button").last.click()
        press(page, "1/1/3", "p", "l", "+", "+")
        page.wait_for_timeout(1500)
        assert (video("paused"), video("playbackRate"), 2 <= video("currentTime") <= 3.2) == (False, 2, True)
        press(page, "1/1/3", "l", "j", "Shift+K", "Shift+K", "z")
        expect(page.locator("#chips button").first).to_have_text("0:01.8 – 0:03.0")
        expect(page.locator("#view")).to_have_text("0:010:08")
        assert page.locator("#actions").bounding_box()["y"] < page.locator("#chips").bounding_box()["y"] < 768 - 28
        press(page, "1/1/3", "?")
        expect(page.get_by_text("One frame back or on")).to_be_visible()


def test_two_annotators_and_a_curator_take_both_kinds_from_invite_to_release(window, port, film, tmp_path):
    (tmp_path / "film.srt").write_text("1\n00:00:00,000 --> 00:00:09,900\n$5 for <script>this</script>\n")
    clued = case_record("clued", kind="glvc", shortcut=None, window=[1, 9], reason="It is white.", question=MARKUP)
    reelproof("import", write_lines(tmp_path / "cases.jsonl", [case_record("lured"), clued]))
    give_faces(workspace := Workspace("workspace"), [(0.0, 10.0)])
    (workspace.folder / "settings.toml").write_text("[review]\nreviews = 2\n")

    def go_to(page, title):
        page.get_by_role("link", name=title).click()

    def join(link, name=None):
        page, heard = window(), []
        page.on("response", lambda response: heard.append(response) if "/api/" in response.url else None)
        page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: pushed.append(frame)))
        page.goto(link)
        if name:
            page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        read_guidelines(page)
        page.get_by_role("button", name="Start reviewing").click()
        return page, heard

    def link(page, button):
        shown = page.locator("code").all_inner_texts()
        page.get_by_role("button", name=button).click()
        expect(page.locator("code")).not_to_have_text(shown[0] if shown else "")
        return page.locator("code").inner_text()

    pushed = []
    with serving(port, "--reviewer", "Cat"):
        owner = window()
        owner.goto(f"http://127.0.0.1:{port}/people")
        cat = window()
        cat.goto(link(owner, "Make my curator account"))
        cat.get_by_label("Password").fill(PASSWORD)
        cat.keyboard.press("Enter")
        read_guidelines(cat)
        cat.get_by_role("button", name="Start reviewing").click()
        press(cat, "1/1/1")  # She leaves it, and it goes to the others.
        go_to(cat, "People")
        owner.close()

        for name, answer in [("Ann", "3"), ("<i>Bob</i>", "2")]:
            page, heard = join(link(cat, "Make an invite link"), name)
            expect(page.get_by_role("link", name="Cases")).to_have_count(0)
            press(page, "1/1/1", "1", "Enter")
            press(page, "1/1/2", "3", "Enter")
            press(page, "2/1/2")
            expect(page.locator("#subtitles")).to_have_text("$5 for <script>this</script>")
            expect(page.locator("#question")).to_have_text(MARKUP)
            blind = " ".join(response.text() for response in heard) + str(pushed)
            assert [
                secret for secret in ('"answer":', "It is white", "Zoe", "[1.0,2.0]", '"reviewer":') if secret in blind
            ] == []
            press(page, "2/1/2", answer, "Enter")
            press(page, "1/1/3", "Enter")
            press(page, "2/1/3")
            expect(page.locator("#names")).to_have_text("<b>Zoe</b>")
            if name == "Ann":
                press(page, "2/1/3", "e", "End", *"Yes", "Enter", "c", *"Odd", "Enter")
                expect(page.locator("#notice")).to_have_text("Comment saved.")
            press(page, "2/1/3", "Enter")
            press(page, "")

        go_to(cat, "Disagreements")
        press(cat, "2/1/4")
        expect(cat.locator("#verdicts tr")).to_have_text(
            [
                "Ann<i>Bob</i>",
                "AnswerOption 3Option 2",
                "Evidence0:01–0:02, 0:08–0:09It is white.Yes0:01–0:02, 0:08–0:09",
            ]
        )
        expect(cat.locator("#remarks")).to_contain_text("Ann’s comment: Odd")
        press(cat, "2/1/4", "Enter")
        press(cat, "")
        go_to(cat, "Results")
        expect(cat.get_by_text("A review of a case takes")).to_be_visible()
        go_to(cat, "Export")
        cat.get_by_role("button", name="Audit first").click()
        expect(cat.frame_locator("iframe").get_by_text("test: 2 cases")).to_be_visible(timeout=60_000)
        cat.get_by_label("Name").fill("v1")
        cat.get_by_role("button", name="Export").click()
        expect(cat.get_by_text("2 accepted")).to_be_visible()

        reelproof("users", "disable", "<i>Bob</i>")
        page.wait_for_url("**/login")
        reelproof("users", "revoke", "Cat")
        go_to(cat, "Cases")
        expect(cat.get_by_text("Your session has ended")).to_be_visible()

    lured, clued = read_lines(workspace.folder / "releases" / "v1" / "test.jsonl")
    assert (lured["kind"], clued["kind"], clued["question"], clued["reason"]) == (
        "smme",
        "glvc",
        MARKUP,
        "It is white.Yes",
    )
    assert reelproof_json("reviews")["agreement"]["The answer"] == {"cases": 2, "alpha": 0, "agreeing_pairs": 0.5}


def test_a_curator_corrects_scenes_and_characters_and_writes_and_edits_a_case(window, port, tmp_path):
    reelproof("add", write_numbered(tmp_path / "film.mp4", range(400)))
    give_faces(workspace := Workspace("workspace"), [(0.0, 9.0), (20.0, 28.0), (40.0, 47.0)])
    with workspace.write() as session:
        store_scenes(workspace, session, session.get(VideoRow, 1), [(0, 200), (200, 400)])
    page = window()

    def noticed(text):
        expect(page.locator("#notice")).to_contain_text(text)

    with serving(port):
        page.goto(f"http://127.0.0.1:{port}/scenes")
        expect(page.locator(".scene")).to_have_count(2)
        frame_shown(page, 100)
        page.keyboard.press("s")
        noticed("Split at 1:40")
        page.locator(".handle").last.drag_to(page.locator("#lane .box").last)
        noticed("Moved to")
        frame_shown(page, 350)
        page.keyboard.press("d")
        noticed("Dropped")
        frame_shown(page, 10)
        page.keyboard.press("m")
        noticed("Merged")

        page.get_by_role("link", name="Characters").click()
        page.get_by_label("Name of Person 2").fill("Max")
        page.keyboard.press("Enter")
        noticed("Named Max")
        for name in ("Max", "Person 3"):
            page.get_by_label(f"Tick {name}").check()
        page.get_by_role("button", name="Merge").click()
        noticed("Merged into Max")
        page.get_by_alt_text("Max at 0:20").click()
        page.get_by_role("button", name="Split off").click()
        noticed("Split off as Person 3")

        page.get_by_role("link", name="Write").click()
        for label, text in {
            "Question": MARKUP,
            "Options, one a line": "No\nYes",
            "Key's line": "2",
            "Evidence": "0:10-soon",
        }.items():
            page.get_by_label(label, exact=True).fill(text)
        page.get_by_role("button", name="Add for review").click()
        expect(page.get_by_text("'soon' is not a time").first).to_be_visible()
        page.get_by_label("Evidence", exact=True).fill("0:10-0:12.5, 5:00")
        page.get_by_role("button", name="Add for review").click()
        name = page.get_by_text("Added as").inner_text().split()[-1].rstrip(".")

        page.get_by_role("link", name="Cases").click()
        page.get_by_label("Search", exact=True).fill(name)
        page.keyboard.press("Enter")
        expect(page.get_by_label("Question", exact=True)).to_have_value(MARKUP)
        page.get_by_label("Options, one a line").fill("No\nYes\nMaybe")
        page.get_by_role("button", name="Save as a new version").click()
        expect(page.get_by_text("Saved. The new version")).to_be_visible()

        page.get_by_role("link", name="Videos").click()
        page.get_by_role("textbox", name="A video or a folder").fill("![x](y) $5")
        page.get_by_role("button", name="Start mining").click()
        expect(page.get_by_text("Error: ![x](y) $5: no such file or folder")).to_be_visible()

    with workspace.read() as session:
        assert [(round(each.end, -1), each.dropped) for each in scenes_of(session, 1)] == [(300, False), (400, True)]
        assert [(each.label, each.tracks[0].start) for each in characters_of(session, 1)] == [
            ("<b>Zoe</b>", 0),
            ("Max", 40),
            ("Person 3", 20),
        ]
        case = session.scalar(select(CaseRow))
        assert (case.version, len(case.record["options"]), case.record["evidence"]) == (2, 3, [[10, 12.5], [300, 300]])
