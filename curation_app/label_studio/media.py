"""Getting a task's video to the server. Its address says nothing of which part of which film it is."""

import shutil
from functools import cached_property
from pathlib import Path
from urllib.parse import urlsplit

from sqlalchemy import select

from curation_app.jobs.plan import file_for_review
from curation_app.label_studio.client import Declined, Server
from curation_app.label_studio.excerpt import Excerpt
from curation_app.label_studio.forms import ANSWER, MEDIA
from curation_app.label_studio.projects import project_for
from curation_app.label_studio.sharing import SUBFOLDER, SharedFolder
from curation_app.library import file_of
from curation_app.store.tables import StudioProjectRow, StudioUploadRow, VideoRow
from curation_app.workspace import Workspace
from inference.errors import ReelproofError, VideoError
from inference.fingerprints import fingerprint
from inference.whole_files import whole


class NoMedia(ReelproofError):
    """One video cannot be sent. The others still go."""


class Media:
    def __init__(self, workspace: Workspace, server: Server, shared: SharedFolder | None) -> None:
        self._workspace, self._server, self._shared = workspace, server, shared
        self._done: dict[tuple[int, Excerpt], str | NoMedia] = {}

    def address(self, video_id: int, excerpt: Excerpt) -> str:
        if (video_id, excerpt) not in self._done:
            try:
                self._done[video_id, excerpt] = urlsplit(self._server.url).path + self._deliver(video_id, excerpt)
            except NoMedia as problem:
                self._done[video_id, excerpt] = problem
        if isinstance(done := self._done[video_id, excerpt], NoMedia):
            raise done
        return done

    def _deliver(self, video_id: int, excerpt: Excerpt) -> str:
        with self._workspace.read() as session:
            video = session.get_one(VideoRow, video_id)
            source, film = file_of(video), file_for_review(self._workspace, video, "playable")
        path = film if excerpt == Excerpt(0.0, video.duration) else self._cut(video, source or film, excerpt)
        if path is None:
            raise NoMedia(f"{video.name} has moved, changed or cannot be played. Run `reelproof add` on its file.")
        name = _name(video, excerpt, path)
        if self._shared:
            _ = self._project
            _place(self._shared, path, name)
            return f"/data/local-files/?d={SUBFOLDER}/{name}"
        try:
            return self._upload(path, name)
        except Declined as error:
            raise NoMedia(
                f"{video.name} could not be uploaded. Raise the server's DATA_UPLOAD_MAX_MEMORY_SIZE, or use"
                f" --media-folder. {error}"
            ) from error

    def _cut(self, video: VideoRow, source: Path | None, excerpt: Excerpt) -> Path | None:
        path = self._workspace.derived(video.sha256, f"excerpt-{fingerprint(excerpt.start, excerpt.end)}.mp4")
        if source and not path.exists():
            from inference.video.playable import write_clip
            from inference.video.reader import Video

            try:
                with whole(path) as part:
                    write_clip(Video(source), (excerpt.start, excerpt.end), part)
            except VideoError as error:
                raise NoMedia(f"{video.name} could not be cut: {error}") from error
        return path if path.exists() else None

    @cached_property
    def _project(self) -> StudioProjectRow:
        """The project through which the server gives out the files."""
        project = project_for(self._workspace, self._server, ANSWER if self._shared else MEDIA)
        if self._shared:
            self._shared.register(self._server, project.remote_id)
        return project

    def _upload(self, path: Path, name: str) -> str:
        project = self._project
        with self._workspace.read() as session:
            if known := session.get(StudioUploadRow, (project.id, name)):
                return known.address
        with path.open("rb") as file:
            files, params = {"file": (name, file)}, {"commit_to_project": False}
            made = self._server.call("POST", f"projects/{project.remote_id}/import", files=files, params=params)
        stored = self._server.call("GET", f"import/file-upload/{made['file_upload_ids'][0]}")["file"]
        address = f"/data/upload/{project.remote_id}/{Path(urlsplit(stored).path).name}"
        with self._workspace.write() as session:
            session.add(StudioUploadRow(project_id=project.id, name=name, address=address))
        return address


def relink(workspace: Workspace, shared: SharedFolder) -> None:
    """Point the links to whole films at where the films are now."""
    with workspace.read() as session:
        for video in session.scalars(select(VideoRow)):
            if film := file_for_review(workspace, video, "playable"):
                name = _name(video, Excerpt(0.0, video.duration), film)
                if (shared.here / SUBFOLDER / name).is_symlink():
                    _place(shared, film, name)


def _name(video: VideoRow, excerpt: Excerpt, path: Path) -> str:
    suffix = ".webm" if path.suffix.lower() == ".webm" else ".mp4"
    return fingerprint(video.sha256, excerpt.start, excerpt.end) + suffix


def _place(shared: SharedFolder, path: Path, name: str) -> None:
    place = shared.here / SUBFOLDER / name
    if shared.links:
        inside = path.is_relative_to(shared.here.parent)
        # A link within the workspace is relative, so that it outlives a move.
        target = Path("..", "..", path.relative_to(shared.here.parent)) if inside else path
        if not place.is_symlink() or place.readlink() != target:
            place.unlink(missing_ok=True)
            place.symlink_to(target)
    elif not place.exists():
        with whole(place) as part:
            shutil.copyfile(path, part)
