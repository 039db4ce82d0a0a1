"""The subtitles that a model is given with a case."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path, PureWindowsPath

from inference.cases import Case
from inference.errors import ReelproofError
from inference.subtitles.cues import Cue, digest_of, retimed
from inference.subtitles.finding import SUFFIXES, own_subtitles
from inference.subtitles.reading import read_subtitles
from inference.video.reader import Video


class SubtitleFinder:
    """Takes a case's own `subtitles`; or else those known `elsewhere`, as in a workspace; or else the video's own, with
    the correction that the case was mined under."""

    def __init__(self, dataset: str | Path, elsewhere: Callable[[Case], list[Cue] | None] = lambda _: None) -> None:
        dataset = Path(dataset)
        self._beside, self._elsewhere = dataset if dataset.is_dir() else dataset.parent, elsewhere
        self._read, self._own = lru_cache(maxsize=8)(read_subtitles), lru_cache(maxsize=8)(own_subtitles)

    def find(self, case: Case, video: Video) -> list[Cue]:
        """On the video's clock. Text given in the case itself is one cue over its window."""
        if case.subtitles and (path := PureWindowsPath(case.subtitles)).suffix.lower() in SUFFIXES:
            if path.anchor or ".." in path.parts:
                raise ReelproofError(
                    f"{case.id}: its subtitles must lie in the dataset's folder, not at {case.subtitles}"
                )
            return self._read(self._beside / path.as_posix())
        if case.subtitles:
            return [Cue(*(case.window or (0.0, video.duration)), case.subtitles)]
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
