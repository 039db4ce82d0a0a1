"""Recording why a video's stage failed, until it works."""

from collections import Counter

from sqlalchemy import delete, select, update

from curation_app.jobs.plan import Task
from curation_app.library import file_of
from curation_app.store.tables import FailureRow, ResultRow, SceneRow, VideoRow
from curation_app.workspace import Workspace

_CALLS = "calls"


def record_failure(workspace: Workspace, task: Task, cause: str, stage: str | None = None) -> str:
    """Returns the file's name with the cause."""
    with workspace.write() as session:
        if (video := session.get(VideoRow, task.video_id)) is None:
            return f"{task.name}: was removed meanwhile"
        path = str(file_of(video) or next((location.path for location in video.locations), video.name))
        cause = cause.removeprefix(f"{path}: ")
        session.merge(FailureRow(path=path, stage=stage or task.stage, video_id=video.id, cause=cause))
    return f"{path}: {cause}"


def record_unanswered(workspace: Workspace, task: Task, causes: list[str]) -> str:
    [(commonest, _)] = Counter(causes).most_common(1)
    cause = f"{len(causes)} of its calls got no reply ({commonest}). The same command asks only those again"
    return record_failure(workspace, task, cause, _CALLS)


def clear_failure(workspace: Workspace, task: Task) -> None:
    earlier = FailureRow.video_id == task.video_id, FailureRow.stage.not_in(["subtitles", "cast", _CALLS])
    with workspace.write() as session:
        session.execute(delete(FailureRow).where(*earlier))


def reopen_incomplete(workspace: Workspace) -> None:
    """Forget the results that lacked replies, and the candidates' result with them, so that they are planned again."""
    with workspace.write() as session:
        videos = session.scalars(select(ResultRow.video_id).where(~ResultRow.complete)).all()
        session.execute(
            delete(ResultRow).where(ResultRow.video_id.in_(videos), ~ResultRow.complete | (ResultRow.stage == "mine"))
        )
        session.execute(
            update(SceneRow).where(SceneRow.video_id.in_(videos), SceneRow.miner == "llm").values(mined=None)
        )
        session.execute(delete(FailureRow).where(FailureRow.stage == _CALLS))
