"""The command line. Commands import what they need when they run, so that `--help` and `status` answer at once."""

import gc
import os
import sys
import threading

import typer

from curation_app.cli import (
    auditing,
    comparing,
    curating,
    detective,
    doctor,
    evaluating,
    importing,
    inspecting,
    label_studio,
    mining,
    releasing,
    reviews,
    status,
    studying,
    upkeep,
    users,
)
from inference.errors import ReelproofError

app = typer.Typer(
    name="reelproof",
    help="Turn long videos into a reviewed question-answering benchmark, and run models against it.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (curating.curate, curating.add, curating.mine, curating.review, status.status, mining.prompts):
    app.command()(command)
for chore in (mining.worker, upkeep.backup, upkeep.restore, upkeep.remove, upkeep.clean, reviews.reviews):
    app.command()(chore)
app.add_typer(users.app, name="users")
app.add_typer(label_studio.app, name="label-studio")
app.command("import")(importing.import_)
app.command()(releasing.export)
releasing.app.command()(auditing.audit)
app.add_typer(releasing.app, name="release")
app.command("eval")(evaluating.eval_)
app.command()(evaluating.score)
app.command()(comparing.compare)
app.command()(studying.study)
app.command()(studying.calibrate)
app.command()(doctor.doctor)
app.add_typer(detective.app, name="detective")
app.add_typer(inspecting.app, name="inspect")


def main() -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # At Python's own threshold, a large set's cases are searched for cycles over and over.
    gc.set_threshold(50_000)
    try:
        app()
    except (ReelproofError, OSError) as error:
        where = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error
        typer.echo(f"Error: {where}", err=True)
        sys.exit(1)
    except Exception as error:
        from sqlalchemy.exc import OperationalError

        from curation_app.store.database import first_line

        if not isinstance(error, OperationalError):
            raise
        typer.echo(f"Error: The database failed: {first_line(error)}. Once that is mended, run this again.", err=True)
        sys.exit(1)
    except SystemExit as leaving:
        if leaving.code == 130 and threading.active_count() > 1:
            # A model call cannot be interrupted. Every write is whole or absent, so there is no need to wait for it.
            sys.stdout.flush()
            os._exit(130)
        raise
