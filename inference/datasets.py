"""Datasets: a release folder or a case file, and the videos that its cases name."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath

from inference.cases import Case
from inference.errors import ReelproofError
from inference.fingerprints import file_sha256
from inference.json_lines import Records, read_records
from inference.video.files import videos_under

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Dataset:
    """`problems` names each record of a public benchmark that could not be used."""

    path: Path
    cases: list[Case]
    format: str | None = None
    problems: list[str] = field(default_factory=list)


def open_dataset(path: str | Path, format: str | None = None, split: str | None = None) -> Dataset:
    """What a model is run on, and predictions are scored against."""
    return Dataset(Path(path), list(read_cases(split_of(Path(path), split)).all_or_fail().values()))


def split_of(dataset: Path, split: str | None) -> Path:
    """What a model is run on: a case file, or one split of a release. By default that is the last of train, validation
    and test that it has."""
    present = [name for name in SPLITS if (dataset / f"{name}.jsonl").is_file()]
    if split == "all" or not (split or present):
        return dataset
    if split and split not in present:
        raise ReelproofError(
            f"{dataset}: has no split named {split}" + f"; it has {', '.join(present)}" * bool(present)
        )
    return dataset / f"{split or present[-1]}.jsonl"


def read_cases(dataset: Path) -> Records[Case]:
    """The cases of a case file, or of every split of a release."""
    paths = [dataset]
    if dataset.is_dir():
        paths = [path for split in SPLITS if (path := dataset / f"{split}.jsonl").exists()]
        if not paths:
            raise ReelproofError(
                f"{dataset}: has no train.jsonl, validation.jsonl or test.jsonl; name a release or a case file"
            )
    records = read_records(paths, Case)
    if not records.by_id and not records.problems:
        raise ReelproofError(f"{dataset}: has no cases")
    return records


def video_name(case: Case) -> str:
    """The file name of a case's video, whichever system's separators its path has."""
    return PureWindowsPath(case.video).name


class VideoFinder:
    """Finds a case's video in the `videos` folder, beside the dataset, or `elsewhere`, in that order.

    Where a case has a checksum, only a file with that content will do, and it may have any name.
    """

    def __init__(
        self,
        dataset: str | Path,
        videos: str | Path | None = None,
        elsewhere: Callable[[Case], Path | None] = lambda _: None,
    ) -> None:
        dataset, videos = Path(dataset), Path(videos) if videos else None
        if videos and not videos.is_dir():
            raise ReelproofError(f"{videos}: no such folder of videos")
        self._videos, self._elsewhere = videos, elsewhere
        self._beside = dataset if dataset.is_dir() else dataset.parent
        self._sha256 = cache(file_sha256)
        self._found: dict[tuple[str, str | None], Path | None] = {}

    def find(self, case: Case) -> Path | None:
        key = case.video, case.video_sha256
        if key not in self._found:
            self._found[key] = self._search(case)
        return self._found[key]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        by_name = defaultdict(list)
        for path in videos_under(self._videos) if self._videos else ():
            by_name[path.name.casefold()].append(path)
        return by_name

    def _search(self, case: Case) -> Path | None:
        def fits(path: Path) -> bool:
            return path.is_file() and (not case.video_sha256 or self._sha256(path) == case.video_sha256.lower())

        relative = case.video.replace("\\", "/")
        exact = [folder / relative for folder in (self._videos, self._beside) if folder]
        if found := next(filter(fits, exact), None):
            return found
        namesakes = list(filter(fits, self._by_name.get(video_name(case).casefold(), [])))
        if len({self._sha256(path) for path in namesakes} if len(namesakes) > 1 else ()) > 1:
            raise ReelproofError(
                f"{case.video} could be {namesakes[0]} or {namesakes[1]}; give its path below --videos"
            )
        renamed = (path for paths in self._by_name.values() for path in paths if case.video_sha256 and fits(path))
        return next(iter(namesakes), None) or self._elsewhere(case) or next(renamed, None)
