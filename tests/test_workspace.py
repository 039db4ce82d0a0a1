import json
import shutil
import sqlite3
from pathlib import Path

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from curation_app import library
from curation_app.funnel import funnel
from curation_app.importing import import_cases
from curation_app.jobs.plan import plan, stage_keys
from curation_app.library import add_video, file_of, video_files
from curation_app.releases.exporting import export
from curation_app.review.queue import next_screen
from curation_app.settings import Settings, read_settings
from curation_app.store.database import database_url, engine_on
from curation_app.store.migrating import upgrade
from curation_app.store.tables import Table, VideoRow
from curation_app.workspace import Workspace
from inference.errors import ReelproofError
from tests.conftest import case_record, reelproof_json, write_lines
from tests.films import write_numbered
from tests.reviewers import review_well
from tests.tiny_models import write_checkpoint


def differences(workspace):
    with workspace.engine.connect() as connection:
        return compare_metadata(MigrationContext.configure(connection), Table.metadata)


def test_migrations_make_the_tables_that_the_code_uses(database, workspace):
    assert differences(workspace) == []


def test_a_workspace_of_the_first_revision_opens_whole_and_its_review_goes_on(database, film, tmp_path):
    (folder := tmp_path / "old").mkdir()
    with engine_on(database_url(folder)).begin() as connection:
        upgrade(connection, "0001")
        day = "2026-01-01 00:00:00"

        def run(statement, values=()):
            connection.exec_driver_sql(statement.replace("?", "%s" if database == "postgresql" else "?"), values)

        run(
            "INSERT INTO videos VALUES (1, ?, 'film.mp4', 10, 192, 96, 'source', '[]', false, NULL, ?)", ("a" * 64, day)
        )
        for case, state, step in [(1, "accepted", 3), (2, "open", 2)]:
            record = json.dumps(case_record(f"c{case}"))
            run(
                "INSERT INTO cases VALUES (?, ?, 1, 'imported', 'smme', ?, NULL, ?, 1, 1, ?, NULL, '[]')",
                (case, f"c{case}", state, step, record),
            )
            run("INSERT INTO case_versions VALUES (?, 1, ?, NULL, ?)", (case, record, day))
        said = json.dumps({"action": "impression", "decides": False, "plausible": [0]})
        run("INSERT INTO verdicts VALUES (99, 2, 1, 1, 'ann', ?, true, 3, ?)", (said, day))
        run("INSERT INTO calls VALUES (1, 1, 'openai:x', false, true, 10, 5, 0, 0.25, ?)", (day,))
    workspace = Workspace(folder)
    assert (differences(workspace), funnel(workspace).accepted, funnel(workspace).cost.dollars) == ([], 1, 0.25)
    [backup] = (folder / "backups").iterdir()
    with sqlite3.connect(backup / "reelproof.sqlite") as old:
        assert old.execute("SELECT version_num, count(*) FROM alembic_version, cases").fetchone() == ("0001", 2)
    for step in (2, 3):
        task = next_screen(workspace, "ann")["task"]
        assert task["step"] == step
        review_well(workspace, task)
    assert (export(workspace, "v1", tmp_path / "v1").accepted, funnel(workspace).kinds) == (2, {"smme": 2})


def test_stage_keys_stay_as_stored_workspaces_have_them():
    llm = read_settings(Path("none"), "openai:gpt-4.1")
    assert [stage_keys("a" * 64, each)["probe"] for each in (Settings(), llm)] == [
        "14841b524ba0efdc5577cf0d",
        "d2ffaed0b3a43292bda799f2",
    ]


def test_a_newer_workspace_is_refused(workspace):
    with sqlite3.connect(workspace.folder / "reelproof.sqlite") as connection:
        connection.execute("UPDATE alembic_version SET version_num = '9999'")
    before = list(connection.iterdump())
    with pytest.raises(ReelproofError, match="newer Reelproof"):
        Workspace(workspace.folder)
    assert (list(connection.iterdump()), (workspace.folder / "backups").exists()) == (before, False)


def test_a_video_is_known_by_its_content(workspace, film, tmp_path):
    first = add_video(workspace, film)
    tasks = plan(workspace, Settings(), "mine")
    moved = add_video(workspace, film.rename(tmp_path / "other name.mp4"))
    assert (first.new, moved.new, moved.video_id) == (True, False, first.video_id)
    assert plan(workspace, Settings(), "mine") == tasks
    with workspace.read() as session:
        assert file_of(session.get(VideoRow, first.video_id)).name == "other name.mp4"


def test_an_unchanged_file_is_not_read_again(workspace, film, monkeypatch):
    add_video(workspace, film)
    monkeypatch.delattr(library, "file_sha256")
    assert add_video(workspace, film).video_id == 1


def test_a_replaced_file_is_another_video(workspace, film):
    add_video(workspace, film)
    assert add_video(workspace, write_numbered(film, [0, 1, 2])).new
    with workspace.read() as session:
        old, new = session.get(VideoRow, 1), session.get(VideoRow, 2)
        assert (file_of(old), file_of(new)) == (None, film)
        assert old.name != new.name


def test_a_failure_stays_in_status_until_the_file_works(workspace, film, tmp_path):
    (bad := tmp_path / "bad.mp4").write_bytes(b"")
    (tmp_path / "film.srt").write_text("no times here")
    assert "is empty" in add_video(workspace, bad).problem
    assert add_video(workspace, film).video_id
    assert [(Path(each["path"]).name, each["stage"]) for each in funnel(workspace).failures] == [
        ("bad.mp4", "add"),
        ("film.srt", "subtitles"),
    ]
    shutil.copy(film, bad)
    (tmp_path / "film.srt").unlink()
    add_video(workspace, bad)
    add_video(workspace, film)
    assert funnel(workspace).failures == []


def test_folders_are_searched_but_not_the_workspace_s_own_copies(workspace, film, tmp_path):
    for name in ("deep/er/B.MKV", "._film.mp4", "notes.txt", "workspace/derived/x/playable.mp4"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert [path.name for path in video_files([tmp_path, film], workspace.folder)] == ["B.MKV", "film.mp4"]


def test_a_setting_changes_the_keys_of_its_stage_and_later_ones(workspace, film):
    add_video(workspace, film)
    (workspace.folder / "settings.toml").write_text('[models]\ndescribing = "an/other"\n')
    before, after = plan(workspace, Settings(), "mine"), plan(workspace, read_settings(workspace.folder), "mine")
    assert [task.stage for task in after if task not in before] == ["describe", "mine", "probe"]
    (workspace.folder / "settings.toml").write_text('[models]\ndescribng = "another"\n')
    with pytest.raises(ReelproofError, match=r"models\.describng"):
        read_settings(workspace.folder)


@pytest.mark.weights
def test_postgresql_needs_only_a_url(postgresql, film, tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    assert differences(workspace) == []
    import_cases(workspace, write_lines(tmp_path / "cases.jsonl", [case_record()]))
    prober = write_checkpoint(tmp_path / "model", "smolvlm")
    (workspace.folder / "settings.toml").write_text(f'[models]\nprobing = "{prober}"\n')
    status = reelproof_json("mine")
    assert (status["findings"]["evidence suffices"]["cases"], status["failures"]) == (1, [])
    while task := next_screen(workspace, "ann")["task"]:
        review_well(workspace, task)
    assert export(workspace, "v1", tmp_path / "v1").accepted == 1
    assert not list(workspace.folder.glob("*.sqlite"))
