"""A video's dialogue in the store."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from curation_app.library import video_for
from curation_app.store.tables import Json, ResultRow, VideoRow
from curation_app.workspace import Workspace
from inference.cases import Case, MinedSubtitles
from inference.subtitles.cues import Cue


def checked_dialogue(session: Session, video_id: int) -> Json | None:
    """The result of its dialogue stage, which only a video mined for GLVC has."""
    return session.scalar(select(ResultRow.value).where(ResultRow.video_id == video_id, ResultRow.stage == "dialogue"))


def cues_of(session: Session, video_id: int) -> list[Cue]:
    """Its checked dialogue, or else the subtitles that lay beside it."""
    if (checked := checked_dialogue(session, video_id)) is not None:
        return [Cue(**cue) for cue in checked["cues"]]
    return [Cue(*cue) for cue in session.get_one(VideoRow, video_id).cues]


def cues_for(workspace: Workspace, case: Case) -> list[Cue] | None:
    with workspace.read() as session:
        video = video_for(session, case)
        return cues_of(session, video.id) if video else None


def mined_subtitles(session: Session, video_id: int) -> MinedSubtitles | None:
    if (checked := checked_dialogue(session, video_id)) is None:
        return None
    return MinedSubtitles(source=checked["source"], digest=checked["digest"], **(checked["fit"] or {}))
