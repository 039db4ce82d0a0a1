"""Questions on who is on screen, from the faces. They use only clear faces of real people, since the face model takes
one cartoon figure, or one person in profile, for several."""

import io
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np
from PIL import Image

from inference.models.image_text import ImageTextSpace
from inference.spans import overlaps
from pipelines.faces.characters import Character, likeness
from pipelines.mining.drafts import Draft, Moment, Option, sentence
from pipelines.mining.glvc.names import spoken_name
from pipelines.mining.glvc.scene import Scene

_CLEAR, _NOBODY_ELSE = 0.4, 0.25
_MOST_PEOPLE, _PORTRAITS, _ANCHORS = 12, 8, 12
_COVERED, _APART, _ENTRANCE = 0.8, 5.0, 5.0

# What is compared with what, and how far ahead it must be in every portrait to be sure that it is so, or not so.
_TRAITS = {
    "real": ("a real person", "a cartoon character", 0.0, 0.0),
    "woman": ("a woman", "a man", 0.03, -0.025),
    "glasses": ("a person wearing glasses", "a person", 0.018, -0.003),
    "beard": ("a man with a beard", "a clean-shaven man", 0.015, 0.003),
}
_LOOKS: list[tuple[str, dict[str, bool]]] = [
    ("the woman", {"woman": True}),
    ("the man", {"woman": False}),
    ("the woman with glasses", {"woman": True, "glasses": True}),
    ("the man with glasses", {"woman": False, "glasses": True}),
    ("the bearded man", {"woman": False, "beard": True}),
    ("the bearded man with glasses", {"woman": False, "beard": True, "glasses": True}),
    ("the woman without glasses", {"woman": True, "glasses": False}),
    ("the man without glasses", {"woman": False, "glasses": False}),
    ("the bearded man without glasses", {"woman": False, "beard": True, "glasses": False}),
    ("the clean-shaven man with glasses", {"woman": False, "beard": False, "glasses": True}),
    ("the clean-shaven man without glasses", {"woman": False, "beard": False, "glasses": False}),
]


@dataclass(frozen=True, eq=False)
class Person:
    character: Character
    mention: str | None
    """A name that the scene speaks, or else a look that nobody else in the scene has."""


def people_of(scene: Scene) -> list[Person]:
    characters, names = scene.characters[:_MOST_PEOPLE], [each.name for each in scene.cast]
    traits = [_traits(each, scene.film.footage.space) for each in characters]

    def look(at: int) -> str | None:
        others = traits[:at] + traits[at + 1 :]
        unique = (
            text
            for text, needs in _LOOKS
            if needs.items() <= traits[at].items()
            and all(any(other.get(name) is (not wanted) for name, wanted in needs.items()) for other in others)
        )
        return next(unique, None) if len(characters) == len(scene.characters) else None

    return [
        Person(each, spoken_name(each.name, scene.cues, names) or look(at))
        for at, each in enumerate(characters)
        if traits[at].get("real") and max(track.quality for track in each.tracks) >= _CLEAR
    ]


def _traits(character: Character, space: ImageTextSpace) -> dict[str, bool]:
    """The traits that are sure either way."""
    tracks = sorted(character.tracks, key=lambda track: -track.quality)[:_PORTRAITS]
    vectors, sure = space.of_images([Image.open(io.BytesIO(track.portrait)) for track in tracks]), dict[str, bool]()
    for name, (so, not_so, above, below) in _TRAITS.items():
        leads = vectors @ np.subtract(*space.of_texts([f"a portrait of {so}", f"a portrait of {not_so}"]))
        sure |= {name: True} if leads.min() > above else {name: False} if leads.max() < below else {}
    return sure


def people_drafts(
    scene: Scene, people: Sequence[Person], lines: Sequence[Moment], chance: random.Random
) -> Iterator[Draft]:
    alone = [(line, person) for line in lines for person in people if _alone_in(line, person, scene)]
    strangers = {(a, b) for a, b in product(people, repeat=2) if a is not b and _differ(a.character, b.character)}
    for line, person in chance.sample(alone, min(len(alone), _ANCHORS)):
        others = [(each, who) for each, who in alone if each is not line and _far_apart(each, line)]
        again = [each for each, who in others if who is person]
        wrong = [Option(each.text, (each,)) for each, who in others if (who, person) in strangers]
        if again and wrong[1:]:
            key = chance.choice(again)
            question = (
                f"The person on screen during the line {line.text} is also on screen during which of these lines?"
            )
            reason = (
                f"The same person is on screen during {line.text} and {key.text}. The other lines show someone else."
            )
            yield Draft("same person", question, Option(key.text, (key,)), (line, key), wrong, reason)
        rivals = [each for each in people if each.mention and (each, person) in strangers]
        if person.mention and rivals:
            rival = chance.choice(rivals)
            second = chance.choice([person, rival])
            if theirs := [each for each, who in others if who is second]:
                yield _who_and_who([(line, person), (chance.choice(theirs), second)], [person, rival])
    yield from _entrances([each for each in people if each.mention], scene)


def _far_apart(a: Moment, b: Moment) -> bool:
    return max(a.span[0] - b.span[1], b.span[0] - a.span[1]) >= _APART


def _differ(a: Character, b: Character) -> bool:
    return bool(a.name and b.name and a.name != b.name) or likeness(a.tracks, b.tracks) < _NOBODY_ELSE


def _alone_in(line: Moment, person: Person, scene: Scene) -> bool:
    start, end = line.span
    clear = [track.span for track in person.character.tracks if track.quality >= _CLEAR]
    seen = sum(max(0.0, min(end, last) - max(start, first)) for first, last in clear)
    others = (span for each in scene.characters if each is not person.character for span in each.spans)
    return seen >= _COVERED * (end - start) and not any(overlaps(span, line.span) for span in others)


def _who_and_who(shown: list[tuple[Moment, Person]], pair: list[Person]) -> Draft:
    """The options are the four ways to put two people to two lines, so each clue rules out only half of them."""
    (first, a), (later, b) = sorted(shown, key=lambda each: each[0].span)

    def option(one: Person, other: Person) -> Option:
        return Option(sentence(f"{one.mention}, then {other.mention}"), (first, later))

    question = f"Who is on screen during the line {first.text}, and who during {later.text}?"
    reason = f"During {first.text} the video shows {a.mention}, and during {later.text} it shows {b.mention}."
    wrong = [option(*each) for each in product(pair, repeat=2) if each != (a, b)]
    return Draft("who is shown", question, option(a, b), (first, later), wrong, reason)


def _entrances(people: Sequence[Person], scene: Scene) -> Iterator[Draft]:
    """Only for people whom no other group of faces in the scene could be."""
    sure = [
        person
        for person in people
        if all(_differ(person.character, each) for each in scene.characters if each is not person.character)
    ]
    for group in combinations(sure[:6], min(4, max(3, len(sure)))):
        firsts = [Moment(-(10**6) - sure.index(each), each.character.spans[0], each.mention or "") for each in group]
        *earlier, last = [
            replace(each, span=(each.span[0], min(each.span[1], each.span[0] + _ENTRANCE)))
            for each in sorted(firsts, key=lambda each: each.span)
        ]
        if last.span[0] - earlier[-1].span[0] >= _APART:
            order = ", then ".join(each.text for each in earlier)
            yield Draft(
                "entrances",
                "Of these people, who is the last to be seen for the first time?",
                Option(sentence(last.text), (last,)),
                (*earlier, last),
                [Option(sentence(each.text), (each,)) for each in earlier],
                f"The video first shows {order}, and {last.text} only after them.",
            )
