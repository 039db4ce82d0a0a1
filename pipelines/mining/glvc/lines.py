"""Questions on the order of what is said and what is seen."""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations, pairwise, permutations

from inference.spans import Span
from pipelines.describing.descriptions import Timeline
from pipelines.dialogue.timing import is_spoken
from pipelines.mining.drafts import Draft, Fact, Moment, Option, sentence
from pipelines.mining.glvc.scene import Scene

_FEWEST_WORDS, _LONGEST_LINE, _LONGEST_SHOWN = 4, 90, 15.0
_APART = 2.0
_ANCHORS, _KEYS = 12, 2


def quotable(scene: Scene) -> list[Moment]:
    """Lines that are whole, long enough to be recognised, and said only once in the scene."""

    def words(text: str) -> str:
        return " ".join(re.findall(r"\w+", text.casefold()))

    said = Counter(words(cue.text) for cue in scene.cues)
    return [
        Moment(-1 - at, scene.clipped(cue.span), f"“{cue.text.strip(' .…,;')}”")
        for at, cue in enumerate(scene.cues)
        if is_spoken(cue)
        and not re.search(r'[\[(“”"]|^-|[A-Z]{2}:', cue.text)
        and len(cue.text.split()) >= _FEWEST_WORDS
        and len(cue.text) <= _LONGEST_LINE
        and cue.end - cue.start <= _LONGEST_SHOWN
        and sum(count for other, count in said.items() if words(cue.text) in other) == 1
    ]


def dialogue_drafts(timeline: Timeline, lines: Sequence[Moment], chance: random.Random) -> Iterator[Draft]:
    reach = partial(_reach, timeline)

    def drafts(named: Fact, among: Sequence[Fact], question: str) -> Iterator[Draft]:
        before = [each for each in among if reach(each)[1] + _APART <= reach(named)[0]]
        after = [each for each in among if reach(named)[1] + _APART <= reach(each)[0]]
        for when, keys, others in (("before", before, after), ("after", after, before)):
            wrong = [Option(sentence(each.text), (each,)) for each in others]
            for key in chance.sample(keys, min(len(keys), _KEYS)) if wrong[1:] else ():
                first, later = map(_told, (key, named) if when == "before" else (named, key))
                asked, reason = question.format(when, named.text), f"First {first}, and only later {later}."
                yield Draft("dialogue", asked, Option(sentence(key.text), (key,)), (named, key), wrong, reason)

    for line in chance.sample(lines, min(len(lines), _ANCHORS)):
        yield from drafts(line, timeline.descriptions, "Which of these appears {} someone says {}?")
    for description in timeline.descriptions:
        yield from drafts(description, lines, "Which of these lines is spoken {} the video shows {}?")


def sequence_drafts(timeline: Timeline, lines: Sequence[Moment], chance: random.Random) -> Iterator[Draft]:
    """Three things to put in order, of which at least two are seen. Each of the three clues is needed."""
    reach, seen = partial(_reach, timeline), timeline.descriptions
    triples: list[tuple[Fact, ...]] = [*combinations(seen, 3)]
    triples += [(*pair, chance.choice(lines)) for pair in combinations(seen, 2) if lines]
    for triple in chance.sample(triples, min(len(triples), _ANCHORS)):
        facts = sorted(triple, key=reach)
        if all(reach(a)[1] <= reach(b)[0] and a.span[1] + _APART <= b.span[0] for a, b in pairwise(facts)):
            key, *wrong = (
                Option(sentence(", then ".join(each.text for each in order)), order) for order in permutations(facts)
            )
            listed = "; ".join(sorted(each.text for each in facts))
            reason = "First {}, then {}, and last {}.".format(*map(_told, facts))
            yield Draft("sequence", f"In which order do these come: {listed}?", key, tuple(facts), wrong, reason)


def _reach(timeline: Timeline, fact: Fact) -> Span:
    """A described thing may be in sight anywhere in its event."""
    return fact.span if isinstance(fact, Moment) else timeline.events[fact.event].span


def _told(fact: Fact) -> str:
    return f"someone says {fact.text}" if isinstance(fact, Moment) else f"the video shows {fact.text}"
