"""Files and folders that are whole or absent."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from inference.errors import ReelproofError


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A temporary path that becomes `path` when the block ends well. What killed processes left is cleared away."""
    path.parent.mkdir(parents=True, exist_ok=True)
    prefix = f".{path.name}.part"
    for left in path.parent.iterdir():
        pid = left.name.removeprefix(prefix)
        if (
            left.name.startswith(prefix)
            and pid.isdigit()
            and (int(pid) == os.getpid() or not psutil.pid_exists(int(pid)))
        ):
            _remove(left)
    part = path.with_name(f"{prefix}{os.getpid()}")
    try:
        yield part
        part.replace(path)
    finally:
        _remove(part)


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
