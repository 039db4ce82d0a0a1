"""Which case a person sees next.

A person stays with one video, and does each step for all their cases on it before the next step, since one case can
give away another. Cases are leased one at a time, so several people can share a video.
"""

import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, exists, func, select, update
from sqlalchemy.orm import Session, aliased

from curation_app.people import has_users
from curation_app.review.leases import expose, given_by, lease
from curation_app.review.rule import Step, lacking
from curation_app.review.tasks import preview_of, task_for
from curation_app.settings import Review
from curation_app.store.migrating import lock
from curation_app.store.tables import CaseRow, EventRow, ExposureRow, FailureRow, LeaseRow, State, VerdictRow, VideoRow
from curation_app.workspace import Workspace

Mode = Literal["review", "disputes", "human"]


@dataclass(frozen=True, order=True)
class _Turn:
    """A step of a case that a person could do now. The least comes first."""

    not_blind: bool
    step: int
    later: bool
    """Questions to be judged alone come before those with a clip, which shows a little of the film."""
    not_mine: bool
    rank: int
    case: int


def next_screen(workspace: Workspace, reviewer: str, *, curator: bool = True, mode: Mode = "review") -> dict[str, Any]:
    """The page's data: a `task`, which is now leased, with the media of the `next`; or else `counts` that say why there
    is none. Asking again gives the same."""
    settings = workspace.review
    with workspace.write() as session:
        lock(session.connection(), "leases")
        queue = _Queue(session, settings, reviewer)
        turns = queue.human() if mode == "human" else queue.disputes() if mode == "disputes" else queue.review(curator)
        screen: dict[str, Any] = {"task": None, "next": None}
        if not turns:
            return screen | {"counts": queue.counts(mode)}

        alike = [turn for turn in turns if turn.step == turns[0].step]
        row, step = session.get_one(CaseRow, turns[0].case), Step(turns[0].step)
        lease(session, settings, reviewer, row, step)
        following = session.get(CaseRow, alike[1].case) if alike[1:] else None
        if step == Step.BLIND_ANSWER and (check := queue.check_case()):
            row, step, following = check, Step.CHECK, row
        assert row.video_id is not None
        expose(session, reviewer, row.video_id, step)
        task = task_for(session, row, step, reviewer) | {"left": len(alike)}
        return screen | {"task": task, "next": following and preview_of(session, following, Step(turns[0].step))}


def unskip(workspace: Workspace, reviewer: str, mode: Mode = "review") -> str:
    with workspace.write() as session:
        skips = _Queue(session, workspace.review, reviewer).skips(mode)
        session.execute(update(EventRow).where(EventRow.id.in_(skips)).values(kind="skip, taken back"))
    return "The cases that you skipped are back."


