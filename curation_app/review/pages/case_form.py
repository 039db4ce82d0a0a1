"""The form for writing or editing a case."""

import streamlit as st
from pydantic import ValidationError

from curation_app.review.rule import Fix
from inference.cases import Case
from inference.causes import explain
from inference.errors import ReelproofError
from inference.spans import read_spans, write_spans

_SPANS = "0:40-0:52.5, 5:10"


def case_fields(case: Case | None, *, shortcuts: bool) -> dict[str, str | int | None]:
    shortcut = case and case.shortcut
    typed: dict[str, str | int | None] = {
        "question": st.text_area("Question", case.question if case else "", height=68),
        "options": st.text_area(
            "Options, one a line",
            "\n".join(" ".join(each.split()) for each in (case and case.options) or ()),
            height=122,
        ),
    }
    left, right = st.columns([1, 3])
    typed["answer"] = left.number_input(
        "Key's line", 1, 8, None if case is None or case.answer is None else case.answer + 1
    )
    typed["evidence"] = right.text_input(
        "Evidence", write_spans(case.evidence or ()) if case else "", placeholder=_SPANS
    )
    typed["reason"] = st.text_area("Reason", (case and case.reason) or "", height=68)
    if case is None or not case.options or case.answer_text:
        typed["answer_text"] = st.text_input("Answer, if there are no options", (case and case.answer_text) or "")
    if shortcuts:
        kinds = ["none", "linguistic", "visual"]
        first, second, third = st.columns(3)
        typed["type"] = first.selectbox("Shortcut", kinds, kinds.index(shortcut.type) if shortcut else 0)
        typed["distractor"] = second.number_input("Leads to line", 1, 8, shortcut.distractor + 1 if shortcut else None)
        typed["clip"] = third.text_input("Its clip", write_spans([shortcut.clip]) if shortcut and shortcut.clip else "")
    return typed


def as_fix(typed: dict[str, str | int | None], case: Case | None) -> Fix:
    def text(name: str) -> str:
        return str(typed.get(name) or "").strip()

    options, shortcut = [line.strip() for line in text("options").split("\n") if line.strip()], None
    if options and not typed["answer"]:
        raise ReelproofError("Say which line is the key.")
    if text("type") not in {"", "none"}:
        if not typed["distractor"]:
            raise ReelproofError("Say which line the shortcut leads to.")
        clip = next(iter(read_spans(text("clip"))), None) if text("type") == "visual" else None
        rationale = case.shortcut.rationale if case and case.shortcut else None
        shortcut = {
            "type": text("type"),
            "distractor": int(text("distractor")) - 1,
            "clip": clip,
            "rationale": rationale,
        }
    try:
        return Fix.model_validate(
            {
                "question": text("question"),
                "options": options or None,
                "answer": int(text("answer")) - 1 if options else None,
                "answer_text": text("answer_text") or None,
                "reason": text("reason"),
                "evidence": read_spans(text("evidence")),
                "shortcut": shortcut,
            }
        )
    except ValidationError as error:
        raise ReelproofError(f"Not saved: {explain(error)}") from error
