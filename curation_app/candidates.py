"""Cases in the store: their versions, and their way into review."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from curation_app.review.rule import first_step
from curation_app.store.tables import CaseRow, State, VerdictRow, VersionRow
from inference.cases import Case, Provenance
from inference.spans import Span
from pipelines.mining.candidates import Candidate
from pipelines.probing import Probes, queue_rank, with_found_shortcut

SUPERSEDED = "a later mining of its video did not make it"
SCENE_GONE = "its scene was changed or dropped"


def case_of(row: CaseRow) -> Case:
    return Case.model_validate(row.record)


def new_row(case: Case, origin: str, video_id: int | None) -> CaseRow:
    row = CaseRow(public_id=case.id, video_id=video_id, origin=origin, version=0)
    put_up(row, case)
    return row


def put_up(row: CaseRow, case: Case, author: str | None = None, probes: Probes | None = None) -> None:
    """Make `case` the row's next version and open it for review. Verdicts on earlier versions do not count for it."""
    row.version += 1
    row.versions.append(VersionRow(number=row.version, record=case.record(), author=author))
    row.record, row.kind, row.probes = case.record(), case.kind, probes.model_dump(mode="json") if probes else None
    row.state, row.reason, row.step, row.rank = State.OPEN, None, first_step(case), queue_rank(case, probes)


def _window_of(row: CaseRow) -> Span | None:
    return (window[0], window[1]) if (window := row.record.get("window")) else None


def _begun(video_id: int) -> Select[CaseRow]:
    touched = CaseRow.id.in_(select(VerdictRow.case_id)) | (CaseRow.state == State.WITHDRAWN)
    return select(CaseRow).where(CaseRow.video_id == video_id, touched)


def drop_orphans(session: Session, video_id: int, scenes: Collection[Span]) -> None:
    """Drop the mined GLVC cases whose scene is gone, unless they have a verdict."""
    begun = set(session.scalars(_begun(video_id)))
    mined = CaseRow.video_id == video_id, CaseRow.origin == "mined", CaseRow.kind == "glvc"
    for row in session.scalars(select(CaseRow).where(*mined, CaseRow.state != State.DROPPED)):
        if row not in begun and _window_of(row) not in scenes:
            row.state, row.reason = State.DROPPED, SCENE_GONE


def store_mined(session: Session, video_id: int, candidates: Sequence[Candidate], scene: Span | None = None) -> None:
    """Add the candidates of a video, or of one scene. If any is kept, earlier ones that it did not make and that have
    no verdict are dropped."""
    mined = select(CaseRow).where(CaseRow.video_id == video_id)
    earlier = {row.public_id: row for row in session.scalars(mined)}
    begun = {row.id for row in session.scalars(_begun(video_id))}
    # Of two with the same wording, and so the same id, the one that is kept counts.
    kept = {candidate.case.id: candidate for candidate in candidates if not candidate.dropped}
    made = {candidate.case.id: candidate for candidate in candidates} | kept
    for public_id, row in earlier.items():
        own = row.origin == "mined" and _window_of(row) == scene
        if kept and own and public_id not in made and row.id not in begun:
            row.state, row.reason = State.DROPPED, SUPERSEDED
    for public_id, candidate in made.items():
        known = earlier.get(public_id)
        if known is None:
            first, *repairs = *candidate.earlier, candidate.case
            known = new_row(first, "mined", video_id)
            known.public_id = public_id
            for repaired in repairs:
                put_up(known, repaired)
            session.add(known)
        elif known.origin == "mined" and known.id not in begun:
            put_up(known, candidate.case)
        else:
            continue
        known.state, known.reason = State.DROPPED if candidate.dropped else State.UNPROBED, candidate.dropped


def under_review(session: Session, video_id: int) -> list[Case]:
    """The cases of a video that have a verdict. Mining again leaves them be."""
    return [case_of(row) for row in session.scalars(_begun(video_id).order_by(CaseRow.id))]


def unprobed(session: Session, video_id: int) -> Sequence[CaseRow]:
    """A video's mined cases that wait for their probes, and the others that have a key and no probes yet."""
    rows = select(CaseRow).where(CaseRow.video_id == video_id, CaseRow.probes.is_(None)).order_by(CaseRow.id)
    return [
        row
        for row in session.scalars(rows.where(CaseRow.state.in_([State.UNPROBED, State.OPEN])))
        if row.state == State.UNPROBED or (row.origin != "mined" and "answer" in row.record)
    ]


def store_probes(session: Session, found: Mapping[tuple[int, int], Probes], models: Sequence[str]) -> None:
    """Store probes by case and version. It is one transaction, so a video's cases enter review together."""
    for (case_id, version), probes in found.items():
        row = session.get_one(CaseRow, case_id, with_for_update=True)
        if row.version == version and row.state == State.UNPROBED:
            case = with_found_shortcut(case_of(row), probes)
            made = case.provenance or Provenance()
            made = made.model_copy(update={"models": tuple(dict.fromkeys([*made.models, *models]))})
            put_up(row, case.model_copy(update={"provenance": made}), probes=probes)
        elif row.version == version:
            row.probes, row.rank = probes.model_dump(mode="json"), queue_rank(case_of(row), probes)
