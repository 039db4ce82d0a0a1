"""The subtitles that a model is given with a case."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from inference.cases import Case
from inference.datasets import source_format
from inference.errors import ReelproofError
from inference.formats.json_subtitles import read_json_subtitles
from inference.subtitles.cues import Cue, digest_of, retimed
from inference.subtitles.finding import SUFFIXES, own_subtitles
from inference.subtitles.reading import read_subtitles
from inference.video.reader import Video


def names_a_file(subtitles: str) -> bool:
    """Whether a case's `subtitles` is a path, and not their text."""
    return PureWindowsPath(subtitles).suffix.lower() in (*SUFFIXES, ".json")


class SubtitleFinder:
    """Takes a case's own `subtitles`; or else those known `elsewhere`, as in a workspace; or else the video's own, with
    the correction that the case was mined under."""

    def __init__(self, dataset: str | Path, elsewhere: Callable[[Case], list[Cue] | None] = lambda _: None) -> None:
        dataset = Path(dataset)
        self._beside, self._elsewhere = dataset if dataset.is_dir() else dataset.parent, elsewhere
        self._read, self._own = lru_cache(maxsize=8)(read_subtitles), lru_cache(maxsize=8)(own_subtitles)
        self._read_json = lru_cache(maxsize=8)(read_json_subtitles)

    def find(self, case: Case, video: Video) -> list[Cue]:
        """On the video's clock. Text given in the case itself is one cue over its window."""
        if not case.subtitles:
            return self._of_video(case, video)
        if not names_a_file(case.subtitles):
            return [Cue(*(case.window or (0.0, video.duration)), case.subtitles)]
        path = PureWindowsPath(case.subtitles)
        if path.anchor or ".." in path.parts:
            raise ReelproofError(f"{case.id}: its subtitles must lie in the dataset's folder, not at {case.subtitles}")
        file = self._published(path, video) if source_format(case) else self._beside / path.as_posix()
        if path.suffix.lower() != ".json":
            # Video-MME names a file for every video, and has none for one in six.
            return self._read(file) if file else self._of_video(case, video)
        if file:
            return self._read_json(file, float((case.model_extra or {}).get("subtitles_start") or 0), video.duration)
        if cues := self._of_video(case, video):
            return cues
        raise ReelproofError(f"{case.id}: {case.subtitles} is neither beside the dataset nor beside the videos' folder")

    def _published(self, path: PureWindowsPath, video: Video) -> Path | None:
        roots = (self._beside, self._beside.absolute().parent, video.path.absolute().parent.parent, video.path.parent)
        names = (path.as_posix(), f"subtitle/{path.name}", f"subtitles/{path.name}", path.name)
        return next((file for name in names for root in roots if (file := root / name).is_file()), None)

    def _of_video(self, case: Case, video: Video) -> list[Cue]:
        if cues := self._elsewhere(case):
            return cues
        cues = own.cues if (own := self._own(video)) else []
        mined = case.provenance and case.provenance.subtitles
        if mined and mined.digest == digest_of(cues) and mined.source != "transcribed":
            return retimed(cues, mined.shift, mined.rate) if mined.source != "none" else []
        if mined and mined.source != "none" and (not cues or mined.digest == digest_of(cues)):
            raise ReelproofError(
                f"{video.path} lacks the subtitles that {case.id} was written with. Use a release made with"
                " --with-subtitles, or name its workspace."
            )
        return cues
