"""Which case a reviewer sees next, and exactly what of it they may see."""

from typing import Any

from sqlalchemy import Select, func, select
from sqlalchemy.orm import Session

from curation_app.candidates import case_of
from curation_app.review.rule import Step, judge
from curation_app.review.verdicts import blind_verdicts
from curation_app.store.tables import CaseRow, FailureRow, State, VerdictRow, VideoRow
from curation_app.workspace import Workspace

_WAITING = CaseRow.state.in_([State.OPEN, State.DISPUTED])


def next_screen(workspace: Workspace, reviewer: str) -> dict[str, Any]:
    """The page's data: a `task`, or none, and the workspace's `counts` of cases by state."""
    with workspace.read() as session:
        counts = dict(session.execute(select(CaseRow.state, func.count()).group_by(CaseRow.state)).all())
        row = _next_case(session, reviewer)
        return {
            "task": _task(session, row) if row else None,
            "counts": {state: counts.get(state, 0) for state in State},
        }


def _next_case(session: Session, reviewer: str) -> CaseRow | None:
    """One case can give away another, so a video's cases all pass each step before any goes on to the next."""
    last = (
        select(CaseRow.video_id).join(VerdictRow).where(VerdictRow.reviewer == reviewer).order_by(VerdictRow.id.desc())
    )
    unreadable = select(FailureRow.video_id).where(FailureRow.stage == "ingest")
    ready: Select[Any] = (
        select(CaseRow.video_id)
        .join(VideoRow)
        .where(_WAITING, VideoRow.playback.is_not(None), VideoRow.id.not_in(unreadable))
        .limit(1)
    )
    begun = session.scalar(ready.where(CaseRow.video_id == last.limit(1).scalar_subquery()))
    video_id = begun or session.scalar(ready.order_by(CaseRow.rank, CaseRow.id))
    if video_id is None:
        return None
    # Questions to be judged alone come before those with a clip, which shows a little of the film.
    has_clip = (CaseRow.step == Step.RESTRICTED_VIEW) & (CaseRow.record["shortcut"]["type"].as_string() == "visual")
    cases = select(CaseRow).where(_WAITING, CaseRow.video_id == video_id)
    return session.scalar(cases.order_by(CaseRow.step, has_clip, CaseRow.rank, CaseRow.id).limit(1))


def _task(session: Session, row: CaseRow) -> dict[str, Any]:
    case, video = case_of(row), session.get_one(VideoRow, row.video_id)
    left = select(func.count()).where(_WAITING, CaseRow.video_id == video.id, CaseRow.step == row.step)
    task: dict[str, Any] = {
        "case": row.id,
        "version": row.version,
        "step": row.step,
        "left": session.scalar(left),
        "question": case.question,
        "options": case.options,
    }
    film = {"sha256": video.sha256, "duration": video.duration, "window": case.window}
    clip = case.shortcut.clip if case.shortcut and case.shortcut.type == "visual" else None
    if row.step == Step.RESTRICTED_VIEW:
        return task | ({"video": film | {"window": clip}, "spans": [clip]} if clip else {})

    task["video"] = film | {"name": video.name}
    if row.step == Step.BLIND_ANSWER:
        behind = {span for spans in case.option_spans or () for span in spans} or ({clip} if clip else set())
        return task | {"spans": sorted(behind.union(case.evidence or ()))}

    impression, answer = blind_verdicts(session, row)
    judgement = judge(case, impression, answer)
    return task | {
        "spans": sorted(case.evidence or ()),
        "kind": case.kind,
        "answer": case.answer,
        "answer_text": case.answer_text,
        "reason": case.reason,
        "shortcut": case.shortcut.model_dump() if case.shortcut else None,
        "blind_answer": answer.answer if answer else None,
        "dispute": judgement.dispute,
        "shortcut_fails": judgement.shortcut_fails,
        "flags": row.flags,
    }
