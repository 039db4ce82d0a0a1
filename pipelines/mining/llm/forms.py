"""The shapes of the miner's replies. A model cites events by id and never writes a time."""

from typing import Literal

from inference.models.structured import Form


class EventDescription(Form):
    filler: bool
    description: str


class Summary(Form):
    summary: str
    key_events: list[int]


class Question(Form):
    evidence_events: list[int]
    reason: str
    question: str
    answer: str


class Questions(Form):
    questions: list[Question]


class Distractors(Form):
    shortcut_type: Literal["linguistic", "visual"]
    shortcut_event: int | None
    rationale: str
    shortcut_option: str
    other_options: list[str]


class Rewrite(Distractors, Question):
    pass


class Judgement(Form):
    reasoning: str
    proved_option: str | None
    true_options: list[str]
    equivalent_options: list[str]
