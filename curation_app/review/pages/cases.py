"""The pages for finding and editing cases, and for writing one."""

import streamlit as st

from curation_app.candidates import case_of
from curation_app.releases.withdrawing import withdraw_cases
from curation_app.review import desk
from curation_app.review.pages.case_form import as_fix, case_fields
from curation_app.review.pages.parts import Visit, choose_video, component, done, refusals
from curation_app.review.tasks import film_of, warnings_and_faces
from curation_app.scenes import scenes_of
from curation_app.store.tables import CaseRow, State, VideoRow
from inference.spans import clock


def page(visit: Visit) -> None:
    words, states, kinds, films, more = st.columns([3, 2, 2, 2, 2], vertical_alignment="bottom")
    with films:
        video = choose_video(visit.workspace, index=None, placeholder="Any")
    filters = (
        words.text_input("Search", placeholder="Words of the question or options, or an id"),
        states.multiselect("State", [state.value for state in State], placeholder="Any"),
        kinds.multiselect("Kind", ["smme", "glvc", "qa"], placeholder="Any"),
        video,
        more.checkbox("Flagged or commented"),
    )
    table = st.container()
    number = st.session_state.get(f"page{filters}", 1)
    found = desk.search(visit.workspace, desk.Search(*filters, page=number - 1))
    if number > 1 or len(found) > desk.PAGE:
        st.number_input("Page", 1, key=f"page{filters}", width=140)
    if not found:
        table.info("No case fits.")
        return
    rows = [
        {
            "Question": each.question,
            "Video": each.video,
            "Kind": each.kind,
            "State": each.state + ", check" * each.is_check,
            "Because": each.reason or "",
            "Id": each.public_id,
        }
        for each in found[: desk.PAGE]
    ]
    # The selection is a row's number, so it must not outlive the list that it counts in.
    listing = str([each.id for each in found])
    opened = st.session_state.get(listing, {}).get("selection", {}).get("rows")
    chosen = table.dataframe(
        rows,
        height=min(250 if opened else 520, 38 + 35 * len(rows)),
        on_select="rerun",
        selection_mode="single-row",
        key=listing,
    )
    if picked := chosen["selection"]["rows"]:
        _case(visit, found[picked[0]].id)
    elif len(found) == 1 and filters[0].strip() == found[0].public_id:
        _case(visit, found[0].id)
    else:
        first = (number - 1) * desk.PAGE + 1
        st.caption(
            f"Cases {first} to {first + len(rows) - 1}" + (", and there are more." if len(found) > desk.PAGE else ".")
        )
        st.caption(
            "Tick a row to open it. You then know its key, so your answers on its video no longer count as blind."
        )


def _case(visit: Visit, case_id: int) -> None:
    workspace, curator = visit.workspace, visit.person.name
    with workspace.read() as session:
        row = session.get_one(CaseRow, case_id)
        case, history, extras = case_of(row), desk.history(session, row), warnings_and_faces(session, row, case_of(row))
        film = row.video and row.video.playback and film_of(row.video) | {"window": case.window}
    desk.look_at(workspace, curator, row.video_id)
    # What is saved is checked against the version that was on screen, not the one that this run has just read.
    version, st.session_state[f"shown{case_id}"] = st.session_state.get(f"shown{case_id}", row.version), row.version
    left, right = st.columns(2, gap="large")
    with left:
        if film:
            component(
                "watch",
                key=f"watch{case_id}-{row.version}",
                video=film,
                spans=case.evidence or [],
                faces=extras["faces"],
            )
        for flag in extras["flags"]:
            st.text(f"Flagged: {flag}.")
        st.dataframe(
            [
                {
                    "When (UTC)": f"{each.when:%Y-%m-%d %H:%M}",
                    "Version": each.version,
                    "Who": each.who,
                    "What": each.what,
                }
                for each in history
            ]
        )
    with right, refusals():
        with st.form(f"edit{case_id}"):
            typed = case_fields(case, shortcuts=case.kind != "glvc")
            saved = st.form_submit_button("Save as a new version", type="primary")
        with st.container(horizontal=True):
            reopened = row.state != State.OPEN and st.button("Review it again")
            toggled = row.state == State.ACCEPTED and st.button(
                "Stop using as a check" if row.is_check else "Use as a check"
            )
        if row.state not in {State.DROPPED, State.WITHDRAWN}:
            with st.expander("Withdraw it from later releases"), st.form(f"withdraw{case_id}", border=False):
                reason = st.text_input("Why. Later releases publish this")
                if st.form_submit_button("Withdraw"):
                    withdraw_cases(workspace, [row.public_id], reason, curator)
                    done("Withdrawn. The next release says so.")
        if saved:
            desk.edit_case(workspace, curator, case_id, version, as_fix(typed, case))
            done("Saved. The new version is reviewed from its first step.")
        if reopened:
            desk.reopen(workspace, curator, case_id, version)
            done("It is reviewed again from its first step.")
        if toggled:
            desk.set_check(workspace, case_id, version, not row.is_check)
            done("It is no longer a check." if row.is_check else "It is now a check case.")


def write(visit: Visit) -> None:
    left, right = st.columns(2, gap="large")
    with left:
        if (video_id := choose_video(visit.workspace, VideoRow.playback.is_not(None))) is None:
            st.info("Add and mine a video first.")
            return
        with visit.workspace.read() as session:
            film = film_of(session.get_one(VideoRow, video_id))
            scenes = [scene.span for scene in scenes_of(session, video_id) if not scene.dropped]
        window = (
            st.selectbox(
                "Scene, for a GLVC case", scenes, format_func=lambda span: "-".join(map(clock, span)), index=None
            )
            if scenes
            else None
        )
        component("watch", key=f"watch{video_id}{window}", video=film | {"window": window}, spans=[], faces=[])
    with right, refusals():
        with st.form(f"write{st.session_state.get('written')}"):
            typed = case_fields(None, shortcuts=window is None)
            saved = st.form_submit_button("Add for review", type="primary")
        if saved:
            st.session_state["written"] = desk.write_case(
                visit.workspace, visit.person.name, video_id, as_fix(typed, None), window
            )
            done(f"Added as {st.session_state['written']}.")
