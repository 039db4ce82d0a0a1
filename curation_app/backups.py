"""Backing a workspace up while it is in use, and restoring it. A backup is itself a SQLite workspace."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from curation_app.store.copying import copy_store
from curation_app.store.database import STORE, database_url, engine_on, sqlite_url, write_copy
from curation_app.store.migrating import lock, revision_of, upgrade
from curation_app.workspace import Workspace
from inference.errors import ReelproofError
from inference.whole_files import whole

_BESIDE_THE_STORE = ("settings.toml", "prompts", "label-studio")
_OF_A_RUNNING_SERVER = shutil.ignore_patterns("*.lock", "*.log", "*-wal", "*-shm", "*-journal")


def back_up(workspace: Workspace, out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise ReelproofError(f"{out} already exists, and a backup never overwrites. Name a new folder.")
    with whole(out.resolve()) as part:
        write_copy(workspace.engine, part)
        # After the store, so that Label Studio has every annotation that the store has read from it.
        _copy_files(workspace.folder, part)


def restore(backup: Path, folder: Path) -> Workspace:
    """Into a workspace that has no store yet, on SQLite or, with REELPROOF_DATABASE_URL, on PostgreSQL. The backup is
    left as it is."""
    if not (backup / STORE).is_file():
        raise ReelproofError(f"{backup}: is not a backup or a SQLite workspace, since it has no {STORE}.")
    folder.mkdir(parents=True, exist_ok=True)
    source, target = engine_on(sqlite_url(backup)), engine_on(database_url(folder))
    try:
        with target.execution_options(writing=True).begin() as connection:
            lock(connection, "migrations")
            if revision_of(connection):
                raise ReelproofError(f"{target.url} holds a workspace already. Restore into a new one.")
            copy_store(source, connection)
            upgrade(connection)
            _copy_files(backup, folder)
    finally:
        source.dispose()
        target.dispose()
    return Workspace(folder)


def _copy_files(source: Path, target: Path) -> None:
    """What the target already has stays."""
    for name in _BESIDE_THE_STORE:
        if (source / name).exists() and not (target / name).exists():
            with whole(target / name) as part:
                if (source / name).is_dir():
                    shutil.copytree(source / name, part, ignore=_OF_A_RUNNING_SERVER, copy_function=_copy_file)
                else:
                    shutil.copy2(source / name, part)


def _copy_file(source: str, target: str) -> None:
    if source.endswith(".sqlite3"):
        with closing(sqlite3.connect(source, timeout=60)) as database, closing(sqlite3.connect(target)) as copy:
            database.backup(copy)
    else:
        shutil.copy2(source, target)
