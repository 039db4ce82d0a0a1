"""What has to be known of a benchmark to read it, find its videos and score it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inference.cases import Case
from inference.evaluation.metrics import Marked
from inference.formats.figures import Figures, pooled
from inference.formats.records import Record


@dataclass(frozen=True, kw_only=True)
class Format:
    title: str

    files: tuple[str, ...]
    """Where a download keeps its annotations, as patterns. The first that matches counts."""
    tasks: int = 0
    """How many tasks its score is the mean of, if it has a file for each."""
    needs: tuple[str, ...]
    """The fields that tell its records. Alternatives are joined by " or "."""
    lacks: tuple[str, ...] = ()
    """Fields that tell another benchmark's."""
    join: Callable[[Path, Sequence[Record]], None] = lambda path, records: None
    """Adds to a file's records what is only known from the whole file, or from those beside it."""
    read: Callable[[Record], dict[str, Any]]
    """A case's fields. Without an id, the case gets one from its content."""

    video_folders: tuple[str, ...] = ()
    """Besides `videos` and `video`."""
    foreign_folders: Callable[[Case], set[str]] = lambda case: set()
    """Folders in which a video of the same name is not the case's."""

    rule: str = "Accuracy over all questions."
    figures: Callable[[Sequence[Marked]], Figures] = pooled
    voids: Callable[[Marked], bool] = lambda marked: False
    """Whether a right choice counts as wrong."""
    asks_clues: bool = False
    asks_detail: bool = False
    """Whether its open-ended questions want a paragraph."""
    cues_at_frames: bool = False
    """Whether a model may be given only the subtitles that are on screen at its frames."""

    def missing_from(self, fields: Collection[str]) -> list[str]:
        return [need for need in self.needs if not any(name in fields for name in need.split(" or "))]

    def fits(self, fields: Collection[str]) -> bool:
        return not self.missing_from(fields) and not any(name in fields for name in self.lacks)
