"""Why an answer was wrong: the model never saw the evidence, or saw it and answered otherwise."""

from collections.abc import Sequence
from typing import Literal

from inference.cases import Case
from inference.spans import Span

Cause = Literal[
    "evidence_missed", "evidence_partly_seen", "followed_shortcut", "misread_evidence", "no_answer", "unknown"
]
_LEAST_SECONDS, _ROUNDING = 2.0, 1e-6


def is_seen(span: Span, frame_times: Sequence[float]) -> bool:
    """A moment has no length, so a span counts as at least two seconds long."""
    middle, half = sum(span) / 2, max(span[1] - span[0], _LEAST_SECONDS) / 2
    return any(abs(time - middle) <= half + _ROUNDING for time in frame_times)


def cause_of(case: Case, choice: int | None, frame_times: Sequence[float] | None, window: Span | None = None) -> Cause:
    """For a wrong answer. It is unknown with no frames, and with no evidence or some that no frame could have shown."""
    if case.options and choice is None:
        return "no_answer"
    if (
        not case.evidence
        or not frame_times
        or any(window and (b < window[0] or window[1] < a) for a, b in case.evidence)
    ):
        return "unknown"
    seen = [is_seen(span, frame_times) for span in case.evidence]
    if not all(seen):
        return "evidence_partly_seen" if any(seen) else "evidence_missed"
    return "followed_shortcut" if case.shortcut and choice == case.shortcut.distractor else "misread_evidence"
