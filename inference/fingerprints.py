"""Names made from content."""

import hashlib
import json
from pathlib import Path


def fingerprint(*parts: object) -> str:
    """A short, stable hash of JSON data."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:24]


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sampled_hash(path: Path) -> str:
    """Of a file's size and of sixteen short stretches of it: quick, and enough to tell one video from another."""
    digest = hashlib.sha256(str(size := path.stat().st_size).encode())
    with path.open("rb") as file:
        for part in range(16):
            file.seek(max(0, size - 4096) * part // 15)
            digest.update(file.read(4096))
    return digest.hexdigest()[:12]
