"""The page of the funnel, agreement, time and human accuracy."""

from collections.abc import Mapping, Sequence

import streamlit as st

from curation_app.funnel import funnel
from curation_app.funnel_words import finding_rows, funnel_rows
from curation_app.review.agreement import reviews
from curation_app.review.pages.parts import Visit, literal
from curation_app.review.summary import sentences, tables


def page(visit: Visit) -> None:
    state = funnel(visit.workspace)
    counts = {
        "Videos": state.videos,
        "Candidates": state.candidates,
        "To review": state.to_review,
        "For a curator": state.disputed,
        "Rejected": state.rejected,
        "Accepted": state.accepted,
    }
    for column, (name, count) in zip(st.columns(len(counts)), counts.items(), strict=True):
        column.metric(name, f"{count:,}", border=True)
    left, right = st.columns(2, gap="large")
    with left:
        _table(
            "Funnel", [{"Stage": stage, "Count": count, "Of which": what} for stage, count, what in funnel_rows(state)]
        )
        headings = "Finding", "Cases", "Rate", "Control", "Under"
        _table("Probes", [dict(zip(headings, row, strict=True)) for row in finding_rows(state)])
    with right:
        found = reviews(visit.workspace)
        for title, rows in tables(found).items():
            _table(title, rows)
        for sentence in sentences(found):
            st.text(sentence)


def _table(title: str, rows: Sequence[Mapping[str, object]]) -> None:
    if rows:
        st.subheader(title, anchor=False)
        st.table(
            [{name: literal(cell) for name, cell in row.items()} for row in rows], border="horizontal", hide_index=True
        )
