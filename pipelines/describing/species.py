"""Naming animals. A small model's commonest mistake is the wrong species, so one that is in doubt is just "an
animal"."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from inference.prompts import template
from pipelines.describing.phrases import BIRDS, Phrase, stem, stems
from pipelines.footage import Footage

ANIMALS = template(__package__, "animals").split()
_CLEAR_LEAD, _CLOSE_BEHIND = 0.015, -0.01


class Species:
    """A name stands if the image-text space clearly agrees with it, or nearly does and the animal is one of the
    film's cast: both models name it in at least three events."""

    def __init__(self, footage: Footage, captions: Iterable[tuple[int, int, str]]) -> None:
        """`captions` holds an event's number, a second, and that frame's caption."""
        self._footage, self._captions = footage, list(captions)

    def _lead(self, animal: str, second: int) -> float:
        names = self._footage.space.of_texts([f"a picture of a {name}" for name in ANIMALS])
        scores: dict[str, float] = dict(zip(ANIMALS, (names @ self._footage.vectors[second]).tolist(), strict=True))
        kin = BIRDS if animal == "bird" else {name for name in ANIMALS if stem(name) == animal}
        return max(scores[name] for name in kin) - max(score for name, score in scores.items() if name not in kin)

    @cached_property
    def cast(self) -> set[str]:
        agreed = {
            (animal, event)
            for event, second, caption in self._captions
            for animal in stems(caption).intersection(ANIMALS)
            if self._lead(animal, second) > 0
        }
        return {animal for animal, events in Counter(animal for animal, _ in agreed).items() if events >= 3}

    def checked(self, phrase: Phrase, second: int) -> Phrase:
        animal = stem(phrase.noun)
        if animal not in ANIMALS:
            return phrase
        if self._lead(animal, second) > (_CLOSE_BEHIND if animal in self.cast else _CLEAR_LEAD):
            return phrase
        general = "bird" if animal in BIRDS and self._lead("bird", second) > _CLOSE_BEHIND else "animal"
        return replace(phrase, noun=general if phrase.determiner in {"a", "an", "the"} else f"{general}s")
