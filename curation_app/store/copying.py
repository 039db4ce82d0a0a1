"""Copying a store as it stood at one moment, at whatever revision, between SQLite and PostgreSQL."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import JSON, Connection, Engine, MetaData, Table, func, select

from curation_app.store.migrating import revision_of, upgrade
from inference.errors import ReelproofError

_ROWS_AT_ONCE = 2000
_LEFT_OUT = {"workers"}


def copy_store(source: Engine, target: Connection) -> None:
    """Into an empty database, within the target's transaction."""
    snapshot = {"isolation_level": "REPEATABLE READ"} if source.dialect.name == "postgresql" else {}
    with source.connect().execution_options(**snapshot) as reading:
        if (revision := revision_of(reading)) is None:
            raise ReelproofError(f"{source.url} holds no workspace.")
        upgrade(target, revision)
        old = {table.name: table for table in _tables(reading)}
        for table in _tables(target):
            rows = reading.execute(select(old[table.name]).execution_options(yield_per=_ROWS_AT_ONCE)).mappings()
            for some in rows.partitions() if table.name not in _LEFT_OUT else ():
                target.execute(table.insert(), [{name: _in_utc(value) for name, value in row.items()} for row in some])
            if target.dialect.name == "postgresql" and (key := table.autoincrement_column) is not None:
                target.execute(select(func.setval(func.pg_get_serial_sequence(table.name, key.name), func.max(key))))


def _tables(connection: Connection) -> list[Table]:
    """Ours alone, since a PostgreSQL database may be shared, with each after those that it refers to."""
    from curation_app.store import tables

    (found := MetaData()).reflect(connection, only=lambda name, _: name in tables.Table.metadata.tables)
    for column in (column for table in found.tables.values() for column in table.columns):
        if isinstance(column.type, JSON):
            column.type = JSON(none_as_null=bool(column.nullable))
    return found.sorted_tables


def _in_utc(value: Any) -> Any:
    """SQLite keeps times in UTC with no zone."""
    if not isinstance(value, datetime):
        return value
    return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
