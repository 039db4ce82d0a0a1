"""What a curator does with cases outside the queue: search, read the history, write, edit, reopen and mark checks."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pydantic import ValidationError
from sqlalchemy import exists, or_, select
from sqlalchemy.orm import Session

from curation_app.candidates import case_of, new_row, put_up
from curation_app.review.edits import fixed, revise
from curation_app.review.leases import expose
from curation_app.review.rule import Fix, Step
from curation_app.review.verdicts import as_put_up, check_spans
from curation_app.store.tables import CaseRow, EventRow, State, VerdictRow, VideoRow
from curation_app.workspace import Workspace
from inference.case_flags import flags
from inference.cases import LETTERS, Case, Provenance
from inference.causes import explain
from inference.errors import ReelproofError
from inference.fingerprints import fingerprint
from inference.spans import Span, write_spans
from pipelines.probing import Probes

PAGE = 100


@dataclass(frozen=True)
class Search:
    text: str = ""
    states: Sequence[str] = ()
    kinds: Sequence[str] = ()
    video: int | None = None
    remarked: bool = False
    """Only cases with a flag or a comment."""
    page: int = 0


@dataclass(frozen=True, order=True)
class Happening:
    when: datetime
    version: int
    who: str
    what: str


def search(workspace: Workspace, wanted: Search) -> Sequence[Any]:
    """A page of cases, and one more if there is another page. No key is among the columns."""
    question = CaseRow.record["question"].as_string()
    columns = CaseRow.id, CaseRow.public_id, question.label("question"), CaseRow.kind, CaseRow.state, CaseRow.reason
    query = select(*columns, CaseRow.is_check, VideoRow.name.label("video")).outerjoin(VideoRow)
    texts = [CaseRow.public_id, question, *(CaseRow.record[("options", at)].as_string() for at in range(len(LETTERS)))]
    for word in wanted.text.split():
        query = query.where(or_(*(text.icontains(word, autoescape=True) for text in texts)))
    for column, values in ((CaseRow.state, wanted.states), (CaseRow.kind, wanted.kinds)):
        query = query.where(column.in_(values)) if values else query
    if wanted.video is not None:
        query = query.where(CaseRow.video_id == wanted.video)
    if wanted.remarked:
        query = query.where(exists().where(EventRow.case_id == CaseRow.id, EventRow.kind.in_(["flag", "comment"])))
    with workspace.read() as session:
        return session.execute(query.order_by(CaseRow.id).offset(wanted.page * PAGE).limit(PAGE + 1)).all()


def look_at(workspace: Workspace, curator: str, video_id: int | None) -> None:
    """A curator who has seen a key is no longer blind on that video."""
    if video_id is not None:
        with workspace.write() as session:
            expose(session, curator, video_id, Step.EVIDENCE, working=False)


def history(session: Session, row: CaseRow) -> list[Happening]:
    told = [
        Happening(each.created_at, each.number, each.author or "", f"Put up: {each.record['question']}")
        for each in row.versions
    ]
    for verdict in session.scalars(select(VerdictRow).where(VerdictRow.case_id == row.id)):
        step = {Step.CHECK: "Check", Step.HUMAN: "Answer-only pass"}.get(Step(verdict.step), f"Step {verdict.step}")
        sighted = " (not blind)" * (not verdict.blind and verdict.step not in {Step.EVIDENCE, Step.CURATOR})
        told.append(
            Happening(
                verdict.created_at, verdict.version, verdict.reviewer, f"{step}{sighted}: {_in_words(verdict.said)}"
            )
        )
    for event in session.scalars(select(EventRow).where(EventRow.case_id == row.id)):
        what = event.kind.capitalize() + (f": {event.text}" if event.text else "")
        told.append(Happening(event.created_at, event.version, event.reviewer, what))
    return sorted(told)


def write_case(workspace: Workspace, curator: str, video_id: int, fix: Fix, window: Span | None) -> str:
    """A new case, of the GLVC kind if it has a `window`. Returns its id."""
    with workspace.write() as session, _validating():
        video = session.get_one(VideoRow, video_id)
        check_spans([*fix.evidence, *([window] if window else [])], window, video.duration)
        blank = Case(
            id=f"{video.sha256[:8]}-{fingerprint(fix.question, fix.options, window)[:8]}",
            kind="glvc" if window else "qa",
            video=f"videos/{video.name}",
            video_sha256=video.sha256,
            window=window,
            question="?",
            provenance=Provenance(),
        )
        if session.scalar(select(CaseRow.id).where(CaseRow.public_id == blank.id)):
            raise ReelproofError(f"That case is already there, as {blank.id}.")
        case = fixed(blank, fix)
        session.add(row := new_row(case, "written", video.id))
        row.flags, row.versions[0].author = flags(case, video.duration), curator
        expose(session, curator, video.id, Step.EVIDENCE, working=False)
        return case.id


def edit_case(workspace: Workspace, curator: str, case_id: int, version: int, fix: Fix) -> None:
    with _locked(workspace, case_id, version) as (session, row), _validating():
        check_spans(fix.evidence, case_of(row).window, row.video.duration if row.video else None)
        revise(session, row, fix, curator)


def reopen(workspace: Workspace, curator: str, case_id: int, version: int) -> None:
    """Put a case up again unchanged, as a new version."""
    with _locked(workspace, case_id, version) as (session, row):
        put_up(row, as_put_up(session, row), curator, Probes.model_validate(row.probes) if row.probes else None)
        row.is_check = False


def set_check(workspace: Workspace, case_id: int, version: int, is_check: bool) -> None:
    with _locked(workspace, case_id, version) as (_, row):
        if is_check and (row.state != State.ACCEPTED or "answer" not in row.record):
            raise ReelproofError("Only an accepted case with options can be a check.")
        row.is_check = is_check


@contextmanager
def _locked(workspace: Workspace, case_id: int, version: int) -> Iterator[tuple[Session, CaseRow]]:
    with workspace.write() as session:
        row = session.get_one(CaseRow, case_id, with_for_update=True)
        if row.version != version:
            raise ReelproofError("Someone has changed this case meanwhile. Look at it again.")
        yield session, row


@contextmanager
def _validating() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise ReelproofError(f"Not saved: {explain(error)}") from error


def _in_words(said: dict[str, Any]) -> str:
    match said["action"]:
        case "impression":
            named = ", ".join(str(at + 1) for at in said["plausible"])
            return f"plausible {named}" + ("; the view decides" if said["decides"] else "")
        case "answer":
            chosen = "no option" if said["answer"] is None else f"option {said['answer'] + 1}"
            return chosen if said["only"] else f"{chosen}, among others"
        case "accept":
            return f"the evidence suffices: {write_spans(said['evidence'])}"
        case "reject":
            return f"rejected. {said['reason']}. {said['note']}".strip()
    return "fixed"
