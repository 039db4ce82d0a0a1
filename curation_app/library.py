"""The workspace's videos: adding them, and finding their files again."""

from collections.abc import Collection, Iterable
from dataclasses import astuple, dataclass
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from curation_app.store.tables import FailureRow, LocationRow, RemovedRow, VideoRow
from curation_app.workspace import Workspace
from inference.cases import Case
from inference.errors import ReelproofError, VideoError
from inference.fingerprints import file_sha256
from inference.subtitles.cues import digest_of
from inference.subtitles.finding import subtitles_beside
from inference.subtitles.reading import read_subtitles
from inference.video.files import SUFFIXES, videos_under


@dataclass(frozen=True)
class Added:
    """`video_id` is None if the file is no usable video. `problem` may also be about its subtitles."""

    path: Path
    video_id: int | None
    new: bool = False
    problem: str | None = None


def video_files(paths: Iterable[Path], workspace: Path) -> list[Path]:
    """The files named, and the videos in the folders named, except those that the workspace made."""
    found: dict[Path, None] = {}
    for path in paths:
        if not path.exists():
            raise ReelproofError(f"{path}: no such file or folder")
        inside = videos_under(path) if path.is_dir() else [path]
        found |= {
            each.absolute(): None
            for each in inside
            if not each.resolve().is_relative_to(workspace.resolve() / "derived")
        }
    if not found:
        raise ReelproofError(
            f"No videos were found. Reelproof looks for files that end in {', '.join(sorted(SUFFIXES))}."
        )
    return list(found)


def add_video(workspace: Workspace, path: Path, *, to_mine: bool = True) -> Added:
    """Content that is already known only gains a location. A failure is recorded, not raised."""
    path = path.parent.resolve() / path.name
    try:
        video_id, new = _register(workspace, path, to_mine)
    except (VideoError, OSError) as error:
        cause = cause_of(error, path)
        with workspace.write() as session:
            session.merge(FailureRow(path=_storable(path), stage="add", cause=cause))
        return Added(path, None, problem=f"{_storable(path)}: {cause}")
    return Added(path, video_id, new, _attach_subtitles(workspace, video_id, path))


def set_kind(workspace: Workspace, kind: str, videos: Collection[int] | None = None) -> None:
    """Have these videos, or all, mined for this kind of set from now on. Cases of another kind stay."""
    with workspace.write() as session:
        for video in session.scalars(select(VideoRow)):
            if videos is None or video.id in videos:
                video.kind = kind


def cause_of(error: Exception, path: Path) -> str:
    """An error's message without the file's name, which is shown beside it."""
    return (error.strerror if isinstance(error, OSError) else None) or str(error).removeprefix(f"{path}: ")


def file_of(video: VideoRow) -> Path | None:
    """A file that still holds this video."""
    return next((Path(location.path) for location in video.locations if _unchanged(location)), None)


def video_for(session: Session, case: Case) -> VideoRow | None:
    """A case's video: by checksum if it has one, or else the only one at a path that ends like the case's."""
    if case.video_sha256:
        return session.scalar(select(VideoRow).where(VideoRow.sha256 == case.video_sha256.lower()))
    parts = Path(case.video.replace("\\", "/")).parts
    namesakes = [
        location
        for location in session.scalars(
            select(LocationRow).where(LocationRow.path.endswith(parts[-1] if parts else "/", autoescape=True))
        )
        if Path(location.path).parts[-1:] == parts[-1:]
    ]
    for fitting in ([each for each in namesakes if Path(each.path).parts[-len(parts) :] == parts], namesakes):
        if len({location.video_id for location in fitting}) == 1:
            return fitting[0].video
    return None


def file_for(workspace: Workspace, case: Case) -> Path | None:
    with workspace.read() as session:
        video = video_for(session, case)
        return file_of(video) if video else None


def _storable(path: Path) -> str:
    return str(path).encode(errors="backslashreplace").decode()


def _unchanged(location: LocationRow) -> bool:
    try:
        stat = Path(location.path).stat()
    except OSError:
        return False
    return (stat.st_size, stat.st_mtime_ns) == (location.size, location.modified_ns)


def _register(workspace: Workspace, path: Path, to_mine: bool) -> tuple[int, bool]:
    if _storable(path) != str(path):
        raise VideoError("its name is not valid Unicode; rename it")
    with workspace.read() as session:
        location = session.get(LocationRow, str(path))
        sha256 = location.video.sha256 if location and _unchanged(location) else None
    stat = path.stat()
    fresh = None if sha256 else _inspect(path)
    with workspace.write() as session:
        video = session.scalar(select(VideoRow).where(VideoRow.sha256 == (fresh.sha256 if fresh else sha256)))
        new = video is None
        if video is None:
            assert fresh is not None
            video = fresh
            if session.scalar(select(VideoRow.id).where(VideoRow.name == video.name)):
                video.name = f"{path.stem}-{video.sha256[:8]}{path.suffix}"
            video.kind = session.scalar(select(VideoRow.kind).order_by(VideoRow.id.desc()).limit(1)) or "smme"
            video.split = session.scalar(select(RemovedRow.split).where(RemovedRow.sha256 == video.sha256))
            session.add(video)
            session.flush()
        video.to_mine = video.to_mine or to_mine
        session.merge(LocationRow(path=str(path), video_id=video.id, size=stat.st_size, modified_ns=stat.st_mtime_ns))
        session.execute(delete(FailureRow).where(FailureRow.path == str(path), FailureRow.stage == "add"))
        return video.id, new


def _inspect(path: Path) -> VideoRow:
    from inference.video.playable import plays_in_browser
    from inference.video.reader import Video

    video = Video(path)
    return VideoRow(
        sha256=file_sha256(path),
        name=path.name,
        duration=video.duration,
        width=video.width,
        height=video.height,
        playback="source" if plays_in_browser(video) else None,
    )


def _attach_subtitles(workspace: Workspace, video_id: int, path: Path) -> str | None:
    """Subtitles that cannot be read are a failure of their own; the video is mined without them."""
    subtitles, cues, problem = subtitles_beside(path), None, None
    try:
        cues = read_subtitles(subtitles) if subtitles else None
    except ReelproofError as error:
        problem = str(error)
    with workspace.write() as session:
        session.execute(delete(FailureRow).where(FailureRow.video_id == video_id, FailureRow.stage == "subtitles"))
        if problem:
            cause = problem.removeprefix(str(subtitles)).lstrip(":, ")
            session.merge(FailureRow(path=str(subtitles), stage="subtitles", video_id=video_id, cause=cause))
        if cues is not None:
            video = session.get_one(VideoRow, video_id)
            video.cues, video.cues_digest = [list(astuple(cue)) for cue in cues], digest_of(cues)
    return problem
