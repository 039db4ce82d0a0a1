"""Finding a benchmark's videos: in its published layout or under a folder of the user's, with any extension."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path, PurePosixPath

from inference.cases import Case
from inference.formats.format import Format
from inference.video.files import SUFFIXES, videos_under


class Layout:
    def __init__(self, format: Format, beside: Path, videos: Path | None) -> None:
        """Annotations often lie in a folder next to the videos', so the folder above is looked in too."""
        names, beside = (*format.video_folders, "videos", "video"), beside.absolute()
        roots = [*filter(None, [videos]), beside, beside.parent]
        self._media = [
            *filter(None, [videos]),
            *(path for root in roots for name in names if (path := root / name).is_dir()),
        ]
        self._roots, self._foreign = [*self._media, beside], format.foreign_folders
        self._within, self._below = cache(_within), cache(lambda folder: _by_stem(videos_under(folder)))

    def candidates(self, case: Case) -> list[Path]:
        """Those that fit the video's path best. A folder among them holds the video's frames."""
        wanted, foreign = PurePosixPath(case.video), self._foreign(case)
        may_be_folder = "frames" in wanted.parent.name
        for by_stem in self._listings(wanted.parent.parts):
            if found := [
                path
                for path in by_stem.get(wanted.stem.casefold(), [])
                if foreign.isdisjoint(path.parts[-3:-1]) and (path.is_file() or (may_be_folder and path.is_dir()))
            ]:
                return _closest(found, wanted)
        return []

    def _listings(self, folders: tuple[str, ...]) -> Iterator[dict[str, list[Path]]]:
        """The annotations' own folder is not searched in depth, since it could be any folder of the user's."""
        for root in self._roots:
            yield from (self._within(root.joinpath(*folders[skipped:])) for skipped in range(len(folders) + 1))
            if root in self._media:
                yield self._below(root)
        if folders:
            yield self._within(self._roots[-1].parent.joinpath(*folders))


def _within(folder: Path) -> dict[str, list[Path]]:
    try:
        return _by_stem(path for path in folder.iterdir() if path.suffix.lower() in SUFFIXES or path.is_dir())
    except (OSError, ValueError):
        return {}


def _by_stem(paths: Iterable[Path]) -> dict[str, list[Path]]:
    by_stem = defaultdict(list)
    for path in sorted(paths):
        by_stem[path.stem.casefold()].append(path)
    return by_stem


def _closest(paths: list[Path], wanted: PurePosixPath) -> list[Path]:
    """In one folder, files that differ only in their extension are taken for copies of one video."""

    def fit(path: Path) -> tuple[int, bool, bool]:
        return (
            len(set(path.parent.parts) & set(wanted.parent.parts)),
            path.stem == wanted.stem,
            path.name == wanted.name,
        )

    best = max(map(fit, paths))
    return list({path.with_suffix(""): path for path in paths if fit(path) == best}.values())
