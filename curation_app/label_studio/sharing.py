"""A folder from which a server reads media."""

from dataclasses import dataclass
from pathlib import Path

from curation_app.label_studio.client import Declined, Server
from inference.errors import ReelproofError

# Label Studio serves only subfolders of its root.
SUBFOLDER = "reelproof"


@dataclass(frozen=True)
class SharedFolder:
    """A server's root of local files: `here` on this machine, and `there` on its own."""

    here: Path
    there: str
    links: bool = False
    """Whether the server can follow a link to a film, which saves a copy."""

    def register(self, server: Server, project: int | None) -> None:
        """The server serves no file that lacks a storage record. One record does for all projects."""
        (self.here / SUBFOLDER).mkdir(parents=True, exist_ok=True)
        path = f"{self.there.rstrip('/')}/{SUBFOLDER}"
        known = server.call("GET", "storages/localfiles/", params={"project": project})
        try:
            if not any(each["path"] == path for each in known):
                server.call("POST", "storages/localfiles/", json={"project": project, "path": path, "title": "Videos"})
        except Declined as error:
            raise ReelproofError(
                f"Label Studio cannot serve {path}. Start it with LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true and"
                f" LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT={self.there}, or correct --media-root. {error}"
            ) from error