class _Queue:
    def __init__(self, session: Session, settings: Review, reviewer: str) -> None:
        self._session, self._settings, self._reviewer, self._now = session, settings, reviewer, time.time()

    def review(self, curator: bool) -> list[_Turn]:
        """The video last worked on; or else the best that has work, preferring blind work on a video that too few
        others are on."""
        current = self._current_video()
        turns = self._turns(current) if current else []
        if turns and (not turns[0].not_blind or not has_users(self._session)):
            return turns
        if not turns and curator and current and (disputes := self.disputes(current)):
            return disputes
        fallbacks = [(2, turns)] if turns else []
        for video_id in self._videos_with_work():
            if turns := self._turns(video_id):
                others = select(func.count(LeaseRow.reviewer.distinct())).where(
                    LeaseRow.video_id == video_id, *self._held_by_others
                )
                crowded = (self._session.scalar(others) or 0) >= self._settings.reviews
                if not turns[0].not_blind and not crowded:
                    return turns
                fallbacks.append((2 if turns[0].not_blind else 1, turns))
        return min(fallbacks, key=lambda each: each[0])[1] if fallbacks else self.disputes() if curator else []

    def disputes(self, video_id: int | None = None) -> list[_Turn]:
        waiting = self._playable().where(CaseRow.state == State.DISPUTED, *self._free)
        return self._on_one_video(waiting, Step.CURATOR, video_id)

    def human(self) -> list[_Turn]:
        waiting, current = self._playable().where(*self._unanswered, *self._free), self._current_video()
        return (self._on_one_video(waiting, Step.HUMAN, current) if current else []) or self._on_one_video(
            waiting, Step.HUMAN
        )

    def check_case(self) -> CaseRow | None:
        """A check case is due after every so many blind answers. It comes from a video that this person does not know
        the keys of, and that has no open case to give away."""
        if self._session.scalar(select(CaseRow.id).where(CaseRow.is_check).limit(1)) is None:
            return None
        mine = select(func.count()).where(VerdictRow.reviewer == self._reviewer)
        answers, checks = (
            self._session.scalar(mine.where(VerdictRow.step == step)) or 0 for step in (Step.BLIND_ANSWER, Step.CHECK)
        )
        if checks >= answers // self._settings.check_every:
            return None
        known = select(ExposureRow.video_id).where(
            ExposureRow.reviewer == self._reviewer, ExposureRow.step >= Step.EVIDENCE
        )
        other = aliased(CaseRow)
        unseen = self._playable().where(
            CaseRow.is_check,
            CaseRow.state == State.ACCEPTED,
            CaseRow.video_id.not_in(known),
            ~exists().where(VerdictRow.case_id == CaseRow.id, given_by(self._reviewer)),
            ~exists().where(
                other.state == State.OPEN, other.video_id == CaseRow.video_id, other.step == Step.RESTRICTED_VIEW
            ),
            ~self._skipped,
            _KEYED,
        )
        found = self._session.execute(unseen.order_by(CaseRow.id).limit(1)).first()
        return self._session.get(CaseRow, found.id) if found else None

    def counts(self, mode: Mode) -> dict[str, int]:
        by_state = dict(self._session.execute(select(CaseRow.state, func.count()).group_by(CaseRow.state)).all())
        skipped = self._session.scalar(select(func.count()).select_from(self.skips(mode).subquery())) or 0
        return {state: by_state.get(state, 0) for state in State} | {"skipped": skipped}

    def skips(self, mode: Mode) -> Select[int]:
        """This person's skips of the cases that a page could show them again."""
        shown: dict[Mode, list[ColumnElement[bool]]] = {
            "review": [CaseRow.state.in_([State.OPEN, State.DISPUTED]) | CaseRow.is_check],
            "disputes": [CaseRow.state == State.DISPUTED],
            "human": self._unanswered,
        }
        return select(EventRow.id).join(CaseRow).where(*self._skips, *shown[mode])

    @property
    def _unanswered(self) -> list[ColumnElement[bool]]:
        """Accepted cases that nobody has answered in the answer-only pass, on videos of which this person has reviewed
        nothing."""
        reviewed = select(ExposureRow.video_id).where(ExposureRow.reviewer == self._reviewer, ExposureRow.step > 0)
        answered = exists().where(*_OF_CASE, VerdictRow.step == Step.HUMAN)
        return [CaseRow.state == State.ACCEPTED, CaseRow.video_id.not_in(reviewed), ~answered, _KEYED]

    @property
    def _held_by_others(self) -> tuple[ColumnElement[bool], ...]:
        return LeaseRow.reviewer != self._reviewer, LeaseRow.expires > self._now

    @property
    def _skips(self) -> tuple[ColumnElement[bool], ...]:
        return EventRow.version == CaseRow.version, EventRow.reviewer == self._reviewer, EventRow.kind == "skip"

    @property
    def _skipped(self) -> ColumnElement[bool]:
        return exists().where(EventRow.case_id == CaseRow.id, *self._skips)

    @property
    def _free(self) -> tuple[ColumnElement[bool], ...]:
        return ~self._skipped, ~exists().where(LeaseRow.case_id == CaseRow.id, *self._held_by_others)

    @staticmethod
    def _playable() -> Select[int, int | None]:
        unreadable = exists().where(FailureRow.video_id == CaseRow.video_id, FailureRow.stage == "ingest")
        plays = exists().where(VideoRow.id == CaseRow.video_id, VideoRow.playback.is_not(None))
        return select(CaseRow.id, CaseRow.video_id).where(plays, ~unreadable)

    def _current_video(self) -> int | None:
        seen = select(ExposureRow.video_id).where(ExposureRow.reviewer == self._reviewer, ExposureRow.seen_at > 0)
        return self._session.scalar(seen.order_by(ExposureRow.seen_at.desc()).limit(1))

    def _on_one_video(self, waiting: Select[int, int | None], step: Step, video_id: int | None = None) -> list[_Turn]:
        if video_id is None and (
            first := self._session.execute(waiting.order_by(CaseRow.rank, CaseRow.id).limit(1)).first()
        ):
            video_id = first.video_id
        cases = self._session.scalars(waiting.where(CaseRow.video_id == video_id)) if video_id else ()
        mine = set(self._session.scalars(select(LeaseRow.case_id).where(LeaseRow.reviewer == self._reviewer)))
        return sorted(_Turn(False, step, False, case not in mine, 0, case) for case in cases)

    def _videos_with_work(self) -> Iterator[int]:
        """In the order of their best cases, each found by one step along an index."""
        last = (VerdictRow.step == Step.EVIDENCE) | (VerdictRow.said["action"].as_string() == "reject")
        finished = exists().where(*_OF_CASE, given_by(self._reviewer), last)
        waiting = (
            self._playable().add_columns(CaseRow.rank).where(CaseRow.state == State.OPEN, ~finished, ~self._skipped)
        )
        tried: list[int] = []
        while found := self._session.execute(
            waiting.where(CaseRow.video_id.not_in(tried)).order_by(CaseRow.rank, CaseRow.id).limit(1)
        ).first():
            tried.append(found.video_id)
            yield found.video_id

    def _turns(self, video_id: int) -> list[_Turn]:
        session, reviews = self._session, self._settings.reviews
        here = CaseRow.state == State.OPEN, CaseRow.video_id == video_id
        visual = CaseRow.record["shortcut"]["type"].as_string() == "visual"
        cases = session.execute(
            self._playable().add_columns(CaseRow.step, CaseRow.rank, visual).where(*here, ~self._skipped)
        ).all()
        given: dict[int, list[tuple[int, str]]] = defaultdict(list)
        mine: dict[int, list[tuple[int, str]]] = defaultdict(list)
        columns = VerdictRow.case_id, VerdictRow.reviewer, VerdictRow.step, VerdictRow.said["action"].as_string()
        for case, reviewer, step, action in session.execute(
            select(*columns).where(*here, *_OF_CASE, VerdictRow.step <= Step.EVIDENCE)
        ):
            given[case].append((step, action))
            mine[case] += [(step, action)] * (reviewer == self._reviewer)
        held: dict[int, list[int]] = defaultdict(list)
        leased = set()
        for each in session.scalars(
            select(LeaseRow).where(LeaseRow.video_id == video_id, LeaseRow.expires > self._now)
        ):
            leased |= {each.case_id} if each.reviewer == self._reviewer else set()
            held[each.case_id] += [each.step] * (each.reviewer != self._reviewer)
        seen = session.get(ExposureRow, (self._reviewer, video_id))
        known = seen.known if seen else 0

        turns = []
        for case, _, first, rank, has_clip in cases:
            after = max((Step.EVIDENCE if action == "reject" else step for step, action in mine[case]), default=0)
            for step in range(max(first, after + 1), Step.CURATOR):
                promised = 0 if case in leased else sum(at <= step for at in held[case])
                if lacking(given[case], step, reviews) > promised:
                    turns.append(
                        _Turn(
                            known > step and case not in leased,
                            step,
                            step == 1 and bool(has_clip),
                            case not in leased,
                            rank,
                            case,
                        )
                    )
                    break
                # Nobody joins a case at a later step while an earlier one is only promised.
                if lacking(given[case], step, reviews) > 0 and not after:
                    break
        return sorted(turns)


_OF_CASE = VerdictRow.case_id == CaseRow.id, VerdictRow.version == CaseRow.version
_KEYED = CaseRow.record["answer"].as_string().is_not(None)
