"""Running one stage of one video: load its inputs, call the pipeline, store the result. Each can be run twice."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import select
from sqlalchemy.orm import Session, selectinload, undefer

from curation_app.candidates import case_of, store_mined, store_probes, unprobed
from curation_app.jobs.plan import Stage, Task, file_name, stage_keys
from curation_app.library import file_of
from curation_app.settings import Settings
from curation_app.store.tables import CaseRow, Json, ReplyRow, ResultRow, VideoRow
from curation_app.whole_files import whole
from curation_app.workspace import Workspace
from inference.errors import VideoError
from inference.models.cached import CachedChat
from inference.models.chat import ChatModel, load_chat_model
from inference.models.image_text import ImageTextSpace, Siglip
from inference.subtitles import Cue
from inference.video.playable import write_playable
from inference.video.reader import Video
from pipelines.describing.descriptions import Timeline, describe
from pipelines.events import find_events
from pipelines.footage import Footage, embed_frames
from pipelines.ingest import Progress, SampledFrames, ingest
from pipelines.mining.timeline import mine
from pipelines.probing import Probes, probe, tally
from pipelines.shots import Shot

_TIMELINE = TypeAdapter(Timeline)
_SECONDS_A_PART = 300


@dataclass(frozen=True)
class Loaders:
    """How models are loaded by name. The defaults load each once."""

    chat: Callable[[str], ChatModel] = field(default_factory=lambda: cache(load_chat_model))
    image_text: Callable[[str], ImageTextSpace] = field(default_factory=lambda: cache(Siglip))


@dataclass(frozen=True)
class _Done:
    """A stage's result, and what else to write in the same transaction."""

    value: Json
    also: Callable[[Session, VideoRow], object] = lambda session, video: None


class _Replies:
    def __init__(self, workspace: Workspace, video_id: int) -> None:
        self._workspace, self._video_id = workspace, video_id

    def get(self, key: str) -> Any | None:
        with self._workspace.read() as session:
            return session.scalar(select(ReplyRow.value).where(ReplyRow.key == key))

    def __setitem__(self, key: str, value: Any) -> None:
        with self._workspace.write() as session:
            session.merge(ReplyRow(key=key, video_id=self._video_id, value=value))


