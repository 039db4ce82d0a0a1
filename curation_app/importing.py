"""Importing a case file, a release, a sheet or a public benchmark. Every valid row becomes a candidate; checks only
flag."""

from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path, PureWindowsPath

from sqlalchemy import select
from sqlalchemy.orm import selectinload

from curation_app.candidates import case_of, new_row, put_up
from curation_app.library import add_video, video_for
from curation_app.store.tables import CaseRow, State, VerdictRow, VideoRow
from curation_app.workspace import Workspace
from inference.case_flags import flags
from inference.cases import Case, Provenance
from inference.datasets import VideoFinder, open_dataset, read_cases, video_name
from inference.sheets import Style
from inference.subtitles.for_cases import names_a_file

_CONTENT = ("kind", "window", "question", "options", "answer", "answer_text", "reason", "evidence", "shortcut")
_FLUSH_EVERY, _AUTHOR, _SAME_WORDING = 2000, "import", 0.8


@dataclass
class Imported:
    added: int = 0
    known: int = 0
    corrected: int = 0
    to_probe: int = 0
    flagged: dict[str, list[str]] = field(default_factory=dict)
    """For each flag, the ids of the new cases that have it."""
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """What is odd about a benchmark's records that were imported, and what a sheet has that was not read."""


def import_cases(
    workspace: Workspace,
    dataset: Path,
    videos: Path | None = None,
    format: str | None = None,
    answers_as: Style | None = None,
    find_shortcuts: bool = False,
) -> Imported:
    """Importing twice adds nothing, but finds videos that were missing the first time. With `find_shortcuts`, ordinary
    questions that nobody has reviewed wait for their probes, as mined ones do."""
    if format:
        benchmark = open_dataset(dataset, format)
        cases, report = benchmark.cases, Imported(problems=benchmark.problems, notes=benchmark.notes)
    else:
        records = read_cases(dataset, answers_as)
        cases, report = list(records.by_id.values()), Imported(problems=records.problems, notes=records.notes)
    finder = VideoFinder(dataset, videos)
    examples = {(case.video, case.video_sha256): case for case in cases}
    paths = {name: finder.find(case) for name, case in examples.items()}
    added = {path: add_video(workspace, path, to_mine=False) for path in dict.fromkeys(paths.values()) if path}
    report.problems += [each.problem for each in added.values() if each.problem]

    with workspace.write() as session:
        found = {
            name: (session.get(VideoRow, added[path].video_id or 0) if path else video_for(session, examples[name]))
            for name, path in paths.items()
        }
        rows = {row.public_id: row for row in session.scalars(select(CaseRow).options(selectinload(CaseRow.versions)))}
        begun = set(session.scalars(select(VerdictRow.case_id)))
        for number, case in enumerate(cases, 1):
            video, row = found[case.video, case.video_sha256], rows.get(case.id)
            if row is None:
                session.add(row := new_row(_as_candidate(case), "imported", None))
                _link(row, case, video)
                report.added += 1
                for flag in row.flags:
                    report.flagged.setdefault(flag, []).append(case.id)
            elif _same(row, case, video):
                report.known += 1
                if row.video_id is None:
                    row.record = row.record | {"video": _as_candidate(case).video}
                    _link(row, case, video)
            elif _corrects(row, case, video):
                put_up(row, _as_candidate(case), _AUTHOR)
                report.notes.append(f"{case.id}: corrected. Its earlier version stays in its history")
                _link(row, case, video)
                report.corrected += 1
            else:
                report.problems.append(
                    f"{dataset}: the workspace has another case with the id {case.id!r}; give this one a new id"
                )
                continue
            if find_shortcuts and _awaits_probes(row) and row.id not in begun:
                row.state, row.probes = State.UNPROBED, None
                report.to_probe += 1
            if number % _FLUSH_EVERY == 0:
                session.flush()
    return report


def link_waiting_cases(workspace: Workspace) -> None:
    """Give imported cases whose video was missing the one that has since been added."""
    with workspace.write() as session:
        found: dict[tuple[str, str | None], VideoRow | None] = {}
        for row in session.scalars(select(CaseRow).where(CaseRow.video_id.is_(None))).all():
            case = case_of(row)
            if (name := (case.video, case.video_sha256)) not in found:
                found[name] = video_for(session, case)
            _link(row, case, found[name])


def _awaits_probes(row: CaseRow) -> bool:
    unprobed = row.state in {State.OPEN, State.UNPROBED} and (row.probes is None or row.version == 1)
    return unprobed and row.kind == "qa" and "answer" in row.record


def _link(row: CaseRow, case: Case, video: VideoRow | None) -> None:
    row.video_id, row.flags = video.id if video else None, flags(case, video.duration if video else None)


def _same(row: CaseRow, case: Case, video: VideoRow | None) -> bool:
    """As it was last imported, whatever reviewers have made of it since; or with its answer held back."""
    if video and row.video_id not in (None, video.id):
        return False
    if case.key_text is None and case_of(row).key_text and case_of(row).digest() == case.digest():
        return True
    record, since = case.record(), max((each.number for each in row.versions if each.author == _AUTHOR), default=0)
    earlier = [row.record, *(version.record for version in row.versions if version.number >= since)]
    return any(all(each.get(name) == record.get(name) for name in _CONTENT) for each in earlier)


def _corrects(row: CaseRow, case: Case, video: VideoRow | None) -> bool:
    """Ids such as "c1" recur between files, so a correction has the same video, and the same question or a slight
    rewording of it. It never takes a key away."""
    known = case_of(row)
    same_video = row.video_id == video.id if video and row.video_id else known.video == _as_candidate(case).video
    reworded = SequenceMatcher(None, known.question, case.question).ratio() >= _SAME_WORDING
    kept = all(getattr(known, name) == getattr(case, name) for name in ("options", "key_text", "evidence"))
    alike = (known.question == case.question or (reworded and kept)) and bool(case.key_text or not known.key_text)
    return row.origin == "imported" and row.state not in {State.ACCEPTED, State.WITHDRAWN} and same_video and alike


def _as_candidate(case: Case) -> Case:
    """Reviews made elsewhere do not count here, and a path that leads out of a release does not belong in one."""
    supplied = {name: "import" for name in _CONTENT[2:] if getattr(case, name) is not None}
    provenance = case.provenance or Provenance.model_validate({"supplied_by": supplied})
    path = PureWindowsPath(case.video)
    video = f"videos/{video_name(case)}" if path.anchor or ".." in path.parts else case.video
    subtitles = case.subtitles
    if subtitles and names_a_file(subtitles) and PureWindowsPath(subtitles).anchor:
        subtitles = PureWindowsPath(subtitles).name
    case = case.model_copy(update={"clip_file": None}) if case.clip_path else case
    return case.model_copy(update={"review": None, "provenance": provenance, "video": video, "subtitles": subtitles})
