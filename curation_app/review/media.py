"""The routes that serve a workspace's videos by range, and what goes with them. No path comes from a request, and an
annotator gets a whole film only once a step has shown it to them."""

import io
import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from PIL import Image
from sqlalchemy import select
from sqlalchemy.orm import Session
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from curation_app.candidates import case_of
from curation_app.dialogue import cues_of
from curation_app.jobs.plan import file_for_review
from curation_app.review.viewing import salient_clip
from curation_app.scenes import scenes_of
from curation_app.store.tables import CaseRow, ExposureRow, ResultRow, TrackRow, VideoRow
from curation_app.workspace import Workspace
from inference.errors import VideoError
from inference.spans import Span, spread
from inference.subtitles.cues import as_srt, srt_name
from inference.video.playable import write_clip
from inference.video.reader import Video
from inference.whole_files import whole
from pipelines.ingest import SampledFrames

_THUMBNAILS, _LONGEST_STEPPING = 12, 20.0
_KEEP = {"Cache-Control": "private, max-age=86400"}
_LARGEST_ID = 2**31


class _Media:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._cutting = workspace, threading.Lock()

    def film(self, request: Request) -> Response:
        with self._film(request) as (_, video):
            path = self._file(video, "playable")
        return FileResponse(
            path, media_type="video/webm" if path.suffix.lower() == ".webm" else "video/mp4", headers=_KEEP
        )

    def thumbnails(self, request: Request) -> Response:
        with self._film(request) as (_, video):
            frames, span = SampledFrames(self._file(video, "ingest")), _span(request, video)
        pictures = frames.thumbnails([min(int(time), len(frames) - 1) for time in spread(span, _THUMBNAILS)])
        width, height = pictures[0].size
        joined, jpeg = Image.new("RGB", (width * len(pictures), height)), io.BytesIO()
        for place, picture in enumerate(pictures):
            joined.paste(picture, (place * width, 0))
        joined.save(jpeg, "JPEG", quality=85)
        return Response(jpeg.getvalue(), media_type="image/jpeg", headers=_KEEP)

    def marks(self, request: Request) -> Response:
        """The film's cues, and when its events begin."""
        with self._film(request) as (session, video):
            told = session.scalar(
                select(ResultRow.value).where(ResultRow.video_id == video.id, ResultRow.stage == "describe")
            )
            events = [each["start"] for each in (told or {}).get("events", [])]
            events = events or [
                at for each in scenes_of(session, video.id) for at in (each.counts or {}).get("starts", [each.start])
            ]
            return JSONResponse(
                {"cues": [(*cue.span, cue.text) for cue in cues_of(session, video.id)], "events": events}
            )

    def frame_times(self, request: Request) -> Response:
        with self._film(request) as (_, video):
            path, (start, end) = self._file(video, "playable"), _span(request, video)
        return JSONResponse(Video(path).frame_times((start, min(end, start + _LONGEST_STEPPING))), headers=_KEEP)

    def subtitles(self, request: Request) -> Response:
        with self._film(request) as (session, video):
            span = _span(request, video)
            saved = {"Content-Disposition": f'attachment; filename="{srt_name(span)}"'}
            return Response(as_srt(cues_of(session, video.id), span), media_type="text/plain", headers=saved)

    def clip(self, request: Request) -> Response:
        """Step 1's clip is a file of its own, which tells nothing of where in the film it lies."""
        with self._workspace.read() as session:
            row = session.get(CaseRow, min(request.path_params["case"], _LARGEST_ID))
            current = row and row.version == request.path_params["version"]
            if not (row and current and row.video and (span := salient_clip(case_of(row), row.video.duration))):
                raise HTTPException(404)
            source = self._file(row.video, "playable")
            path = self._workspace.derived(row.video.sha256, f"clips/{span[0]:.3f}-{span[1]:.3f}.mp4")
        if not path.exists():
            with self._cutting:
                _cut(source, span, path)
        return FileResponse(path, media_type="video/mp4", headers={"Cache-Control": "private, no-cache"})

    def face(self, request: Request) -> Response:
        if not request.state.person.curator:
            raise HTTPException(403)
        with self._workspace.read() as session:
            jpeg = session.scalar(
                select(TrackRow.portrait).where(TrackRow.id == min(request.path_params["track"], _LARGEST_ID))
            )
        if jpeg is None:
            raise HTTPException(404)
        return Response(jpeg, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=600"})

    @contextmanager
    def _film(self, request: Request) -> Iterator[tuple[Session, VideoRow]]:
        person = request.state.person
        with self._workspace.read() as session:
            video = session.scalar(select(VideoRow).where(VideoRow.sha256 == request.path_params["sha256"]))
            seen = video and session.get(ExposureRow, (person.name, video.id))
            if video is None or not (person.curator or (seen and seen.watched)):
                raise HTTPException(404)
            yield session, video

    def _file(self, video: VideoRow, stage: Literal["playable", "ingest"]) -> Path:
        if (path := file_for_review(self._workspace, video, stage)) is None:
            raise HTTPException(404)
        return path


def media_routes(workspace: Workspace) -> list[Route]:
    media = _Media(workspace)
    return [
        Route("/films/{sha256}", media.film),
        Route("/films/{sha256}/thumbnails", media.thumbnails),
        Route("/films/{sha256}/marks", media.marks),
        Route("/films/{sha256}/frames", media.frame_times),
        Route("/films/{sha256}/subtitles", media.subtitles),
        Route("/clips/{case:int}/{version:int}", media.clip),
        Route("/faces/{track:int}", media.face),
    ]


def _cut(source: Path, span: Span, path: Path) -> None:
    try:
        if not path.exists():
            with whole(path) as part:
                write_clip(Video(source), span, part)
    except VideoError as error:
        raise HTTPException(404) from error


def _span(request: Request, video: VideoRow) -> Span:
    try:
        start, end = float(request.query_params.get("start", 0)), float(request.query_params.get("end", video.duration))
    except ValueError:
        start = end = math.nan
    if not start <= end:
        raise HTTPException(400, "start and end are seconds, in order.")
    return min(max(0.0, start), video.duration), min(max(0.0, end), video.duration)
