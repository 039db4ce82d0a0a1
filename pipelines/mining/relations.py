"""Order and comparison questions: which option stands in some relation to an event that the question names."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pipelines.describing.descriptions import Description
from pipelines.describing.phrases import COLOURS, distinct_colours
from pipelines.events import seconds_in
from pipelines.footage import Footage
from pipelines.mining.drafts import Draft, Family, Option, sentence

_MUCH_MORE, _NO_MORE = 1.8, 1.05
_KEYS_A_QUESTION = 4
_IN_ORDER, _REVERSED = (
    "The video first shows {0}, and only later {1}.",
    "The video first shows {1}, and only later {0}.",
)

Verdict = bool | None
"""True for a key, False for a distractor, and None where a viewer could think either."""


@dataclass(frozen=True)
class _Relation:
    family: Family
    question: str
    reason: str
    """It has a place for the event named in the question, then for the key's."""
    holds: Callable[[Description, Description], Verdict]
    """Given the event named in the question, then an option's."""
    name: Callable[[Description], str] = lambda description: description.text


def _much_more(a: float, b: float) -> Verdict:
    return True if a >= _MUCH_MORE * b else False if a <= _NO_MORE * b else None


def _longer(named: Description, option: Description) -> Verdict:
    if not (named.throughout and option.throughout):
        return None
    return _much_more(option.span[1] - option.span[0], named.span[1] - named.span[0])


def _same_colour(named: Description, option: Description) -> Verdict:
    a, b = named.phrases[0].colour, option.phrases[0].colour
    if not (named.once and option.once and a in COLOURS and b in COLOURS):
        return None
    return True if a == b else False if distinct_colours(a, b) else None


def _brightness(footage: Footage, description: Description) -> float:
    """Mean brightness, raised a little so that two nearly black scenes do not differ by much."""
    pictures = footage.frames.thumbnails(seconds_in(description.span))
    return 16 + float(np.mean([np.asarray(picture.convert("L")).mean() for picture in pictures]))


def relation_drafts(footage: Footage, descriptions: Sequence[Description], chance: random.Random) -> Iterator[Draft]:
    light = {each.event: _brightness(footage, each) for each in descriptions}
    relations = [
        _Relation(
            "order", "Which of these appears after the scene with {}?", _IN_ORDER, lambda a, b: b.event > a.event
        ),
        _Relation(
            "order", "Which of these appears before the scene with {}?", _REVERSED, lambda a, b: b.event < a.event
        ),
        _Relation(
            "comparison",
            "Which of these scenes is much darker than the scene with {}?",
            "The scene with {0} is well lit beside the one with {1}, which is much darker.",
            lambda a, b: _much_more(light[a.event], light[b.event]),
        ),
        _Relation(
            "comparison",
            "Which of these scenes is much brighter than the scene with {}?",
            "The scene with {0} is dim beside the one with {1}, which is much brighter.",
            lambda a, b: _much_more(light[b.event], light[a.event]),
        ),
        _Relation(
            "comparison",
            "Which of these stays on screen much longer than {}?",
            "The video shows {0} briefly, and {1} for much longer.",
            _longer,
        ),
        _Relation(
            "comparison",
            "Which of these has the same colour as {}?",
            "The video shows {0} and, at another time, {1}.",
            _same_colour,
            name=lambda description: f"the {description.phrases[0].noun}",
        ),
    ]
    for relation in relations:
        for named in descriptions:
            verdicts = [(each, relation.holds(named, each)) for each in descriptions if each is not named]
            question = relation.question.format(relation.name(named))
            yield from _drafts(relation.family, question, relation.reason, (named,), verdicts, relation.name, chance)
    for at, first in enumerate(descriptions):
        for last in descriptions[at + 2 : at + 5]:
            verdicts = [
                (each, first.event < each.event < last.event) for each in descriptions if each not in (first, last)
            ]
            question = f"Which of these appears after the scene with {first.text}, but before the one with {last.text}?"
            reason = "The video shows {0}, then {2}, and then {1}."
            yield from _drafts("order", question, reason, (first, last), verdicts, lambda each: each.text, chance)


def _drafts(
    family: Family,
    question: str,
    reason: str,
    named: tuple[Description, ...],
    verdicts: list[tuple[Description, Verdict]],
    name: Callable[[Description], str],
    chance: random.Random,
) -> Iterator[Draft]:
    wrong = [Option(sentence(name(each)), (each,)) for each, verdict in verdicts if verdict is False]
    keys = [each for each, verdict in verdicts if verdict]
    if len(wrong) >= 2:
        for key in chance.sample(keys, min(len(keys), _KEYS_A_QUESTION)):
            because = reason.format(*(each.text for each in (*named, key)))
            yield Draft(family, question, Option(sentence(name(key)), (key,)), (*named, key), wrong, because)
