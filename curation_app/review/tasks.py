"""Exactly what of a case a reviewer's browser is sent at each step."""

from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from curation_app.candidates import case_of
from curation_app.characters import characters_of
from curation_app.dialogue import cues_of
from curation_app.review.rule import Answer, Impression, Step, doubt, shortcut_fault
from curation_app.review.verdicts import SAID, verdicts_on
from curation_app.review.viewing import blind_spans, glimpse, salient_clip
from curation_app.store.tables import CaseRow, EventRow, VideoRow
from inference.cases import Case
from pipelines.mining.glvc.names import unspoken_names
from pipelines.probing import Probes

Task = dict[str, Any]


def film_of(video: VideoRow) -> Task:
    return {"url": f"films/{video.sha256}", "name": video.name, "duration": video.duration}


def preview_of(session: Session, row: CaseRow, step: Step) -> Task:
    """A step's `video`, the `spans` that it opens on, and the most of each to `glimpse`."""
    case, video = case_of(row), session.get_one(VideoRow, row.video_id)
    if step == Step.RESTRICTED_VIEW:
        if (clip := salient_clip(case, video.duration)) is None:
            return {"video": None, "spans": [], "glimpse": 0}
        length = round(clip[1] - clip[0], 3)
        return {
            "video": {"url": f"clips/{row.id}/{row.version}", "duration": length},
            "spans": [(0, length)],
            "glimpse": length,
        }
    blind = step in {Step.BLIND_ANSWER, Step.CHECK}
    spans = blind_spans(case, video.duration) if blind else [] if step == Step.HUMAN else sorted(case.evidence or ())
    most = glimpse(spans, Step.BLIND_ANSWER if blind else step)
    return {"video": film_of(video) | {"window": case.window}, "spans": spans, "glimpse": most}


def task_for(session: Session, row: CaseRow, step: Step, reviewer: str) -> Task:
    case = case_of(row)
    task = preview_of(session, row, step) | {
        "case": row.id,
        "version": row.version,
        "step": Step.BLIND_ANSWER if step == Step.CHECK else step,
        "question": case.question,
        "options": case.options,
    }
    if step not in {Step.EVIDENCE, Step.CURATOR}:
        return task

    verdicts = verdicts_on(session, row)
    said = [SAID.validate_python(each.said) for each in verdicts if each.reviewer == reviewer or step == Step.CURATOR]
    answer = next((each for each in said if isinstance(each, Answer)), None) if step == Step.EVIDENCE else None
    faults = [shortcut_fault(case, each) for each in said if isinstance(each, Impression)]
    task |= {
        "kind": case.kind,
        "answer": case.answer,
        "answer_text": case.answer_text,
        "reason": case.reason,
        "shortcut": case.shortcut.model_dump() if case.shortcut else None,
        "blind_answer": answer.answer if answer else None,
        "dispute": row.reason if step == Step.CURATOR else answer and doubt(case, answer),
        "shortcut_fails": next(filter(None, faults), None),
        **warnings_and_faces(session, row, case),
    }
    if step == Step.CURATOR:
        notes = select(EventRow).where(EventRow.case_id == row.id, EventRow.kind.in_(["flag", "comment"]))
        task["verdicts"] = [{"reviewer": each.reviewer, "blind": each.blind, **each.said} for each in verdicts]
        task["notes"] = [
            {"reviewer": each.reviewer, "kind": each.kind, "text": each.text} for each in session.scalars(notes)
        ]
    return task


def warnings_and_faces(session: Session, row: CaseRow, case: Case) -> Task:
    """A case's `flags`; and for GLVC, the `faces` of its window with their names."""
    if case.kind != "glvc" or row.video_id is None:
        return {"flags": row.flags, "faces": []}
    characters = characters_of(session, row.video_id, window=case.window)
    names = unspoken_names(case, cues_of(session, row.video_id), [each.name for each in characters if each.name])
    leaks = Probes.model_validate(row.probes).leaks(case.answer) if row.probes and case.answer is not None else []
    faces = [
        {"name": each.label, "start": track.start, "end": track.end, "boxes": track.boxes}
        for each in characters
        for track in each.tracks
    ]
    unspoken = [f"it uses a name that its scene does not speak: {', '.join(names)}"] if names else []
    return {"flags": [*row.flags, *unspoken, *leaks], "faces": faces}
