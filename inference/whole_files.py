"""Files and folders that are whole or absent."""

import os
import re
import shutil
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from inference.errors import ReelproofError
from inference.fingerprints import fingerprint

_ABANDONED_SECONDS = 86400


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` when the block ends well. It is this thread's own, even in a folder that
    machines share. What killed processes left is cleared away: at once if they ran here, and else after a day."""
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix, machine = f".{path.name}.part", fingerprint(socket.gethostname())[:6]
    part = path.with_name(f"{prefix}{machine}-{os.getpid()}-{threading.get_native_id()}")
    for left in [Path(entry) for entry in os.scandir(path.parent) if entry.name.startswith(prefix)]:
        writer = re.fullmatch(rf"{machine}-(\d+)-\d+", left.name.removeprefix(prefix))
        with suppress(FileNotFoundError):
            old = time.time() - left.lstat().st_mtime > _ABANDONED_SECONDS
            if old or left == part or (writer and not psutil.pid_exists(int(writer[1]))):
                _remove(left)
    try:
        yield part
        part.replace(path)
    finally:
        _remove(part)


def write_whole(path: Path, text: str) -> None:
    with whole(path) as part:
        part.write_text(text, encoding="utf-8", newline="\n")


@contextmanager
def held(folder: Path, refusal: str) -> Iterator[None]:
    """One writer at a time. `refusal` has a place for the folder."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".writing").acquire(blocking=False)
    except Timeout:
        raise ReelproofError(refusal.format(folder)) from None
    with lock:
        yield


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
