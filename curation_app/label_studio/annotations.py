"""Reading what an annotation says. Label Studio stores whatever it is sent, so nothing in one is taken on trust."""

import math
from typing import Any

from pydantic import ValidationError

from curation_app.label_studio.excerpt import Excerpt
from curation_app.label_studio.forms import NO_OPTION
from curation_app.review.rule import REASONS, Accept, Answer, Impression, Reject, Said, Step
from curation_app.review.verdicts import Refused
from inference.cases import LETTERS, Case
from inference.causes import explain
from inference.spans import Span

_CONTROLS: dict[int, set[str]] = {
    Step.RESTRICTED_VIEW: {"first", "second", "decides"},
    Step.BLIND_ANSWER: {"answer", "only", "spans"},
    Step.EVIDENCE: {"accept", "reason", "spans"},
}
_YES_NO, _SLACK = ("Yes", "No"), 0.5


def said_in(result: object, step: int, case: Case, duration: float) -> Said:
    """Raises Refused, with a reason that follows "set aside:"."""
    try:
        return _said(_Values(result, _CONTROLS[step] | {"reject", "note"}), step, case, duration)
    except ValidationError as error:
        raise Refused(explain(error)) from error


def _said(values: "_Values", step: int, case: Case, duration: float) -> Said:
    letters = tuple(LETTERS[: len(case.options or ())])
    if reason := values.choice("reject", REASONS):
        return Reject(reason=reason, note=values.text("note"))
    if step == Step.RESTRICTED_VIEW:
        named = values.required("first", letters), values.choice("second", letters)
        plausible = [letters.index(letter) for letter in dict.fromkeys(named) if letter]
        return Impression(decides=values.required("decides", _YES_NO) == "Yes", plausible=plausible)
    if step == Step.BLIND_ANSWER:
        letter, only = values.required("answer", (*letters, NO_OPTION)), values.required("only", _YES_NO)
        return Answer(answer=None if letter == NO_OPTION else letters.index(letter), only=only == "Yes")

    values.required("accept", ("The evidence suffices",))
    if not case.key_text:
        raise Refused("it accepts a case that has no key; give the case one in the app")
    excerpt = Excerpt.of(case, duration)
    if not (marked := values.spans(excerpt.end - excerpt.start)):
        raise Refused("it marks no evidence")
    written = values.text("reason")
    corrected = written.split() not in ([], (case.reason or "").split())
    return Accept(evidence=excerpt.on_video(marked, case.evidence or ()), reason=written if corrected else None)


class _Values:
    """An annotation's values, by the name of their control."""

    def __init__(self, result: object, controls: set[str]) -> None:
        self._values: dict[str, list[dict[str, Any]]] = {name: [] for name in controls}
        for item in result if isinstance(result, list) else [None]:
            if isinstance(item, dict) and item.get("type") == "relation":
                continue
            if not isinstance(item, dict) or not isinstance(item.get("value"), dict):
                raise Refused("it is not in the form that the page gives")
            if not isinstance(name := item.get("from_name"), str) or name not in controls:
                raise Refused(f"this step has no control {name!r:.40}")
            self._values[name].append(item["value"])

    def choice(self, name: str, offered: tuple[str, ...]) -> str | None:
        chosen = self._strings(name, "choices")
        if len(chosen) > 1:
            raise Refused(f"it has more than one choice for {name!r}")
        if chosen and chosen[0] not in offered:
            raise Refused(f"{chosen[0]!r:.40} is not a choice for {name!r}")
        return chosen[0] if chosen else None

    def required(self, name: str, offered: tuple[str, ...]) -> str:
        if (chosen := self.choice(name, offered)) is None:
            raise Refused(f"it has no choice for {name!r}")
        return chosen

    def text(self, name: str) -> str:
        return "\n".join(self._strings(name, "text")).strip()

    def spans(self, length: float) -> list[Span]:
        spans: list[Any] = [(value.get("start"), value.get("end")) for value in self._values["spans"]]
        for start, end in spans:
            if not (is_number(start) and is_number(end) and start <= end):
                raise Refused("a span lacks a start and a later end, in seconds")
            if start < -_SLACK or end > length + _SLACK:
                raise Refused("a span lies outside the video")
        return spans

    def _strings(self, name: str, field: str) -> list[str]:
        lists: list[Any] = [value.get(field) for value in self._values[name]]
        if not all(isinstance(each, list) and all(isinstance(text, str) for text in each) for each in lists):
            raise Refused(f"its {name!r} is not in the form that the page gives")
        return [text for each in lists for text in each]


def is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))
