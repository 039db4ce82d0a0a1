"""Which pages a person has."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from curation_app.review.access import Access
from curation_app.review.pages import cases, export, films, people, results, videos
from curation_app.review.pages.parts import Visit, component, literal, visit_of
from curation_app.review.queue import Mode
from curation_app.review.rule import REASONS

_FRAME = """<style>
header[data-testid="stHeader"] { height: 2.75rem; min-height: 2.75rem; }
[data-testid="stMainBlockContainer"] { padding: 3rem 1.5rem .5rem; max-width: 1700px; }
[data-testid="stStatusWidget"] { display: none; }
[data-stale="true"] { opacity: 1 !important; }
</style>"""


def show(access: Access) -> None:
    st.set_page_config(page_title="Reelproof", layout="wide")
    st.html(_FRAME)
    visit = visit_of(access)
    pages: dict[str, Callable[[Visit], None]] = {
        "Review": partial(_queue, "review"),
        "Answer only": partial(_queue, "human"),
    }
    if visit.person.curator:
        pages |= {
            "Disagreements": partial(_queue, "disputes"),
            "Videos": videos.page,
            "Scenes": films.scenes,
            "Characters": films.characters,
            "Cases": cases.page,
            "Write": cases.write,
            "Results": results.page,
            "People": people.page,
            "Export": export.page,
        }
    if said := st.session_state.pop("done", None):
        st.toast(literal(said))
    listed = [
        st.Page(partial(page, visit), title=title, url_path=title.lower().replace(" ", "-"), default=title == "Review")
        for title, page in pages.items()
    ]
    st.navigation(listed, position="top").run()


def _queue(mode: Mode, visit: Visit) -> None:
    person = visit.person
    data = {"mode": mode, "name": person.name, "curator": person.curator, "logins": visit.access.logins()}
    component("review", "dialogs.js", "panel.js", key=mode, reasons=REASONS, **data)
