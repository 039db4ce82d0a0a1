"""What a stage is handed: its video, its models, and the results of the stages before it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import func, select
from sqlalchemy.orm import Session, selectinload, undefer

from curation_app.dialogue import cues_of
from curation_app.jobs.models import Models
from curation_app.jobs.plan import Stage, Task, file_name, keys_of
from curation_app.library import file_of
from curation_app.settings import Settings
from curation_app.store.tables import CaseRow, Json, ResultRow, State, VideoRow
from curation_app.workspace import Workspace
from inference.errors import VideoError
from inference.video.reader import Video
from pipelines.film import Film
from pipelines.footage import Footage
from pipelines.ingest import Progress, SampledFrames
from pipelines.mining.candidates import Source
from pipelines.mining.llm.repair import Crew
from pipelines.shots import Shot


@dataclass(frozen=True)
class Done:
    """A stage's result, what else to write in the same transaction, and anything to tell the curator."""

    value: Json
    also: Callable[[Session, VideoRow], object] = lambda session, video: None
    remark: str = ""


class Work:
    def __init__(
        self, workspace: Workspace, settings: Settings, models: Models, task: Task, progress: Progress
    ) -> None:
        self.workspace, self.settings, self.models, self.task, self.progress = (
            workspace,
            settings,
            models,
            task,
            progress,
        )
        with workspace.read() as session:
            loaded = [selectinload(VideoRow.locations), undefer(VideoRow.cues)]
            self.row = session.get_one(VideoRow, task.video_id, options=loaded)
        self.keys, self.chats = keys_of(self.row, settings), models.chats(task.video_id)

    def path(self) -> Path:
        """Also called after decoding, so that nothing is kept from a file that changed meanwhile."""
        if (path := file_of(self.row)) is None:
            raise VideoError("its file was moved, changed or deleted; add it again from where it is now")
        return path

    def video(self) -> Video:
        return Video(self.path())

    def file(self, stage: Stage) -> Path:
        return self.workspace.derived(self.row.sha256, file_name(stage, self.keys[stage]))

    def result(self, stage: Stage) -> Json:
        with self.workspace.read() as session:
            return session.get_one(ResultRow, self.keys[stage]).value

    @property
    def shots(self) -> list[Shot]:
        return [Shot(**shot) for shot in self.result("ingest")["shots"]]

    @cached_property
    def film(self) -> Film:
        footage = Footage(
            SampledFrames(self.file("ingest")), self.shots, *load_vectors(self.file("embed")), self.models.image_text
        )
        with self.workspace.read() as session:
            return Film(self.video(), self.row.sha256, footage, cues_of(session, self.row.id))

    @property
    def source(self) -> Source:
        models = self.settings.models
        names = sorted({_public(name) for name in [*models.chatting, models.image_text]})
        return Source(f"videos/{self.row.name}", self.row.sha256, tuple(names))

    @property
    def crew(self) -> Crew:
        models = self.settings.models
        assert models.mining and models.judge
        return Crew(self.chats[models.mining], self.chats[models.judge], [self.chats[name] for name in models.guessers])


def count(video: VideoRow, counts: Json) -> None:
    video.funnel = (video.funnel or {}) | counts


def count_kept(session: Session, video: VideoRow) -> None:
    standing = select(func.count()).where(CaseRow.video_id == video.id, CaseRow.state != State.DROPPED)
    count(video, {"kept": session.scalar(standing)})


def load_vectors(path: Path) -> tuple[Any, Any]:
    with np.load(path) as arrays:
        return arrays["vectors"], arrays["filler"]


def _public(model: str) -> str:
    """A model's name as a release may give it: of a folder, only the last part."""
    model = model.removeprefix("local:")
    return Path(model).name if Path(model).is_dir() else model
