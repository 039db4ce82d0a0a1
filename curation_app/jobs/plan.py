"""Which stages a workspace still lacks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from curation_app.candidates import unprobed
from curation_app.library import file_of
from curation_app.settings import Settings
from curation_app.store.tables import CaseRow, ResultRow, SceneRow, VideoRow
from curation_app.workspace import Workspace
from inference.fingerprints import fingerprint
from inference.models.defaults import NO_FACES

Stage = Literal[
    "playable", "ingest", "embed", "describe", "mine", "dialogue", "scenes", "faces", "characters", "clues", "probe"
]
Goal = Literal["mine", "review"]

# Raise a stage's version when its results change. That redoes it and the stages after it.
VERSIONS: dict[Stage, int] = dict.fromkeys(get_args(Stage), 1)
FILES: dict[Stage, str] = {"playable": "mp4", "ingest": "zip", "embed": "npz"}
DOINGS: dict[str, str] = {
    "ingest": "finding shots",
    "embed": "comparing frames",
    "describe": "describing events",
    "mine": "writing questions",
    "dialogue": "listening to the dialogue",
    "scenes": "finding scenes",
    "faces": "finding faces",
    "characters": "grouping characters",
    "clues": "writing questions with clues",
    "playable": "making a playable copy",
    "probe": "probing questions",
}
_ORDER: list[Stage] = [
    "ingest",
    "dialogue",
    "scenes",
    "faces",
    "characters",
    "embed",
    "describe",
    "mine",
    "clues",
    "probe",
]


@dataclass(frozen=True)
class Task:
    video_id: int
    name: str
    duration: float
    stage: Stage
    key: str


def stage_keys(sha256: str, settings: Settings) -> dict[Stage, str]:
    """A stage's key is made of its version, its settings and the key of the stage before it."""
    keys: dict[Stage, str] = {"playable": fingerprint("playable", VERSIONS["playable"], sha256)}
    models, before = settings.models, sha256
    chain: dict[Stage, object] = {
        "ingest": None,
        "embed": models.image_text,
        "describe": [settings.identity(models.describing)],
        "mine": None,
        "probe": settings.identity(*models.probing),
    }
    if models.describes_freely:
        chain["describe"] = [chain["describe"], settings.wording.system, settings.wording.texts["describe.txt"]]
    if models.mining:
        crew = settings.identity(models.mining, models.judge, *models.guessers)
        chain["mine"] = [crew, settings.wording.smme_texts, settings.questions.model_dump(), settings.sentences]
    for stage, setting in chain.items():
        keys[stage] = before = fingerprint(stage, VERSIONS[stage], setting, before)
    return keys


def glvc_keys(video: VideoRow, settings: Settings) -> dict[Stage, str]:
    """The stages of a GLVC set. A change of scenes or characters is no part of the key of `clues`: it marks the scenes
    that it touches instead."""
    keys, models, glvc = stage_keys(video.sha256, settings), settings.models, settings.glvc

    def key(stage: Stage, *parts: object) -> None:
        keys[stage] = fingerprint(stage, VERSIONS[stage], *parts)

    divider = writer = None
    if models.mining:
        texts = settings.wording.texts
        divider = [settings.identity(models.mining), texts["system.txt"], texts["scenes.txt"]]
        crew = settings.identity(models.mining, models.judge, *models.guessers)
        writer = [crew, settings.wording.glvc_texts, settings.questions.language, glvc.frames_per_scene]
    key("dialogue", video.sha256, video.cues_digest, models.speech, glvc.check_subtitles)
    key("scenes", keys["ingest"], keys["dialogue"], settings.sentences, divider)
    key("faces", video.sha256, settings.face_weights)
    key("characters", keys["faces"], video.cast and video.cast["digest"])
    key("clues", keys["describe"], keys["dialogue"], glvc.per_scene, writer)
    return keys


def keys_of(video: VideoRow, settings: Settings) -> dict[Stage, str]:
    return glvc_keys(video, settings) if video.kind == "glvc" else stage_keys(video.sha256, settings)


def waiting_scenes(session: Session, video_id: int, key: str, settings: Settings) -> list[SceneRow]:
    """The scenes that lack questions under this key. Leaving out --llm is no request to replace what it made."""
    scenes = select(SceneRow).where(SceneRow.video_id == video_id, ~SceneRow.dropped).order_by(SceneRow.start)
    return [
        scene
        for scene in session.scalars(scenes)
        if scene.mined != key and not (scene.mined and scene.miner == "llm" and settings.models.mining is None)
    ]


