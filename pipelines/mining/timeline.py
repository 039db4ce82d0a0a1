"""The timeline miner. It builds questions from the timeline's structure, so that key and evidence are right whenever
the descriptions are."""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from inference.cases import Shortcut
from inference.spans import Span, merge, overlaps, reach
from pipelines.describing.descriptions import Timeline
from pipelines.describing.phrases import marks, stems
from pipelines.footage import Footage
from pipelines.mining.candidates import Candidate, KeyPlaces, Source
from pipelines.mining.changes import change_drafts
from pipelines.mining.drafts import OPTIONS, Draft, Option
from pipelines.mining.relations import relation_drafts
from pipelines.salience import find_clip

LONG_RANGE = 30.0
_QUESTIONS_A_DESCRIPTION, _EXTRA_QUESTIONS = 2, 2
_DISTRACTORS_TRIED = 7
_SURE_MARGIN = 0.05


@dataclass
class _Tally:
    """What has been asked of a video so far, to keep its questions varied and their keys unremarkable."""

    chance: random.Random
    kept: int = 0
    short: int = 0
    families: Counter[str] = field(default_factory=Counter)
    events: Counter[int] = field(default_factory=Counter)
    length_ranks: Counter[int] = field(default_factory=Counter)


def mine(
    footage: Footage, timeline: Timeline, source: Source, further: Sequence[Draft] = (), most: int | None = None
) -> list[Candidate]:
    """Choose among the timeline's drafts and `further` ones, and make them cases."""
    tally = _Tally(random.Random(source.seed))
    places = KeyPlaces(tally.chance)
    drafts = [
        *relation_drafts(footage, timeline.descriptions, tally.chance),
        *change_drafts(footage, timeline.descriptions),
        *further,
    ]
    tally.chance.shuffle(drafts)
    facts = {each.event for draft in further for each in draft.evidence} | {
        each.event for each in timeline.descriptions
    }
    wanted = min(most or math.inf, _QUESTIONS_A_DESCRIPTION * len(facts) + _EXTRA_QUESTIONS)
    candidates = []
    while drafts and tally.kept < wanted:
        draft = min(drafts, key=lambda each: _staleness(each, tally))
        short = reach(_evidence(draft)) <= LONG_RANGE
        if short and tally.kept >= 3 and 4 * (tally.short + 1) > tally.kept + 1:
            break
        lure, clip = (tally.chance.choice(draft.wrong), None) if source.window else _lure(footage, draft)
        distractors, dropped = _distractors(draft, lure, tally)
        options = tally.chance.sample(distractors, len(distractors))
        options.insert(0 if dropped else places.deal(len(options) + 1), draft.key)
        case = source.case(
            "timeline",
            question=draft.question,
            options=tuple(option.text for option in options),
            answer=options.index(draft.key),
            reason=draft.reason if source.window else None,
            evidence=tuple(_evidence(draft)),
            shortcut=Shortcut(type="visual", distractor=options.index(lure), clip=clip) if clip else None,
            option_spans=tuple(tuple(sorted(each.span for each in option.shows)) for option in options),
            tags=(draft.family,),
        )
        candidates.append(Candidate(case, dropped))
        drafts = [each for each in drafts if each is not draft and (dropped or not _repeats(each, draft))]
        if not dropped:
            tally.kept, tally.short = tally.kept + 1, tally.short + short
            tally.families[draft.family] += 1
            tally.events.update(each.event for each in draft.evidence)
            tally.length_ranks[_length_rank(draft.key, distractors)] += 1
    return candidates


def _evidence(draft: Draft) -> list[Span]:
    """Spans stay apart where they touch, since each is one clue."""
    return sorted(each.span for each in draft.evidence)


def _staleness(draft: Draft, tally: _Tally) -> tuple[bool, float]:
    """Lowest first: long-range questions, with all their options, on sure descriptions that were little used."""
    use = sum(tally.events[each.event] for each in draft.evidence) / len(draft.evidence)
    doubt = sum(1 - min(1, each.margin / _SURE_MARGIN) for each in draft.evidence)
    rare = 4 * (draft.family == "state change")
    lacking = max(0, OPTIONS - 1 - len(draft.wrong))
    return reach(_evidence(draft)) <= LONG_RANGE, use + 2 * doubt + tally.families[
        draft.family
    ] / 2 + 3 * lacking - rare


def _repeats(draft: Draft, asked: Draft) -> bool:
    """The same question again, or its mirror, which the same two facts answer."""
    same_facts = {each.event for each in draft.evidence} == {each.event for each in asked.evidence}
    return draft.question == asked.question or (same_facts and draft.family == asked.family)


def _lure(footage: Footage, draft: Draft) -> tuple[Option, Span | None]:
    """The wrong option behind the clip, outside the evidence, that most resembles the question."""
    spans = merge(each.span for option in draft.wrong for each in option.shows)
    clip = find_clip(footage, draft.question, spans, _evidence(draft))
    behind = (option for option in draft.wrong if clip and any(overlaps(clip, each.span) for each in option.shows))
    return next(behind, draft.wrong[0]), clip


def _distractors(draft: Draft, lure: Option, tally: _Tally) -> tuple[list[Option], str | None]:
    """The lure and its companions, chosen so that nothing marks the key out; or the reason why something would."""
    others = [option for option in draft.wrong if option is not lure]
    others = tally.chance.sample(others, min(len(others), _DISTRACTORS_TRIED))
    sets = [[lure, *chosen] for chosen in combinations(others, min(len(others), OPTIONS - 2))]
    sets.sort(key=lambda each: tally.length_ranks[_length_rank(draft.key, each)])
    for distractors in sets:
        if not any(_giveaways(draft, distractors, tally)):
            return distractors, None
    return sets[0], next(_giveaways(draft, sets[0], tally))


def _length_rank(key: Option, distractors: Sequence[Option]) -> int:
    """0 if the key is the shortest option, 3 if it is the longest, and 1 or 2 in between or in a tie."""
    shorter = sum(len(option.text) < len(key.text) for option in distractors)
    longer = sum(len(option.text) > len(key.text) for option in distractors)
    return 0 if longer == len(distractors) else 3 if shorter == len(distractors) else 1 + (shorter > longer)


def _giveaways(draft: Draft, distractors: Sequence[Option], tally: _Tally) -> Iterator[str]:
    rank = _length_rank(draft.key, distractors)
    if rank in (0, 3) and tally.length_ranks[rank] >= math.ceil((tally.kept + 1) / OPTIONS):
        yield "the key's length would give it away"

    def echoes(option: Option) -> bool:
        return any(marks(each.phrases) & stems(draft.question) & stems(option.text) for each in option.shows)

    if echoes(draft.key) and not any(map(echoes, distractors)):
        yield "only the key repeats a word of the question"
