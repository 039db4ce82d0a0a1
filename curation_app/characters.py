"""A video's characters in the store, and a curator's changes to them. What a person has settled, no model undoes."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import numpy as np
from pydantic import BaseModel, Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload, undefer

from curation_app.scenes import scenes_of
from curation_app.store.tables import CharacterRow, TrackRow, VideoRow
from curation_app.workspace import Workspace
from inference.errors import ReelproofError
from inference.models.image_text import Vectors
from inference.spans import Span, overlaps
from pipelines.faces.characters import Character, find_characters, name_of
from pipelines.faces.track import Track, box_overlap

_WHOLE = undefer(TrackRow.vector), undefer(TrackRow.portrait)
_SAME_PLACE = 0.5


class CharacterEdit(BaseModel):
    """`name` names one character, `merge` joins several, `split` makes tracks a character of their own, and `dismiss`
    takes tracks out of the gallery."""

    video: int
    action: Literal["name", "merge", "split", "dismiss"]
    characters: list[int] = []
    tracks: list[int] = []
    name: str = Field(default="", max_length=100)


def characters_of(
    session: Session, video_id: int, *, whole: bool = False, window: Span | None = None
) -> list[CharacterRow]:
    """All the characters, each with all its tracks or those in a `window`."""
    within = (TrackRow.start < window[1], TrackRow.end > window[0]) if window else ()
    tracks = selectinload(CharacterRow.tracks.and_(*within) if within else CharacterRow.tracks).options(
        *(_WHOLE if whole else ())
    )
    rows = select(CharacterRow).where(CharacterRow.video_id == video_id).options(tracks)
    return list(session.scalars(rows.order_by(CharacterRow.number)))


def cast_of(session: Session, video_id: int) -> list[Character]:
    return [Character(row.name, [*map(track_of, row.tracks)]) for row in characters_of(session, video_id, whole=True)]


def track_of(row: TrackRow) -> Track:
    boxes = [(second, tuple(box)) for second, box in row.boxes]
    return Track(
        (row.start, row.end), boxes, row.quality, np.frombuffer(row.vector, np.float16).astype(np.float32), row.portrait
    )


def store_tracks(session: Session, video_id: int, tracks: Sequence[Track]) -> None:
    """Replace a video's tracks. A face at the same time and place as one that a person has placed takes its place."""
    earlier = session.scalars(select(TrackRow).where(TrackRow.video_id == video_id)).all()
    placed: dict[int, list[tuple[list[float], TrackRow]]] = {}
    for row in earlier:
        for second, box in row.boxes if row.dismissed or (row.character and row.character.edited) else ():
            placed.setdefault(second, []).append((box, row))
    for track in tracks:
        same = (
            row
            for second, box in track.boxes
            for old, row in placed.get(second, [])
            if box_overlap(box, old) > _SAME_PLACE
        )
        heir = next(same, None)
        session.add(
            TrackRow(
                video_id=video_id,
                character_id=heir and heir.character_id,
                dismissed=bool(heir and heir.dismissed),
                start=track.span[0],
                end=track.span[1],
                quality=track.quality,
                boxes=track.boxes,
                vector=track.vector.astype(np.float16).tobytes(),
                portrait=track.portrait,
            )
        )
    for row in earlier:
        session.delete(row)
    _drop_empty(session, video_id)


def regroup(session: Session, video_id: int, cast: Mapping[str, Vectors]) -> None:
    """Group and name the tracks that no person has placed."""
    rows = session.scalars(
        select(TrackRow).where(TrackRow.video_id == video_id).options(*_WHOLE).order_by(TrackRow.id)
    ).all()
    settled = [each for each in characters_of(session, video_id) if each.edited]
    for each in settled:
        name = each.name or name_of([*map(track_of, each.tracks)], cast)
        each.name = name if each.name or all(other.name != name for other in settled) else None
    free = {track_of(row): row for row in rows if not row.dismissed and row.character not in settled}
    for row in free.values():
        row.character = None
    numbers = (number for number in range(1, len(rows) + 2) if all(each.number != number for each in settled))
    for found in find_characters(list(free), cast):
        character = next((each for each in settled if found.name and each.name == found.name), None)
        character = character or CharacterRow(video_id=video_id, number=next(numbers), name=found.name)
        session.add(character)
        character.tracks += [free[track] for track in found.tracks]
    _drop_empty(session, video_id)
    _reopen_scenes(session, video_id, rows)


def edit_characters(workspace: Workspace, edit: CharacterEdit) -> str:
    """Returns a sentence on what was done."""
    with workspace.write() as session:
        session.get(VideoRow, edit.video, with_for_update=True)
        everyone = characters_of(session, edit.video)
        chosen = [each for each in everyone if each.id in edit.characters]
        tracks = [track for each in everyone for track in each.tracks if track.id in edit.tracks]
        if len(chosen) < len(set(edit.characters)) or len(tracks) < len(set(edit.tracks)) or not (chosen or tracks):
            raise ReelproofError("Those faces have changed meanwhile. This is how they stand now.")
        touched = [*tracks, *(track for each in chosen for track in each.tracks)]
        for track in touched:
            assert track.character
            track.character.edited = True
        if edit.action == "name" and len(chosen) == 1:
            outcome = _name(chosen[0], " ".join(edit.name.split()), everyone)
        elif edit.action == "merge" and chosen[1:]:
            outcome = _merge(chosen)
        elif edit.action == "split" and tracks:
            highest = session.scalar(select(func.max(CharacterRow.number)).where(CharacterRow.video_id == edit.video))
            session.add(new := CharacterRow(video_id=edit.video, number=(highest or 0) + 1, edited=True, tracks=tracks))
            outcome = f"Split off as {new.label}."
        elif edit.action == "dismiss":
            for track in touched:
                track.character, track.dismissed = None, True
            outcome = "Removed."
        else:
            raise ReelproofError("Name one character, merge two or more, or split off some faces.")
        _drop_empty(session, edit.video)
        _reopen_scenes(session, edit.video, touched)
        return outcome


def _name(character: CharacterRow, name: str, everyone: Sequence[CharacterRow]) -> str:
    for other in everyone:
        if other is not character and name and other.label.casefold() == name.casefold():
            raise ReelproofError(f"{other.label} is already a character. If this is the same person, merge the two.")
    character.name = name or None
    return f"Named {character.label}."


def _merge(characters: Sequence[CharacterRow]) -> str:
    """The name that stays is that of the named character who is seen most."""
    kept = max(characters, key=lambda each: (each.name is not None, len(each.tracks), -each.number))
    for track in [track for each in characters for track in each.tracks]:
        track.character = kept
    return f"Merged into {kept.label}."


def _drop_empty(session: Session, video_id: int) -> None:
    session.flush()
    session.expire_all()
    for each in session.scalars(
        select(CharacterRow).where(CharacterRow.video_id == video_id, ~CharacterRow.tracks.any())
    ).all():
        session.delete(each)


def _reopen_scenes(session: Session, video_id: int, tracks: Iterable[TrackRow]) -> None:
    """The timeline miner's keys rest on who is who. A language model's do not, and would have to be paid for again."""
    spans = [(track.start, track.end) for track in tracks]
    for scene in scenes_of(session, video_id):
        if scene.miner == "timeline" and any(overlaps(scene.span, span) for span in spans):
            scene.mined = None
