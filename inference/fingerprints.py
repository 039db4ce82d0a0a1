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
