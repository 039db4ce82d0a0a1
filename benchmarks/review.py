"""The review app's targets. Usage: MEDIA [page|queue|crowd|memory]..."""

import json
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import psutil
from playwright.sync_api import sync_playwright
from sqlalchemy import insert, select

from benchmarks.label_studio import submit_to_first_frame
from benchmarks.timing import DATA, REELPROOF
from curation_app import people
from curation_app.importing import import_cases
from curation_app.ports import free_port
from curation_app.review.launch import review_server
from curation_app.store.tables import CaseRow, VerdictRow, VersionRow, VideoRow
from curation_app.workspace import Workspace
from inference.video.reader import Video
from tests.browsing import PASSWORD, Client, read_guidelines, serving
from tests.conftest import case_record, write_lines

# From the key press to the first animation frame in which the next case's video has a picture and is shown.
_TIME_THE_NEXT = """(app) => {
  const before = app.dataset.task;
  window.timed = new Promise((done) => addEventListener("keydown", (event) => {
    const look = () => {
      const video = app.querySelector("video.shown.ready");
      const shown = app.dataset.task !== before && video?.readyState >= 2 && !video.seeking;
      if (shown) done((performance.now() - event.timeStamp) / 1000);
      else requestAnimationFrame(look);
    };
    requestAnimationFrame(look);
  }, { capture: true, once: true }));
}"""


def with_cases(folder: Path, film: Path, count: int, **fields) -> Workspace:
    step = (Video(film).duration - 40) / count
    records = [
        case_record(
            f"c{at}",
            video=str(film),
            evidence=[[10 + at * step, 14 + at * step], [30 + at * step, 34 + at * step]],
            **fields,
        )
        for at in range(count)
    ]
    import_cases(
        workspace := Workspace(folder / "workspace", create=True), write_lines(folder / "cases.jsonl", records)
    )
    return workspace


def in_the_app(page, port: int, count: int) -> list[float]:
    page.goto(f"http://127.0.0.1:{port}")
    read_guidelines(page)
    seconds = []
    for _ in range(count):
        page.wait_for_timeout(1000)
        page.keyboard.press("3")
        page.wait_for_timeout(200)
        page.locator("#app").evaluate(_TIME_THE_NEXT)
        page.keyboard.press("Enter")
        seconds.append(page.evaluate("window.timed"))
    return seconds


