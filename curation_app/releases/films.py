"""Which videos are one film: parts that the catalogue names alike, and copies encoded again."""

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from curation_app.store.tables import Json
from curation_app.workspace import Workspace
from inference.errors import ReelproofError, VideoError
from inference.whole_files import whole

_SLOWED = (1.0, 24 / 23.976, 25 / 24, 25 / 23.976)
"""A copy made for another frame rate is so many times as long."""
_SLACK, _SAME_LENGTH, _TELLING_LENGTH = 1.0, 0.15, 60.0


@dataclass(frozen=True)
class Source:
    sha256: str
    name: str
    duration: float
    path: Path | None
    catalog: Json
    split: str | None
    """Where an earlier release put it."""


def films_of(
    workspace: Workspace, sources: Sequence[Source], used: Collection[str], by_picture: bool
) -> tuple[dict[str, str], dict[str, str]]:
    """For each video's checksum its film, and for each film that is settled its split."""
    members = {source.sha256: [source] for source in sources}
    for one, other in [*_namesakes(sources), *(_copies(workspace, sources) if by_picture else ())]:
        if (joined := members[one.sha256]) is not members[other.sha256]:
            joined += members[other.sha256]
            members.update({each.sha256: joined for each in joined})
    film: dict[str, str] = {}
    settled = {}
    for group in {id(group): group for group in members.values()}.values():
        name = _title(group) or min(source.sha256 for source in group)
        film |= {source.sha256: name for source in group}
        placed = {source.split: source for source in group if source.split and source.sha256 in used}
        if len(placed) > 1:
            places = " and ".join(f"{source.name} in {split}" for split, source in placed.items())
            raise ReelproofError(
                f"Earlier releases put {places}, and they are one film. Withdraw the cases of one, or add --resplit."
            )
        if split := next(iter(placed), None) or next((source.split for source in group if source.split), None):
            settled[name] = split
    return film, settled


def _title(group: Sequence[Source]) -> str | None:
    entries = [source.catalog for source in group if source.catalog.get("title")]
    return min((f"{entry['title'].casefold()} {entry['year']}" for entry in entries), default=None)


def _namesakes(sources: Sequence[Source]) -> Iterator[tuple[Source, Source]]:
    first: dict[str, Source] = {}
    return ((first.setdefault(title, source), source) for source in sources if (title := _title([source])))


def _copies(workspace: Workspace, sources: Sequence[Source]) -> Iterator[tuple[Source, Source]]:
    """Only videos whose lengths fit are looked at. A new one as long as a released one that is gone is taken for its
    copy."""
    from inference.video.likeness import alike

    ordered = sorted(sources, key=lambda source: (source.duration, source.sha256))
    lengths, looks = [source.duration for source in ordered], cache(lambda at: _likeness(workspace, ordered[at]))
    for at, one in enumerate(ordered):
        others = {
            other
            for length in (one.duration * slowed for slowed in _SLOWED)
            for other in range(
                max(at + 1, bisect_left(lengths, length - _SLACK)), bisect_right(lengths, length + _SLACK)
            )
        }
        for place in sorted(others):
            other = ordered[place]
            if looks(at) is not None and looks(place) is not None:
                same = alike(looks(at), looks(place))
            else:
                gone, there = (one, other) if looks(at) is None else (other, one)
                fits = other.duration - one.duration < _SAME_LENGTH and one.duration > _TELLING_LENGTH
                same = bool(fits and gone.split and there.path and not there.split)
            if same:
                yield one, other


def _likeness(workspace: Workspace, source: Source) -> Any:
    import numpy as np

    from inference.video.likeness import likeness
    from inference.video.reader import Video

    kept = workspace.derived(source.sha256, "likeness.npy")
    if source.path and not kept.exists():
        with suppress(VideoError), whole(kept) as part, part.open("wb") as file:
            np.save(file, likeness(Video(source.path)))
    return np.load(kept) if kept.exists() else None
