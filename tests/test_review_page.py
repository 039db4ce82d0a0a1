import base64
import io
import re
import signal
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from curation_app.review.launch import free_port
from inference.fingerprints import file_sha256
from tests.conftest import REELPROOF, case_record, program, read_lines, reelproof, reelproof_json, write_lines
from tests.films import number_on, write_numbered

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)

MARKUP = "Is <img src=x onerror=alert(1)> worth $5 or **$6** ![x](y)?"


@contextmanager
def serving(port):
    with subprocess.Popen([REELPROOF, "review", "--port", str(port)], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Review at" in process.stderr.readline()
            yield process
        finally:
            process.kill()


@pytest.fixture
def port():
    return free_port("127.0.0.1", 0)


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))
        page, errors = browser.new_page(viewport={"width": 1366, "height": 768}), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "request",
            lambda request: re.match(r"http://127\.0\.0\.1|data:|blob:", request.url) or errors.append(request),
        )
        yield page
        assert errors == []


def press(page, task, *keys):
    expect(page.locator("#app")).to_have_attribute("data-task", task)
    page.wait_for_timeout(450)
    for key in keys:
        page.keyboard.press(key)


def go_to(page, time):
    """Pause at a time, and return the number of the frame that the browser shows."""
    picture = page.locator("video").evaluate(
        """async (video, time) => {
          if (video.readyState < 2) await new Promise((done) => video.addEventListener("loadeddata", done));
          video.pause();
          await new Promise((done) => { video.addEventListener("seeked", done); video.currentTime = time; });
          const canvas = Object.assign(document.createElement("canvas"), { width: 192, height: 96 });
          canvas.getContext("2d").drawImage(video, 0, 0, 192, 96);
          return canvas.toDataURL();
        }""",
        time,
    )
    return number_on(Image.open(io.BytesIO(base64.b64decode(picture.split(",")[1]))))


def test_cases_go_from_the_keyboard_to_a_release(page, port, tmp_path):
    times = [number / 24 for number in range(240)]
    write_numbered(tmp_path / "late.mkv", times, "libx265", start=30, options={"x265-params": "log-level=none"})
    records = [case_record("kept", question=MARKUP), case_record("bad"), case_record("fixed", kind="qa", shortcut=None)]
    reelproof("import", write_lines(tmp_path / "cases.jsonl", [record | {"video": "late.mkv"} for record in records]))

    with serving(port):
        page.goto(f"http://127.0.0.1:{port}")
        press(page, "1/1/1", "Enter")
        expect(page.locator("#notice")).to_have_text("Choose an option first.")
        expect(page.locator("#question")).to_have_text(MARKUP)
        press(page, "1/1/1", *["Shift+ArrowRight"] * 2)
        assert 4 <= page.locator("video").evaluate("video => video.currentTime") <= 6
        press(page, "1/1/1", "2", "1", "Enter", "Enter")
        press(page, "2/1/1", "r", "1", "Enter")
        press(page, "1/1/2", "u")
        press(page, "2/2/1", "r", "4", "Enter")
        expect(page.locator("#app")).to_have_attribute("data-task", "1/1/2")

    with serving(port) as server:  # The first was killed outright.
        page.goto(f"http://127.0.0.1:{port}")
        press(page, "1/1/2", "3", "Enter")
        press(page, "3/1/2", "3", "Enter")
        press(page, "1/1/3", "Space", "p", "x")
        assert go_to(page, 2.51) == 60
        press(page, "1/1/3", "i")
        assert go_to(page, 3.51) == 84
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


def test_the_server_streams_by_range_and_only_to_its_own_pages(port, film):
    reelproof("add", film)

    def get(path, **headers):
        connection = HTTPConnection("127.0.0.1", port)
        connection.request("GET", path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        return response.status, response.read()

    with serving(port):
        path = f"/films/{file_sha256(film)}"
        assert get(path, Range="bytes=10-19") == (206, film.read_bytes()[10:20])
        assert get(f"/films/{'0' * 64}")[0] == 404
        assert get(path, Host="example.test")[0] == 403
        assert get(path, Origin="http://localhost:1")[0] == 403
        assert get(path, Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="video")[0] == 403
        assert "in use" in reelproof("review", "--port", port, ok=False).stderr
