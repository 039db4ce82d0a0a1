"""A description for each event that is true of it, and of no other part of the video.

A small model invents things, so a caption is only a lead. It is cut back to what other frames' captions or the
image-text space confirm, and is then used only if it can be matched back to its own event.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from inference.models.chat import ChatModel, Request
from inference.prompts import template
from inference.spans import Span
from pipelines.describing.phrases import ANYONE, SCENERY, Phrases, marks, parse, stem, stems, wording
from pipelines.describing.species import ANIMALS, Species
from pipelines.events import Event
from pipelines.footage import Footage
from pipelines.ingest import Progress

# Scores are cosines in the image-text space, where a true caption scores about 0.1 and a false one about 0.
LEAST_MATCH = 0.085
LEAST_MARGIN = 0.02
_CLEAR_GAIN = 0.025
_RIVAL = 0.045
_STILL_SHOWN = 0.025
_SECONDS_A_LOOK, _FEWEST_LOOKS, _MOST_LOOKS = 4, 3, 6
_ODD_LOOKS = 2
_ALREADY_SEEN, _NEARLY_SEEN = 0.97, 0.95
_BATCH, _CAPTION_TOKENS = 16, 26

# What the model calls a plain background that has something on it.
_BACKDROPS = frozenset({"background", "banner", "flag", "sign"})

FILLER = "logo, credits or black frames"
_UNCONFIRMED = "nothing both confirmed and distinctive was said of it"
_UNMATCHED = "its description does not match it better than other events"
_RECURS = "it recurs, or reads like another event"


@dataclass(frozen=True)
class Description:
    """What an event shows: best at `second`, and throughout `span`."""

    event: int
    phrases: Phrases
    second: int
    span: Span
    margin: float
    """How much better it matches this event than any frame outside it."""
    throughout: bool
    """Whether it is true of the whole event."""
    once: bool = False
    """Whether no other part of the video was heard to have its subject."""

    @property
    def text(self) -> str:
        return wording(self.phrases)


@dataclass(frozen=True)
class Timeline:
    """Each event has a description, or in `unused` the reason why it has none."""

    events: list[Event]
    descriptions: list[Description]
    unused: dict[int, str]


def describe(footage: Footage, events: list[Event], model: ChatModel, progress: Progress = lambda _: None) -> Timeline:
    looks = [(number, second) for number, event in enumerate(events) for second in _looks(footage, event)]
    captions = _ask(model, footage, [second for _, second in looks], "caption", lambda done: progress(0.6 * done))
    species = Species(footage, [(number, second, captions[second]) for number, second in looks])
    unused = {number: FILLER if event.filler else _UNMATCHED for number, event in enumerate(events)}

    # A second look costs as much as the first, so it goes only to captions that could match back.
    leads = [
        (number, second, phrases)
        for number, second in looks
        if (phrases := parse(captions[second])) and _matched(footage, events, number, second, phrases)
    ]
    witnesses = {second: _witness(footage, events[number], second) for number, second, _ in leads}
    opinions = _ask(
        model, footage, list(witnesses.values()), "second_opinion", lambda done: progress(0.6 + 0.25 * done)
    )
    found: list[Description] = []
    for number, second, phrases in leads:
        others = [captions[at] for each, at in looks if each == number and at != second]
        confirmed = _confirmed(
            footage, phrases, second, stems(" ".join([opinions[witnesses[second]], *others])), species
        )
        unused[number] = _UNCONFIRMED
        found += [
            each for each in _matched(footage, events, number, second, confirmed) if _telling(each.phrases, species)
        ]

    # The frames elsewhere that match a description best get a caption too, to see whether they show the same.
    rivals = {second for each in found for second in _rivals(footage, events[each.event], each.text)}
    captions |= _ask(
        model, footage, sorted(rivals - captions.keys()), "caption", lambda done: progress(0.85 + 0.15 * done)
    )
    heard = [(second, stems(text)) for second, text in [*captions.items(), *opinions.items()]]
    distinct = defaultdict(list)
    for each in found:
        unused[each.event] = _RECURS
        elsewhere = [(second, words) for second, words in heard if second not in events[each.event].seconds]
        if not _recurs(footage, each, elsewhere):
            once = not any(stem(each.phrases[0].noun) in words for _, words in elsewhere)
            distinct[each.event].append(replace(each, once=once))
    best = [max(options, key=_merit) for _, options in sorted(distinct.items())]
    return Timeline(events, best, {number: why for number, why in unused.items() if number not in distinct})


def _looks(footage: Footage, event: Event) -> list[int]:
    """The few frames that between them look most like the whole event, and those least like any other event."""
    seconds = [] if event.filler else [second for second in event.seconds if not footage.filler[second]]
    likeness = footage.vectors[seconds] @ footage.vectors[seconds].T
    covered, chosen = np.zeros(len(seconds)), []
    for _ in range(min(_MOST_LOOKS, max(_FEWEST_LOOKS, len(seconds) // _SECONDS_A_LOOK))):
        if (covered > _ALREADY_SEEN).all():
            break
        best = np.maximum(likeness, covered).sum(axis=1).argmax()
        covered = np.maximum(covered, likeness[best])
        chosen.append(seconds[best])
    elsewhere = (np.delete(footage.vectors, event.seconds, axis=0) @ footage.vectors[seconds].T).max(axis=0, initial=0)
    for _ in range(_ODD_LOOKS):
        # A frame with no likeness even in its own event is a blur.
        steady = (likeness - np.eye(len(seconds))).max(axis=0, initial=0)
        odd = np.where(covered > _NEARLY_SEEN, -np.inf, steady - elsewhere)
        if odd.max(initial=-1) > 0:
            covered = np.maximum(covered, likeness[odd.argmax()])
            chosen.append(seconds[odd.argmax()])
    return chosen


def _witness(footage: Footage, event: Event, second: int) -> int:
    """The event's other frame that is most like this one."""
    others = [other for other in event.seconds if other != second and not footage.filler[other]] or [second]
    return others[int((footage.vectors[others] @ footage.vectors[second]).argmax())]


