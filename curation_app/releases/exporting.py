"""Writing a release: a folder that is whole or absent, and the same bytes for the same workspace."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import select
from sqlalchemy.orm import Session

from curation_app.releases import footage
from curation_app.releases.card import card_files
from curation_app.releases.contents import Choice, Contents, gather
from curation_app.releases.croissant import croissant
from curation_app.releases.harnesses import harness_files
from curation_app.releases.tables import as_csv, as_parquet
from curation_app.review.agreement import reviews
from curation_app.store.tables import ReleaseRow, VideoRow
from curation_app.workspace import Workspace
from inference.cases import Case
from inference.errors import ReelproofError
from inference.fingerprints import file_sha256, fingerprint
from inference.held_back import on_clip, without_answer
from inference.json_lines import as_lines
from inference.manifests import FORMAT_VERSION, MANIFEST, Manifest
from inference.whole_files import whole


@dataclass(frozen=True)
class Extras:
    """None of these changes what a release's name stands for."""

    licence: str | None = None
    answers: Path | None = None
    """A file for the test split's answers, which the release then lacks."""
    videos: bool = False
    clips: bool = False


@dataclass(frozen=True)
class Release:
    name: str
    folder: Path
    accepted: int
    unreviewed: int
    withdrawn: int
    splits: dict[str, int]
    kept_in_place: int
    without_key: int
    without_video: int


def export(
    workspace: Workspace,
    name: str,
    out: Path,
    choice: Choice | None = None,
    extras: Extras | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Release:
    """A draft settles no film's split. `progress` counts the videos and clips."""
    choice, extras = choice or Choice(), extras or Extras()
    _check_places(name, out, extras.answers)
    contents = gather(workspace, choice)
    if extras.answers and "test" not in contents.splits:
        raise ReelproofError("This release has no test split, so there are no answers to hold back.")
    lines = {split: as_lines(case.record() for case in cases) for split, cases in contents.splits.items()}
    digest = _digest({f"{split}.jsonl": each for split, each in lines.items()} | contents.subtitles)
    with workspace.read() as session:
        _check_name(session, name, digest)
    placed, media = footage.placed(contents, extras.videos, extras.clips)
    if media:
        lines = {split: as_lines(case.record() for case in cases) for split, cases in placed.splits.items()}
    public, answers = placed, lines.get("test", b"")
    if extras.answers:
        public = replace(placed, splits=placed.splits | {"test": list(map(without_answer, placed.splits["test"]))})
        lines["test"] = as_lines(case.record() for case in public.splits["test"])
    manifest = _manifest(name, contents, choice, extras.licence, _sha256(answers) if extras.answers else None)
    files = {f"{split}.jsonl": each for split, each in lines.items()} | contents.subtitles
    for split, cases in public.splits.items():
        files |= _other_forms(split, cases)
    files |= harness_files(manifest, public)
    files |= card_files(manifest, contents, reviews(workspace), workspace.review.reviews, media.keys())
    checksums = {path: _sha256(content) for path, content in files.items()}
    files["croissant.json"] = croissant(manifest, checksums)
    checksums["croissant.json"] = _sha256(files["croissant.json"])
    with (
        whole(out.resolve()) as folder,
        whole(extras.answers.resolve()) if extras.answers else nullcontext() as answers_file,
    ):
        for path, content in files.items():
            _made_room(folder / path).write_bytes(content)
        for done, (path, write) in enumerate(media.items()):
            progress(done, len(media))
            write(_made_room(folder / path))
            checksums[path] = file_sha256(folder / path)
        manifest.files = dict(sorted(checksums.items()))
        (folder / MANIFEST).write_bytes(manifest.as_bytes())
        if answers_file:
            answers_file.write_bytes(answers)
        _check_places(name, out, extras.answers)
        _settle(workspace, name, digest, {} if choice.draft else contents.split_of, choice.resplit)
    counts = manifest.cases["accepted"], manifest.cases["unreviewed"], len(manifest.withdrawn)
    cases = contents.cases
    lacking = sum(not case.key_text for case in cases), sum(case.video_sha256 not in contents.videos for case in cases)
    return Release(name, out, *counts, manifest.splits, contents.kept_in_place, *lacking)


def _check_places(name: str, out: Path, answers: Path | None) -> None:
    if not re.fullmatch(r"\w[\w .+-]{0,99}", name):
        raise ReelproofError(f"{name!r} cannot name a release. Use letters, digits, dots and hyphens, as in v1.0.")
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise ReelproofError(f"{out} already exists, and a release never overwrites. Choose another --out.")
    if answers and answers.resolve().is_relative_to(out.resolve()):
        raise ReelproofError(f"{answers} would be published with the release. Keep the answers outside {out}.")
    if answers and answers.exists():
        raise ReelproofError(f"{answers} already exists, and is never overwritten. Name a new file for the answers.")


def _check_name(session: Session, name: str, digest: str) -> None:
    if (earlier := session.get(ReleaseRow, name)) and earlier.digest != digest:
        raise ReelproofError(f"The release {name} was exported with other cases. Give this one a new name.")


def _settle(workspace: Workspace, name: str, digest: str, splits: Mapping[str, str], resplit: bool) -> None:
    """Just before the folder appears. After a kill in between, the same command writes the same release."""
    with workspace.write() as session:
        _check_name(session, name, digest)
        session.merge(ReleaseRow(name=name, digest=digest))
        for video in session.scalars(select(VideoRow).with_for_update()) if splits else ():
            split = splits.get(video.sha256, video.split)
            if video.split not in (None, split) and not resplit:
                raise ReelproofError(f"Another export has just put {video.name} in {video.split}. Export again.")
            video.split = split


def _digest(files: Mapping[str, bytes]) -> str:
    """What a name stands for. Workspaces store it, so its recipe cannot change."""
    checksums = {path: _sha256(content) for path, content in files.items()}
    return checksums["test.jsonl"] if list(checksums) == ["test.jsonl"] else fingerprint(checksums)


def _manifest(name: str, contents: Contents, choice: Choice, licence: str | None, held_back: str | None) -> Manifest:
    cases = contents.cases
    states = Counter(case.review for case in cases)
    return Manifest(
        format_version=FORMAT_VERSION,
        name=name,
        draft=choice.draft,
        cases={"accepted": states["accepted"], "unreviewed": states["unreviewed"]},
        kinds=dict(sorted(Counter(case.kind for case in cases).items())),
        models=sorted({model for case in cases if case.provenance for model in case.provenance.models}),
        splits={split: len(own) for split, own in contents.splits.items()},
        licence=licence,
        held_back=held_back,
        withdrawn=contents.withdrawn,
        videos=list(contents.videos.values()),
        files={},
    )


def _other_forms(split: str, cases: list[Case]) -> dict[str, bytes]:
    files = {f"parquet/{split}.parquet": as_parquet(cases), f"csv/{split}.csv": as_csv(cases)}
    if cut := [on_clip(case).record() for case in cases if case.clip_path]:
        files[f"clips/{split}.jsonl"] = as_lines(cut)
    return files


def _made_room(path: Path) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
