"""The review page. Its look and keys are in `assets`; this side stores each verdict and then hands over the next
task."""

from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st
from pydantic import ValidationError

from curation_app.review.queue import next_screen
from curation_app.review.verdicts import Verdict, record, reopen_last
from curation_app.workspace import Workspace
from inference.errors import ReelproofError
from inference.json_lines import explain

_FRAME = """<style>
header[data-testid="stHeader"] { display: none; }
[data-testid="stMainBlockContainer"] { padding: .75rem 1.5rem 0; max-width: 1700px; }
[data-stale="true"] { opacity: 1 !important; }
</style>"""


@cache
def _asset(*names: str) -> str:
    return "\n".join((files(__package__) / "assets" / name).read_text(encoding="utf-8") for name in names)


def show(workspace: Workspace, reviewer: str) -> None:
    st.set_page_config(page_title="Reelproof review", layout="wide")
    st.html(_FRAME)

    def store() -> None:
        sent: dict[str, Any] = st.session_state["review"]["verdict"]
        try:
            reopen = sent.get("said") == {"action": "reopen"}
            notice = (
                reopen_last(workspace, reviewer)
                if reopen
                else record(workspace, reviewer, Verdict.model_validate(sent))
            )
            refused = False
        except ValidationError as error:
            notice, refused = f"Not saved: {explain(error)}", True
        except ReelproofError as error:
            notice, refused = str(error), True
        st.session_state["receipt"] = {"of": sent.get("nonce"), "notice": notice, "refused": refused}

    review = st.components.v2.component(
        "reelproof_review",
        html=_asset("review.html"),
        css=_asset("review.css"),
        js=_asset("player.js", "dialogs.js", "review.js"),
    )
    review(
        key="review",
        data=next_screen(workspace, reviewer) | {"reviewer": reviewer, "receipt": st.session_state.get("receipt")},
        on_verdict_change=store,
        on_refresh_change=lambda: None,
    )
