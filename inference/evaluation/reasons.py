"""The reason score: how well a reply's reason agrees with the case's, from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Literal

from inference.cases import Case
from inference.models import defaults
from inference.models.chat import ChatModel, Request
from inference.models.structured import Failed, Form, ask
from inference.prompts import as_data, fill, template
from inference.replies import stated_reason

_GRADE_TOKENS, _LONGEST_REASON, _TOP_GRADE = 300, 2000, 4


class Grade(Form):
    comparison: str
    grade: Literal[0, 1, 2, 3, 4]


@dataclass(frozen=True)
class Reasons:
    """`by` is the model that scored them. A reply that gives no reason scores 0."""

    score: float
    by: str
    ungraded: int = 0
    """Reasons that the judge's reply was of no use for. They are left out."""


def similarity(replies: Sequence[tuple[Case, str]]) -> Reasons:
    """The cosine of the two reasons' sentence embeddings, or 0 where that is negative."""
    given = _given(replies)
    if not given:
        return Reasons(0.0, defaults.SENTENCES)
    from inference.models.sentences import Sentences

    model = Sentences(defaults.SENTENCES)
    cosines = model.of_texts([case.reason or "" for case, _ in given]) * model.of_texts([said for _, said in given])
    return Reasons(float(cosines.sum(axis=1).clip(0, 1).sum()) / len(replies), defaults.SENTENCES)


def judged(replies: Sequence[tuple[Case, str]], judge: ChatModel) -> Reasons:
    def request(case: Case, said: str) -> Request:
        shown = {"question": case.question, "answer": case.key_text, "reference": case.reason, "candidate": said}
        return Request(fill(template("inference.prompts", "reason_judge"), case=as_data([shown])))

    given = _given(replies)
    grades = ask(judge, Grade, [request(*each) for each in given], _GRADE_TOKENS)
    failed = [each for each in grades if isinstance(each, Failed)]
    if failed and len(failed) == len(grades):
        raise failed[0].of_judge(judge.name)
    scores = [each.grade / _TOP_GRADE for each in grades if isinstance(each, Grade)] + [0.0] * (
        len(replies) - len(given)
    )
    return Reasons(fmean(scores), judge.name, len(failed))


def _given(replies: Sequence[tuple[Case, str]]) -> list[tuple[Case, str]]:
    return [(case, said[:_LONGEST_REASON]) for case, reply in replies if (said := stated_reason(reply))]
