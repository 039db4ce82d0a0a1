"""The folder for what `eval` and `score` keep between runs. All of it can be deleted."""

import os
from contextlib import suppress
from pathlib import Path

from inference.errors import ReelproofError
from inference.whole_files import whole

_DEFAULT_GB, _SHARE_LEFT = 20, 0.8


def cache_folder() -> Path:
    return Path(os.environ.get("REELPROOF_CACHE") or Path.home() / ".cache" / "reelproof")


class MediaCache:
    """Frames and vision features by key, under a size cap. Those used longest ago go first. Processes may share it,
    and a disk that is full or read-only only makes it forget."""

    def __init__(self) -> None:
        given = os.environ.get("REELPROOF_CACHE_GB") or _DEFAULT_GB
        try:
            self._cap = int(float(given) * 1e9)
        except (ValueError, OverflowError):
            raise ReelproofError(f"REELPROOF_CACHE_GB must be a number of gigabytes, not {given!r}") from None
        self._folder, self._room = cache_folder() / "media", 0

    def get(self, key: str) -> bytes | None:
        path, data = self._path(key), None
        with suppress(OSError):
            data = path.read_bytes()
            os.utime(path)
        return data

    def put(self, key: str, data: bytes) -> None:
        if len(data) > self._cap * (1 - _SHARE_LEFT):
            return
        with suppress(OSError):
            if len(data) > self._room:
                self._make_room()
            with whole(self._path(key)) as part:
                part.write_bytes(data)
            self._room -= len(data)

    def _path(self, key: str) -> Path:
        return self._folder / key[:2] / key

    def _make_room(self) -> None:
        """Other processes write too, so the folder is measured again after each fifth of the cap."""
        files = []
        for path in self._folder.glob("*/*"):
            with suppress(FileNotFoundError):
                files.append((path.stat(), path))
        used = sum(status.st_size for status, _ in files)
        for status, path in sorted(files, key=lambda file: file[0].st_mtime_ns):
            if used <= self._cap * _SHARE_LEFT:
                break
            path.unlink(missing_ok=True)
            used -= status.st_size
        self._room = int(self._cap * (1 - _SHARE_LEFT))
