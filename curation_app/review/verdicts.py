"""Storing a verdict, and moving its case on."""

from pydantic import BaseModel, Field, ValidationError
from sqlalchemy import select
from sqlalchemy.orm import Session

from curation_app.candidates import case_of, put_up
from curation_app.importing import flags
from curation_app.review.rule import ACTIONS, Accept, Answer, Fix, Impression, Reject, Said, Step, as_accepted, judge
from curation_app.store.tables import CaseRow, State, VerdictRow
from curation_app.workspace import Workspace
from inference.cases import Case
from inference.errors import ReelproofError
from inference.json_lines import explain
from pipelines.probing import Probes


class Verdict(BaseModel):
    """It names the version and step that it was given on, so a double press or an old tab changes nothing."""

    case: int
    version: int
    step: Step
    said: Said
    seconds: float = Field(default=0, ge=0)


def blind_verdicts(session: Session, row: CaseRow) -> tuple[Impression | None, Answer | None]:
    """What was said of a case's present version before its key was shown."""
    rows = select(VerdictRow.said).where(VerdictRow.case_id == row.id, VerdictRow.version == row.version)
    said = {each["action"]: each for each in session.scalars(rows)}
    return (
        Impression.model_validate(said["impression"]) if "impression" in said else None,
        Answer.model_validate(said["answer"]) if "answer" in said else None,
    )


def record(workspace: Workspace, reviewer: str, verdict: Verdict) -> str:
    """Store the verdict and its effect in one transaction. Returns a sentence on what became of the case."""
    with workspace.write() as session:
        row = session.get(CaseRow, verdict.case, with_for_update=True)
        waiting = row is not None and row.state in {State.OPEN, State.DISPUTED}
        if row is None or not waiting or (row.version, row.step) != (verdict.version, verdict.step):
            return "That step was already saved."
        if verdict.said.action not in ACTIONS[verdict.step]:
            raise ReelproofError(f"Step {verdict.step} does not take the action {verdict.said.action}.")
        later = (
            select(VerdictRow.id)
            .join(CaseRow)
            .where(CaseRow.video_id == row.video_id, VerdictRow.reviewer == reviewer, VerdictRow.step > verdict.step)
        )
        blind = verdict.step < Step.EVIDENCE and session.scalar(later.limit(1)) is None
        try:
            outcome = _apply(session, row, reviewer, verdict)
        except ValidationError as error:
            raise ReelproofError(f"Not saved: {explain(error)}") from error
        said = verdict.said.model_dump(mode="json")
        session.add(
            VerdictRow(
                case_id=row.id,
                version=verdict.version,
                step=verdict.step,
                reviewer=reviewer,
                said=said,
                blind=blind,
                seconds=verdict.seconds,
            )
        )
        return outcome


def reopen_last(workspace: Workspace, reviewer: str) -> str:
    """Put the case that a reviewer last accepted or rejected up again, as a new version. Its verdicts stay on
    record."""
    closed = (
        select(CaseRow)
        .join(VerdictRow)
        .where(VerdictRow.reviewer == reviewer, CaseRow.state.in_([State.ACCEPTED, State.REJECTED]))
    )
    with workspace.write() as session:
        if (row := session.scalar(closed.order_by(VerdictRow.id.desc()).limit(1))) is None:
            raise ReelproofError("You have accepted or rejected no case yet.")
        probes = Probes.model_validate(row.probes) if row.probes else None
        put_up(row, Case.model_validate(row.versions[-1].record | {"video": row.record["video"]}), probes=probes)
        return "Reopened. It is reviewed again from its first step."


def _apply(session: Session, row: CaseRow, reviewer: str, verdict: Verdict) -> str:
    case, said = case_of(row), verdict.said
    if isinstance(said, Reject):
        row.state, row.reason = State.REJECTED, said.reason
        return "Rejected."
    if isinstance(said, Impression | Answer):
        named = said.plausible if isinstance(said, Impression) else [said.answer or 0]
        if not all(0 <= option < len(case.options or ()) for option in named):
            raise ReelproofError("Not saved: the case has no such option.")
        row.step += 1
        return "Saved."

    duration = row.video.duration if row.video else None
    if duration is not None and any(end > duration + 0.5 for _, end in said.evidence):
        raise ReelproofError("Not saved: a span ends after the video does.")
    if isinstance(said, Fix):
        fixed = _fixed(case, said)
        put_up(row, fixed, author=reviewer)
        row.flags = flags(fixed, duration)
        return "Fixed. The new version is reviewed from its first step."
    return _accept(session, row, case, said)


def _accept(session: Session, row: CaseRow, case: Case, said: Accept) -> str:
    if case.answer is None and not case.answer_text:
        raise ReelproofError("Not saved: this case has no answer. Press F to give it one.")
    case = case.changed("person", evidence=sorted(said.evidence))
    judgement = judge(case, *blind_verdicts(session, row))
    if judgement.dispute and row.step == Step.EVIDENCE:
        row.record, row.state, row.step, row.reason = case.record(), State.DISPUTED, Step.CURATOR, judgement.dispute
        return f"Sent to the curator, since {judgement.dispute}."
    case = as_accepted(case, judgement)
    row.record, row.kind, row.state, row.reason = case.record(), case.kind, State.ACCEPTED, None
    return "Accepted as an ordinary question." if judgement.shortcut_fails else "Accepted."


def _fixed(case: Case, fix: Fix) -> Case:
    fields = fix.model_dump(exclude={"action"}) | {"evidence": sorted(fix.evidence) or None}
    if case.kind != "glvc":
        fields["kind"] = "smme" if fix.shortcut else "qa"
    if len(fix.options or ()) != len(case.options or ()):
        fields["option_spans"] = None
    if fix.shortcut and fix.shortcut.type == "visual" and not fix.shortcut.clip:
        raise ReelproofError("Not saved: a visual shortcut needs the start and end of its clip.")
    fixed = case.changed("person", **fields)
    if fixed.model_dump(exclude={"provenance"}) == case.model_dump(exclude={"provenance"}):
        raise ReelproofError("Not saved: nothing was changed.")
    return fixed