def window(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(
        viewport={"width": 1366, "height": 768}
    )


def page(folder: Path, media: Path) -> None:
    workspace, port = (
        with_cases(folder, media / "films" / "big_buck_bunny.mp4", 21, kind="qa", shortcut=None),
        free_port("127.0.0.1", 0),
    )
    with sync_playwright() as playwright:
        theirs = submit_to_first_frame(tab := window(playwright), workspace)
        with serving(port, "--workspace", workspace.folder):
            ours = in_the_app(tab, port, 20)
    for name, seconds in {"Reelproof": ours, "Label Studio": theirs}.items():
        print(f"{name}, submit to first frame: median {statistics.median(seconds):.3f} s, most {max(seconds):.3f} s")
    print(f"{statistics.median(theirs) / statistics.median(ours):.1f} times")


def crowded_store(folder: Path, count: int) -> Workspace:
    """Videos of 90 cases, as in GLVC. A third of the videos have been reviewed, by the person who is timed and by
    another."""
    workspace, videos = Workspace(folder, create=True), -(-count // 90)
    rows = [(at + 1, 1 + at // 90, case_record(f"c{at}")) for at in range(count)]
    done = [row for row in rows if row[1] <= videos // 3]
    with workspace.write() as session:
        sizes = {"duration": 7000, "width": 9, "height": 9, "playback": "source"}
        session.execute(insert(VideoRow), [{"sha256": str(at), "name": f"{at}.mp4", **sizes} for at in range(videos)])
        same = {"origin": "imported", "kind": "smme", "step": 1, "version": 1}
        session.execute(
            insert(CaseRow),
            [
                {"public_id": record["id"], "video_id": video, "record": record, "rank": case % 4, **same}
                | {"state": "accepted" if case <= len(done) else "open"}
                for case, video, record in rows
            ],
        )
        session.execute(
            insert(VersionRow), [{"case_id": case, "number": 1, "record": record} for case, _, record in rows]
        )
        chance, same = random.Random(0), {"version": 1, "blind": True}
        verdicts = [
            {
                "case_id": case,
                "step": step,
                "reviewer": reviewer,
                "said": said,
                "seconds": chance.uniform(2, 60),
                **same,
            }
            for case, _, _ in done
            for reviewer in ("ann", "bob")
            for step, said in {
                1: {"action": "impression", "decides": False, "plausible": [chance.randrange(4)]},
                2: {"action": "answer", "answer": chance.randrange(4), "only": True},
                3: {"action": "accept", "evidence": [[chance.uniform(0, 9), 9.0]]},
            }.items()
        ]
        session.execute(insert(VerdictRow), verdicts)
    return workspace


def queue(folder: Path, media: Path) -> None:
    """Each store in turn, through the server alone, since these videos have no files; over five whole videos."""
    with ExitStack() as stack:
        clients, seconds = {}, {}
        for count in (1200, 120_000):
            workspace, port = crowded_store(folder / str(count), count), free_port("127.0.0.1", 0)
            stack.enter_context(review_server(workspace.folder, "127.0.0.1", port, "ann"))
            clients[count], seconds[count] = Client(port), []
        tasks = {count: client.api()["task"] for count, client in clients.items()}
        for _ in range(1360):
            for count, client in clients.items():
                began = time.perf_counter()
                tasks[count] = client.pass_step(tasks[count])["task"]
                seconds[count].append(time.perf_counter() - began)
    for count, each in seconds.items():
        print(
            f"{count} cases: verdict and next case in a median {1000 * statistics.median(each):.1f} ms; on a new"
            f" video {', '.join(f'{1000 * took:.1f}' for took in each[269::270])}"
        )
    print(f"{statistics.median(seconds[120_000]) / statistics.median(seconds[1200]):.2f} times the time")


def crowd(folder: Path, media: Path) -> None:
    """Twenty annotators who never pause, while another film is mined in the same workspace."""
    workspace, port = with_cases(folder, media / "films" / "big_buck_bunny.mp4", 200), free_port("127.0.0.1", 0)
    (workspace.folder / "settings.toml").write_text("[review]\nreviews = 2\n")

    def annotate(number: int) -> list[float]:
        client, seconds = Client(port), []
        assert client.form(f"/invite/{people.invite(workspace)}", name=f"Annotator {number}", password=PASSWORD) == 303
        screen = client.api()
        while screen["task"]:
            began, screen = time.perf_counter(), client.pass_step(screen["task"])
            assert screen["notice"] == "Saved.", screen
            seconds.append(time.perf_counter() - began)
        return seconds

    command = [
        REELPROOF,
        "curate",
        media / "films" / "tears_of_steel.mp4",
        "--no-review",
        "--workspace",
        workspace.folder,
    ]
    with (
        serving(port, "--workspace", workspace.folder),
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as mining,
    ):
        next(line for line in mining.stderr if "took" in line)
        with ThreadPoolExecutor(20) as pool:
            seconds = [each for own in pool.map(annotate, range(20)) for each in own]
        still_mining = mining.poll() is None
        mining.kill()
    with workspace.read() as session:
        stored = Counter(session.execute(select(VerdictRow.case_id, VerdictRow.step)).all())
    print(
        f"{len(seconds)} verdicts sent, {stored.total()} stored, each step {set(stored.values())} times; mining"
        f" ran throughout: {still_mining}"
    )
    print(f"A verdict took a median of {statistics.median(seconds):.2f} s, and at most {max(seconds):.2f} s")


def memory(folder: Path, media: Path) -> None:
    """Big Buck Bunny twelve times over, through all three steps and then the curator's pages."""
    film, source = DATA / "two-hours.mp4", media / "films" / "big_buck_bunny.mp4"
    if not film.exists():
        with av.open(film, "w") as out:
            for copy in range(12):
                with av.open(source) as each:
                    stream = out.streams[0] if copy else out.add_stream_from_template(each.streams.video[0])
                    for packet in (packet for packet in each.demux(video=0) if packet.size):
                        later = copy * each.streams.video[0].duration
                        packet.pts, packet.dts, packet.stream = packet.pts + later, packet.dts + later, stream
                        out.mux(packet)
    workspace, port = with_cases(folder, film, 12), free_port("127.0.0.1", 0)
    with serving(port, "--workspace", workspace.folder) as command, sync_playwright() as playwright:
        next(line for line in command.stderr if "took" in line)
        tab, processes = window(playwright), [psutil.Process(command.pid), *psutil.Process(command.pid).children()]
        in_the_app(tab, port, 35)
        for name in ("", "Cases", "Results", "Videos"):
            if name:
                tab.get_by_role("link", name=name).click()
            tab.wait_for_timeout(3000)
            peaks = [Path(f"/proc/{each.pid}/status").read_text().split("VmHWM:")[1].split()[0] for each in processes]
            print(
                f"After {name or 'review'}: peak MB of the command and the server",
                json.dumps([int(peak) // 1000 for peak in peaks]),
            )


if __name__ == "__main__":
    for name in sys.argv[2:] or ["page", "queue", "crowd", "memory"]:
        with TemporaryDirectory() as scratch:
            globals()[name](Path(scratch), Path(sys.argv[1]).resolve())
