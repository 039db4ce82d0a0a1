"""What a curator brings beside the films: a catalogue, and cast photos."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from curation_app.store.tables import Json, VideoRow
from curation_app.workspace import Workspace
from inference.fingerprints import file_sha256, fingerprint
from pipelines.catalog import Catalog
from pipelines.faces.cast import cast_photos, require_photos


@dataclass(frozen=True)
class FilmFacts:
    catalog: Json | None = None
    cast: Json | None = None


def read_facts(films: Sequence[Path], catalog: Path | None, cast: Path | None) -> list[FilmFacts]:
    """Read before any film is added, so that a mistake in them changes nothing."""
    listed, digest, facts = catalog and Catalog(catalog), cache(file_sha256), []
    for film in films:
        entry, photos = listed and listed.entry_for(film), cast_photos(cast, film, films) if cast else []
        pictured = {
            "photos": [[photo.name, str(photo.path.absolute())] for photo in photos],
            "digest": fingerprint([(photo.name, digest(photo.path)) for photo in photos]),
        }
        facts.append(FilmFacts(asdict(entry) if entry else None, pictured if photos else None))
    require_photos(cast, any(each.cast for each in facts))
    return facts


def store_facts(workspace: Workspace, video_id: int, facts: FilmFacts) -> None:
    """What is not given this time stays as it was."""
    with workspace.write() as session:
        video = session.get_one(VideoRow, video_id)
        video.catalog, video.cast = facts.catalog or video.catalog, facts.cast or video.cast
