"""Connecting to the store, and bringing its tables up to date."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError, DatabaseError

from inference.errors import ReelproofError

REVISION = "0004"


def database_url(folder: Path, override: str | None) -> URL:
    if not override:
        return URL.create("sqlite", database=str(folder / "reelproof.sqlite"))
    try:
        url = make_url(override)
    except (ArgumentError, ValueError):
        url = None
    if url is None or url.get_backend_name() not in {"postgres", "postgresql"}:
        raise ReelproofError("REELPROOF_DATABASE_URL must look like postgresql://user:password@host/database")
    return url.set(drivername="postgresql+psycopg")


def connect(url: URL) -> Engine:
    """An engine on an up-to-date store. Give a connection the option `writing` to have it lock SQLite from the
    start."""
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, connect_args={"timeout": 60, "isolation_level": None})
        event.listen(engine, "connect", _configure_sqlite)
        event.listen(engine, "begin", _begin_sqlite)
    else:
        engine = create_engine(url, pool_pre_ping=True)
    try:
        with engine.connect() as connection:
            current = _revision(connection)
        if current != REVISION:
            with engine.execution_options(writing=True).begin() as connection:
                _migrate(connection)
    except DatabaseError as error:
        raise ReelproofError(f"The database {url} cannot be opened: {str(error.orig).splitlines()[0]}") from error
    return engine


def _configure_sqlite(connection: Any, _: object) -> None:
    # FULL, so that a verdict outlives a power cut.
    connection.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON;")


def _begin_sqlite(connection: Connection) -> None:
    """A transaction that reads and then writes would otherwise fail at once if another process wrote in between."""
    connection.exec_driver_sql("BEGIN IMMEDIATE" if connection.get_execution_options().get("writing") else "BEGIN")


def _revision(connection: Connection) -> str | None:
    known = inspect(connection).has_table("alembic_version")
    return connection.scalar(text("SELECT version_num FROM alembic_version")) if known else None


def _migrate(connection: Connection) -> None:
    from alembic import command
    from alembic.config import Config

    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('reelproof migrations'))"))
    if (_revision(connection) or "") > REVISION:
        raise ReelproofError("This workspace was made by a newer Reelproof. Upgrade Reelproof to open it.")
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("db_migrations")).replace("%", "%%"))
    command.upgrade(config, REVISION)
