"""The page for writing a release."""

import io
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import streamlit as st

from curation_app.releases import export
from curation_app.review.pages.parts import Visit, refusals
from curation_app.splits import ALL_TEST, read_shares


def page(visit: Visit) -> None:
    with st.form("export", width=640):
        st.subheader("Export a release", anchor=False)
        name = st.text_input("Name", "v1").strip()
        folder = st.text_input("A new folder, on the server", placeholder="releases/NAME in the workspace").strip()
        splits = st.text_input("Splits, by film", placeholder="All test; or as in train=80,test=20").strip()
        draft = st.checkbox("A draft: add unreviewed cases, marked so")
        subtitles = st.checkbox("Add the subtitles")
        asked = st.form_submit_button("Export", type="primary")
    if asked:
        with refusals():
            out = Path(folder).expanduser() if folder else visit.workspace.folder / "releases" / name
            shares = read_shares(splits) if splits else ALL_TEST
            release = export(visit.workspace, name, out, draft=draft, shares=shares, with_subtitles=subtitles)
            sizes = ", ".join(f"{split} {count}" for split, count in release.splits.items())
            st.text(
                f"Wrote {name} to {out}: {release.accepted} accepted and {release.unreviewed} unreviewed ({sizes})."
            )
            st.download_button(
                "Download as a zip file", _zipped(out), f"{name}.zip", "application/zip", on_click="ignore"
            )


def _zipped(folder: Path) -> bytes:
    with ZipFile(buffer := io.BytesIO(), "w", ZIP_DEFLATED) as archive:
        for path in sorted(folder.rglob("*")):
            archive.write(path, path.relative_to(folder.parent))
    return buffer.getvalue()
