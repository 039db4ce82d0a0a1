"""Checking a release against its manifest, and comparing two."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from inference.cases import Case
from inference.cores import usable_cores
from inference.datasets import read_cases, split_files
from inference.fingerprints import file_sha256
from inference.held_back import without_answer
from inference.manifests import MANIFEST, manifest_of, read_manifest

_OF_TOOLS = (".git", ".gitattributes", ".cache")
_OF_FILE_BROWSERS = (".DS_Store", "Thumbs.db")
_BOOKKEEPING = {"provenance", "clip_file"}


@dataclass(frozen=True)
class Verified:
    name: str
    files: int
    changed: list[str]
    missing: list[str]
    extra: list[str]

    @property
    def problems(self) -> list[str]:
        found = {"changed": self.changed, "missing": self.missing, "extra": self.extra}
        return [f"{what}: {path}" for what, paths in found.items() for path in paths]


def verify(folder: Path) -> Verified:
    """What git, a download from the Hub, file browsers and Python's own cache leave in a folder is not counted."""
    manifest = read_manifest(folder)
    present = {
        relative.as_posix()
        for path in folder.rglob("*")
        if (relative := PurePosixPath(path.relative_to(folder))).parts[0] not in _OF_TOOLS
        and relative.parent.name != "__pycache__"
        and relative.name not in _OF_FILE_BROWSERS
        and (path.is_symlink() or not path.is_dir())
    } - {MANIFEST}

    def is_intact(path: str) -> bool:
        return (folder / path).is_file() and file_sha256(folder / path) == manifest.files[path]

    with ThreadPoolExecutor(usable_cores()) as pool:
        listed = sorted(present & manifest.files.keys())
        changed = [path for path, intact in zip(listed, pool.map(is_intact, listed), strict=True) if not intact]
    changed += [MANIFEST] * (manifest.checksum not in (None, manifest.own_checksum()))
    missing, extra = sorted(manifest.files.keys() - present), sorted(present - manifest.files.keys())
    return Verified(manifest.name, len(manifest.files), changed, missing, extra)


@dataclass(frozen=True)
class Difference:
    added: list[str]
    removed: list[str]
    changed: dict[str, list[str]]
    """For each case, the fields that differ; `split` is among them."""
    withdrawn: dict[str, str]
    """The reasons, for those of the removed that have one."""
    without_answers: bool
    """Whether answers were left out of the comparison, since a release holds them back."""


def diff(older: Path, newer: Path) -> Difference:
    (before, hid), (after, hides) = _cases(older), _cases(newer)
    changed = {}
    for name, (split, case) in after.items():
        if name in before and before[name] != (split, case):
            was_split, was = before[name]
            if (hid and was_split == "test") or (hides and split == "test"):
                was, case = without_answer(was), without_answer(case)
            old, new = was.record() | {"split": was_split}, case.record() | {"split": split}
            same_film = {"video"} if was.video_sha256 and was.video_sha256 == case.video_sha256 else set()
            if fields := [
                key for key in old | new if old.get(key) != new.get(key) and key not in _BOOKKEEPING | same_film
            ]:
                changed[name] = fields
    removed, manifest = [name for name in before if name not in after], manifest_of(newer)
    reasons = {name: manifest.withdrawn[name] for name in removed if manifest and name in manifest.withdrawn}
    return Difference([name for name in after if name not in before], removed, changed, reasons, hid or hides)


def _cases(release: Path) -> tuple[dict[str, tuple[str, Case]], bool]:
    splits, manifest = (
        {path.stem: read_cases(path).all_or_fail() for path in split_files(release)},
        manifest_of(release),
    )
    cases = {name: (split * release.is_dir(), case) for split, own in splits.items() for name, case in own.items()}
    return cases, bool(manifest and manifest.held_back)
