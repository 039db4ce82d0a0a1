"""The pages for a film's scenes and for its characters."""

import streamlit as st
from sqlalchemy import select

from curation_app.review.pages.parts import Visit, choose_video, component
from curation_app.store.tables import CharacterRow, SceneRow, VideoRow


def scenes(visit: Visit) -> None:
    video = choose_video(
        visit.workspace, VideoRow.id.in_(select(SceneRow.video_id)), label_visibility="collapsed", width=480
    )
    if video is None:
        st.info("No film has scenes yet. They are found when a film is mined for a GLVC set.")
    else:
        component("scenes", key=f"scenes{video}", video=video)


def characters(visit: Visit) -> None:
    video = choose_video(
        visit.workspace, VideoRow.id.in_(select(CharacterRow.video_id)), label_visibility="collapsed", width=480
    )
    if video is None:
        st.info("No film has characters yet. They are found when a film is mined for a GLVC set, with a face model.")
    else:
        component("characters", key=f"characters{video}", video=video)