class StageRun:
    def __init__(
        self, workspace: Workspace, settings: Settings, loaders: Loaders, task: Task, progress: Progress
    ) -> None:
        self._workspace, self._models, self._loaders = workspace, settings.models, loaders
        self._task, self._progress = task, progress
        with workspace.read() as session:
            self._row = session.get_one(
                VideoRow, task.video_id, options=[selectinload(VideoRow.locations), undefer(VideoRow.cues)]
            )
        self._keys = stage_keys(self._row.sha256, settings)

    def run(self) -> None:
        began = time.monotonic()
        done: _Done = getattr(self, f"_{self._task.stage}")()
        with self._workspace.write() as session:
            done.also(session, session.get_one(VideoRow, self._row.id, with_for_update=True))
            seconds = time.monotonic() - began
            session.merge(
                ResultRow(
                    key=self._task.key, video_id=self._row.id, stage=self._task.stage, value=done.value, seconds=seconds
                )
            )

    def _playable(self) -> _Done:
        with whole(self._file("playable")) as part:
            write_playable(self._video(), part, self._progress)
            self._source()
        return _Done({}, lambda _, video: setattr(video, "playback", "copy"))

    def _ingest(self) -> _Done:
        with whole(self._file("ingest")) as part:
            shots = ingest(self._video(), part, self._progress)
            self._source()
        return _Done({"shots": [asdict(shot) for shot in shots]})

    def _embed(self) -> _Done:
        """In parts, so that an interruption of a long film loses little."""
        frames, path = SampledFrames(self._file("ingest")), self._file("embed")
        count = len(frames)
        parts = {start: path.with_suffix(f".{start}.npz") for start in range(0, count, _SECONDS_A_PART)}
        for start, part in parts.items():
            if not part.exists():
                seconds = range(start, min(count, start + _SECONDS_A_PART))
                space = self._loaders.image_text(self._models.image_text)
                vectors, filler = embed_frames(frames, seconds, space, lambda second: self._progress(second / count))
                _save(part, vectors, filler)
        loaded = [_load(part) for part in parts.values()]
        _save(
            path, np.concatenate([vectors for vectors, _ in loaded]), np.concatenate([filler for _, filler in loaded])
        )
        for part in parts.values():
            part.unlink()
        return _Done({})

    def _describe(self) -> _Done:
        footage = self._footage
        events = find_events(footage.shots, footage.vectors, footage.filler)
        timeline = describe(footage, events, self._chat(self._models.describing), self._progress)
        counts = {
            "events": len(events),
            "described": len(timeline.descriptions),
            "unused": Counter(timeline.unused.values()),
        }
        return _Done(
            _TIMELINE.dump_python(timeline, mode="json"),
            lambda _, video: setattr(video, "funnel", (video.funnel or {}) | counts),
        )

    def _mine(self) -> _Done:
        timeline = _TIMELINE.validate_python(self._result("describe"))
        models = sorted(set(self._models.model_dump().values()))
        candidates = mine(
            self._footage, timeline, f"videos/{self._row.name}", self._row.sha256, [_public(name) for name in models]
        )

        def store(session: Session, video: VideoRow) -> None:
            store_mined(session, video.id, candidates)
            video.funnel = (video.funnel or {}) | {"mined": True}

        return _Done({"candidates": len(candidates)}, store)

    def _probe(self) -> _Done:
        with self._workspace.read() as session:
            cases = {(row.id, row.version): case_of(row) for row in unprobed(session, self._row.id)}
        model, cues = self._chat(self._models.probing), [Cue(*cue) for cue in self._row.cues]
        found: dict[tuple[int, int], Probes] = {}
        for name, case in cases.items():
            found[name] = probe(case, self._video(), self._footage, cues, model)
            self._progress(len(found) / len(cases))

        def store(session: Session, video: VideoRow) -> None:
            store_probes(session, found)
            rows = session.scalars(select(CaseRow).where(CaseRow.video_id == video.id, CaseRow.probes.is_not(None)))
            findings = tally((Probes.model_validate(row.probes), row.record["answer"]) for row in rows)
            video.funnel = (video.funnel or {}) | {"findings": findings}

        return _Done({"probed": len(found)}, store)

    def _source(self) -> Path:
        """Also called after decoding, so that nothing is kept from a file that changed meanwhile."""
        if (path := file_of(self._row)) is None:
            raise VideoError("its file was moved, changed or deleted; add it again from where it is now")
        return path

    def _video(self) -> Video:
        return Video(self._source())

    def _file(self, stage: Stage) -> Path:
        return self._workspace.derived(self._row.sha256, file_name(stage, self._keys[stage]))

    def _result(self, stage: Stage) -> Json:
        with self._workspace.read() as session:
            return session.get_one(ResultRow, self._keys[stage]).value

    def _chat(self, name: str) -> ChatModel:
        return CachedChat(name, self._loaders.chat, _Replies(self._workspace, self._row.id))

    @cached_property
    def _footage(self) -> Footage:
        shots = [Shot(**shot) for shot in self._result("ingest")["shots"]]
        space = self._loaders.image_text(self._models.image_text)
        return Footage(SampledFrames(self._file("ingest")), shots, *_load(self._file("embed")), space)


def _public(model: str) -> str:
    """A model's name as a release may give it: of a folder, only the last part."""
    return Path(model).name if Path(model).is_dir() else model


def _save(path: Path, vectors: Any, filler: Any) -> None:
    with whole(path) as part, part.open("wb") as file:
        np.savez(file, vectors=vectors, filler=filler)


def _load(path: Path) -> tuple[Any, Any]:
    with np.load(path) as arrays:
        return arrays["vectors"], arrays["filler"]
