"""Exactly what of a case goes to Label Studio at each step. Every user there can read all of it."""

import html
from collections.abc import Sequence
from dataclasses import dataclass

from curation_app.label_studio.excerpt import Excerpt
from curation_app.label_studio.forms import ALONE, ANSWER, CLIP, EVIDENCE, MODEL_VERSION, NO_OPTION, Form
from curation_app.review.rule import Step
from curation_app.review.viewing import blind_spans, salient_clip
from curation_app.store.tables import Json
from inference.cases import LETTERS, Case
from inference.spans import Span, clock, overlaps
from inference.subtitles.cues import Cue, during


@dataclass(frozen=True)
class Task:
    """`data` still lacks the address of the `excerpt`'s file."""

    form: Form
    excerpt: Excerpt | None
    data: Json
    regions: Sequence[Json] = ()

    def body(self, ticket: str, video: str | None) -> Json:
        data = self.data | {"reelproof": ticket} | ({"video": video} if video else {})
        predictions = [{"model_version": MODEL_VERSION, "result": self.regions}] if self.regions else []
        return {"data": data, "predictions": predictions}


def impression_task(case: Case, duration: float) -> Task:
    letters = [{"value": letter} for letter in LETTERS[: len(case.options or ())]]
    data = {"question": case.question, "options": _choices(case), "letters": letters}
    clip = salient_clip(case, duration)
    return Task(CLIP, Excerpt(*clip), data) if clip else Task(ALONE, None, data)


def answer_task(case: Case, duration: float, cues: Sequence[Cue]) -> Task:
    excerpt, spans = Excerpt.of(case, duration), blind_spans(case, duration)
    data = {
        "question": case.question,
        "options": [*_choices(case), {"value": NO_OPTION, "html": "<i>None of these</i>"}],
        "lines": _lines(case, excerpt, spans, "Look here", cues),
    }
    return Task(ANSWER, excerpt, data, [each | {"readonly": True} for each in _regions(excerpt, spans, "Look here")])


def evidence_task(
    case: Case, duration: float, cues: Sequence[Cue], flags: Sequence[str], faces: Sequence[Json]
) -> Task:
    excerpt, spans = Excerpt.of(case, duration), sorted(case.evidence or ())
    others = [f"{LETTERS[at]}. {text}" for at, text in enumerate(case.options or ()) if at != case.answer]
    letter = "" if case.answer is None else f"{LETTERS[case.answer]}. "
    seen: dict[str, list[str]] = {}
    for face in sorted(faces, key=lambda face: face["start"]):
        if any(overlaps((face["start"], face["end"]), span) for span in spans or [(excerpt.start, excerpt.end)]):
            seen.setdefault(face["name"], []).append(clock(max(0.0, face["start"] - excerpt.start)))
    notes = [
        *(["Wrong options:", *others, ""] if others else []),
        *(f"On screen: {name} at {', '.join(list(dict.fromkeys(times))[:5])}" for name, times in seen.items()),
        *(f"Warning: {flag}" for flag in flags),
    ]
    data = {
        "question": case.question,
        "key": f"Key: {letter}{case.key_text}" if case.key_text else "This case has no key.",
        "notes": "\n".join(notes).strip(),
        "reason": case.reason or "",
        "lines": _lines(case, excerpt, spans, "Proposed", cues),
    }
    return Task(EVIDENCE, excerpt, data, _regions(excerpt, spans, "Evidence"))


def blind_task(case: Case, step: int, duration: float, cues: Sequence[Cue]) -> Task:
    return impression_task(case, duration) if step == Step.RESTRICTED_VIEW else answer_task(case, duration, cues)


def _choices(case: Case) -> list[Json]:
    """Label Studio rewrites a `$` in a choice's value, and renders its `html`."""
    return [
        {"value": LETTERS[at], "html": f"<b>{LETTERS[at]}.</b> {html.escape(text)}"}
        for at, text in enumerate(case.options or ())
    ]


def _regions(excerpt: Excerpt, spans: Sequence[Span], label: str) -> list[Json]:
    return [
        {
            "id": f"span{at}",
            "type": "labels",
            "from_name": "spans",
            "to_name": "timeline",
            "value": {"start": start, "end": end, "channel": 0, "labels": [label]},
        }
        for at, (start, end) in enumerate(filter(None, map(excerpt.shown, spans)))
    ]


def _lines(case: Case, excerpt: Excerpt, spans: Sequence[Span], label: str, cues: Sequence[Cue]) -> list[Json]:
    """Rows that play when pressed: the spans and a scene's subtitles, or for a whole film those within the spans."""
    lines = [
        {"author": label, "text": f"{end - start:.0f} s", "start": start, "end": end}
        for start, end in filter(None, map(excerpt.shown, spans))
    ]
    heard = [(excerpt.start, excerpt.end)] if case.window else spans
    for cue in dict.fromkeys(cue for span in heard for cue in during(cues, span)):
        if shown := excerpt.shown(cue.span):
            lines.append({"author": "Subtitle", "text": cue.text, "start": shown[0], "end": shown[1]})
    return sorted(lines, key=lambda line: line["start"])
