"""The manual's pages of commands and settings, written from the code.

python -m curation_app.references FOLDER
"""

import json
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer
from pydantic import BaseModel

from curation_app.cli import app
from curation_app.settings import Settings
from inference.models.hosted.provider import Hosting

_GENERATED = "`make docs` writes this page from the code."
_VARIABLES = {
    "REELPROOF_WORKSPACE": "The workspace's folder",
    "REELPROOF_DATABASE_URL": "A `postgresql://` address for the store",
    "REELPROOF_CACHE": "The folder for `eval`'s cache and Label Studio's environment; by default `~/.cache/reelproof`",
    "REELPROOF_CACHE_GB": "The cap on cached frames and features; by default 20",
    "OPENAI_API_KEY`, `GEMINI_API_KEY": "Used only for a hosted model that you name",
    "LABEL_STUDIO_API_KEY": "The token for `label-studio --url`",
}


def pages() -> dict[str, str]:
    commands = ["# Commands", _GENERATED, *_commands(typer.main.get_command(app), "reelproof")]
    sections = {
        name: field.annotation for name, field in Settings.model_fields.items() if isinstance(field.default, BaseModel)
    }
    settings = [
        "# Settings",
        f"They go in `settings.toml` in the workspace. {_GENERATED}",
        _settings(Settings, {*sections, "hosted"}),
        *(f"## `[{name}]`\n\n{_settings(section, set())}" for name, section in sections.items()),
        f'## `[hosted."openai:MODEL"]`\n\n{_settings(Hosting, set())}',
        "## Environment variables",
        _table(("Variable", "Is"), [(f"`{name}`", text) for name, text in _VARIABLES.items()]),
    ]
    return {"commands.md": "\n\n".join(commands) + "\n", "settings.md": "\n\n".join(settings) + "\n"}


def _commands(command: Any, path: str) -> Iterator[str]:
    for name, own in getattr(command, "commands", {}).items():
        if hasattr(own, "commands"):
            yield from _commands(own, f"{path} {name}")
            continue
        context = typer.Context(own)
        records = [record for each in own.params if (record := each.get_help_record(context))]
        yield f"## `{path} {name}`\n\n{own.help}"
        yield _table(("Takes", "For"), [(f"`{re.sub(r' <list.*>', '', given)}`", text) for given, text in records])


def _settings(section: Any, left_out: set[str]) -> str:
    rows = [
        (f"`{name}`", "none" if field.default is None else f"`{json.dumps(field.default)}`", field.description)
        for name, field in section.model_fields.items()
        if name not in left_out
    ]
    return _table(("Setting", "Default", "Is"), rows)


def _table(headings: tuple[str, ...], rows: list[Any]) -> str:
    def line(cells: Any) -> str:
        return "| " + " | ".join(re.sub(r"\s+", " ", cell).replace("|", r"\|") for cell in cells) + " |"

    return "\n".join([line(headings), "|---" * len(headings) + "|", *map(line, rows)])


if __name__ == "__main__":
    for name, text in pages().items():
        Path(sys.argv[1], name).write_text(text, encoding="utf-8")
