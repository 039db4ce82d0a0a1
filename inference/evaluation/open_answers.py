"""Marking open-ended answers: by a judge, and by exact match."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Literal

from inference.evaluation.metrics import Marked, OpenEnded
from inference.models.chat import ChatModel, Request
from inference.models.structured import Failed, Form, ask
from inference.prompts import as_data, fill, template
from inference.replies import without_thinking

_VERDICT_TOKENS, _LONGEST_ANSWER = 300, 8000
_LABEL = re.compile(r"\A\W*(?:(?:the |final )?answer(?: is\b:?|[*_]*:))?", re.IGNORECASE)
_NEXT_LINE = re.compile(r"^\W*(?:reason(?:ing)?|time clues)[*_]*:", re.IGNORECASE | re.MULTILINE)


class Verdict(Form):
    comparison: str
    verdict: Literal["correct", "incorrect", "not_attempted"]


def stated_answer(reply: str | None) -> str:
    """A reply without its thinking, its label, and the reason and clues that follow."""
    text = _NEXT_LINE.split(re.sub(r"(?i)</?answer>", "", without_thinking(reply or "")))[0]
    label = _LABEL.match(text)
    return (text[label.end() :] if label and "answer" in label[0].lower() else text).strip()[:_LONGEST_ANSWER]


def normalised(answer: str) -> list[str]:
    """Its words and numbers, without case, punctuation or articles."""
    words = re.findall(r"(?<!\w)-?\d+(?:[.:]\d+)*|[^\W_]+", unicodedata.normalize("NFKC", answer).casefold())
    return [word for word in words if word not in ("a", "an", "the")] or words or answer.split()


def graded(marked: Sequence[Marked], judge: ChatModel | None) -> tuple[list[Marked], OpenEnded | None]:
    """The same cases, the open-ended ones with the judge's grade. No answer is wrong, and the judge is not asked."""
    said = {
        each.case.id: stated_answer(each.reply) for each in marked if each.case.answer_text and not each.case.options
    }
    open_ended = [each for each in marked if each.case.id in said]
    if not open_ended:
        return list(marked), None
    matches = [normalised(said[each.case.id]) == normalised(each.case.answer_text or "") for each in open_ended]
    summary = OpenEnded(cases=len(open_ended), exact_match=fmean(matches))
    if not judge:
        return list(marked), summary

    answered = [each for each in open_ended if said[each.case.id]]
    verdicts = ask(judge, Verdict, [_request(each, said[each.case.id]) for each in answered], _VERDICT_TOKENS)
    failed = [each for each in verdicts if isinstance(each, Failed)]
    if failed and len(failed) == len(verdicts):
        raise failed[0].of_judge(judge.name)
    given = {
        each.case.id: its.verdict for each, its in zip(answered, verdicts, strict=True) if isinstance(its, Verdict)
    }
    grades = {name: False for name, text in said.items() if not text}
    grades |= {name: verdict == "correct" for name, verdict in given.items()}
    judged = {
        "judge": judge.name,
        "accuracy": fmean(grades.values()),
        "not_attempted": list(given.values()).count("not_attempted"),
        "ungraded": len(failed),
    }
    return (
        [replace(each, grade=grades[each.case.id]) if each.case.id in grades else each for each in marked],
        summary.model_copy(update=judged),
    )


def _request(marked: Marked, said: str) -> Request:
    shown = {"question": marked.case.question, "reference": marked.case.answer_text, "candidate": said}
    if points := (marked.case.model_extra or {}).get("scoring_points"):
        shown["scoring_points"] = points
    return Request(fill(template("inference.prompts", "answer_judge"), case=as_data([shown])))
