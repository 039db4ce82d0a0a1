"""A video's scenes in the store, and a curator's changes to them. A change redoes only the scenes that it touches, and
never touches a case that has a verdict."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from curation_app.candidates import drop_orphans
from curation_app.dialogue import cues_of
from curation_app.store.tables import ResultRow, SceneRow, VideoRow
from curation_app.workspace import Workspace
from inference.cases import Seconds, TimeSpan
from inference.errors import ReelproofError
from inference.spans import Span, clock
from inference.subtitles.cues import as_srt, srt_name
from inference.whole_files import write_whole
from pipelines.scenes.boundaries import Boundaries

SHORTEST_BY_HAND, SNAP = 10.0, 3.0


class SceneEdit(BaseModel):
    """It names its scene by span, so a double press or an old tab changes nothing. `merge` joins the scene with the
    next, and `move` moves the boundary between them."""

    video: int
    scene: TimeSpan
    action: Literal["merge", "split", "move", "drop", "restore"]
    time: Seconds = 0


def scenes_of(session: Session, video_id: int) -> list[SceneRow]:
    return list(session.scalars(select(SceneRow).where(SceneRow.video_id == video_id).order_by(SceneRow.start)))


def unmined(workspace: Workspace) -> set[tuple[int, Span]]:
    """The scenes that wait for their questions, each with its video."""
    with workspace.read() as session:
        rows = session.scalars(select(SceneRow).where(SceneRow.mined.is_(None), ~SceneRow.dropped))
        return {(row.video_id, row.span) for row in rows}


def boundaries_of(session: Session, video: VideoRow) -> Boundaries:
    ingested = session.scalar(
        select(ResultRow.value).where(ResultRow.video_id == video.id, ResultRow.stage == "ingest")
    )
    cuts = [shot["start"] for shot in (ingested or {}).get("shots", [])]
    return Boundaries(video.duration, cues_of(session, video.id), cuts)


def store_scenes(workspace: Workspace, session: Session, video: VideoRow, spans: Sequence[Span]) -> None:
    """A model's division. It never replaces one that a curator has corrected."""
    rows = scenes_of(session, video.id)
    if not any(row.edited for row in rows):
        for row in rows:
            if row.span not in spans:
                session.delete(row)
        known = {row.span for row in rows}
        session.add_all(
            SceneRow(video_id=video.id, start=start, end=end) for start, end in spans if (start, end) not in known
        )
    _settle(workspace, session, video)


def edit_scene(workspace: Workspace, edit: SceneEdit) -> str:
    """Returns a sentence on what was done."""
    with workspace.write() as session:
        video, rows = session.get(VideoRow, edit.video, with_for_update=True), scenes_of(session, edit.video)
        at = next((at for at, row in enumerate(rows) if row.span == edit.scene), None)
        if video is None or at is None:
            raise ReelproofError("That scene has changed meanwhile. This is how it stands now.")
        row, following = rows[at], next(iter(rows[at + 1 :]), None)
        time = boundaries_of(session, video).snapped(edit.time, SNAP)
        if edit.action in {"drop", "restore"}:
            row.dropped = edit.action == "drop"
            _reshape(row, row.span, anew=row.dropped)
            outcome = "Dropped." if row.dropped else "Restored."
        elif edit.action == "split":
            _check_room(row.start, time, row.end)
            session.add(SceneRow(video_id=video.id, start=time, end=row.end, dropped=row.dropped, edited=True))
            _reshape(row, (row.start, time))
            outcome = f"Split at {clock(time)}."
        elif following is None:
            raise ReelproofError("The last scene ends with the film.")
        elif edit.action == "merge":
            _reshape(row, (row.start, following.end))
            row.dropped = row.dropped and following.dropped
            session.delete(following)
            outcome = "Merged."
        else:
            if time == row.end:
                return "The boundary is where it was, since it keeps to a cut and out of the cues."
            _check_room(row.start, time, following.end)
            _reshape(row, (row.start, time))
            _reshape(following, (time, following.end))
            outcome = f"Moved to {clock(time)}."
        _settle(workspace, session, video)
        return outcome


def _check_room(start: float, time: float, end: float) -> None:
    if not start + SHORTEST_BY_HAND <= time <= end - SHORTEST_BY_HAND:
        raise ReelproofError(f"A boundary at {clock(time)} would leave a scene of under {SHORTEST_BY_HAND:.0f} s.")


def _reshape(row: SceneRow, span: Span, *, anew: bool = True) -> None:
    row.start, row.end, row.edited = *span, True
    if anew:
        row.mined = row.counts = None


def _settle(workspace: Workspace, session: Session, video: VideoRow) -> None:
    """Bring the candidates and the scenes' subtitle files in line with the scenes."""
    live = [row.span for row in scenes_of(session, video.id) if not row.dropped]
    drop_orphans(session, video.id, set(live))
    cues, folder = cues_of(session, video.id), workspace.derived(video.sha256, "scenes")
    texts = {folder / srt_name(span): as_srt(cues, span) for span in live}
    for path in set(folder.glob("*.srt")) - texts.keys():
        path.unlink()
    for path, text in texts.items():
        write_whole(path, text)
