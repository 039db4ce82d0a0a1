"""Where a scene may begin: on a cut, and never inside a cue."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import pairwise

from inference.spans import Span, spread
from inference.subtitles.cues import Cue

_LONGEST_LINE = 60.0
"""A cue that stays longer is a caption over the picture, such as a channel's name."""
_NEAR_CUT, _STEP, _NO_PAUSE = 30.0, 10.0, 400.0
_RUNS_ON = re.compile(r"(?:[,;:?]\n|\n(?:\.\.\.|…|[a-z]))")


class Boundaries:
    def __init__(self, duration: float, cues: Sequence[Cue], cuts: Sequence[float]) -> None:
        self.duration = duration
        self._lines = [cue for cue in cues if cue.end - cue.start <= _LONGEST_LINE and cue.start < duration]
        self._pauses: list[Span] = []
        busy = 0.0
        for line in self._lines:
            self._pauses += [(busy, line.start)] if line.start >= busy else []
            busy = max(busy, line.end)
        self._pauses += [(busy, duration)] if busy < duration else []
        self.cuts = [cut for cut in cuts if 0 < cut < duration and self.pause_at(cut)]

    def pause_at(self, time: float) -> Span | None:
        """The pause in the dialogue that a time lies in."""
        at = bisect_right(self._pauses, time, key=lambda pause: pause[0]) - 1
        return self._pauses[at] if at >= 0 and time <= self._pauses[at][1] else None

    def runs_on(self, time: float) -> bool:
        """Whether the lines on either side are one sentence, or a question and its answer."""
        at = bisect_left(self._lines, time, key=lambda line: line.start)
        return 0 < at < len(self._lines) and bool(
            _RUNS_ON.search(f"{self._lines[at - 1].text}\n{self._lines[at].text}")
        )

    def places(self) -> list[float]:
        """The cuts between lines; and where there is none near, times in the pauses."""
        spare = []
        for start, end in self._pauses:
            parts = 2 * max(1, round((end - start) / (2 * _STEP)))
            spare += [round(start + (end - start) * part / parts, 3) for part in range(1, parts)]
        far = [time for time in spare if 0 < time < self.duration and self._cut_near(time, _NEAR_CUT) is None]
        places = [0.0, *sorted({*self.cuts, *far}), self.duration]
        # Cues that overlap one another for minutes on end leave no pause, and only then is one split.
        forced = [time for a, b in pairwise(places) for time in spread((a, b), int((b - a) // _NO_PAUSE))]
        return sorted(places + forced)

    def snapped(self, time: float, reach: float) -> float:
        """The nearest cut within `reach`, or else the nearest time that splits no cue."""
        if (cut := self._cut_near(time, reach)) is not None:
            return cut
        return round(
            min(
                (min(max(time, start), end) for start, end in self._pauses),
                key=lambda each: abs(each - time),
                default=time,
            ),
            3,
        )

    def _cut_near(self, time: float, reach: float) -> float | None:
        at = bisect_left(self.cuts, time)
        near = [cut for cut in self.cuts[max(0, at - 1) : at + 1] if abs(cut - time) <= reach]
        return min(near, key=lambda cut: abs(cut - time), default=None)
