"""The routes that serve a workspace's videos, by range, and their thumbnails."""

import io
from pathlib import Path

from PIL import Image
from sqlalchemy import select
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from curation_app.jobs.plan import Stage, file_name, stage_keys
from curation_app.library import file_of
from curation_app.settings import Settings
from curation_app.store.tables import VideoRow
from curation_app.workspace import Workspace
from inference.spans import spread
from pipelines.ingest import SampledFrames

_THUMBNAILS = 12
_KEEP = {"Cache-Control": "private, max-age=86400"}


def media_routes(workspace: Workspace) -> list[Route]:
    def find(request: Request, stage: Stage) -> tuple[Path, float]:
        with workspace.read() as session:
            video = session.scalar(select(VideoRow).where(VideoRow.sha256 == request.path_params["sha256"]))
            if video is None:
                raise HTTPException(404)
            made = workspace.derived(video.sha256, file_name(stage, stage_keys(video.sha256, Settings())[stage]))
            path = file_of(video) if stage == "playable" and video.playback == "source" else made
            if path is None or not path.exists():
                raise HTTPException(404)
            return path, video.duration

    def film(request: Request) -> Response:
        path, _ = find(request, "playable")
        return FileResponse(
            path, media_type="video/webm" if path.suffix.lower() == ".webm" else "video/mp4", headers=_KEEP
        )

    def strip(request: Request) -> Response:
        archive, duration = find(request, "ingest")
        pictures = SampledFrames(archive).thumbnails([int(time) for time in spread((0, duration), _THUMBNAILS)])
        width, height = pictures[0].size
        joined, jpeg = Image.new("RGB", (width * len(pictures), height)), io.BytesIO()
        for place, picture in enumerate(pictures):
            joined.paste(picture, (place * width, 0))
        joined.save(jpeg, "JPEG", quality=85)
        return Response(jpeg.getvalue(), media_type="image/jpeg", headers=_KEEP)

    return [Route("/films/{sha256}", film), Route("/films/{sha256}/thumbnails", strip)]
