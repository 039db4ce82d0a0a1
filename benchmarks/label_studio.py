"""`label-studio sync` with nothing new against a full export; and Label Studio's time from submit to a first frame.

python -m benchmarks.label_studio sync [TASKS]
python -m benchmarks.label_studio page WORKSPACE [CASES]
"""

import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from label_studio_sdk import LabelStudio
from playwright.sync_api import Page, sync_playwright
from sqlalchemy import select

from benchmarks.timing import REELPROOF, race
from curation_app.candidates import case_of
from curation_app.importing import import_cases
from curation_app.label_studio.client import Server
from curation_app.label_studio.excerpt import Excerpt
from curation_app.label_studio.home import Login, media_root
from curation_app.label_studio.launch import own_server
from curation_app.label_studio.media import Media
from curation_app.label_studio.projects import projects_on
from curation_app.label_studio.sharing import SharedFolder
from curation_app.label_studio.sync import Sync
from curation_app.label_studio.tasks import impression_task
from curation_app.store.tables import CaseRow, VideoRow
from curation_app.workspace import Workspace
from pipelines.sample_film import story, write_film

# The player that suits long films, with no more around it than a verdict needs.
PLAIN_PAGE = """<View style="display:flex; flex-wrap:wrap; gap:16px">
  <View style="flex:3; min-width:700px">
    <Video name="video" value="$video" sync="av" height="360"/>
    <Labels name="spans" toName="audio"><Label value="Evidence" hotkey="e"/></Labels>
    <Audio name="audio" value="$video" sync="av" decoder="none"/>
  </View>
  <View style="flex:2; min-width:380px">
    <Text name="question" value="$question"/>
    <Choices name="answer" toName="video" value="$options" choice="single" required="true"/>
  </View>
</View>"""

# Label Studio paints its hidden video element on a canvas, so a frame is shown when that is first done.
_TIME_THE_NEXT = """() => {
  const old = document.querySelector("video"), draw = CanvasRenderingContext2D.prototype.drawImage;
  window.timed = new Promise((done) => {
    let began = null;
    addEventListener("keydown", (event) => { if (event.key === "Enter") began ??= event.timeStamp; }, true);
    CanvasRenderingContext2D.prototype.drawImage = function (source, ...rest) {
      draw.call(this, source, ...rest);
      if (began !== null && source instanceof HTMLVideoElement && source !== old && source.readyState >= 2) {
        CanvasRenderingContext2D.prototype.drawImage = draw;
        done((performance.now() - began) / 1000);
      }
    };
    setTimeout(done, 60000, null);
  });
}"""


@contextmanager
def studio(workspace: Workspace) -> Iterator[Login]:
    with own_server(workspace.folder, "127.0.0.1", 0, partial(print, file=sys.stderr)) as server:
        yield server.login


def submit_to_first_frame(page: Page, workspace: Workspace, count: int = 20) -> list[float]:
    """Seconds from each of `count` submits to the next case's first frame. The workspace needs one more case than that,
    on playable videos. Its own server is started and stopped, and none of its cases gets a verdict."""
    with workspace.read() as session:
        rows = select(CaseRow, VideoRow).join(VideoRow).order_by(CaseRow.id).limit(count + 1)
        cases = [(case_of(row), video.id, video.duration) for row, video in session.execute(rows)]
    if len(cases) <= count:
        raise ValueError(f"{count} submits need {count + 1} cases, and the workspace has {len(cases)}")
    with studio(workspace) as login:
        root, client = media_root(workspace.folder), LabelStudio(base_url=login.url, api_key=login.token)
        media = Media(workspace, Sync(workspace).server, SharedFolder(root, str(root), links=True))
        project = client.projects.create(title="Timing", label_config=PLAIN_PAGE).id
        tasks = [
            impression_task(case, duration).data | {"video": media.address(video, Excerpt(0.0, duration))}
            for case, video, duration in cases
        ]
        client.projects.import_tasks(project, request=tasks)
        page.goto(f"{login.url}/user/login/")
        page.fill("[name=email]", login.email)
        page.fill("[name=password]", login.password)
        page.keyboard.press("Enter")
        page.wait_for_url(lambda url: "login" not in url)
        page.goto(f"{login.url}/projects/{project}/data?labeling=1")
        seconds = []
        for _ in range(count):
            page.wait_for_function("document.querySelector('video')?.readyState >= 2")
            page.wait_for_timeout(1000)
            page.keyboard.press("1")
            page.wait_for_timeout(200)
            page.evaluate(_TIME_THE_NEXT)
            page.keyboard.press("Control+Enter")
            if (taken := page.evaluate("window.timed")) is None:
                raise TimeoutError("Label Studio showed no next case")
            seconds.append(taken)
        page.goto("about:blank")
        client.projects.delete(project)
    return seconds


def time_sync(folder: Path, count: int) -> None:
    write_film(folder / "film.mp4", story())
    case = {"kind": "qa", "video": "film.mp4", "options": ["Red", "Green", "Blue", "Grey"], "answer": 1}
    lines = (
        json.dumps(case | {"id": f"c{at}", "question": f"What colour is thing {at}?", "evidence": [[10, 14]]}) + "\n"
        for at in range(count)
    )
    (folder / "cases.jsonl").write_text("".join(lines))
    import_cases(workspace := Workspace(folder / "workspace", create=True), folder / "cases.jsonl")
    with studio(workspace) as login:
        (first := Sync(workspace)).prepare()
        assert first.run().sent == count
        projects = [project.remote_id for project in projects_on(workspace, first.server)]

        def export() -> None:
            server, whole = Server(login.url, login.token), {"exportType": "JSON", "download_all_tasks": True}
            assert sum(len(server.call("GET", f"projects/{each}/export", params=whole)) for each in projects) == count

        def call() -> None:
            report = Sync(workspace).run()
            assert report.waiting == count and not report.eventful

        command = [REELPROOF, "label-studio", "sync", "--workspace", str(workspace.folder)]
        race(f"Sync of {count} tasks, the call", call, {"export": export})
        race("The command", partial(subprocess.run, command, check=True, capture_output=True), {"export": export})


if __name__ == "__main__":
    if sys.argv[1] == "sync":
        with tempfile.TemporaryDirectory() as temporary:
            time_sync(Path(temporary), int(sys.argv[2]) if sys.argv[2:] else 10_000)
    else:
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
            tab = browser.new_page(viewport={"width": 1366, "height": 768})
            times = submit_to_first_frame(tab, Workspace(sys.argv[2]), *map(int, sys.argv[3:]))
        print(f"Label Studio, submit to first frame: median {statistics.median(times):.3f} s, most {max(times):.3f} s")
