"""What a release of the workspace would hold, read in one transaction."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload

from curation_app.dialogue import cues_of, mined_subtitles
from curation_app.library import file_of
from curation_app.releases.films import Source, films_of
from curation_app.releases.splits import ALL_TEST, deal
from curation_app.store.tables import CaseRow, State, VideoRow
from curation_app.workspace import Workspace
from inference.audit.findings import Subject
from inference.cases import Case, Provenance
from inference.datasets import SPLITS
from inference.errors import ReelproofError
from inference.fingerprints import fingerprint
from inference.manifests import ListedVideo
from inference.subtitles.cues import as_srt, srt_name


@dataclass(frozen=True)
class Choice:
    """Which cases go in, and where. A `draft` adds those still in review."""

    draft: bool = False
    shares: Mapping[str, float] = field(default_factory=lambda: ALL_TEST)
    resplit: bool = False
    with_subtitles: bool = False


@dataclass(frozen=True)
class Contents:
    splits: dict[str, list[Case]]
    videos: dict[str, ListedVideo]
    """By checksum, as are `files` and `split_of`."""
    files: dict[str, Path | None]
    split_of: dict[str, str]
    subtitles: dict[str, bytes]
    withdrawn: dict[str, str]
    kept_in_place: int
    """How many films stayed in the split that an earlier release gave them."""

    @property
    def cases(self) -> list[Case]:
        return [case for cases in self.splits.values() for case in cases]

    def subject(self) -> Subject:
        return Subject("the next release", self.splits, self.videos)


def gather(workspace: Workspace, choice: Choice) -> Contents:
    with workspace.read() as session:
        rows = session.scalars(select(VideoRow).options(selectinload(VideoRow.locations))).all()
        cases, used, subtitles = _released(session, {row.id: row for row in rows}, choice)
        gone = select(CaseRow.public_id, CaseRow.reason).where(CaseRow.state == State.WITHDRAWN).order_by(CaseRow.id)
        withdrawn = {name: reason or "" for name, reason in session.execute(gone)}
    if not cases:
        raise ReelproofError(
            "There are no cases to export. Mine some with `reelproof curate`, or bring some with `reelproof import`."
            if choice.draft
            else "No case is accepted yet. Review some with `reelproof review`, or add --draft for unreviewed ones."
        )
    sources = [
        Source(
            row.sha256, row.name, row.duration, file_of(row), row.catalog or {}, None if choice.resplit else row.split
        )
        for row in rows
        if row.sha256 in used or (row.split and not choice.resplit)
    ]
    several = len({*choice.shares, *(source.split for source in sources if source.split)}) > 1
    film, settled = films_of(workspace, sources, used, by_picture=several)
    films = [film.get(name := case.video_sha256 or case.video, name) for case in cases]
    strata: dict[str, Counter[str]] = defaultdict(Counter)
    for name, case in zip(films, cases, strict=True):
        strata[name][case.group] += 1
    dealt, splits = deal(strata, settled, choice.shares), defaultdict(list)
    for name, case in zip(films, cases, strict=True):
        splits[dealt[name]].append(case)
    listed = sorted((source for source in sources if source.sha256 in used), key=lambda source: source.sha256)
    return Contents(
        splits={split: splits[split] for split in SPLITS if split in splits},
        videos={
            each.sha256: ListedVideo(
                name=each.name,
                sha256=each.sha256,
                duration=each.duration,
                film=fingerprint(film[each.sha256])[:12],
                **each.catalog,
            )
            for each in listed
        },
        files={each.sha256: each.path for each in listed},
        split_of={each.sha256: dealt[film[each.sha256]] for each in listed},
        subtitles=subtitles,
        withdrawn=withdrawn,
        kept_in_place=len(settled.keys() & dealt.keys()),
    )


def _released(
    session: Session, videos: Mapping[int, VideoRow], choice: Choice
) -> tuple[list[Case], set[str], dict[str, bytes]]:
    """The cases, their videos' checksums, and their subtitles: each film's on its own clock, and each scene's on a
    clock that starts with it."""
    cues, origin = cache(partial(cues_of, session)), cache(partial(mined_subtitles, session))
    states = [State.ACCEPTED, *([State.OPEN, State.DISPUTED, State.UNPROBED] if choice.draft else [])]
    rows = select(CaseRow.record, CaseRow.state, CaseRow.video_id).where(CaseRow.state.in_(states)).order_by(CaseRow.id)
    cases, used, files = [], set(), {}
    for record, state, video_id in session.execute(rows.execution_options(yield_per=1000)):
        record["review"] = "accepted" if state == State.ACCEPTED else "unreviewed"
        if video := videos.get(video_id or 0):
            used.add(video.sha256)
            record["video_sha256"] = video.sha256
        if video and record["kind"] == "glvc" and origin(video.id):
            record["provenance"] = Provenance(**record.get("provenance", {}) | {"subtitles": origin(video.id)})
        if video and choice.with_subtitles and cues(video.id):
            record["subtitles"] = film = f"subtitles/{video.name}.srt"
            window = record.get("window")
            scene = {f"subtitles/{video.name}/{srt_name(window)}": window} if window else {}
            for path, span in ({film: (0.0, video.duration)} | scene).items():
                if path not in files:
                    files[path] = as_srt(cues(video.id), span).encode()
        cases.append(Case.model_validate(record))
    return cases, used, files
