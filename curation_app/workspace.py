"""A workspace: a store, and a folder of what was derived from the videos."""

from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy.orm import Session, sessionmaker

from curation_app.store.database import STORE, connect, database_url
from inference.errors import ReelproofError

if TYPE_CHECKING:
    from curation_app.settings import Review


class Workspace:
    def __init__(self, folder: str | Path, *, create: bool = False) -> None:
        self.folder = Path(folder).resolve()
        if not create and not self.exists(self.folder):
            raise ReelproofError(
                f"There is no workspace in {folder}. Start one with `reelproof curate VIDEOS`, or name one with"
                " --workspace."
            )
        if self.folder.is_file():
            raise ReelproofError(f"{folder} is a file. A workspace is a folder; name one with --workspace.")
        self.folder.mkdir(parents=True, exist_ok=True)
        self.engine = connect(database_url(self.folder), self.folder)
        self._writing = sessionmaker(self.engine.execution_options(writing=True), expire_on_commit=False)

    @staticmethod
    def exists(folder: Path) -> bool:
        return database_url(folder).get_backend_name() != "sqlite" or (folder / STORE).is_file()

    @cached_property
    def review(self) -> "Review":
        """The settings of review, as they were when first needed."""
        from curation_app.settings import read_settings

        return read_settings(self.folder).review

    def read(self) -> Session:
        return Session(self.engine)

    def write(self) -> AbstractContextManager[Session]:
        """A transaction that commits when its block ends."""
        return self._writing.begin()

    def derived(self, sha256: str, name: str) -> Path:
        """The place of a file made from a video. All of them can be made again."""
        return self.folder / "derived" / sha256[:24] / name
