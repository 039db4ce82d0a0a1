"""Running one stage of one video and storing its result. Each stage can be run twice."""

import time
from collections.abc import Callable

from sqlalchemy import delete

from curation_app.jobs import common_stages as common
from curation_app.jobs import glvc_stages as glvc
from curation_app.jobs import smme_stages as smme
from curation_app.jobs.failures import record_unanswered
from curation_app.jobs.plan import Stage
from curation_app.jobs.work import Done, Work
from curation_app.store.tables import ResultRow, VideoRow
from inference.errors import AwaitingBatch
from inference.models.hosted.chat import HostedChat

# Each stage, and the results that it makes stale. A video has one set of scenes, characters and candidates, so going
# back to earlier settings has to make theirs again.
_STAGES: dict[Stage, tuple[Callable[[Work], Done], list[Stage]]] = {
    "playable": (common.playable, []),
    "ingest": (common.ingest, []),
    "embed": (common.embed, []),
    "probe": (common.probe, []),
    "describe": (smme.describe, ["describe", "mine"]),
    "mine": (smme.mine, ["mine"]),
    "dialogue": (glvc.dialogue, ["dialogue"]),
    "scenes": (glvc.scenes, ["scenes"]),
    "faces": (glvc.faces, ["faces", "characters"]),
    "characters": (glvc.characters, ["characters"]),
    "clues": (glvc.clues, ["clues"]),
}


def run_stage(work: Work) -> str:
    """Returns anything to tell the curator. Raises AwaitingBatch while a provider has its calls."""
    began, task = time.monotonic(), work.task
    run, stale = _STAGES[task.stage]
    hosted = [chat for chat in work.chats.values() if isinstance(chat, HostedChat)]
    if [chat for chat in hosted if not chat.collect_batches()]:
        raise AwaitingBatch
    try:
        done = run(work)
    except AwaitingBatch:
        for chat in hosted:
            chat.submit_batches()
        raise
    unanswered = [cause for chat in hosted for cause in chat.unanswered.values()]
    with work.workspace.write() as session:
        done.also(session, session.get_one(VideoRow, task.video_id, with_for_update=True))
        session.execute(delete(ResultRow).where(ResultRow.video_id == task.video_id, ResultRow.stage.in_(stale)))
        result = {"value": done.value, "seconds": time.monotonic() - began, "complete": not unanswered}
        session.merge(ResultRow(key=task.key, video_id=task.video_id, stage=task.stage, **result))
    return record_unanswered(work.workspace, task, unanswered) if unanswered else done.remark
