"""The stages of a GLVC set: dialogue, scenes, faces, characters, and questions with clues."""

import math
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from curation_app.candidates import store_mined, under_review
from curation_app.characters import cast_of, regroup, store_tracks
from curation_app.dialogue import cues_of
from curation_app.jobs.plan import waiting_scenes
from curation_app.jobs.work import Done, Work, count, count_kept
from curation_app.scenes import store_scenes
from curation_app.store.tables import FailureRow, Json, SceneRow, VideoRow
from inference.cases import Case
from inference.concurrently import for_each
from inference.subtitles.cues import Cue
from inference.subtitles.finding import Subtitles, embedded_cues
from pipelines.describing.descriptions import Timeline, describe
from pipelines.dialogue.choosing import dialogue_of
from pipelines.faces.cast import Cast, Photo, read_cast
from pipelines.faces.tracking import find_tracks
from pipelines.ingest import Progress, SampledFrames
from pipelines.mining.glvc.by_llm import SceneMiner
from pipelines.mining.glvc.by_timeline import mine_scene
from pipelines.mining.glvc.scene import Scene
from pipelines.mining.llm.finishing import Mined, require_questions
from pipelines.mining.llm.notes import Notes, notes_from, take_notes
from pipelines.scenes.dividing import SHORTEST, find_scenes, looks_of
from pipelines.scenes.proposing import propose_changes


def dialogue(work: Work) -> Done:
    video, beside = work.video(), [Cue(*cue) for cue in work.row.cues]
    own = Subtitles("file", beside) if beside else Subtitles("embedded", embedded_cues(video))
    found = dialogue_of(
        video,
        own if own.cues else None,
        lambda: work.models.whisper,
        work.progress,
        check=work.settings.glvc.check_subtitles,
    )
    work.path()
    told = {
        "source": found.source,
        "cues": len(found.cues),
        "timing": found.fit and found.fit.verdict,
        "remark": found.remark,
    }
    remark = found.remark and f"{work.row.name}: {found.remark}."
    return Done(asdict(found), lambda _, video: count(video, {"subtitles": told}), remark)


def scenes(work: Work) -> Done:
    with work.workspace.read() as session:
        cues = [cue for cue in cues_of(session, work.row.id) if cue.start < work.row.duration]
    asking = work.settings.models.mining and work.row.duration >= 2 * SHORTEST
    proposed = propose_changes(cues, work.crew.miner, work.settings.wording) if asking else None
    looks = looks_of(SampledFrames(work.file("ingest")))
    found = find_scenes(
        work.row.duration, cues, lambda texts: work.models.sentences.of_texts(texts), work.shots, looks, proposed
    )

    def store(session: Session, video: VideoRow) -> None:
        store_scenes(work.workspace, session, video, found)
        count(video, {"divider": "local" if proposed is None else "llm"})

    return Done({"scenes": found}, store)


def faces(work: Work) -> Done:
    tracks = find_tracks(work.video(), work.models.faces, work.progress, work.shots)
    work.path()
    return Done({"tracks": len(tracks)}, lambda session, video: store_tracks(session, video.id, tracks))


def characters(work: Work) -> Done:
    photos = [Photo(name, Path(path)) for name, path in (work.row.cast or {}).get("photos", [])]
    cast = read_cast(photos, work.models.faces) if photos else Cast({}, {})

    def store(session: Session, video: VideoRow) -> None:
        regroup(session, video.id, cast.faces)
        count(video, {"cast": video.cast and video.cast["digest"]})
        session.execute(delete(FailureRow).where(FailureRow.video_id == video.id, FailureRow.stage == "cast"))
        for path, cause in cast.problems.items():
            session.merge(FailureRow(path=str(path), stage="cast", video_id=video.id, cause=cause))

    return Done({}, store, "\n".join(f"{path}: {cause}." for path, cause in cast.problems.items()))


def clues(work: Work) -> Done:
    with work.workspace.read() as session:
        spans = [row.span for row in waiting_scenes(session, work.row.id, work.task.key, work.settings)]
        cast, reviewed = cast_of(session, work.row.id), under_review(session, work.row.id)
    miner, film = "llm" if work.settings.models.mining else "timeline", work.film
    shares = dict.fromkeys(spans, 0.0)

    def mine(scene: Scene) -> tuple[Mined, Json]:
        def progress(share: float) -> None:
            shares[scene.span] = share
            work.progress(sum(shares.values()) / len(shares))

        progress(0.0)
        result = _mine_scene(work, scene, [case for case in reviewed if case.window == scene.span], progress)
        progress(1.0)
        return result

    at_once = math.ceil(work.crew.miner.concurrency / 2) if miner == "llm" else 1
    results = dict(zip(spans, for_each(mine, [Scene(film, span, cast) for span in spans], at_once), strict=True))
    work.models.forget(work.row.sha256)
    require_questions([mined for mined, _ in results.values()], work.settings.models.mining or miner)

    def store(session: Session, video: VideoRow) -> None:
        rows = session.scalars(select(SceneRow).where(SceneRow.video_id == video.id, ~SceneRow.dropped)).all()
        # A scene that a curator has changed meanwhile has another span, and waits for the next round.
        for row in rows:
            if row.span in results:
                mined, counts = results[row.span]
                store_mined(session, video.id, mined.candidates, row.span)
                row.mined, row.miner = work.task.key, miner
                row.counts = counts | {"unusable": Counter(mined.problems)}
        counted = [row.counts for row in rows if row.counts]
        count(video, {name: sum(each.get(name, 0) for each in counted) for name in ("events", "described")})
        count(
            video,
            {name: sum((Counter(each.get(name)) for each in counted), Counter()) for name in ("unused", "unusable")},
        )
        count_kept(session, video)

    return Done({"scenes": len(spans)}, store)


def _mine_scene(work: Work, scene: Scene, reviewed: list[Case], progress: Progress) -> tuple[Mined, Json]:
    settings, source = work.settings, replace(work.source, window=scene.span)
    models, describer = settings.models, work.chats[settings.models.describing]
    if all(event.filler for event in scene.events):
        return Mined([], []), {}
    told: Timeline | Notes | None = None
    if not models.mining or not work.crew.miner.frame_size:
        if models.describes_freely:
            told = take_notes(scene.film, scene.events, describer, settings.wording, progress)
        else:
            told = describe(scene.footage, scene.events, describer, progress)
    counts = told and {
        "starts": [event.start for event in told.events],
        "events": len(told.events),
        "described": len(told.descriptions),
        "unused": Counter(told.unused.values()),
    }
    if isinstance(told, Timeline) and not models.mining:
        return Mined(mine_scene(scene, told, source, settings.glvc.per_scene), []), counts or {}
    notes = notes_from(told, scene.film) if isinstance(told, Timeline) else told
    miner = SceneMiner(
        scene, source, work.crew, settings.wording, settings.glvc.frames_per_scene, notes.descriptions if notes else ()
    )
    return miner.mine(settings.glvc.per_scene, work.models.sentences.of_texts, reviewed), counts or {}
