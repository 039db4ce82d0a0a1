"""How far a workspace has come: videos, events, candidates, reviews."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select

from curation_app.store.tables import CaseRow, FailureRow, State, VideoRow
from curation_app.workspace import Workspace


@dataclass(frozen=True)
class Funnel:
    videos: int
    mined: int
    seconds: float
    events: int
    described: int
    unused_events: dict[str, int]
    candidates: int
    """All cases that were not dropped."""
    kinds: dict[str, int]
    dropped: int
    dropped_because: dict[str, int]
    unprobed: int
    without_video: int
    to_review: int
    disputed: int
    reviewed: int
    accepted: int
    rejected: int
    rejected_because: dict[str, int]
    findings: dict[str, dict[str, Any]]
    """For each finding of the probes: how many mined cases could show it, its rate, and the rate under its control."""
    failures: list[dict[str, str]]


def funnel(workspace: Workspace) -> Funnel:
    with workspace.read() as session:
        videos = session.execute(select(VideoRow.duration, VideoRow.funnel)).all()
        columns = CaseRow.state, CaseRow.kind, CaseRow.reason, CaseRow.video_id.is_(None)
        groups = session.execute(select(*columns, func.count()).group_by(*columns)).all()
        failures = session.scalars(select(FailureRow).order_by(FailureRow.path)).all()
    counts = [each for _, each in videos if each]
    states: Counter[str] = Counter()
    kinds: Counter[str] = Counter()
    reasons: dict[str, Counter[str]] = {state: Counter() for state in State}
    for state, kind, reason, _, count in groups:
        states[state] += count
        reasons[state][reason or ""] += count
        kinds[kind] += count * (state != State.DROPPED)
    return Funnel(
        videos=len(videos),
        mined=sum("mined" in each for each in counts),
        seconds=round(sum(duration for duration, _ in videos), 3),
        events=sum(each.get("events", 0) for each in counts),
        described=sum(each.get("described", 0) for each in counts),
        unused_events=dict(sum((Counter(each.get("unused")) for each in counts), Counter()).most_common()),
        candidates=states.total() - states[State.DROPPED],
        kinds=dict((+kinds).most_common()),
        dropped=states[State.DROPPED],
        dropped_because=dict(reasons[State.DROPPED].most_common()),
        unprobed=states[State.UNPROBED],
        without_video=sum(count for *_, missing, count in groups if missing),
        to_review=states[State.OPEN],
        disputed=states[State.DISPUTED],
        reviewed=states[State.ACCEPTED] + states[State.REJECTED] + states[State.DISPUTED],
        accepted=states[State.ACCEPTED],
        rejected=states[State.REJECTED],
        rejected_because=dict(reasons[State.REJECTED].most_common()),
        findings=_rates([each.get("findings", {}) for each in counts]),
        failures=[{"path": each.path, "stage": each.stage, "cause": each.cause} for each in failures],
    )


def _rates(tallies: list[dict[str, Any]]) -> dict[str, dict[str, Any]]:
    rates = {}
    for finding in dict.fromkeys(finding for tally in tallies for finding in tally):
        own = [tally[finding] for tally in tallies if finding in tally]
        cases, found, controls, by_chance = (
            sum(each[name] for each in own) for name in ("cases", "found", "controls", "by_chance")
        )
        rates[finding] = {
            "cases": cases,
            "rate": found / cases,
            "control": own[0]["control"],
            "control_rate": by_chance / controls if controls else None,
        }
    return rates
