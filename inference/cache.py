"""The folder for what `eval` and `score` keep between runs. All of it can be deleted."""

import os
from pathlib import Path


def cache_folder() -> Path:
    return Path(os.environ.get("REELPROOF_CACHE") or Path.home() / ".cache" / "reelproof")
