"""How far a workspace has come: videos, events, candidates, reviews."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import func, select

from curation_app.store.tables import BatchRow, CallRow, CaseRow, CharacterRow, FailureRow, SceneRow, State, VideoRow
from curation_app.workspace import Workspace


@dataclass(frozen=True)
class Cost:
    """What hosted models were paid. A sum is None if any call's price is not known."""

    calls: int
    input_tokens: int
    output_tokens: int
    dollars: float | None
    per_accepted_case: float | None
    unconfirmed_calls: int
    """Calls that the provider has given no token counts for, which are counted at the most that they can cost."""
    unpriced_models: list[str]
    waiting_batches: dict[str, int]


@dataclass(frozen=True)
class Funnel:
    videos: int
    mined: int
    seconds: float
    filtered: dict[str, str]
    """The films that the catalogue's filter leaves out, each with the reason."""
    subtitles: dict[str, dict[str, Any]]
    """For each film of a GLVC set: its dialogue's `source`, its `cues`, the verdict on its `timing`, and a `remark`."""
    scenes: int
    dropped_scenes: int
    characters: int
    named_characters: int
    events: int
    described: int
    unused_events: dict[str, int]
    unusable_replies: dict[str, int]
    """Requests for questions that gave none, by cause."""
    candidates: int
    """All cases that were not dropped."""
    kinds: dict[str, int]
    dropped: int
    dropped_because: dict[str, int]
    unprobed: int
    missing_videos: dict[str, int]
    """For each video that imported cases name and that was not found, how many wait for it."""
    fruitless_videos: list[str]
    """Videos that were mined and gave no candidate."""
    to_review: int
    disputed: int
    reviewed: int
    accepted: int
    rejected: int
    rejected_because: dict[str, int]
    withdrawn: int
    findings: dict[str, dict[str, Any]]
    """For each finding of the probes: how many mined cases could show it, its rate, and the rate under its control."""
    cost: Cost
    failures: list[dict[str, str]]


def funnel(workspace: Workspace) -> Funnel:
    with workspace.read() as session:
        videos = session.execute(select(VideoRow.name, VideoRow.duration, VideoRow.funnel)).all()
        listed = select(VideoRow.name, VideoRow.catalog).where(VideoRow.kind == "glvc", VideoRow.catalog.is_not(None))
        catalog = session.execute(listed).all()
        scenes = dict(session.execute(select(SceneRow.dropped, func.count()).group_by(SceneRow.dropped)).all())
        characters, named = session.execute(select(func.count(CharacterRow.id), func.count(CharacterRow.name))).one()
        columns = CaseRow.state, CaseRow.kind, CaseRow.reason
        groups = session.execute(select(*columns, func.count()).group_by(*columns)).all()
        paid = func.count(), func.sum(CallRow.input_tokens), func.sum(CallRow.output_tokens), func.sum(CallRow.dollars)
        kinds_of_call = CallRow.model, CallRow.settled, CallRow.dollars.is_(None)
        calls = session.execute(select(*kinds_of_call, *paid).group_by(*kinds_of_call)).all()
        missing = Counter(
            session.scalars(select(CaseRow.record["video"].as_string()).where(CaseRow.video_id.is_(None)))
        )
        batches = Counter(session.scalars(select(BatchRow.model)))
        failures = session.scalars(select(FailureRow).order_by(FailureRow.path)).all()
    counts = [each for *_, each in videos if each]
    states: Counter[str] = Counter()
    kinds: Counter[str] = Counter()
    reasons: dict[str, Counter[str]] = {state: Counter() for state in State}
    for state, kind, reason, count in groups:
        states[state] += count
        reasons[state][reason or ""] += count
        kinds[kind] += count * (state != State.DROPPED)
    return Funnel(
        videos=len(videos),
        mined=sum("kept" in each for each in counts),
        seconds=round(sum(duration for _, duration, _ in videos), 3),
        filtered=_filtered(workspace, catalog),
        subtitles={name: each["subtitles"] for name, _, each in videos if each and "subtitles" in each},
        scenes=scenes.get(False, 0),
        dropped_scenes=scenes.get(True, 0),
        characters=characters,
        named_characters=named,
        events=sum(each.get("events", 0) for each in counts),
        described=sum(each.get("described", 0) for each in counts),
        unused_events=dict(sum((Counter(each.get("unused")) for each in counts), Counter()).most_common()),
        unusable_replies=dict(sum((Counter(each.get("unusable")) for each in counts), Counter()).most_common()),
        candidates=states.total() - states[State.DROPPED],
        kinds=dict((+kinds).most_common()),
        dropped=states[State.DROPPED],
        dropped_because=dict(reasons[State.DROPPED].most_common()),
        unprobed=states[State.UNPROBED],
        missing_videos=dict(missing),
        fruitless_videos=sorted(name for name, _, each in videos if each and each.get("kept") == 0),
        to_review=states[State.OPEN],
        disputed=states[State.DISPUTED],
        reviewed=states[State.ACCEPTED] + states[State.REJECTED] + states[State.DISPUTED],
        accepted=states[State.ACCEPTED],
        rejected=states[State.REJECTED],
        rejected_because=dict(reasons[State.REJECTED].most_common()),
        withdrawn=states[State.WITHDRAWN],
        findings=_rates([each.get("findings", {}) for each in counts]),
        cost=_cost(calls, batches, states[State.ACCEPTED]),
        failures=[{"path": each.path, "stage": each.stage, "cause": each.cause} for each in failures],
    )


def _filtered(workspace: Workspace, catalog: Sequence[Any]) -> dict[str, str]:
    if not catalog:
        return {}
    from curation_app.settings import read_settings

    settings = read_settings(workspace.folder)
    return {name: reason for name, entry in catalog if (reason := settings.filters(entry))}


def _cost(calls: Sequence[Any], batches: Counter[str], accepted: int) -> Cost:
    unpriced = sorted({model for model, _, unknown, *_ in calls if unknown})
    count, inputs, outputs, dollars = (sum(row[column] or 0 for row in calls) for column in range(3, 7))
    return Cost(
        calls=count,
        input_tokens=inputs,
        output_tokens=outputs,
        dollars=None if unpriced else dollars,
        per_accepted_case=dollars / accepted if accepted and not unpriced else None,
        unconfirmed_calls=sum(count for _, settled, _, count, *_ in calls if not settled),
        unpriced_models=unpriced,
        waiting_batches=dict(batches),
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
