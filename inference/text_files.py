"""Reading a text file that a user saved."""

from pathlib import Path

import chardet

from inference.errors import ReelproofError


def refuse_past(path: Path, limit_mb: int) -> None:
    if path.is_file() and path.stat().st_size > limit_mb * 2**20:
        raise ReelproofError(f"{path}: is past the limit of {limit_mb} MB; split it")


def read_text(path: Path, limit_mb: int) -> str:
    try:
        refuse_past(path, limit_mb)
        data = path.read_bytes()
        return data.decode(chardet.detect(data, max_bytes=len(data) or 1)["encoding"] or "utf-8")
    except OSError as error:
        raise ReelproofError(f"{path}: cannot be read ({error.strerror})") from error
    except UnicodeDecodeError as error:
        raise ReelproofError(f"{path}: is not text; save it as UTF-8") from error
