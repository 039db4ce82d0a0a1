"""Running one stage of one video: load its inputs, call the pipeline, store the result. Each can be run twice."""

import math
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from sqlalchemy import delete, func, select
from sqlalchemy.orm import Session, selectinload, undefer

from curation_app.candidates import case_of, store_mined, store_probes, under_review, unprobed
from curation_app.jobs.models import Models
from curation_app.jobs.plan import Stage, Task, file_name, stage_keys
from curation_app.library import file_of
from curation_app.settings import Settings
from curation_app.store.tables import CaseRow, Json, ResultRow, State, VideoRow
from curation_app.whole_files import whole
from curation_app.workspace import Workspace
from inference.concurrently import for_each
from inference.errors import AwaitingBatch, ReelproofError, VideoError
from inference.models.hosted.chat import HostedChat
from inference.subtitles import Cue
from inference.video.playable import write_playable
from inference.video.reader import Video
from pipelines.describing.descriptions import Timeline, describe
from pipelines.events import find_events
from pipelines.footage import Footage, embed_frames
from pipelines.ingest import Progress, SampledFrames, ingest
from pipelines.mining import timeline
from pipelines.mining.candidates import Source
from pipelines.mining.llm import miner as llm
from pipelines.mining.llm.notes import Film, Notes, notes_from, take_notes
from pipelines.mining.llm.repair import Crew, Workshop
from pipelines.probing import Probes, probe, tally
from pipelines.shots import Shot

_SECONDS_A_PART = 300


@dataclass(frozen=True)
class _Done:
    """A stage's result, and what else to write in the same transaction."""

    value: Json
    also: Callable[[Session, VideoRow], object] = lambda session, video: None


