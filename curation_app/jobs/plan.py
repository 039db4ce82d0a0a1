"""Which stages a workspace still lacks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from curation_app.candidates import unprobed
from curation_app.settings import Settings
from curation_app.store.tables import CaseRow, ResultRow, VideoRow
from curation_app.workspace import Workspace
from inference.fingerprints import fingerprint

Stage = Literal["playable", "ingest", "embed", "describe", "mine", "probe"]
Goal = Literal["mine", "review"]

# Raise a stage's version when its results change. That redoes it and the stages after it.
VERSIONS: dict[Stage, int] = {"playable": 1, "ingest": 1, "embed": 1, "describe": 1, "mine": 1, "probe": 1}
FILES: dict[Stage, str] = {"playable": "mp4", "ingest": "zip", "embed": "npz"}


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
        chain["mine"] = [crew, settings.wording.texts, settings.questions.model_dump(), settings.sentences]
    for stage, setting in chain.items():
        keys[stage] = before = fingerprint(stage, VERSIONS[stage], setting, before)
    return keys


def runs_elsewhere(stage: Stage, settings: Settings) -> bool:
    """Whether a stage only waits for hosted models, and so leaves the processor to another."""
    models = settings.models
    needed: dict[Stage, Sequence[str | None]] = {
        "describe": [models.describing],
        "mine": [models.mining, *models.guessers],
        "probe": models.probing,
    }
    return stage in needed and set(needed[stage]) <= set(models.hosted)


def file_name(stage: Stage, key: str) -> str:
    return f"{stage}-{key[:12]}.{FILES[stage]}"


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
    keys = stage_keys(video.sha256, settings)
    done = set(session.scalars(select(ResultRow.key).where(ResultRow.video_id == video.id)))

    def lacks(stage: Stage) -> bool:
        gone = stage in FILES and not workspace.derived(video.sha256, file_name(stage, keys[stage])).exists()
        return gone or keys[stage] not in done

    stages: list[Stage] = []
    if goal == "mine":
        # Leaving out --llm is no request to replace what it made.
        kept = (video.funnel or {}).get("miner") == "llm" and settings.models.mining is None
        if video.to_mine and not kept:
            stages = ["describe", "mine"] if lacks("describe") else ["mine"] if lacks("mine") else []
        if stages or unprobed(session, video.id):
            stages = [*(stage for stage in ("ingest", "embed") if lacks(stage)), *stages, "probe"]
    # Review needs a picture that plays, and thumbnails for its timeline.
    has_cases = session.scalar(select(CaseRow.id).where(CaseRow.video_id == video.id).limit(1)) is not None
    if has_cases and "ingest" not in stages and lacks("ingest"):
        stages.insert(0, "ingest")
    if video.playback != "source" and lacks("playable") and (has_cases or "mine" in stages):
        stages.insert(len(stages) - ("probe" in stages), "playable")
    return [Task(video.id, video.name, video.duration, stage, keys[stage]) for stage in stages]
