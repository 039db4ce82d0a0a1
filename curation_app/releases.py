"""Writing a release: a folder that is whole or absent, and the same bytes for the same cases."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import joinedload

from curation_app.candidates import case_of
from curation_app.store.tables import CaseRow, ReleaseRow, State
from curation_app.whole_files import whole
from curation_app.workspace import Workspace
from inference.cases import Case
from inference.errors import ReelproofError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Release:
    name: str
    folder: Path
    accepted: int
    unreviewed: int


def export(workspace: Workspace, name: str, out: Path, *, draft: bool = False) -> Release:
    """Write the accepted cases; a `draft` adds those still in review, marked so."""
    if not re.fullmatch(r"\w[\w .+-]{0,99}", name):
        raise ReelproofError(f"{name!r} cannot name a release. Use letters, digits, dots and hyphens, as in v1.0.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise ReelproofError(f"{out} already exists, and a release never overwrites. Choose another --out.")
    states = [State.ACCEPTED, *([State.OPEN, State.DISPUTED, State.UNPROBED] if draft else [])]
    with workspace.read() as session:
        rows = session.scalars(
            select(CaseRow).where(CaseRow.state.in_(states)).options(joinedload(CaseRow.video)).order_by(CaseRow.id)
        ).all()
        cases = [_released(row) for row in rows]
        videos = {row.video.sha256: row.video for row in rows if row.video}
    if not cases:
        raise ReelproofError(
            "There are no cases to export. Mine some with `reelproof curate`, or bring some with `reelproof import`."
            if draft
            else "No case is accepted yet. Review some with `reelproof review`, or add --draft to export unreviewed"
            " ones."
        )

    lines = "".join(json.dumps(case.record(), ensure_ascii=False) + "\n" for case in cases).encode()
    reviews = Counter(case.review for case in cases)
    manifest = {
        "format_version": FORMAT_VERSION,
        "name": name,
        "draft": draft,
        "cases": {"accepted": reviews["accepted"], "unreviewed": reviews["unreviewed"]},
        "kinds": dict(sorted(Counter(case.kind for case in cases).items())),
        "models": sorted({model for case in cases if case.provenance for model in case.provenance.models}),
        "videos": [
            {"name": video.name, "sha256": sha256, "duration": video.duration}
            for sha256, video in sorted(videos.items())
        ],
        "files": {"test.jsonl": (digest := hashlib.sha256(lines).hexdigest())},
    }
    with workspace.write() as session, whole(out.resolve()) as folder:
        if (earlier := session.get(ReleaseRow, name)) is None:
            session.add(ReleaseRow(name=name, digest=digest))
        elif earlier.digest != digest:
            raise ReelproofError(f"The release {name} was exported with other cases. Give this one a new name.")
        folder.mkdir()
        (folder / "test.jsonl").write_bytes(lines)
        (folder / "manifest.json").write_bytes(json.dumps(manifest, indent=2, ensure_ascii=False).encode() + b"\n")
    return Release(name, out, reviews["accepted"], reviews["unreviewed"])


def _released(row: CaseRow) -> Case:
    case = case_of(row)
    review = "accepted" if row.state == State.ACCEPTED else "unreviewed"
    return case.model_copy(
        update={"review": review, "video_sha256": row.video.sha256 if row.video else case.video_sha256}
    )
