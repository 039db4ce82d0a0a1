"""Backups, moving, removing and clearing."""

import os
import threading
from datetime import UTC, datetime

import pytest
from sqlalchemy import func, select

from curation_app.backups import back_up, restore
from curation_app.funnel import funnel
from curation_app.importing import import_cases
from curation_app.library import add_video
from curation_app.releases.contents import Choice
from curation_app.releases.exporting import export
from curation_app.review.queue import next_screen
from curation_app.store.tables import CallRow, CaseRow, CharacterRow, Table, TrackRow, VersionRow, VideoRow
from curation_app.workspace import Workspace
from inference.errors import ReelproofError
from tests.conftest import case_record, reelproof, reelproof_json, write_lines
from tests.films import write_numbered
from tests.reviewers import review_well

FACE = b"a portrait's own bytes" * 50


def fill(workspace, folder):
    for at in (1, 2):
        write_numbered(folder / f"film {at}.mp4", [each / 2 for each in range(21 + at)])
    records = [case_record(f"c{at}", video=f"film {at}.mp4") for at in (1, 2)]
    import_cases(workspace, write_lines(folder / "cases.jsonl", records))
    while task := next_screen(workspace, "ann")["task"]:
        review_well(workspace, task)
    with workspace.write() as session:
        track = TrackRow(video_id=1, start=0, end=1, quality=1, boxes=[], vector=b"\0\1", portrait=FACE)
        session.add(CharacterRow(video_id=1, number=1, tracks=[track]))
        tokens = {"input_tokens": 1, "output_tokens": 1, "audio_tokens": 0}
        session.add(CallRow(video_id=1, model="m", batch=False, settled=True, dollars=2.5, **tokens))
    return workspace


def rows_of(workspace):
    def plain(value):
        return value.astimezone(UTC).replace(tzinfo=None) if isinstance(value, datetime) and value.tzinfo else value

    with workspace.read() as session:
        return {
            name: [list(map(plain, row)) for row in session.execute(select(table).order_by(*table.primary_key))]
            for name, table in Table.metadata.tables.items()
        }


def test_a_workspace_goes_to_postgresql_and_back_whole(postgresql, tmp_path, monkeypatch):
    url = os.environ.pop("REELPROOF_DATABASE_URL")
    before = rows_of(first := fill(Workspace(tmp_path / "workspace", create=True), tmp_path))
    (first.folder / "settings.toml").write_text("budget = 3\n")
    monkeypatch.setenv("REELPROOF_DATABASE_URL", url)
    assert "Restored 2 videos and 2 cases" in reelproof("restore", "workspace").stdout
    assert "holds a workspace already" in reelproof("restore", "workspace", ok=False).stderr
    moved = Workspace(first.folder)
    assert rows_of(moved) == before
    reelproof("backup", "it's a backup")
    assert import_cases(moved, write_lines(tmp_path / "more.jsonl", [case_record("c3")])).added == 1
    monkeypatch.delenv("REELPROOF_DATABASE_URL")
    back = restore(tmp_path / "it's a backup", tmp_path / "back")
    assert rows_of(back) == before
    with back.read() as session:
        assert session.scalar(select(func.count()).where(CaseRow.probes.is_(None))) == 2
    assert (back.folder / "settings.toml").read_text() == "budget = 3\n"


def test_a_backup_taken_during_writes_is_of_one_moment(database, workspace, tmp_path, monkeypatch):
    done = threading.Event()

    def write():
        for at in range(10**6):
            import_cases(workspace, write_lines(tmp_path / "one.jsonl", [case_record(f"c{at}")]))
            if done.is_set():
                return

    (writer := threading.Thread(target=write)).start()
    try:
        for at in range(3):
            back_up(workspace, tmp_path / f"backup{at}")
    finally:
        done.set()
        writer.join()
    with pytest.raises(ReelproofError, match="never overwrites"):
        back_up(workspace, tmp_path / "backup0")
    monkeypatch.delenv("REELPROOF_DATABASE_URL", raising=False)
    counts = [len((rows := rows_of(Workspace(tmp_path / f"backup{at}")))["cases"]) for at in range(3)]
    assert counts[0] < counts[2] == len(rows[VersionRow.__tablename__])


def test_a_workspace_can_be_moved(workspace, tmp_path):
    fill(workspace, tmp_path).engine.dispose()
    moved = Workspace(workspace.folder.rename(tmp_path / 'другое "место" 100%?'))
    assert export(moved, "v1", tmp_path / "v1").accepted == 2


def test_a_removed_video_leaves_only_its_cost_and_its_split(database, workspace, tmp_path):
    export(fill(workspace, tmp_path), "v1", tmp_path / "v1", Choice(shares={"train": 1.0}))
    with workspace.read() as session:
        kept, gone = (workspace.derived(session.get(VideoRow, at).sha256, "ingest-1.zip") for at in (2, 1))
    for path in (kept, gone):
        path.parent.mkdir(parents=True)
        path.write_bytes(b"frames")
    assert "1 case and 3 verdicts" in reelproof("remove", "film 1.mp4", ok=False).stdout
    assert "no video named" in reelproof("remove", "film 1.mp4", "nothing", "--yes", ok=False).stderr
    assert funnel(workspace).videos == 2
    reelproof("remove", tmp_path / "film 1.mp4", "--yes")
    state, rows = funnel(workspace), rows_of(workspace)
    assert (state.videos, state.accepted, state.cost.dollars, len(rows["verdicts"]), rows["tracks"]) == (
        1,
        1,
        2.5,
        3,
        [],
    )
    assert not any(FACE[:44] in path.read_bytes() for path in workspace.folder.rglob("*") if path.is_file())
    assert (gone.exists(), kept.exists()) == (False, True)
    added = add_video(workspace, tmp_path / "film 1.mp4")
    with workspace.read() as session:
        assert session.get(VideoRow, added.video_id).split == "train"
    reelproof("clean", "--derived")
    assert not kept.exists()


def test_doctor_names_a_missing_key_and_a_damaged_database(workspace, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    assert reelproof_json("doctor")["passed"]
    (workspace.folder / "settings.toml").write_text('[models]\nmining = "openai:gpt-4.1"\n')
    (workspace.folder / "reelproof.sqlite").write_bytes(b"no database" * 500)
    for name in ("reelproof.sqlite-wal", "reelproof.sqlite-shm"):
        (workspace.folder / name).unlink(missing_ok=True)
    checks = reelproof_json("doctor", ok=False)["checks"]
    assert [check["name"] for check in checks if not check["passed"]] == ["Database", "API key"]
