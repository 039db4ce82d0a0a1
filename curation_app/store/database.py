"""Connecting to the store, and bringing its tables up to date."""

import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DatabaseError

from curation_app.store.migrating import REVISION, lock, revision_of, upgrade
from inference.errors import ReelproofError

STORE = "reelproof.sqlite"


def sqlite_url(folder: Path) -> URL:
    return URL.create("sqlite", database=str(folder.resolve() / STORE))


def database_url(folder: Path) -> URL:
    """Where a workspace's store is: in its folder, unless REELPROOF_DATABASE_URL names a server."""
    if not (override := os.environ.get("REELPROOF_DATABASE_URL")):
        return sqlite_url(folder)
    try:
        url = make_url(override)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in {"postgres", "postgresql"}:
        raise ReelproofError("REELPROOF_DATABASE_URL must look like postgresql://user:password@host/database")
    return url.set(drivername="postgresql+psycopg")


def engine_on(url: URL) -> Engine:
    """Give a connection the option `writing` to have it lock SQLite from the start."""
    if url.get_backend_name() != "sqlite":
        return create_engine(url, pool_pre_ping=True)
    engine = create_engine(url, connect_args={"timeout": 60, "isolation_level": None})
    event.listen(engine, "connect", _configure_sqlite)
    event.listen(engine, "begin", _begin_sqlite)
    return engine


def connect(url: URL, folder: Path) -> Engine:
    """An engine on an up-to-date store. One that has to be migrated is first backed up, under `folder`."""
    engine = engine_on(url)
    try:
        with engine.connect() as connection:
            current = revision_of(connection)
        if current != REVISION:
            with engine.execution_options(writing=True).begin() as connection:
                lock(connection, "migrations")
                if (current := revision_of(connection)) not in (None, REVISION):
                    _back_up(engine, folder / "backups" / f"revision-{current}-{datetime.now(UTC):%Y%m%d-%H%M%S}")
                upgrade(connection)
    except DatabaseError as error:
        raise ReelproofError(f"The database {url} cannot be opened: {first_line(error)}") from error
    return engine


def first_line(error: DatabaseError) -> str:
    return str(error.orig).partition("\n")[0]


def write_copy(engine: Engine, folder: Path) -> None:
    """The store as it now stands, as a SQLite workspace in a new folder. It holds password hashes, so it is private."""
    from curation_app.store.copying import copy_store

    folder.mkdir(mode=0o700)
    copy = engine_on(sqlite_url(folder))
    try:
        with copy.begin() as connection:
            copy_store(engine, connection)
    finally:
        copy.dispose()


def _back_up(engine: Engine, folder: Path) -> None:
    from inference.whole_files import whole

    with whole(folder) as part:
        write_copy(engine, part)


def _configure_sqlite(connection: Any, _: object) -> None:
    # FULL, so that a verdict outlives a power cut.
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON;")


def _begin_sqlite(connection: Connection) -> None:
    """A transaction that reads and then writes would otherwise fail at once if another process wrote in between."""
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")
