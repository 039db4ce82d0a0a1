"""The part of a video that a task plays, and the way between its clock and the video's.

Label Studio's frame numbers assume a constant rate, so spans are marked on its audio timeline, which is in seconds.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from inference.cases import Case
from inference.spans import Span

_SHORTEST, _UNMOVED = 1.0, 0.005


@dataclass(frozen=True)
class Excerpt:
    start: float
    end: float

    @classmethod
    def of(cls, case: Case, duration: float) -> "Excerpt":
        """A case's window, or else the whole video."""
        start, end = case.window or (0.0, duration)
        return cls(start, min(end, duration)) if start < min(end, duration) else cls(0.0, duration)

    def shown(self, span: Span) -> Span | None:
        """A span on this clock, and long enough to be seen and played. None if it lies outside."""
        if span[1] < self.start or span[0] > self.end:
            return None
        length = self.end - self.start
        start, end = max(0.0, span[0] - self.start), min(length, span[1] - self.start)
        if end - start < _SHORTEST:
            start = max(0.0, min((start + end - _SHORTEST) / 2, length - _SHORTEST))
            end = min(length, start + _SHORTEST)
        return round(start, 3), round(end, 3)

    def on_video(self, marked: Sequence[Span], proposed: Sequence[Span]) -> list[Span]:
        """Marked spans on the video's clock. A proposed one that nobody moved comes back exactly as it was."""
        left = [(span, self.shown(span)) for span in proposed if self.start <= span[0] and span[1] <= self.end]
        spans = set()
        for start, end in marked:
            same = [each for each in left if each[1] and abs(each[1][0] - start) + abs(each[1][1] - end) < _UNMOVED]
            if same:
                left.remove(same[0])
            first, last = (round(min(self.end, self.start + max(0.0, time)), 3) for time in (start, end))
            spans.add(same[0][0] if same else (first, last))
        return sorted(spans)
