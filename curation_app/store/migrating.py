"""A store's revision, and moving it to a later one."""

from importlib.resources import files

from sqlalchemy import Connection, inspect, text

from inference.errors import ReelproofError

REVISION = "0005"


def revision_of(connection: Connection) -> str | None:
    """None for an empty database. One from a later Reelproof is refused."""
    known = inspect(connection).has_table("alembic_version")
    revision: str | None = connection.scalar(text("SELECT version_num FROM alembic_version")) if known else None
    if (revision or "") > REVISION:
        raise ReelproofError("This workspace was made by a newer Reelproof. Upgrade Reelproof to open it.")
    return revision


def lock(connection: Connection, name: str) -> None:
    """Until the transaction ends. A writing transaction on SQLite has locked all of it already."""
    if connection.dialect.name == "postgresql":
        connection.execute(text("SELECT pg_advisory_xact_lock(hashtext(:name))"), {"name": f"reelproof {name}"})


def upgrade(connection: Connection, revision: str = REVISION) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(files("db_migrations")).replace("%", "%%"))
    command.upgrade(config, revision)
