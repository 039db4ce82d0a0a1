"""Writing a release: a folder that is whole or absent, and the same bytes for the same cases."""

import hashlib
import json
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session, joinedload

from curation_app.candidates import case_of
from curation_app.dialogue import cues_of, mined_subtitles
from curation_app.splits import ALL_TEST, deal
from curation_app.store.tables import CaseRow, ReleaseRow, State, VideoRow
from curation_app.workspace import Workspace
from inference.cases import Case, Provenance
from inference.datasets import SPLITS
from inference.errors import ReelproofError
from inference.fingerprints import fingerprint
from inference.subtitles.cues import as_srt, srt_name
from inference.whole_files import whole

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Release:
    name: str
    folder: Path
    accepted: int
    unreviewed: int
    splits: dict[str, int]
    kept_in_place: int
    """How many films stayed in the split that an earlier release gave them."""


def export(
    workspace: Workspace,
    name: str,
    out: Path,
    *,
    draft: bool = False,
    shares: Mapping[str, float] = ALL_TEST,
    resplit: bool = False,
    with_subtitles: bool = False,
) -> Release:
    """Write the accepted cases; a `draft` adds those still in review, marked so, and settles no film's split."""
    if not re.fullmatch(r"\w[\w .+-]{0,99}", name):
        raise ReelproofError(f"{name!r} cannot name a release. Use letters, digits, dots and hyphens, as in v1.0.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise ReelproofError(f"{out} already exists, and a release never overwrites. Choose another --out.")
    states = [State.ACCEPTED, *([State.OPEN, State.DISPUTED, State.UNPROBED] if draft else [])]
    with workspace.read() as session:
        rows = session.scalars(
            select(CaseRow).where(CaseRow.state.in_(states)).options(joinedload(CaseRow.video)).order_by(CaseRow.id)
        ).all()
        videos = {row.video.sha256: row.video for row in rows if row.video}
        cases, files = _released(session, rows, with_subtitles)
        settled = (
            {} if resplit else {_film(each): each.split for each in session.scalars(select(VideoRow)) if each.split}
        )
    if not cases:
        raise ReelproofError(
            "There are no cases to export. Mine some with `reelproof curate`, or bring some with `reelproof import`."
            if draft
            else "No case is accepted yet. Review some with `reelproof review`, or add --draft to export unreviewed"
            " ones."
        )

    films = [
        _film(row.video) if row.video else case.video_sha256 or case.video
        for row, case in zip(rows, cases, strict=True)
    ]
    splits, lines = deal(Counter(films), settled, shares), defaultdict(list)
    for film, case in zip(films, cases, strict=True):
        lines[splits[film]].append(json.dumps(case.record(), ensure_ascii=False) + "\n")
    files = {f"{split}.jsonl": "".join(lines[split]).encode() for split in SPLITS if split in lines} | files
    checksums = {path: hashlib.sha256(content).hexdigest() for path, content in files.items()}
    digest = checksums["test.jsonl"] if list(checksums) == ["test.jsonl"] else fingerprint(checksums)
    reviews = Counter(case.review for case in cases)
    manifest = {
        "format_version": FORMAT_VERSION,
        "name": name,
        "draft": draft,
        "cases": {"accepted": reviews["accepted"], "unreviewed": reviews["unreviewed"]},
        "kinds": dict(sorted(Counter(case.kind for case in cases).items())),
        "models": sorted({model for case in cases if case.provenance for model in case.provenance.models}),
        "videos": [
            {"name": video.name, "sha256": sha256, "duration": video.duration} | (video.catalog or {})
            for sha256, video in sorted(videos.items())
        ],
        "files": checksums,
    }
    with workspace.write() as session, whole(out.resolve()) as folder:
        if (earlier := session.get(ReleaseRow, name)) is None:
            session.add(ReleaseRow(name=name, digest=digest))
        elif earlier.digest != digest:
            raise ReelproofError(f"The release {name} was exported with other cases. Give this one a new name.")
        for video in () if draft else videos.values():
            session.get_one(VideoRow, video.id).split = splits[_film(video)]
        for path, content in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(content)
        (folder / "manifest.json").write_bytes(json.dumps(manifest, indent=2, ensure_ascii=False).encode() + b"\n")
    sizes = {split: len(lines[split]) for split in SPLITS if split in lines}
    return Release(name, out, reviews["accepted"], reviews["unreviewed"], sizes, len(settled.keys() & splits.keys()))


def _film(video: VideoRow) -> str:
    """Files that the catalogue gives one title and year are parts or copies of one film."""
    entry = video.catalog or {}
    return f"{entry['title'].casefold()} {entry['year']}" if entry.get("title") else video.sha256


def _released(session: Session, rows: Sequence[CaseRow], with_subtitles: bool) -> tuple[list[Case], dict[str, bytes]]:
    """The cases, and their subtitles: each film's on its own clock, and each scene's on a clock that starts with it."""
    cues, origin = cache(partial(cues_of, session)), cache(partial(mined_subtitles, session))
    cases, files = [], {}
    for row in rows:
        case, video = case_of(row), row.video
        fields: dict[str, object] = {"review": "accepted" if row.state == State.ACCEPTED else "unreviewed"}
        if video:
            fields["video_sha256"] = video.sha256
        if video and case.kind == "glvc" and origin(video.id):
            fields["provenance"] = (case.provenance or Provenance()).model_copy(update={"subtitles": origin(video.id)})
        if video and with_subtitles and cues(video.id):
            fields["subtitles"] = film = f"subtitles/{video.name}.srt"
            scene = {f"subtitles/{video.name}/{srt_name(case.window)}": case.window} if case.window else {}
            for path, span in ({film: (0.0, video.duration)} | scene).items():
                if path not in files:
                    files[path] = as_srt(cues(video.id), span).encode()
        cases.append(case.model_copy(update=fields))
    return cases, files
