"""Removing a video with all that came from it, and clearing what can be made again."""

import shutil
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from curation_app.jobs.workers import under_way
from curation_app.label_studio.home import media_root
from curation_app.library import file_of
from curation_app.store.tables import BatchRow, CallRow, CaseRow, LocationRow, RemovedRow, VerdictRow, VideoRow
from curation_app.workspace import Workspace
from inference.errors import ReelproofError

_REMADE = ("ingest-*", "embed-*", "playable-*", "excerpt-*", "clips")


@dataclass(frozen=True)
class Doomed:
    id: int
    name: str
    cases: int
    verdicts: int


def video_named(workspace: Workspace, name: str) -> Doomed:
    """By its name in the workspace, its checksum, or a path that it was added from."""
    path = Path(name).parent.resolve() / Path(name).name
    at_path = VideoRow.id.in_(sa.select(LocationRow.video_id).where(LocationRow.path == str(path)))
    with workspace.read() as session:
        videos = session.scalars(
            sa.select(VideoRow).where((VideoRow.name == name) | (VideoRow.sha256 == name) | at_path)
        )
        match videos.all():
            case [video]:
                own = sa.select(sa.func.count()).select_from(CaseRow).where(CaseRow.video_id == video.id)
                return Doomed(video.id, video.name, session.scalar(own) or 0, session.scalar(own.join(VerdictRow)) or 0)
            case []:
                raise ReelproofError(f"The workspace has no video named {name}.")
            case several:
                listed = " or ".join(f"{video.name} ({video.sha256})" for video in several)
                raise ReelproofError(f"{name} could be {listed}. Name it by its checksum.")


def remove_video(workspace: Workspace, video_id: int) -> None:
    """Its file is not touched. What it cost still counts towards the budget, and its checksum keeps its split."""
    working = under_way(workspace)
    with workspace.write() as session:
        video = session.get_one(VideoRow, video_id, with_for_update=True)
        if video.name in working or session.scalar(
            sa.select(BatchRow.id).where(BatchRow.video_id == video_id).limit(1)
        ):
            raise ReelproofError(f"{video.name} is being mined, or waits for a batch. Remove it once that has ended.")
        # Files first: after a kill, the same command then still finds the video.
        derived = workspace.derived(video.sha256, "")
        own = [derived, *(Path(location.path).resolve() for location in video.locations)]
        links = [path for path in media_root(workspace.folder).glob("*/*") if path.is_symlink()]
        _delete([link for link in links if any(map(link.resolve().is_relative_to, own))])
        _delete([derived])
        if video.split:
            session.merge(RemovedRow(sha256=video.sha256, split=video.split))
        session.execute(sa.update(CallRow).where(CallRow.video_id == video_id).values(video_id=None))
        _delete_with_dependants(session, VideoRow.metadata.tables["videos"], VideoRow.id == video_id)
    if workspace.engine.dialect.name == "sqlite":
        # Deleted rows would stay in the file's free pages and in its log, faces among them.
        with closing(workspace.engine.raw_connection()) as connection:
            connection.cursor().executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")


def _delete_with_dependants(session: Session, table: sa.Table, rows: sa.ColumnElement[bool]) -> None:
    for other in reversed(table.metadata.sorted_tables):
        for key in other.foreign_keys:
            if key.column.table is table:
                _delete_with_dependants(session, other, key.parent.in_(sa.select(key.column).where(rows)))
    session.execute(sa.delete(table).where(rows))


def clear_derived(workspace: Workspace) -> int:
    """Of the videos whose file is still there, since the others' could not be made again. Returns the bytes freed."""
    if under_way(workspace):
        raise ReelproofError("Mining is under way, and needs these files. Clear them once it has ended.")
    with workspace.read() as session:
        folders = [workspace.derived(each.sha256, "") for each in session.scalars(sa.select(VideoRow)) if file_of(each)]
    return _delete([path for folder in folders for pattern in _REMADE for path in folder.glob(pattern)])


def clear_cache(replies: bool) -> int:
    from inference.cache import cache_folder

    return _delete([cache_folder() / name for name in ("media", *["replies"] * replies)])


def _delete(paths: Iterable[Path]) -> int:
    freed = 0
    for path in paths:
        if path.is_dir() and not path.is_symlink():
            freed += sum(each.lstat().st_size for each in path.rglob("*") if each.is_file())
            shutil.rmtree(path)
        elif path.is_symlink() or path.exists():
            freed += path.lstat().st_size
            path.unlink()
    return freed