def _ask(model: ChatModel, footage: Footage, seconds: Sequence[int], prompt: str, progress: Progress) -> dict[int, str]:
    """A second opinion is asked of the frame as a video, which the model answers with other habits."""
    text, duration = template(__package__, prompt), 1.0 if prompt == "second_opinion" else None
    replies: dict[int, str] = {}
    for at in range(0, len(seconds), _BATCH):
        batch = seconds[at : at + _BATCH]
        requests = [Request(text, [replace(frame, time=0.0)], duration) for frame in footage.frames.frames(batch)]
        replies |= zip(batch, (reply.text for reply in model.reply(requests, _CAPTION_TOKENS)), strict=True)
        progress((at + len(batch)) / len(seconds))
    return replies


def _confirmed(footage: Footage, phrases: Phrases, second: int, heard: frozenset[str], species: Species) -> Phrases:
    """The leading phrases that hold up. Each must clearly improve the match with the frame, or else not harm it and
    be `heard` in another caption of the event. A quality, such as a colour, stays only if it is heard."""
    if phrases[1:] and phrases[1].link == ("with",) and stem(phrases[0].noun) in _BACKDROPS:
        phrases = (replace(phrases[1], link=()), *phrases[2:])
    kept: Phrases = ()
    for phrase in phrases:
        noun = stem(phrase.noun)
        qualities = tuple(word for word in phrase.qualities if stem(word) in heard)
        if "and" in phrase.qualities and qualities != phrase.qualities:
            qualities = ()
        checked = replace(species.checked(phrase, second), qualities=qualities)
        # "With" tacks on whatever else is in the picture.
        if phrase.link == ("with",) and (noun in SCENERY or len(kept) > 1):
            break
        if kept:
            gain = footage.match(wording((*kept, checked)))[second] - footage.match(wording(kept))[second]
            # The model dresses animals in whatever is near their heads.
            holds = gain > (0 if noun in heard else _CLEAR_GAIN) and "wearing" not in phrase.link
        else:
            holds = (
                noun in heard or noun in ANYONE or noun in ANIMALS or footage.match(str(checked))[second] > LEAST_MATCH
            )
        if not holds:
            break
        kept = (*kept, checked)
    return kept


def _telling(phrases: Phrases, species: Species) -> bool:
    """Whether a description says more than that someone is somewhere, which is true of much of any film."""
    named = marks(phrases)
    return stem(phrases[0].noun) not in SCENERY and (len(named) > 1 or bool(named - species.cast - {"person"}))


def _recurs(footage: Footage, description: Description, elsewhere: list[tuple[int, frozenset[str]]]) -> bool:
    """Whether a frame of another event both matches fairly well and was captioned with the same things."""
    subject, needed = description.phrases[0], marks(description.phrases)
    if len(description.phrases) == 1:
        # A bare name fits wherever that thing is, however small it is in the picture.
        name = " ".join(filter(None, [subject.colour, stem(subject.noun)]))
        return any(name in words for _, words in elsewhere)
    match = footage.match(description.text)
    return any(
        needed <= words and match[second] > match[description.second] - _STILL_SHOWN for second, words in elsewhere
    )


def _merit(description: Description) -> tuple[bool, float]:
    """Each phrase is another chance to be wrong, so it has to earn its place, and scenery does only as a last
    resort."""
    phrases = description.phrases
    return stem(phrases[-1].noun) not in SCENERY, description.margin - LEAST_MARGIN / 2 * abs(len(phrases) - 2)


def _matched(footage: Footage, events: list[Event], number: int, second: int, phrases: Phrases) -> list[Description]:
    """Each opening of a caption that matches its own frame well and no other event's."""
    event, found = events[number], []
    for length in range(1, min(len(phrases), 3) + 1):
        match = footage.match(wording(phrases[:length]))
        elsewhere = np.delete(match, event.seconds).max(initial=-1)
        margin = float(match[event.seconds].max() - elsewhere)
        # Scenery narrows the match without telling a viewer much, so it has to narrow it clearly.
        needed = 1.5 * LEAST_MARGIN if stem(phrases[length - 1].noun) in SCENERY else LEAST_MARGIN
        if match[second] >= LEAST_MATCH and margin >= needed:
            best = event.seconds[int(match[event.seconds].argmax())]
            shown = [
                at for at in event.seconds if match[at] >= max(match[best] - _STILL_SHOWN, elsewhere) or at == second
            ]
            span, throughout = _span(footage, event, shown), len(shown) >= 0.9 * len(event.seconds)
            found.append(Description(number, phrases[:length], second, span, margin, throughout))
    return found


def _span(footage: Footage, event: Event, seconds: list[int]) -> Span:
    """From the start of the first shot that holds one of these frames to the end of the last, inside the event."""
    first, last = (footage.shot_at(second + 0.5) for second in (seconds[0], seconds[-1]))
    return max(event.start, first.start), min(event.end, last.end)


def _rivals(footage: Footage, event: Event, text: str) -> list[int]:
    match = footage.match(text)
    close = match[event.seconds].max() - _RIVAL
    return [at for at in np.argsort(-match, kind="stable").tolist() if at not in event.seconds and match[at] > close][
        :2
    ]
