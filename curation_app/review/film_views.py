"""What the curator's pages show of one film: its scenes, and its characters."""

from collections import Counter
from typing import Any

from sqlalchemy import select

from curation_app.characters import characters_of, track_of
from curation_app.dialogue import cues_of
from curation_app.review.tasks import film_of
from curation_app.scenes import scenes_of
from curation_app.store.tables import CaseRow, State, VerdictRow, VideoRow
from curation_app.workspace import Workspace
from inference.subtitles.cues import during
from pipelines.faces.characters import best_tracks
from pipelines.scenes.dividing import LONGEST, SHORTEST

_OPENING_LINES, _BEST_IMAGES = 3, 8


def scene_list(workspace: Workspace, video_id: int) -> dict[str, Any]:
    with workspace.read() as session:
        if (video := session.get(VideoRow, video_id)) is None:
            return {"scenes": []}
        scenes, cues = scenes_of(session, video_id), cues_of(session, video_id)
        standing = CaseRow.video_id == video_id, CaseRow.kind == "glvc", CaseRow.state != State.DROPPED
        cases = session.execute(
            select(CaseRow.record["window"], CaseRow.id.in_(select(VerdictRow.case_id))).where(*standing)
        ).all()
    counts = Counter((*(window or ()), reviewed) for window, reviewed in cases)
    spans = {scene.span for scene in scenes if not scene.dropped}
    return {
        "video": film_of(video),
        "kept": sum(reviewed and tuple(window or ()) not in spans for window, reviewed in cases),
        "scenes": [
            {
                "span": scene.span,
                "dropped": scene.dropped,
                "mined": scene.mined is not None,
                "cases": counts[*scene.span, False] + counts[*scene.span, True],
                "reviewed": counts[*scene.span, True],
                "odd_length": len(scenes) > 1 and not SHORTEST <= scene.end - scene.start <= LONGEST,
                "opening": " ".join(cue.text for cue in during(cues, scene.span)[:_OPENING_LINES]),
            }
            for scene in scenes
        ],
    }


def gallery(workspace: Workspace, video_id: int) -> dict[str, Any]:
    """Characters by their time on screen, each with its best images first."""
    characters = []
    with workspace.read() as session:
        for row in characters_of(session, video_id, whole=True):
            tracks = {track_of(each): each for each in row.tracks}
            best = [tracks[each] for each in best_tracks(list(tracks), _BEST_IMAGES)]
            characters.append(
                {
                    "id": row.id,
                    "name": row.name,
                    "label": row.label,
                    "seconds": sum(each.end - each.start for each in row.tracks),
                    "tracks": [{"id": each.id, "start": each.start} for each in dict.fromkeys([*best, *row.tracks])],
                }
            )
    return {"characters": sorted(characters, key=lambda each: -each["seconds"])}
