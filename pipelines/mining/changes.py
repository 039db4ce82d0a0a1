"""State-change questions: how one subject's colour or activity changes between events."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, islice, pairwise, permutations

from pipelines.describing.descriptions import Description
from pipelines.describing.phrases import ANYONE, distinct_colours, stem, wording
from pipelines.footage import Footage
from pipelines.mining.drafts import OPTIONS, Draft, Option

_ABSENT = 0.03
_MOST_STATES = 8
_VIVID = frozenset({"red", "orange", "yellow", "green", "blue", "purple", "pink"})


@dataclass(frozen=True)
class _State:
    text: str
    source: Description
    absent: bool = False
    """It is taken from another subject, and this one is never seen in it."""


def change_drafts(footage: Footage, descriptions: Sequence[Description]) -> Iterator[Draft]:
    # "A man" in two scenes may be two men, so people have no state to follow.
    subjects: dict[str, list[Description]] = {}
    for each in descriptions:
        subject = each.phrases[0]
        if subject.determiner in {"a", "an", "the"} and stem(subject.noun) not in ANYONE | {"person"}:
            subjects.setdefault(stem(subject.noun), []).append(each)
    for own in subjects.values():
        noun = own[0].phrases[0].noun
        colours = [_State(colour, each) for each in own if (colour := each.phrases[0].colour or "") in _VIVID]
        if len(colours) > 1 and all(distinct_colours(a.text, b.text) for a, b in combinations(colours, 2)):
            borrowed = _colours_never_worn(footage, colours, [each for each in descriptions if each not in own])
            yield from _cycles(f"How does the colour of the {noun} change during the video?", colours, borrowed)
        doings = [_State(wording(each.phrases[1:]), each) for each in own if _does_something(each)]
        if len({state.text for state in doings}) == len(doings):
            yield from _cycles(f"How does what the {noun} is doing change during the video?", doings, [])


def _does_something(description: Description) -> bool:
    return any(phrase.link[0].endswith("ing") for phrase in description.phrases[1:2])


def _colours_never_worn(footage: Footage, own: list[_State], others: list[Description]) -> list[_State]:
    def best_match(colour: str) -> float:
        return float(footage.match(str(replace(own[0].source.phrases[0], qualities=(colour,)))).max())

    weakest = min(best_match(state.text) for state in own)
    seen = {colour: each for each in others if (colour := each.phrases[0].colour or "") in _VIVID}
    return [
        _State(colour, source, absent=True)
        for colour, source in seen.items()
        if all(distinct_colours(colour, state.text) for state in own) and best_match(colour) < weakest - _ABSENT
    ]


def _cycles(question: str, states: list[_State], borrowed: list[_State]) -> Iterator[Draft]:
    """The options form a ring, such as red-blue, blue-green, green-red, of which one link is true. Each state comes
    first once and last once, so the options themselves say nothing about which link it is."""

    def false(a: _State, b: _State) -> bool:
        return a.absent or b.absent or a.source.event > b.source.event

    def option(a: _State, b: _State) -> Option:
        return Option(f"First {a.text}, later {b.text}", (a.source, b.source))

    states = states[:_MOST_STATES]
    for size in range(OPTIONS, 1, -1):
        rings = [
            (first, last, ring)
            for first, last in combinations(states, 2)
            for ring in islice(
                (
                    list(pairwise([last, *rest, first]))
                    for rest in permutations([s for s in states + borrowed if s not in (first, last)], size - 2)
                    if all(false(a, b) for a, b in pairwise([last, *rest, first]))
                ),
                1,
            )
        ]
        for first, last, ring in rings:
            wrong = [option(a, b) for a, b in ring]
            reason = f"The video first shows {first.source.text}, and later {last.source.text}."
            yield Draft("state change", question, option(first, last), (first.source, last.source), wrong, reason)
        if rings:
            return
