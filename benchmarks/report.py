"""Writing, opening and searching a report on made-up cases, three to a video, at 64 frames.

python -m benchmarks.report [CASES...]
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from inference.evaluation.metrics import mark, score
from inference.evaluation.report import render_report
from tests.runs import made_up_cases, made_up_predictions, made_up_run


def written(count: int, path: Path) -> float:
    cases, run = made_up_cases(count, per_video=3), made_up_run(frames=64)
    predictions = made_up_predictions(cases, run)
    scores, marked = score(cases, predictions), mark(cases, predictions)
    began = time.perf_counter()
    path.write_text(render_report("made up", run, scores, marked), encoding="utf-8")
    return time.perf_counter() - began


def opened_and_searched(path: Path) -> tuple[float, float]:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        began = time.perf_counter()
        page.goto(path.as_uri())
        page.locator("#case h3").wait_for()
        opened = time.perf_counter()
        page.get_by_label("Search").fill("violin")
        page.locator("#case h3", has_text="violin").wait_for()
        return opened - began, time.perf_counter() - opened


if __name__ == "__main__":
    for count in map(int, sys.argv[1:] or (12_000, 120_000)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "report.html"
            writing, (opening, searching) = written(count, path), opened_and_searched(path)
            size = path.stat().st_size / 1e6
        print(f"{count} cases: {size:.1f} MB, write {writing:.1f} s, open {opening:.1f} s, search {searching:.1f} s")