class StageRun:
    def __init__(
        self, workspace: Workspace, settings: Settings, models: Models, task: Task, progress: Progress
    ) -> None:
        self._workspace, self._settings, self._models = workspace, settings, models
        self._task, self._progress = task, progress
        with workspace.read() as session:
            loaded = [selectinload(VideoRow.locations), undefer(VideoRow.cues)]
            self._row = session.get_one(VideoRow, task.video_id, options=loaded)
        self._keys, self._chats = stage_keys(self._row.sha256, settings), models.chats(task.video_id)

    def run(self) -> list[str]:
        """Returns the cause for each call that got no reply. Raises AwaitingBatch while a provider has its calls."""
        began, stage = time.monotonic(), self._task.stage
        hosted = [chat for chat in self._chats.values() if isinstance(chat, HostedChat)]
        if [chat for chat in hosted if not chat.collect_batches()]:
            raise AwaitingBatch
        try:
            done: _Done = getattr(self, f"_{stage}")()
        except AwaitingBatch:
            for chat in hosted:
                chat.submit_batches()
            raise
        unanswered = [cause for chat in hosted for cause in chat.unanswered.values()]
        with self._workspace.write() as session:
            done.also(session, session.get_one(VideoRow, self._row.id, with_for_update=True))
            # A video has one set of candidates, so going back to earlier settings has to make theirs again.
            stale = {"describe": ["describe", "mine"], "mine": ["mine"]}.get(stage, [])
            session.execute(delete(ResultRow).where(ResultRow.video_id == self._row.id, ResultRow.stage.in_(stale)))
            result = {"value": done.value, "seconds": time.monotonic() - began, "complete": not unanswered}
            session.merge(ResultRow(key=self._task.key, video_id=self._row.id, stage=stage, **result))
        return unanswered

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
                space = self._models.image_text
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
        footage, model = self._footage, self._chats[self._settings.models.describing]
        events = find_events(footage.shots, footage.vectors, footage.filler)
        told: Timeline | Notes
        if self._settings.models.describes_freely:
            told = take_notes(self._film, events, model, self._settings.wording, self._progress)
        else:
            told = describe(footage, events, model, self._progress)
        counts = {"events": len(events), "described": len(told.descriptions), "unused": Counter(told.unused.values())}
        return _Done(TypeAdapter(type(told)).dump_python(told, mode="json"), lambda _, video: _count(video, counts))

    def _mine(self) -> _Done:
        models = self._settings.models
        names = sorted({_public(name) for name in [*models.chatting, models.image_text]})
        source = Source(f"videos/{self._row.name}", self._row.sha256, tuple(names))
        if models.mining:
            mined = self._mined_by_llm(source, models.mining, models.judge or models.mining)
        else:
            mined = llm.Mined(timeline.mine(self._footage, self._timeline(), source), [])

        def store(session: Session, video: VideoRow) -> None:
            store_mined(session, video.id, mined.candidates)
            standing = select(func.count()).where(CaseRow.video_id == video.id, CaseRow.state != State.DROPPED)
            _count(video, {"kept": session.scalar(standing)})
            _count(video, {"miner": "llm" if models.mining else "timeline", "unusable": Counter(mined.problems)})

        return _Done({"candidates": len(mined.candidates)}, store)

    def _mined_by_llm(self, source: Source, miner: str, judge: str) -> llm.Mined:
        settings = self._settings
        if settings.models.describes_freely:
            notes = TypeAdapter(Notes).validate_python(self._result("describe"))
        else:
            notes = notes_from(self._timeline(), self._film)
        with self._workspace.read() as session:
            reviewed = under_review(session, self._row.id)
        crew = Crew(self._chats[miner], self._chats[judge], [self._chats[name] for name in settings.models.guessers])
        workshop, embed = Workshop(self._film, source, crew, settings.wording), self._models.sentences.of_texts
        mined = llm.mine(workshop, notes.descriptions, settings.questions.per_family, embed, reviewed, self._progress)
        self._models.forget(self._row.sha256)
        if mined.problems and not mined.candidates:
            raise ReelproofError(f"{miner} wrote no question, since {Counter(mined.problems).most_common(1)[0][0]}")
        return mined

    def _probe(self) -> _Done:
        with self._workspace.read() as session:
            cases = {(row.id, row.version): case_of(row) for row in unprobed(session, self._row.id)}
        film, models = self._film, [self._chats[name] for name in self._settings.models.probing]
        # Each case makes 16 or more calls at once.
        at_once = max(math.ceil(model.concurrency / 4) for model in models)
        probes = for_each(
            lambda case: probe(case, film.video, film.footage, film.cues, models),
            list(cases.values()),
            at_once,
            self._progress,
        )
        found = dict(zip(cases, probes, strict=True))

        def store(session: Session, video: VideoRow) -> None:
            store_probes(session, found)
            probed = CaseRow.video_id == video.id, CaseRow.state != State.DROPPED, CaseRow.probes.is_not(None)
            rows = session.scalars(select(CaseRow).where(*probed))
            findings = tally((Probes.model_validate(row.probes), row.record["answer"]) for row in rows)
            _count(video, {"findings": findings})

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

    def _timeline(self) -> Timeline:
        return TypeAdapter(Timeline).validate_python(self._result("describe"))

    @cached_property
    def _film(self) -> Film:
        return Film(self._video(), self._row.sha256, self._footage, [Cue(*cue) for cue in self._row.cues])

    @cached_property
    def _footage(self) -> Footage:
        shots = [Shot(**shot) for shot in self._result("ingest")["shots"]]
        space = self._models.image_text
        return Footage(SampledFrames(self._file("ingest")), shots, *_load(self._file("embed")), space)


def _count(video: VideoRow, counts: Json) -> None:
    video.funnel = (video.funnel or {}) | counts


def _public(model: str) -> str:
    """A model's name as a release may give it: of a folder, only the last part."""
    model = model.removeprefix("local:")
    return Path(model).name if Path(model).is_dir() else model


def _save(path: Path, vectors: Any, filler: Any) -> None:
    with whole(path) as part, part.open("wb") as file:
        np.savez(file, vectors=vectors, filler=filler)


def _load(path: Path) -> tuple[Any, Any]:
    with np.load(path) as arrays:
        return arrays["vectors"], arrays["filler"]
