"""Short clips outside a question's evidence: the one most like the question, and the one least like it."""

from collections.abc import Sequence

import numpy as np

from inference.spans import Span, overlaps
from pipelines.events import seconds_in
from pipelines.footage import Footage

CLIP_SECONDS = 6.0


def find_clip(
    footage: Footage, question: str, within: Sequence[Span], outside: Sequence[Span], *, alike: bool = True
) -> Span | None:
    """A clip inside one shot and one of the `within` spans that touches none of the `outside` spans."""
    match = footage.match(question)
    places = [
        (second, span)
        for span in within
        for second in seconds_in(span)
        if second < len(match) and not footage.filler[second]
    ]
    for index in np.argsort([-match[at] if alike else match[at] for at, _ in places], kind="stable"):
        second, (start, end) = places[index]
        middle = second + 0.5
        shot = footage.shot_at(middle)
        if any(first <= middle <= last for first, last in outside):
            continue
        start = max(start, shot.start, *(last for _, last in outside if last < middle))
        end = min(end, shot.end, *(first for first, _ in outside if first > middle))
        start = max(start, min(middle - CLIP_SECONDS / 2, end - CLIP_SECONDS))
        clip = start, min(end, start + CLIP_SECONDS)
        if clip[1] - clip[0] >= 1 and not any(overlaps(clip, span) for span in outside):
            return clip
    return None
