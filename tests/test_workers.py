"""Workers, and faults around the store. The only stage that they take needs no model."""

import os
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise

import pytest
from sqlalchemy import inspect, update

from curation_app.jobs.plan import plan
from curation_app.jobs.workers import OtherSettings, Worker
from curation_app.ledger import Ledger, VideoBooks
from curation_app.settings import Settings
from curation_app.store.tables import FailureRow, ResultRow, WorkerRow
from curation_app.workspace import Workspace
from tests.conftest import REELPROOF, reelproof
from tests.working import add_films, count, wait_for


@contextmanager
def worker(*options):
    with subprocess.Popen(
        [REELPROOF, "worker", "--stages", "ingest", *options], stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_two_workers_do_each_of_their_stages_once_and_no_other(database, workspace, tmp_path):
    add_films(workspace, tmp_path, range(7))
    (tmp_path / "film0.mp4").unlink()
    with worker("--until-done") as one, worker("--until-done") as other:
        told = one.communicate(timeout=200)[1] + other.communicate(timeout=200)[1]
    assert (one.returncode, other.returncode, told.count("finding shots took")) == (0, 0, 6), told
    assert (count(workspace, ResultRow), count(workspace, FailureRow), count(workspace, WorkerRow)) == (6, 1, 0)
    assert {task.stage for task in plan(workspace, Settings(), "mine") if task.video_id > 1} >= {"embed"}


def test_the_work_of_a_machine_that_never_returns_is_taken_over(postgresql, tmp_path):
    add_films(workspace := Workspace(tmp_path / "workspace"), tmp_path, [0], frames=4000)

    def claimed():
        with workspace.read() as session:
            return session.connection().exec_driver_sql("SELECT count(*) FROM dbos.workflow_status").scalar()

    with worker() as process:
        wait_for(lambda: count(workspace, WorkerRow), process)
        wait_for(lambda: inspect(workspace.engine).has_table("workflow_status", "dbos") and claimed(), process)
    assert count(workspace, ResultRow) == 0
    with workspace.write() as session:
        session.execute(update(WorkerRow).values(host="far away", heartbeat=time.time() - 50))
    reelproof("worker", "--stages", "ingest", "--until-done")
    assert (count(workspace, ResultRow), count(workspace, WorkerRow)) == (1, 0)


def test_a_worker_outlasts_a_restart_of_the_database_and_a_command_says_what_failed(postgresql, tmp_path):
    add_films(workspace := Workspace(tmp_path / "workspace"), tmp_path, range(3))
    with worker() as process:
        wait_for(lambda: count(workspace, ResultRow), process)
        postgresql.crash()
        try:
            assert "cannot be opened" in reelproof("status", ok=False).stderr
            time.sleep(5)
        finally:
            postgresql.start()
        add_films(workspace, tmp_path, [3])
        wait_for(lambda: count(workspace, ResultRow) == 4, process)
    assert count(workspace, FailureRow) == 0


def test_a_process_with_other_settings_is_refused(workspace):
    Worker(workspace, "theirs").join()
    with workspace.write() as session:
        session.execute(update(WorkerRow).values(pid=os.getppid()))
    with pytest.raises(OtherSettings, match="other models or prompts"):
        Worker(workspace, "ours").join()
    Worker(workspace, "theirs").join()
    assert count(workspace, WorkerRow) == 2


def test_a_rate_limit_holds_over_all_who_share_the_store(database, workspace):
    def claim(_):
        return VideoBooks(Ledger(Workspace(workspace.folder), {}, None), 1).turn("model", 100) + time.time()

    with ThreadPoolExecutor(4) as pool:
        turns = sorted(pool.map(claim, range(8)))
    assert [later - earlier for earlier, later in pairwise(turns)] == pytest.approx([100] * 7, abs=1)
