"""What a miner knows of one scene."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from inference.spans import Span, overlaps
from inference.subtitles.cues import Cue, during
from pipelines.events import Event, find_events, seconds_in
from pipelines.faces.characters import Character
from pipelines.film import Film
from pipelines.footage import Footage


@dataclass(frozen=True)
class Scene:
    film: Film
    span: Span
    cast: Sequence[Character]
    """Of the whole film."""

    @property
    def length(self) -> float:
        return self.span[1] - self.span[0]

    @cached_property
    def cues(self) -> list[Cue]:
        return during(self.film.cues, self.span)

    @cached_property
    def characters(self) -> list[Character]:
        """Those who are seen in it, with their tracks in it. Whoever is seen longest comes first."""
        seen = [
            Character(each.name, [replace(track, span=self.clipped(track.span)) for track in tracks])
            for each in self.cast
            if (tracks := [track for track in each.tracks if overlaps(track.span, self.span)])
        ]
        return sorted(seen, key=lambda each: -sum(end - start for start, end in each.spans))

    @cached_property
    def footage(self) -> Footage:
        """The film with everything else as filler, so that a description need only be unique in this scene."""
        whole = self.film.footage
        filler = np.ones_like(whole.filler)
        filler[seconds_in(self.span)] = whole.filler[seconds_in(self.span)]
        return replace(whole, filler=filler)

    @cached_property
    def events(self) -> list[Event]:
        whole = self.film.footage
        shots = [
            replace(shot, start=max(shot.start, self.span[0]), end=min(shot.end, self.span[1]))
            for shot in whole.shots
            if overlaps((shot.start, shot.end), self.span)
        ]
        return find_events(shots, whole.vectors, whole.filler)

    def clipped(self, span: Span) -> Span:
        start, end = (min(max(time, self.span[0]), self.span[1]) for time in span)
        return start, end
