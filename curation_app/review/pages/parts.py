"""What the pages share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any

import streamlit as st
from sqlalchemy import ColumnElement, select

from curation_app.people import Person
from curation_app.review.access import Access
from curation_app.store.tables import VideoRow
from curation_app.workspace import Workspace
from inference.errors import ReelproofError

_SCRIPTS = ("common.js", "timeline.js", "player.js")


@dataclass(frozen=True)
class Visit:
    access: Access
    person: Person

    @property
    def workspace(self) -> Workspace:
        return self.access.workspace


def visit_of(access: Access) -> Visit:
    """The session is checked at every run, since a websocket outlives one that is revoked."""
    if (person := access.person(st.context.cookies)) is None:
        st.html('<p>Your session has ended. <a href="/login" target="_self">Log in</a> again.</p>')
        st.stop()
    return Visit(access, person)


@cache
def _asset(*names: str) -> str:
    folder = files("curation_app.review") / "assets"
    text = "\n".join((folder / name).read_text(encoding="utf-8") for name in names)
    return text.replace("<!-- player -->", _asset("player.html")) if "<!-- player -->" in text else text


def component(name: str, /, *scripts: str, key: str | None = None, **data: Any) -> None:
    """The component made of `name`.html and `name`.js. It talks to the server by itself, through `api.py`."""
    made = st.components.v2.component(
        f"reelproof_{name}",
        html=_asset(f"{name}.html"),
        css=_asset("look.css"),
        js=_asset(*_SCRIPTS, *scripts, f"{name}.js"),
    )
    made(key=key or name, data=data)


def literal(text: object) -> str:
    """Text for a place that reads Markdown. In a code span nothing is a link, a picture, a formula or an emoji."""
    plain = " ".join(str(text).split())
    if plain == "-":
        return "–"
    if not re.search(r":[^\d ]|[^\w .,;:%'’()-]|_|www\.|^\d+[.)] |^-+(?: |-)", plain):
        return plain
    fence = "`" * (1 + max(map(len, re.findall("`+", plain)), default=0))
    return f"{fence} {plain} {fence}"


@contextmanager
def refusals() -> Iterator[None]:
    """A refusal is shown where the block is, and as a toast, since that may be out of view."""
    try:
        yield
    except (ReelproofError, OSError) as error:
        st.error(literal(error))
        st.toast(literal(error), duration="long")


def done(text: str) -> None:
    """Draw the page afresh, with a word on what was done."""
    st.session_state["done"] = text
    st.rerun()


def choose_video(workspace: Workspace, *where: ColumnElement[bool], label: str = "Film", **options: Any) -> int | None:
    with workspace.read() as session:
        names = dict(session.execute(select(VideoRow.id, VideoRow.name).where(*where).order_by(VideoRow.name)).all())
    chosen: int | None = st.selectbox(label, names, format_func=names.__getitem__, **options) if names else None
    return chosen
