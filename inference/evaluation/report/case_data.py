"""What the page's browser of cases reads. Whatever recurs between cases is written once, and named by its place."""

import base64
from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Mapping, Sequence
from typing import Any, Generic, TypeVar

from inference.evaluation.failures import is_seen
from inference.evaluation.metrics import Marked
from inference.evaluation.report.summary import CAUSES, GROUP_NAMES
from inference.replies import time_clues
from inference.spans import Span

Pictures = Mapping[str, Sequence[tuple[float, bytes]]]
"""For a case's id, small JPEGs of the frames that the model saw, each with its time on the video's clock."""

OUTCOMES = {
    "right": "Right",
    "shortcut": "Shortcut",
    "wrong": "Wrong",
    "unreadable": "Unreadable",
    "missing": "No reply",
    "unmarked": "Not marked",
}
_FIELDS = (
    "id question outcome cause type video options key choice distractor reply window frames evidence clip clear clues "
    "strip more"
).split()
_EVEN_WITHIN = 0.002

Item = TypeVar("Item", bound=Hashable)


class _Shared(Generic[Item]):
    def __init__(self) -> None:
        self.places: dict[Item, int] = {}

    def __call__(self, item: Item) -> int:
        return self.places.setdefault(item, len(self.places))


class CaseData:
    """A case is a list of values in the order of `fields`."""

    def __init__(self, marked: Sequence[Marked], pictures: Pictures) -> None:
        self._videos, self._frames, self._jpegs = _Shared[str](), _Shared[tuple[float, ...]](), _Shared[bytes]()
        self._strips, self._pictures = _Shared[tuple[tuple[float, bytes], ...]](), pictures
        self.by_share_seen: dict[str, list[Marked]] = {"All": [], "Part": [], "None": []}
        """The marked cases by how much of their evidence had a sampled frame, where that is known."""
        self._cases = [self._row(each) for each in marked]

    def document(self) -> dict[str, Any]:
        strips = [[(round(time, 3), self._jpegs(jpeg)) for time, jpeg in strip] for strip in self._strips.places]
        return {
            "names": {"outcome": OUTCOMES, "type": GROUP_NAMES, "cause": {c: it.full for c, it in CAUSES.items()}},
            "fields": _FIELDS,
            "cases": self._cases,
            "videos": list(self._videos.places),
            "frames": [_brief(times) for times in self._frames.places],
            "strips": strips,
            "jpegs": [base64.b64encode(jpeg).decode() for jpeg in self._jpegs.places],
        }

    def _row(self, marked: Marked) -> tuple[object, ...]:
        case, made, shortcut = marked.case, marked.prediction, marked.case.shortcut
        times = tuple(sorted(made.frame_times)) if made and made.frame_times is not None else None
        evidence = [(*span, *_frames_in(span, times or ())) for span in case.evidence or ()]
        if evidence and times is not None and marked.keyed:
            seen = [count > 0 for *_, count in evidence]
            self.by_share_seen["All" if all(seen) else "Part" if any(seen) else "None"].append(marked)
        start, strip = case.window[0] if case.window else 0.0, self._pictures.get(case.id)
        more = {
            "Reference answer": None if case.options else case.answer_text,
            "Reference reason": case.reason,
            "Why there is no reply": made and made.failure,
            "Replies with the options rotated": made and " | ".join(each or "none" for each in made.rotations or ()),
            "Marked by": marked.grade is not None and ("the benchmark's own rule" if case.options else "the judge"),
            "Length": made and made.beyond_training and "Longer than the memory was trained for",
            "Tags": ", ".join(case.tags or ()),
        }
        return (
            case.id,
            case.question,
            _outcome(marked),
            marked.cause,
            case.group,
            self._videos(case.video),
            case.options,
            case.answer,
            marked.choice,
            shortcut and shortcut.distractor,
            marked.reply,
            _rounded(window) if (window := (made and made.window) or case.window) else None,
            None if times is None else self._frames(times),
            evidence,
            shortcut and shortcut.clip,
            _steering(made.clear) if made and made.clear else None,
            [_rounded((start + a, start + b)) for a, b in time_clues(marked.reply or "")],
            self._strips(tuple(strip)) if strip else None,
            {name: text for name, text in more.items() if text},
        )


def _outcome(marked: Marked) -> str:
    if marked.reply is None:
        return "missing"
    if not marked.keyed:
        return "unmarked"
    if marked.right:
        return "right"
    if marked.case.options and marked.choice is None:
        return "unreadable"
    return "shortcut" if marked.took_shortcut else "wrong"


def _frames_in(span: Span, times: Sequence[float]) -> tuple[int, int]:
    """The first frame that saw a span, and how many did. Frames just outside a short span count."""
    first, stop = bisect_left(times, span[0]), bisect_right(times, span[1])
    while first and is_seen(span, [times[first - 1]]):
        first -= 1
    while stop < len(times) and is_seen(span, [times[stop]]):
        stop += 1
    return first, stop - first


def _brief(times: Sequence[float]) -> object:
    """Evenly spread times need only their ends and their count."""
    if len(times) > 3:
        step = (times[-1] - times[0]) / (len(times) - 1)
        if all(abs(times[0] + at * step - time) < _EVEN_WITHIN for at, time in enumerate(times)):
            return {"first": times[0], "step": round(step, 6), "count": len(times)}
    return times


def _steering(trace: Mapping[str, Any]) -> tuple[object, ...]:
    probes = [
        (probe, trace["distances"][probe], "".join(["01"[fired] for fired in gates]))
        for probe, gates in trace["gates"].items()
    ]
    return [_rounded(span) for span in trace["salient"]], trace["changed"], trace["layers"], probes


def _rounded(span: Sequence[float]) -> Span:
    return round(span[0], 2), round(span[1], 2)
