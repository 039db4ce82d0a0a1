"""The videos and clips that a release carries, where they are asked for."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from curation_app.releases.contents import Contents
from inference.cases import Case
from inference.causes import listing
from inference.errors import ReelproofError
from inference.fingerprints import file_sha256
from inference.spans import Span
from inference.subtitles.cues import srt_name

Writers = dict[str, Callable[[Path], None]]


def placed(contents: Contents, videos: bool, clips: bool) -> tuple[Contents, Writers]:
    """The cases, naming their files in the release; and by path what writes each of those."""
    writers: Writers = {}
    lacking = set()

    def with_files(case: Case) -> Case:
        if not videos and not (clips and case.window):
            return case
        sha256, fields = case.video_sha256 or "", {}
        if not (source := contents.files.get(sha256)):
            lacking.add(f"{case.video}: not found")
            return case
        name = contents.videos[sha256].name
        if videos:
            fields["video"] = f"videos/{name}"
            writers[fields["video"]] = partial(_copy, source, sha256)
        if clips and case.window:
            fields["clip_file"] = f"clips/{name}/{srt_name(case.window).removesuffix('.srt')}.mp4"
            writers[fields["clip_file"]] = partial(_cut, source, case.window)
        return case.model_copy(update=fields)

    splits = {split: list(map(with_files, cases)) for split, cases in contents.splits.items()}
    if lacking:
        raise ReelproofError(f"{listing(sorted(lacking))}\nShow the workspace where they are with `reelproof add`.")
    if clips and not any(case.window for case in contents.cases):
        raise ReelproofError("No case has a scene to cut. For whole videos, use --with-videos.")
    return replace(contents, splits=splits), writers


def _copy(source: Path, sha256: str, out: Path) -> None:
    if file_sha256(shutil.copyfile(source, out)) != sha256:
        raise ReelproofError(f"{source}: has changed since it was added, so its cases may no longer fit it.")


def _cut(source: Path, window: Span, out: Path) -> None:
    from inference.video.playable import write_scene
    from inference.video.reader import Video

    if window[0] >= (video := Video(source)).duration:
        raise ReelproofError(f"{source}: ends before a case's scene starts, at {window[0]:g} s. Mend or withdraw it.")
    write_scene(video, window, out)