def wants_faces(workspace: Workspace, settings: Settings) -> bool:
    """Whether a film has faces to be found or named. With no face model named, those found by another will do."""
    named = "faces" in settings.models.model_fields_set
    with workspace.read() as session:
        videos = session.scalars(select(VideoRow).where(VideoRow.to_mine, VideoRow.kind == "glvc"))
        return settings.models.faces != NO_FACES and any(
            named or (video.funnel or {}).get("cast", "") != (video.cast and video.cast["digest"])
            for video in videos
            if not settings.filters(video.catalog)
        )


def runs_elsewhere(stage: Stage, settings: Settings) -> bool:
    """Whether a stage only waits for hosted models, and so leaves the processor to another."""
    models = settings.models
    needed: dict[Stage, Sequence[str | None]] = {
        "describe": [models.describing],
        "mine": [models.mining, *models.guessers],
        "scenes": [models.mining],
        "clues": [models.mining, *models.guessers],
        "probe": models.probing,
    }
    return stage in needed and set(needed[stage]) <= set(models.hosted)


def file_name(stage: Stage, key: str) -> str:
    return f"{stage}-{key[:12]}.{FILES[stage]}"


def file_for_review(workspace: Workspace, video: VideoRow, stage: Literal["playable", "ingest"]) -> Path | None:
    """The film as a browser plays it, or its sampled frames, if that is there. Neither depends on any setting."""
    if stage == "playable" and video.playback == "source":
        return file_of(video)
    made = workspace.derived(video.sha256, file_name(stage, stage_keys(video.sha256, Settings())[stage]))
    return made if made.exists() else None


def plan(workspace: Workspace, settings: Settings, goal: Goal, video_id: int | None = None) -> list[Task]:
    """The missing stages, video by video. Short videos come first, so that review can begin soon."""
    videos = select(VideoRow).order_by(VideoRow.duration, VideoRow.id)
    with workspace.read() as session:
        return [
            task
            for video in session.scalars(videos if video_id is None else videos.where(VideoRow.id == video_id))
            for task in _missing(workspace, session, video, settings, goal)
        ]


def _missing(workspace: Workspace, session: Session, video: VideoRow, settings: Settings, goal: Goal) -> list[Task]:
    keys = keys_of(video, settings)
    done = set(session.scalars(select(ResultRow.key).where(ResultRow.video_id == video.id)))

    def lacks(stage: Stage) -> bool:
        gone = stage in FILES and not workspace.derived(video.sha256, file_name(stage, keys[stage])).exists()
        return gone or keys[stage] not in done

    stages: list[Stage] = []
    if goal == "mine":
        # Leaving out --llm is no request to replace what it made.
        kept = (video.funnel or {}).get("miner") == "llm" and settings.models.mining is None
        if video.to_mine and video.kind == "glvc":
            stages = [] if settings.filters(video.catalog) else _missing_for_glvc(session, video, settings, keys, lacks)
        elif video.to_mine and not kept:
            stages = ["describe", "mine"] if lacks("describe") else ["mine"] if lacks("mine") else []
        if stages or unprobed(session, video.id):
            needed = {*(stage for stage in ("ingest", "embed") if lacks(stage)), *stages, "probe"}
            stages = [stage for stage in _ORDER if stage in needed]
    # Review needs a picture that plays, and thumbnails for its timeline.
    has_cases = session.scalar(select(CaseRow.id).where(CaseRow.video_id == video.id).limit(1)) is not None
    if has_cases and "ingest" not in stages and lacks("ingest"):
        stages.insert(0, "ingest")
    if video.playback != "source" and lacks("playable") and (has_cases or {"mine", "clues"} & set(stages)):
        # Scenes can be corrected while their questions are still being written.
        stages.insert(stages.index("clues") if "clues" in stages else len(stages) - ("probe" in stages), "playable")
    return [Task(video.id, video.name, video.duration, stage, keys[stage]) for stage in stages]


def _missing_for_glvc(
    session: Session, video: VideoRow, settings: Settings, keys: dict[Stage, str], lacks: Callable[[Stage], bool]
) -> list[Stage]:
    kept = (video.funnel or {}).get("divider") == "llm" and settings.models.mining is None
    wanted: dict[Stage, bool] = {
        "dialogue": True,
        "scenes": not kept,
        "faces": settings.face_weights is not None,
        "characters": settings.face_weights is not None,
    }
    stages = [stage for stage, needed in wanted.items() if needed and lacks(stage)]
    return [*stages, "clues"] if stages or waiting_scenes(session, video.id, keys["clues"], settings) else []
