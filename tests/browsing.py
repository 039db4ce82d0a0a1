"""Driving the review server and its pages."""

import base64
import io
import json
import re
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection
from urllib.parse import urlencode

from PIL import Image
from playwright.sync_api import expect, sync_playwright

from tests.conftest import REELPROOF, program
from tests.films import number_on

expect.set_options(timeout=20_000)

PASSWORD = "a long password"


@contextmanager
def serving(port, *options):
    command = [REELPROOF, "review", "--port", str(port), *map(str, options)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert "Review at" in process.stderr.readline()
            yield process
        finally:
            process.kill()


@contextmanager
def chromium():
    """Gives a function that opens a laptop's window with cookies of its own. No page may fail, open a script's dialog,
    or ask another machine for anything."""
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"))

        def window(**options):
            page = browser.new_page(viewport={"width": 1366, "height": 768}, **options)
            page.on("pageerror", lambda error: errors.append(error))
            page.on(
                "dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else errors.append(dialog.message)
            )
            page.on(
                "request", lambda asked: re.match(r"http://127\.0\.0\.1|data:|blob:", asked.url) or errors.append(asked)
            )
            return page

        yield window
    assert errors == []


def press(page, task, *keys):
    expect(page.locator("#app")).to_have_attribute("data-task", task)
    page.wait_for_timeout(450)
    for key in keys:
        page.keyboard.press(key)


def read_guidelines(page):
    expect(page.get_by_text("How to review")).to_be_visible()
    page.keyboard.press("Enter")


def frame_shown(page, time=None):
    """Pause, at a time if one is given, and return the number of the frame that the browser shows."""
    picture = page.locator("video.shown").evaluate(
        """async (video, time) => {
          const event = (name) => new Promise((done) => video.addEventListener(name, done));
          if (video.readyState < 1) await event("loadeddata");
          video.pause();
          if (time !== null) video.currentTime = time;
          if (video.seeking) await event("seeked");
          await new Promise((done) => setTimeout(done, 100));
          const canvas = Object.assign(document.createElement("canvas"), { width: 192, height: 96 });
          canvas.getContext("2d").drawImage(video, 0, 0, 192, 96);
          return canvas.toDataURL();
        }""",
        time,
    )
    return number_on(Image.open(io.BytesIO(base64.b64decode(picture.split(",")[1]))))


class Client:
    """One person's connection, without a browser."""

    def __init__(self, port):
        self.connection, self.cookie = HTTPConnection("127.0.0.1", port, timeout=120), ""

    def request(self, path, body=None, **headers):
        headers = {"Cookie": self.cookie} | {name.replace("_", "-"): value for name, value in headers.items()}
        self.connection.request("GET" if body is None else "POST", path, body, headers)
        response = self.connection.getresponse()
        self.headers, self.cookie = response.headers, response.headers.get("set-cookie", self.cookie).split(";")[0]
        return response.status, response.read()

    def form(self, path, **fields):
        return self.request(path, urlencode(fields))[0]

    def api(self, route="review", **body):
        status, reply = self.request(f"/api/{route}", json.dumps(body), Content_Type="application/json")
        return json.loads(reply) if status == 200 else status

    def pass_step(self, task):
        said = {
            1: {"action": "impression", "decides": False, "plausible": [0]},
            2: {"action": "answer", "answer": 2, "only": True},
            3: {"action": "accept", "evidence": task["spans"]},
        }[task["step"]]
        return self.api(verdict={name: task[name] for name in ("case", "version", "step")} | {"said": said})
