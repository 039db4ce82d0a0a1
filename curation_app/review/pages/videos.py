"""The page for adding videos, mining them, and following the work."""

import streamlit as st
from sqlalchemy import select

from curation_app.funnel import funnel
from curation_app.funnel_words import cost_in_words, film_remarks
from curation_app.jobs import background
from curation_app.jobs.plan import DOINGS
from curation_app.jobs.workers import under_way
from curation_app.review.access import Access
from curation_app.review.pages.parts import Visit, done, literal, refusals, visit_of
from curation_app.store.tables import VideoRow
from inference.spans import clock

_KINDS = {"": "As before", "smme": "S-MME: shortcuts", "glvc": "GLVC: timed clues"}


def page(visit: Visit) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left, st.form("mine"):
        st.subheader("Add and mine", anchor=False)
        path = st.text_input(
            "A video or a folder, on the server", help="Leave it empty to mine the videos already added."
        )
        kind = st.radio("Kind of set", _KINDS, format_func=_KINDS.__getitem__, horizontal=True)
        with st.expander("Catalogue, cast and models"):
            order = background.Order(
                path,
                kind or "",
                st.text_input("Catalogue file"),
                st.text_input("Folder of cast photos"),
                st.text_input("Face model", placeholder="buffalo_l"),
                st.text_input(
                    "Language model", placeholder="openai:MODEL", help="Frames and subtitles are sent to it."
                ),
                st.text_input("Budget in dollars"),
            )
        if st.form_submit_button("Start mining", type="primary"):
            with refusals():
                background.start(visit.workspace, order)
                done("Mining has started.")
    with right:
        _progress(visit.access)


@st.fragment(run_every=3)
def _progress(access: Access) -> None:
    workspace = visit_of(access).workspace
    state, doing = funnel(workspace), under_way(workspace)
    st.subheader("Progress", anchor=False)
    st.text(f"{state.mined} of {state.videos} videos are mined, {clock(state.seconds)} in all.")
    for name, (stage, share) in doing.items():
        st.progress(min(1.0, max(0.0, share)), f"{literal(name)}: {DOINGS.get(stage, stage)}")
    if background.running() and st.button("Stop mining"):
        background.stop()
    st.text(cost_in_words(state.cost) if state.cost.calls else "No hosted model was called, so nothing was spent.")
    if state.failures:
        st.subheader("Failures", anchor=False)
        st.dataframe([{"File": each["path"], "Cause": each["cause"]} for each in state.failures])

    remarks = {name: remark for by_film in film_remarks(state).values() for name, remark in by_film.items()}
    with workspace.read() as session:
        videos = session.execute(
            select(VideoRow.name, VideoRow.duration, VideoRow.kind, VideoRow.funnel).order_by(VideoRow.name)
        )
        rows = [
            {
                "Video": name,
                "Length": clock(seconds),
                "Kind": kind,
                "Candidates": (counts or {}).get("kept"),
                "Remark": remarks.get(name, ""),
            }
            for name, seconds, kind, counts in videos
        ]
    if rows:
        st.dataframe(rows, placeholder="")
    if printed := background.output(workspace):
        with st.expander("What the last run printed", expanded="Error:" in printed):
            st.code(printed, language=None, wrap_lines=True)
