"""Datasets: a release folder, a case file or a public benchmark, and the videos that its cases name."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path, PureWindowsPath

from inference.cases import Case
from inference.errors import ReelproofError
from inference.fingerprints import file_sha256
from inference.formats import NAMES, format_name, format_named
from inference.formats.frame_folders import as_video
from inference.formats.layout import Layout
from inference.formats.loading import format_hint, load
from inference.json_lines import Records, read_records
from inference.manifests import manifest_of
from inference.sheets import LIMIT_MB as SHEET_MB
from inference.sheets import SUFFIXES as SHEETS
from inference.sheets import Style
from inference.text_files import refuse_past
from inference.video.files import videos_under

SPLITS = ("train", "validation", "test")


@dataclass(frozen=True)
class Dataset:
    """`problems` names each record of a public benchmark that could not be used, and `notes` those that were kept
    though odd."""

    path: Path
    cases: list[Case]
    format: str | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def open_dataset(path: str | Path, format: str | None = None, split: str | None = None) -> Dataset:
    """What a model is run on, and predictions are scored against."""
    if format:
        loaded = load(Path(path), name := format_name(format), split)
        return Dataset(Path(path), list(loaded.cases.values()), name, loaded.problems, loaded.notes)
    return Dataset(Path(path), list(read_cases(split_of(Path(path), split)).all_or_fail().values()))


def split_of(dataset: Path, split: str | None) -> Path:
    """What a model is run on: a case file, or one split of a release. By default that is the last of train, validation
    and test that it has."""
    present = [name for name in SPLITS if (dataset / f"{name}.jsonl").is_file()]
    if split == "all" or not (split or present):
        return dataset
    if split and split not in present:
        others = f"; it has {', '.join(present)}. A release has those that `export --splits` names" * bool(present)
        raise ReelproofError(f"{dataset}: has no split named {split}{others}")
    return dataset / f"{split or present[-1]}.jsonl"


def read_cases(dataset: Path, answers_as: Style | None = None) -> Records[Case]:
    """The cases of a case file, of a team's sheet, or of every split of a release."""
    if dataset.suffix.lower() in SHEETS and not dataset.is_dir():
        from inference.sheets.reading import read_sheet

        refuse_past(dataset, SHEET_MB)
        # LVBench's fields are `key` and little else, and it is never a sheet.
        if "LVBench" not in (format_hint(dataset) or "LVBench"):
            _refuse_benchmark(dataset)
        return read_sheet(dataset, answers_as)
    manifest_of(dataset)
    try:
        records = _case_records(dataset)
    except ReelproofError:
        _refuse_benchmark(dataset)
        raise
    if not records.by_id:
        _refuse_benchmark(dataset)
    return records


def split_files(dataset: Path) -> list[Path]:
    """Those of a release; or else the dataset itself."""
    return [path for split in SPLITS if (path := dataset / f"{split}.jsonl").is_file()] or [dataset]


def _refuse_benchmark(dataset: Path) -> None:
    if hint := format_hint(dataset):
        raise ReelproofError(f"{dataset}: is not a release or a case file. It {hint}.")


def _case_records(dataset: Path) -> Records[Case]:
    if (paths := split_files(dataset)) == [dataset] and dataset.is_dir():
        raise ReelproofError(
            f"{dataset}: has no train.jsonl, validation.jsonl or test.jsonl; name a release or a case file"
        )
    records = read_records(paths, Case)
    if not records.by_id and not records.problems:
        raise ReelproofError(f"{dataset}: has no cases")
    return records


def source_format(case: Case) -> str | None:
    """The public benchmark that a case was read from."""
    name = (case.model_extra or {}).get("source_format")
    return name if name in NAMES else None


def video_name(case: Case) -> str:
    """The file name of a case's video, whichever system's separators its path has."""
    return PureWindowsPath(case.video).name


class VideoFinder:
    """Finds a case's video in the `videos` folder, beside the dataset, or `elsewhere`, in that order.

    Where a case has a checksum, only a file with that content will do, and it may have any name. A public
    benchmark's video is also sought in its published layout, with any extension.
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
        self._layout = cache(lambda name: Layout(format_named(name), self._beside, videos))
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
            by_name[path.stem.casefold()].append(path)
        return by_name

    def _search(self, case: Case) -> Path | None:
        def fits(path: Path) -> bool:
            return path.is_file() and (not case.video_sha256 or self._sha256(path) == case.video_sha256.lower())

        if (format := source_format(case)) and not case.video_sha256:
            found = self._only(case, self._layout(format).candidates(case))
            return (as_video(found) if found and found.is_dir() else found) or self._elsewhere(case)
        relative = case.video.replace("\\", "/")
        exact = [folder / relative for folder in (self._videos, self._beside) if folder]
        if found := next(filter(fits, exact), None):
            return found
        namesakes = list(filter(fits, self._by_name.get(video_name(case).casefold(), [])))
        renamed = (path for paths in self._by_name.values() for path in paths if case.video_sha256 and fits(path))
        return self._only(case, namesakes) or self._elsewhere(case) or next(renamed, None)

    def _only(self, case: Case, namesakes: list[Path]) -> Path | None:
        if len(namesakes) > 1 and len({self._sha256(path) for path in namesakes if path.is_file()}) > 1:
            fix = "name the right one's folder with --videos" if source_format(case) else "give its path below --videos"
            raise ReelproofError(f"{case.video} could be {namesakes[0]} or {namesakes[1]}; {fix}")
        return next(iter(namesakes), None)
