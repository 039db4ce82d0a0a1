"""Making the store's verdicts follow one task's annotations."""

from collections.abc import Mapping

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from curation_app.label_studio.annotations import is_number, said_in
from curation_app.label_studio.report import Report, SetAside
from curation_app.people import folded
from curation_app.review.leases import expose
from curation_app.review.rule import Said, Step
from curation_app.review.verdicts import Refused, Verdict, as_put_up, store, verdicts_on, withdraw
from curation_app.store.tables import (
    CaseRow,
    EventRow,
    ExposureRow,
    Json,
    State,
    StudioAnnotationRow,
    StudioTaskRow,
    UserRow,
    VerdictRow,
    VersionRow,
)
from curation_app.workspace import Workspace


def follow(workspace: Workspace, task_id: int, task: Json, emails: Mapping[int, str], report: Report) -> None:
    """One transaction, so an interruption leaves a task either followed or as it was."""
    with workspace.write() as session:
        row = session.get_one(StudioTaskRow, task_id)
        _Follower(session, row, workspace.review.reviews, emails, report).follow(task["annotations"])
        row.annotated = sum(not each["was_cancelled"] for each in task["annotations"])
        row.overlap, row.closed, row.digest = task["overlap"], task["is_labeled"], task["digest"]


class _Follower:
    def __init__(
        self, session: Session, task: StudioTaskRow, reviews: int, emails: Mapping[int, str], report: Report
    ) -> None:
        self._session, self._task, self._reviews, self._emails, self._report = session, task, reviews, emails, report
        self._case = session.get_one(CaseRow, task.case_id, with_for_update=True)

    def follow(self, annotations: list[Json]) -> None:
        task, there = self._task, {each["id"]: each for each in annotations}
        for row in [each for each in task.annotations if each.remote_id not in there]:
            self._unskip(row)
            self._withdraw(row, "deleted in Label Studio")
            task.annotations.remove(row)
        known = {row.remote_id: row for row in task.annotations}
        for remote_id, annotation in sorted(there.items()):
            if remote_id not in known:
                reviewer = self._name(annotation["completed_by"])
                known[remote_id] = StudioAnnotationRow(remote_id=remote_id, reviewer=reviewer, stamp="", skip=False)
                task.annotations.append(known[remote_id])
            row = known[remote_id]
            changed = row.stamp != annotation["updated_at"]
            # What set one aside, such as an earlier annotation by the same person, may be gone.
            if changed or (row.set_aside and row.verdict_id is None):
                before, row.stamp, row.set_aside = row.set_aside, annotation["updated_at"], None
                try:
                    self._take(row, annotation)
                except Refused as refusal:
                    row.set_aside = str(refusal).removeprefix("Not saved: ").removesuffix(".")
                    if changed or row.set_aside != before:
                        self._note(row, "set aside", f"Step {task.step}, in Label Studio: {row.set_aside}")
                        self._report.set_aside.append(
                            SetAside(self._case.public_id, task.step, row.reviewer, task.remote_id, row.set_aside)
                        )

    def _take(self, row: StudioAnnotationRow, annotation: Json) -> None:
        author, editor = _user_id(annotation["completed_by"]), _user_id(annotation.get("updated_by"))
        if author is None or editor not in {None, author} or folded(self._name(author)) != folded(row.reviewer):
            self._withdraw(row, "changed by someone else in Label Studio")
            raise Refused("it has no author" if author is None else f"it was changed by {self._name(editor)}")
        if not annotation["was_cancelled"]:
            self._unskip(row)
            self._take_verdict(row, annotation)
        elif not row.skip:
            self._withdraw(row, "skipped in Label Studio")
            row.skip = True
            self._note(row, "skip", self._skip_text)
            self._report.skips += 1

    def _take_verdict(self, row: StudioAnnotationRow, annotation: Json) -> None:
        case, step, earlier = self._case, Step(self._task.step), self._verdict(row)
        if barred := self._barred():
            raise Refused(barred)
        assert case.video is not None
        blind, said = self._blind(row.reviewer), self._said(annotation["result"], case.video.duration)
        if earlier and not isinstance(said, Refused) and said.model_dump(mode="json") == earlier.said:
            return
        if earlier and earlier.blind and not blind:
            raise Refused("it was edited after a later step was shown, so the answer given blind stays")
        self._withdraw(row, "edited in Label Studio")
        if isinstance(said, Refused):
            raise said
        for each in verdicts_on(self._session, case):
            if folded(each.reviewer) != folded(row.reviewer) or each.step > Step.EVIDENCE:
                continue
            if each.step == step:
                raise Refused("this person has already given a verdict on this step")
            if each.step < step and each.said["action"] == "reject":
                raise Refused("this person rejected the case at an earlier step")
            if each.step > step and said.action == "reject":
                raise Refused("it rejects a case on which this person has done a later step")
        if case.state != State.OPEN and not earlier:
            raise Refused("the case had all its verdicts already")
        seconds = max(0, annotation["lead_time"]) if is_number(annotation.get("lead_time")) else 0
        verdict = Verdict(case=case.id, version=case.version, step=step, said=said, seconds=seconds)
        stored = store(self._session, case, row.reviewer, verdict, self._reviews, blind=blind)
        expose(self._session, row.reviewer, case.video.id, step)
        self._session.flush()
        row.verdict_id = stored.id
        self._report.verdicts += 1

    def _said(self, result: object, duration: float) -> Said | Refused:
        try:
            return said_in(result, self._task.step, as_put_up(self._session, self._case), duration)
        except Refused as refusal:
            return refusal

    def _barred(self) -> str | None:
        """Why the verdicts of this task's version can no longer change."""
        case, task = self._case, self._task
        # An undone fix frees its version's number, so the number alone does not name a version.
        version = self._session.get_one(VersionRow, (case.id, case.version))
        if case.state in {State.DROPPED, State.WITHDRAWN}:
            return f"the case was {case.state}"
        if (case.version, version.created_at) != (task.version, task.put_up_at) or case.state == State.UNPROBED:
            return "the case has been edited since this task was sent"
        if any(each.step == Step.CURATOR for each in verdicts_on(self._session, case)):
            return "a curator has settled the case"
        return None

    def _blind(self, reviewer: str) -> bool:
        """Everybody on a server can open every task, so a step that has been sent counts as seen."""
        step, video_id = self._task.step, self._case.video_id
        sent = select(func.max(StudioTaskRow.step)).join(CaseRow).where(CaseRow.video_id == video_id)
        seen = self._session.get(ExposureRow, (reviewer, video_id))
        known = max(self._session.scalar(sent) or 0, seen.known if seen else 0)
        return known <= step < Step.EVIDENCE

    def _verdict(self, row: StudioAnnotationRow) -> VerdictRow | None:
        return self._session.get(VerdictRow, row.verdict_id) if row.verdict_id else None

    def _withdraw(self, row: StudioAnnotationRow, why: str) -> None:
        if (verdict := self._verdict(row)) and not self._barred():
            row.verdict_id = None
            withdraw(self._session, self._case, verdict, self._reviews, why)
            self._report.withdrawn += 1

    @property
    def _skip_text(self) -> str:
        return f"Step {self._task.step}, in Label Studio"

    def _unskip(self, row: StudioAnnotationRow) -> None:
        if row.skip:
            skips = update(EventRow).filter_by(
                case_id=self._case.id, reviewer=row.reviewer, kind="skip", text=self._skip_text
            )
            self._session.execute(skips.values(kind="skip, taken back"))
            row.skip = False

    def _note(self, row: StudioAnnotationRow, kind: str, text: str) -> None:
        self._session.add(
            EventRow(case_id=self._case.id, version=self._task.version, reviewer=row.reviewer, kind=kind, text=text)
        )

    def _name(self, user: object) -> str:
        """A person's e-mail address, spelt as the app has it if that is their name there."""
        email = self._emails.get(_user_id(user) or 0) or f"Label Studio user {_user_id(user)}"
        names = self._session.scalars(select(UserRow.name))
        return next((name for name in names if folded(name) == folded(email)), email)


def _user_id(user: object) -> int | None:
    found = user.get("id") if isinstance(user, dict) else user
    return found if isinstance(found, int) else None
