"""What of a film each step puts before a reviewer. All of it comes to under three minutes a case."""

import math
import random
from collections.abc import Sequence

from curation_app.review.rule import Step
from inference.cases import Case
from inference.fingerprints import fingerprint
from inference.spans import Span, merge, overlaps

SECONDS = {Step.RESTRICTED_VIEW: 20.0, Step.BLIND_ANSWER: 100.0, Step.EVIDENCE: 60.0}
_FEWEST_DECOYS, _TRIES, _SHORTEST, _MOST_MARGIN = 2, 200, 4.0, 2.0


def salient_clip(case: Case, duration: float) -> Span | None:
    """Step 1's clip, or the middle of one that is too long to be a glimpse."""
    clip = case.shortcut.clip if case.shortcut and case.shortcut.type == "visual" else None
    if clip is None or clip[0] >= duration:
        return None
    start, end = clip[0], min(max(clip[1], clip[0] + 1), duration)
    spare = max(0.0, end - start - SECONDS[Step.RESTRICTED_VIEW]) / 2
    return start + spare, end - spare


def blind_spans(case: Case, duration: float) -> list[Span]:
    """The evidence among the spans behind the other options, in time order. Where there are too few of those, decoys of
    the same lengths make up the number. All get ragged margins, so that no edge tells one sort from another."""
    first, last = case.window or (0.0, duration)
    last, evidence = min(last, duration), list(case.evidence or ())
    chance = random.Random(fingerprint(case.id, case.question, case.options, case.answer, evidence))
    clip = salient_clip(case, duration)
    others = {span for spans in case.option_spans or () for span in spans} | ({clip} if clip else set())
    spans = [*evidence, *(span for span in sorted(others) if span not in evidence)]
    for _ in range(_TRIES if evidence else 0):
        if len(spans) - len(evidence) >= max(_FEWEST_DECOYS, len(evidence)):
            break
        start, end = chance.choice(evidence)
        at = chance.uniform(first, max(first, last - (end - start)))
        room = at - _SHORTEST - _MOST_MARGIN, at + end - start + _SHORTEST + _MOST_MARGIN
        if not any(overlaps(room, span) for span in spans):
            spans.append((at, at + end - start))

    def ragged(start: float, end: float) -> Span:
        grown = max(0.0, _SHORTEST - (end - start)) / 2
        before, after = (grown + chance.uniform(0, _MOST_MARGIN) for _ in range(2))
        return max(first, math.floor(start - before)), min(last, math.ceil(end + after))

    # With no room for a decoy, as on a very short video, the only way to hide the evidence is to mark nothing.
    hidden = len(spans) > len(evidence)
    return merge(ragged(start, end) for start, end in spans if start < last and end >= first) if hidden else []


def glimpse(spans: Sequence[Span], step: Step) -> float:
    """The most of any one span that the opening tour plays, for the tour to fit in the step's time."""
    left = SECONDS.get(step, SECONDS[Step.EVIDENCE])
    lengths = sorted(end - start for start, end in spans)
    for at, length in enumerate(lengths):
        if length > (share := left / (len(lengths) - at)):
            return share
        left -= length
    return max(lengths, default=left)
