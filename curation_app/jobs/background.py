"""Mining started from the curator's page: the same command, in a process of its own."""

import signal
import subprocess
import sys
from dataclasses import asdict, dataclass
from pathlib import Path

from curation_app.workspace import Workspace
from inference.errors import ReelproofError

_LOG, _TAIL = "mining.log", 4000
_started: list[subprocess.Popen[bytes]] = []


@dataclass(frozen=True)
class Order:
    """The options of `curate`, as typed. With no `path`, the videos already added are mined."""

    path: str = ""
    kind: str = ""
    catalog: str = ""
    cast: str = ""
    face_model: str = ""
    llm: str = ""
    budget: str = ""


def start(workspace: Workspace, order: Order) -> None:
    if running():
        raise ReelproofError("Mining is already under way.")
    typed = {name: text.strip().strip("\"'") for name, text in asdict(order).items() if text.strip()}
    typed |= {name: str(Path(text).expanduser()) for name, text in typed.items() if text.startswith("~/")}
    path = typed.pop("path", None)
    if not path and typed.keys() & {"catalog", "cast"}:
        raise ReelproofError("Name the videos that the catalogue or the cast is for.")
    options = [
        f"--{name.replace('_', '-')}={text}" for name, text in (typed | {"workspace": str(workspace.folder)}).items()
    ]
    arguments = ["curate", "--no-review", *options, "--", path] if path else ["mine", *options]
    with (workspace.folder / _LOG).open("wb") as log:
        command = [sys.executable, "-P", "-m", "curation_app", *arguments]
        _started[:] = [
            subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)
        ]


def running() -> bool:
    return any(process.poll() is None for process in _started)


def stop() -> None:
    for process in _started:
        process.send_signal(signal.SIGINT)


def output(workspace: Workspace) -> str:
    """The end of what the last run printed."""
    path = workspace.folder / _LOG
    return path.read_bytes()[-_TAIL:].decode(errors="replace") if path.exists() else ""
