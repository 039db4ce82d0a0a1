"""One round between a workspace and a server: pull, then push."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock
from sqlalchemy import select

from curation_app.label_studio.client import Server
from curation_app.label_studio.forms import ANSWER, FORMS
from curation_app.label_studio.home import OWN, home_of, media_root, running_login
from curation_app.label_studio.projects import project_for, projects_on
from curation_app.label_studio.pull import pull
from curation_app.label_studio.push import Need, adjust
from curation_app.label_studio.report import Report
from curation_app.label_studio.sharing import SharedFolder
from curation_app.store.migrating import lock
from curation_app.store.tables import CaseRow, State, VideoRow
from curation_app.workspace import Workspace
from inference.errors import ReelproofError

_RETRY_SECONDS = 300


class Sync:
    def __init__(
        self,
        workspace: Workspace,
        url: str | None = None,
        token: str | None = None,
        media_folder: Path | None = None,
        server_root: str | None = None,
        make_playable: Callable[[], object] = lambda: None,
    ) -> None:
        """With no `url`, the server is the workspace's own. Another gets media by upload, unless `media_folder` is its
        root of local files, which it knows as `server_root`."""
        self._workspace, self._make_playable = workspace, make_playable
        self._failed: dict[Need, float] = {}
        self._unplayable: set[int] = set()
        self._shared: SharedFolder | None = None
        if server_root and not media_folder:
            raise ReelproofError("--media-root needs --media-folder, the same folder as this machine sees it.")
        if media_folder and not (url and media_folder.is_dir()):
            raise ReelproofError("--media-folder must be a folder that exists, and goes with --url.")
        own = running_login(workspace.folder)
        if own and _plain(url or own.url) == _plain(own.url):
            self.server = Server(own.url, (url and token) or own.token, OWN)
            self._shared = SharedFolder(root := media_root(workspace.folder), str(root), links=True)
        elif not url:
            raise ReelproofError(
                "Label Studio is not running here. Start it with `reelproof label-studio serve`, or give --url."
            )
        elif not token:
            raise ReelproofError("--url needs a token. Copy one from Account & Settings into LABEL_STUDIO_API_KEY.")
        else:
            self.server = Server(url, token)
            if media_folder:
                self._shared = SharedFolder(media_folder, server_root or str(media_folder.resolve()))

    def prepare(self) -> None:
        """Make every step's project now, and not when its first task is due."""
        from curation_app.label_studio.media import relink
        from curation_app.review.verdicts import settle_waiting

        settle_waiting(self._workspace)
        with self._alone():
            # Label Studio lists the newest first.
            projects = {form: project_for(self._workspace, self.server, form) for form in reversed(FORMS.values())}
            if self._shared:
                self._shared.register(self.server, projects[ANSWER].remote_id)
                relink(self._workspace, self._shared)

    def run(self, report: Report | None = None) -> Report:
        """A `report` that is given keeps what was done before an error."""
        workspace, report = self._workspace, report or Report()
        with self._alone():
            if not (projects := projects_on(workspace, self.server)):
                self.server.call("GET", "current-user/whoami")
            for project in projects:
                pull(workspace, self.server, project, report)
            unsent, now = adjust(workspace, self.server, report), time.monotonic()
            if due := [need for need in unsent if self._failed.get(need, 0) <= now]:
                from curation_app.label_studio.sending import send

                self._copy_unplayable()
                failed = send(workspace, self.server, self._shared, due, report)
                self._failed |= dict.fromkeys(failed, time.monotonic() + _RETRY_SECONDS)
        return report

    def _copy_unplayable(self) -> None:
        lacking = select(VideoRow.id).join(CaseRow).where(VideoRow.playback.is_(None), CaseRow.state == State.OPEN)
        with self._workspace.read() as session:
            videos = set(session.scalars(lacking.distinct()))
        if videos - self._unplayable:
            self._unplayable |= videos
            self._make_playable()

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """Syncs take turns. Both locks end with their process, however that ends."""
        engine = self._workspace.engine
        with FileLock(home_of(self._workspace.folder) / "sync.lock"), engine.connect() as connection:
            lock(connection, "label studio")
            yield


def _plain(url: str) -> str:
    return url.rstrip("/").replace("//localhost", "//127.0.0.1")
