"""The page for auditing and writing a release."""

import io
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import streamlit as st

from curation_app.releases.contents import Choice, gather
from curation_app.releases.splits import read_shares
from curation_app.review.pages.parts import Visit, refusals


def page(visit: Visit) -> None:
    left, right = st.columns([2, 3], gap="large")
    with left, st.form("export"):
        st.subheader("Export a release", anchor=False)
        name = st.text_input("Name", "v1").strip()
        folder = st.text_input("A new folder, on the server", placeholder="releases/NAME in the workspace").strip()
        splits = st.text_input("Splits, by film", placeholder="All test; or as in train=80,test=20").strip()
        licence = st.text_input("The questions' licence", placeholder="As in cc-by-4.0").strip()
        draft = st.checkbox("A draft: add unreviewed cases, marked so")
        held = st.checkbox("Hold back the test split's answers")
        with st.container(horizontal=True):
            subtitles, videos, clips = (st.checkbox(f"Add {what}") for what in ("subtitles", "videos", "scene clips"))
        with st.container(horizontal=True):
            audited = st.form_submit_button("Audit first")
            asked = st.form_submit_button("Export", type="primary")
    with right, refusals():
        choice = Choice(draft, read_shares(splits or None), with_subtitles=subtitles)
        if asked:
            out = Path(folder).expanduser() if folder else visit.workspace.folder / "releases" / name
            _export(visit, name, out, choice, licence or None, held, videos, clips)
        elif audited:
            _audit(visit, choice)
        else:
            st.caption(
                "The audit looks for bias in the keys, repeats, leaks between splits and faulty evidence, in the cases"
                " that this release would hold. Its lists show their keys."
            )


def _audit(visit: Visit, choice: Choice) -> None:
    from inference.audit.auditing import audit
    from inference.audit.page import render_audit

    with st.spinner("Auditing"):
        subject = gather(visit.workspace, choice).subject()
        html = render_audit(audit(subject), subject)
    st.iframe(html, height=560)
    st.download_button("Download the audit", html, "audit.html", "text/html", on_click="ignore")


def _export(
    visit: Visit, name: str, out: Path, choice: Choice, licence: str | None, held: bool, videos: bool, clips: bool
) -> None:
    from curation_app.releases.exporting import Extras, export

    answers = out.parent / f"{out.name}-answers.jsonl" if held else None
    with st.spinner("Writing"):
        release = export(visit.workspace, name, out, choice, Extras(licence, answers, videos, clips))
    sizes = ", ".join(f"{split} {count}" for split, count in release.splits.items())
    st.text(f"Wrote {name} to {out}: {release.accepted} accepted and {release.unreviewed} unreviewed ({sizes}).")
    if not videos and not clips:
        st.download_button("Download as a zip file", _zipped(out), f"{name}.zip", "application/zip", on_click="ignore")
    if answers:
        st.text(f"The test split's answers are in {answers}. Keep that file private.")
        st.download_button("Download the answers", answers.read_bytes(), answers.name, on_click="ignore")


def _zipped(folder: Path) -> bytes:
    with ZipFile(buffer := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder.parent))
    return buffer.getvalue()
