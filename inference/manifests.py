"""A release's manifest: what it holds, with checksums."""

import json
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from inference.causes import explain
from inference.errors import ReelproofError
from inference.fingerprints import fingerprint

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


class ListedVideo(BaseModel):
    """With its catalogue entry. Videos with the same `film` are copies or parts of one."""

    model_config = ConfigDict(extra="allow")

    name: str
    sha256: str
    duration: float
    film: str | None = None
    title: str | None = None
    year: int | None = None
    genre: str | None = None
    licence: str | None = None


class Manifest(BaseModel):
    model_config = ConfigDict(extra="allow")

    format_version: int
    name: str
    draft: bool
    cases: dict[str, int]
    kinds: dict[str, int]
    models: list[str]
    splits: dict[str, int] = {}
    licence: str | None = None
    held_back: str | None = None
    """The checksum of the file that has the test split's answers."""
    withdrawn: dict[str, str] = {}
    """Each withdrawn case's id, with the reason."""
    videos: list[ListedVideo]
    files: dict[str, str]
    checksum: str | None = None
    """Of all else in the manifest."""

    def own_checksum(self) -> str:
        return fingerprint(self._data())

    def as_bytes(self) -> bytes:
        return (
            json.dumps(self._data() | {"checksum": self.own_checksum()}, indent=2, ensure_ascii=False).encode() + b"\n"
        )

    def _data(self) -> dict[str, Any]:
        return self.model_dump(exclude={"checksum"}, exclude_unset=True)


def read_manifest(folder: Path) -> Manifest:
    try:
        data = json.loads((folder / MANIFEST).read_bytes())
        if data["format_version"] > FORMAT_VERSION:
            raise NewerRelease(f"{folder}: was exported by a newer Reelproof. Upgrade to read it.")
        return Manifest.model_validate(data)
    except (FileNotFoundError, NotADirectoryError):
        raise ReelproofError(f"{folder}: is not a release, or has lost its {MANIFEST}.") from None
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        cause = explain(error) if isinstance(error, ValidationError) else error
        raise ReelproofError(f"{folder / MANIFEST}: is damaged ({cause}).") from None


def manifest_of(dataset: Path) -> Manifest | None:
    """That of the release which a dataset is, or is a split of. Cases can be read without one."""
    try:
        return read_manifest(dataset if dataset.is_dir() else dataset.parent)
    except NewerRelease:
        raise
    except ReelproofError:
        return None


class NewerRelease(ReelproofError):
    """Its format version is one that we do not know."""
