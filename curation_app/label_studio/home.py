"""What a workspace keeps of its own server."""

import json
import os
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from inference.errors import ReelproofError

OWN = "own"
"""The name that the store knows this server by, whatever its port."""


@dataclass(frozen=True)
class Login:
    url: str
    email: str = "curator@reelproof.local"
    password: str = field(default_factory=lambda: secrets.token_hex(12), repr=False)
    token: str = field(default_factory=lambda: secrets.token_hex(20), repr=False)


def home_of(workspace: Path) -> Path:
    """Private, since the server's own database holds tokens too."""
    (folder := workspace / "label-studio").mkdir(mode=0o700, exist_ok=True)
    return folder


def media_root(workspace: Path) -> Path:
    """Under `derived`, where a search for videos to add does not look."""
    return workspace / "derived" / "label-studio"


def serving_lock(workspace: Path, timeout: float) -> FileLock:
    return FileLock(home_of(workspace) / "serve.lock", timeout=timeout)


def running_login(workspace: Path) -> Login | None:
    """None unless the server runs, since its last port may now be another's."""
    try:
        with serving_lock(workspace, 0):
            return None
    except Timeout:
        return read_login(workspace)


def read_login(workspace: Path) -> Login | None:
    path = home_of(workspace) / "login.json"
    try:
        return Login(**json.loads(path.read_text(encoding="utf-8"))) if path.exists() else None
    except (ValueError, TypeError) as error:
        raise ReelproofError(f"{path} is damaged. Restore it, or delete its folder to start a new server.") from error


def write_login(workspace: Path, login: Login) -> None:
    from inference.whole_files import whole

    with (
        whole(home_of(workspace) / "login.json") as part,
        os.fdopen(os.open(part, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "w", encoding="utf-8") as file,
    ):
        json.dump(asdict(login), file)
