"""What a reviewer says at each step, and the acceptance rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from curation_app.store.tables import State
from inference.cases import Case, Shortcut, Text, TimeSpan
from inference.spans import Span, overlaps


class Step(IntEnum):
    RESTRICTED_VIEW = 1
    BLIND_ANSWER = 2
    EVIDENCE = 3
    CURATOR = 4
    CHECK = 5
    """A blind answer to a case that is already accepted. It looks like step 2."""
    HUMAN = 6
    """The answer-only pass, which measures human accuracy."""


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
    """Steps 3 and 4: these spans are enough to prove the key. A GLVC case's reason can be corrected with them, and a
    curator says whether the shortcut stands."""

    action: Literal["accept"] = "accept"
    evidence: list[TimeSpan] = Field(min_length=1, max_length=100)
    reason: Text | None = Field(default=None, max_length=4000)
    shortcut_stands: bool | None = None


class Reject(BaseModel):
    action: Literal["reject"] = "reject"
    reason: Text = Field(max_length=200)
    note: str = Field(default="", max_length=2000)


class Fix(BaseModel):
    """Steps 3 and 4: a corrected case, which is reviewed afresh."""

    action: Literal["fix"] = "fix"
    question: str = Field(max_length=4000)
    options: list[Annotated[str, Field(max_length=2000)]] | None
    answer: int | None
    answer_text: str | None = None
    reason: str | None = None
    evidence: list[TimeSpan] = Field(max_length=100)
    shortcut: Shortcut | None


Said = Annotated[Impression | Answer | Accept | Reject | Fix, Field(discriminator="action")]

ACTIONS = {
    Step.RESTRICTED_VIEW: {"impression", "reject"},
    Step.BLIND_ANSWER: {"answer", "reject"},
    Step.EVIDENCE: {"accept", "reject", "fix"},
    Step.CURATOR: {"accept", "reject", "fix"},
    Step.CHECK: {"answer", "reject"},
    Step.HUMAN: {"answer"},
}


REASONS = (
    "The key is wrong",
    "More than one option is right",
    "It describes something that is not in the video",
    "The wording is unclear",
    "The video is not needed to answer it",
    "No evidence can be marked",
    "The picture is too poor",
    "Another reason",
)
"""What a reviewer can choose from when rejecting a case."""
_SAME_EDGE = 5.0


@dataclass(frozen=True)
class Outcome:
    """Where a case stands. `step` is the first that lacks verdicts, and `reason` says why it is disputed or
    rejected."""

    state: State
    step: Step
    case: Case
    reason: str | None = None


def first_step(case: Case) -> Step:
    """A case with no key among options has nothing to be blind to, and one with no shortcut has no restricted view."""
    if case.answer is None:
        return Step.EVIDENCE
    return Step.RESTRICTED_VIEW if case.kind == "smme" else Step.BLIND_ANSWER


def lacking(given: Sequence[tuple[int, str]], step: int, reviews: int) -> int:
    """How many verdicts a step still needs, given each verdict's step and action. Whoever has rejected a case has no
    more steps to do."""
    return reviews - sum(at == step or (at < step and action == "reject") for at, action in given)


def doubt(case: Case, answer: Answer) -> str | None:
    if answer.answer != case.answer:
        return "the blind answer was not the key"
    return None if answer.only else "more than one option seemed right"


def shortcut_fault(case: Case, impression: Impression) -> str | None:
    if not (shortcut := case.shortcut) or case.kind != "smme":
        return None
    faults = {
        "the restricted view decides the question": impression.decides,
        "the restricted view did not make its distractor plausible": shortcut.distractor not in impression.plausible,
        "it has no clip": shortcut.type == "visual" and not shortcut.clip,
        "its clip overlaps the evidence": _clip_in_evidence(case),
    }
    return next((fault for fault, found in faults.items() if found), None)


def decide(case: Case, given: Sequence[tuple[int, Said]], reviews: int, *, flagged: bool = False) -> Outcome:
    """The acceptance rule, on the steps and contents of one version's verdicts, oldest first.

    A case is accepted when `reviews` people pass each step, and rejected when all reject it. Any disagreement, with the
    key or with each other, goes to a curator, whose word is final.
    """
    impressions = [said for _, said in given if isinstance(said, Impression)]
    for step, said in reversed(given):
        if step == Step.CURATOR and isinstance(said, Reject):
            return Outcome(State.REJECTED, Step.CURATOR, case, said.reason)
        if step == Step.CURATOR and isinstance(said, Accept):
            return Outcome(
                State.ACCEPTED, Step.CURATOR, _accepted(_corrected(case, [said]), impressions, said.shortcut_stands)
            )

    given = [(step, said) for step, said in given if step <= Step.EVIDENCE]
    actions = [(step, said.action) for step, said in given]
    for step in range(first_step(case), Step.CURATOR):
        if lacking(actions, step, reviews) > 0:
            return Outcome(State.OPEN, Step(step), case)

    rejections = [said for _, said in given if isinstance(said, Reject)]
    accepts = [said for _, said in given if isinstance(said, Accept)]
    if not accepts:
        return Outcome(State.REJECTED, Step.EVIDENCE, case, rejections[0].reason if rejections else None)
    corrected = _corrected(case, accepts)
    disputes = [
        rejections and "some reviewers rejected it",
        *(doubt(case, said) for _, said in given if isinstance(said, Answer)),
        len({shortcut_fault(corrected, each) is None for each in impressions}) > 1
        and "reviewers differ on its shortcut",
        not all(_alike(each.evidence, corrected.evidence or ()) for each in accepts)
        and "reviewers marked different evidence",
        len({each.reason for each in accepts} - {None, case.reason}) > 1 and "reviewers wrote different reasons",
        flagged and "a reviewer flagged it",
    ]
    if dispute := next((each for each in disputes if isinstance(each, str)), None):
        return Outcome(State.DISPUTED, Step.CURATOR, corrected, dispute)
    return Outcome(State.ACCEPTED, Step.EVIDENCE, _accepted(corrected, impressions, None))


def _corrected(case: Case, accepts: Sequence[Accept]) -> Case:
    """With the first corrections that anyone made."""
    proposed = sorted(case.evidence or ())
    evidence = next((spans for each in accepts if (spans := sorted(each.evidence)) != proposed), proposed)
    reason = next((each.reason for each in accepts if each.reason not in (None, case.reason)), case.reason)
    return case.changed("person", evidence=evidence, reason=reason)


def _accepted(case: Case, impressions: Sequence[Impression], stands: bool | None) -> Case:
    """A sound question whose shortcut fails is kept as an ordinary one."""
    if stands is None:
        stands = not any(shortcut_fault(case, each) for each in impressions)
    fails = case.kind == "smme" and (not stands or _clip_in_evidence(case))
    return case.changed("person", kind="qa", shortcut=None) if fails else case


def _clip_in_evidence(case: Case) -> bool:
    clip = case.shortcut and case.shortcut.clip
    return any(clip and overlaps(clip, span) for span in case.evidence or ())


def _alike(a: Sequence[Span], b: Sequence[Span]) -> bool:
    edges = zip(
        (time for span in sorted(a) for time in span), (time for span in sorted(b) for time in span), strict=False
    )
    return len(a) == len(b) and all(abs(one - other) < _SAME_EDGE for one, other in edges)
