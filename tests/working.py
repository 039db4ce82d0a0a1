"""Giving a workspace work, and watching it being done."""

import time

from sqlalchemy import func, select

from curation_app.library import add_video
from tests.films import write_numbered


def add_films(workspace, folder, numbers, frames=48):
    for at in numbers:
        add_video(workspace, write_numbered(folder / f"film{at}.mp4", [each / 24 for each in range(frames + at)]))


def count(workspace, table):
    with workspace.read() as session:
        return session.scalar(select(func.count()).select_from(table))


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.02)
