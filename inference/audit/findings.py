"""What an audit looks at, and what it reports."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel

from inference.cases import Case
from inference.manifests import ListedVideo
from inference.spans import Span

SIGNIFICANCE = 0.001
"""Of each statistical check, so that a clean set is seldom accused by any."""


class Finding(BaseModel):
    """`cases` are those behind it. With `flaw` false it only informs."""

    check: str
    title: str
    flaw: bool
    summary: str
    cases: list[str] = []
    remarks: dict[str, str] = {}
    figures: dict[str, float] = {}


class Audit(BaseModel):
    name: str
    splits: dict[str, int]
    videos: int
    chance: float | None
    blind_accuracy: float | None
    question_only_accuracy: float | None = None
    flaws: list[str]
    findings: list[Finding]
    not_checked: list[str]
    skipped: list[str]
    """Records that could not be read."""


@dataclass(frozen=True)
class Subject:
    name: str
    splits: Mapping[str, Sequence[Case]]
    videos: Mapping[str, ListedVideo] = field(default_factory=dict)
    """By checksum."""
    duration_of: Callable[[Case], float | None] = lambda _: None
    """From the video's file, where that can be had."""
    skipped: Sequence[str] = ()

    @cached_property
    def cases(self) -> list[Case]:
        return [case for cases in self.splits.values() for case in cases]

    @cached_property
    def keyed(self) -> list[Case]:
        return [case for case in self.cases if case.answer is not None]

    def film(self, case: Case) -> str:
        return self._films[case.video, case.video_sha256]

    def duration(self, case: Case) -> float | None:
        video = self.videos.get(case.video_sha256 or "")
        return video.duration if video else self.duration_of(case) or case.stated_duration

    def window(self, case: Case) -> Span | None:
        return case.window or ((0.0, seconds) if (seconds := self.duration(case)) else None)

    @cached_property
    def _films(self) -> dict[tuple[str, str | None], str]:
        named = {(case.video, case.video_sha256) for case in self.cases}
        sums = dict(sorted((video, sha256) for video, sha256 in named if sha256))
        films = {}
        for video, own in named:
            sha256 = own or sums.get(video)
            listed = self.videos.get(sha256 or "")
            path = re.sub(r"^\./|\.[a-z]\w\w\w?$", "", video.replace("\\", "/").casefold())
            films[video, own] = (listed and listed.film) or sha256 or path
        return films


def plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split()).rstrip(".?! ")


def chance_of(cases: Sequence[Case]) -> list[float]:
    return [1 / len(case.options or "?") for case in cases]


def beats_chance(hits: float, chances: Sequence[float], tries: int = 1) -> bool:
    """Whether so many hits, each with its own chance, are too many for luck, in any of so many tries."""
    from scipy.stats import binom

    expected = math.fsum(chances)
    return bool(chances and binom.sf(hits - 1, len(chances), expected / len(chances)) < SIGNIFICANCE / tries)


def listed(check: str, title: str, remarks: dict[str, str], what: str) -> Finding:
    """A finding that is a flaw if any case has it."""
    summary = f"Cases that {what}: {len(remarks):,}." if remarks else f"No cases {what}."
    return Finding(check=check, title=title, flaw=bool(remarks), summary=summary, cases=list(remarks), remarks=remarks)
