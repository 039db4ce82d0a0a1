"""What a reviewer says at each step, and the acceptance rule."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from inference.cases import Case, Shortcut, Text, TimeSpan
from inference.spans import overlaps


class Step(IntEnum):
    RESTRICTED_VIEW = 1
    BLIND_ANSWER = 2
    EVIDENCE = 3
    CURATOR = 4


class Impression(BaseModel):
    """Step 1: whether the restricted view decides the question, and the one or two most plausible options."""

    action: Literal["impression"] = "impression"
    decides: bool
    plausible: list[int] = Field(min_length=1, max_length=2)


class Answer(BaseModel):
    """Step 2: the answer, or null if no option is right, and whether it is the only right one."""

    action: Literal["answer"] = "answer"
    answer: int | None
    only: bool


class Accept(BaseModel):
    """Steps 3 and 4: these spans are enough to prove the key."""

    action: Literal["accept"] = "accept"
    evidence: list[TimeSpan] = Field(min_length=1, max_length=100)


class Reject(BaseModel):
    action: Literal["reject"] = "reject"
    reason: Text = Field(max_length=200)
    note: str = Field(default="", max_length=2000)


class Fix(BaseModel):
    """Steps 3 and 4: a corrected case, which is reviewed afresh."""

    action: Literal["fix"] = "fix"
    question: str
    options: list[str] | None
    answer: int | None
    answer_text: str | None = None
    evidence: list[TimeSpan]
    shortcut: Shortcut | None


Said = Annotated[Impression | Answer | Accept | Reject | Fix, Field(discriminator="action")]

ACTIONS = {
    Step.RESTRICTED_VIEW: {"impression", "reject"},
    Step.BLIND_ANSWER: {"answer", "reject"},
    Step.EVIDENCE: {"accept", "reject", "fix"},
    Step.CURATOR: {"accept", "reject", "fix"},
}


@dataclass(frozen=True)
class Judgement:
    """Why a case needs a curator, and why its shortcut does not hold. Either is None if all is well."""

    dispute: str | None
    shortcut_fails: str | None


def first_step(case: Case) -> Step:
    """A case with no key among options has nothing to be blind to, and one with no shortcut has no restricted view."""
    if case.answer is None:
        return Step.EVIDENCE
    return Step.RESTRICTED_VIEW if case.kind == "smme" else Step.BLIND_ANSWER


def judge(case: Case, impression: Impression | None, answer: Answer | None) -> Judgement:
    dispute = None
    if answer and answer.answer != case.answer:
        dispute = "the blind answer was not the key"
    elif answer and not answer.only:
        dispute = "more than one option seemed right"

    fails = None
    if (shortcut := case.shortcut) and case.kind == "smme" and impression:
        if impression.decides:
            fails = "the restricted view decides the question"
        elif shortcut.distractor not in impression.plausible:
            fails = "the restricted view did not make its distractor plausible"
        elif shortcut.type == "visual" and not shortcut.clip:
            fails = "it has no clip"
        elif shortcut.clip and any(overlaps(shortcut.clip, span) for span in case.evidence or ()):
            fails = "its clip overlaps the evidence"
    return Judgement(dispute, fails)


def as_accepted(case: Case, judgement: Judgement) -> Case:
    """A sound question whose shortcut fails is kept as an ordinary one."""
    return case.changed("person", kind="qa", shortcut=None) if judgement.shortcut_fails else case
