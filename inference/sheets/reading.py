"""From a sheet's rows to cases, with each bad row named."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from inference.case_flags import without_letters
from inference.cases import LETTERS, Case
from inference.causes import explain
from inference.errors import ReelproofError
from inference.fingerprints import fingerprint
from inference.json_lines import Records
from inference.sheets import LIMIT_MB, Style
from inference.sheets.answers import Cell, chosen
from inference.sheets.cells import options_in, spans_in, time_in
from inference.sheets.workbooks import sheets_in
from inference.tables import Sheet, below_header, column_places, plain_heading, under_header
from inference.text_files import read_text

_HEADINGS = {
    "id": "id caseid questionid qid uid",
    "video": "video videofile videopath videoname file filename path videoid film movie",
    "question": "question questiontext query q",
    "options": "options choices candidates answeroptions answerchoices",
    "answer": "correctanswer correctoption correctchoice answer correct key answerkey groundtruth gt answerletter"
    " answerindex answeridx correctindex label",
    "answer_text": "answertext",
    "kind": "kind",
    "reason": "reason rationale explanation",
    "evidence": "evidence evidencespans evidencespan evidencetimes clues timeclues timestamps timestamp spans span"
    " times time",
    "start": "evidencestart cluestart start starttime startsec startseconds from",
    "end": "evidenceend clueend end endtime endsec endseconds to",
    "window": "window",
    "window_start": "windowstart scenestart",
    "window_end": "windowend sceneend",
    "shortcut_type": "shortcuttype shortcut",
    "distractor": "distractor shortcutdistractor",
    "shortcut_clip": "shortcutclip salientclip",
    "tags": "tags tag category questiontype type",
    "subtitles": "subtitles subtitlefile",
    "video_sha256": "videosha256",
}
_COLUMNS = {name: headings.split() for name, headings in _HEADINGS.items()}
_OPTION = re.compile(r"(?:option|choice|opt|answer|candidate)?([a-h])|(?:option|choice|opt|answer|candidate|a)([0-8])")
_WRONG_OPTION = re.compile(r"(?:distractor|wrong|incorrect)(?:answer|option)?[1-7]")
_UNUSED_OPTION = {"-", "–", "n/a", "#n/a", "nan"}


@dataclass(frozen=True)
class _Row:
    place: str
    cells: dict[str, str]
    options: list[str]
    decimal_commas: bool
    fault: str | None


def read_sheet(path: Path, style: Style | None = None) -> Records[Case]:
    """A row with no id gets one made from its content, so it is the same case wherever it moves."""
    records: Records[Case] = Records({}, [])
    rows = [row for name, sheet in _sheets(path) for row in _rows(path, name, sheet, records.notes)]
    if not rows:
        raise ReelproofError(f"{path}: has no rows under the headings video and question")
    drafts, faults = {}, {}
    for row in rows:
        try:
            drafts[row.place] = _draft(row)
        except ReelproofError as error:
            faults[row.place] = str(error)
    faults |= _fill_in_choices(path, [row for row in rows if row.place in drafts], drafts, style)
    for row in rows:
        if row.place in faults:
            records.problems.append(f"{path}, {row.place}: {faults[row.place]}")
            continue
        try:
            records.add(case := Case.model_validate(drafts[row.place]), case.id, f"{path}, {row.place}")
        except ValidationError as error:
            records.problems.append(f"{path}, {row.place}: {explain(error)}")
    return records


def _sheets(path: Path) -> Iterator[tuple[str, Sheet]]:
    def known(cells: list[str]) -> int:
        return len(column_places(cells, _COLUMNS))

    if path.suffix.lower() not in {".csv", ".tsv"}:
        yield from ((f"sheet {name}, row", below_header(rows, known)) for name, rows in sheets_in(path))
        return
    try:
        yield "line", under_header(read_text(path, LIMIT_MB), known)
    except csv.Error as error:
        raise ReelproofError(f"{path}: cannot be read as CSV ({error})") from error


def _rows(path: Path, name: str, sheet: Sheet, notes: list[str]) -> Iterator[_Row]:
    places, headings = column_places(sheet.header, _COLUMNS), [plain_heading(each) for each in sheet.header]
    if not {"video", "question"} <= places.keys():
        notes.append(f"{path}: {name.removesuffix(', row')} is left out, since it has no headings video and question")
        return
    listed = sorted(
        (match[1] or match[2], at) for at, each in enumerate(headings) if (match := _OPTION.fullmatch(each))
    )
    options = [at for _, at in listed] if listed[1:] else []
    if not options and (wrong := [each for each in headings if _WRONG_OPTION.fullmatch(each)]):
        raise ReelproofError(
            f"{path}: keeps wrong options apart from the right one, as under {wrong[0]}. Import never sets an order, so"
            " list them all under A, B, C in the order to show them."
        )
    seconds = [at for at, each in enumerate(headings) if each in _COLUMNS["answer"] and at != places["answer"]]
    places |= {"second_answer": seconds[0]} if seconds else {}
    used = {*places.values(), *options}
    if repeated := [sheet.header[at] for at in sorted(used) if headings.count(headings[at]) > 1]:
        raise ReelproofError(f"{path}: has more than one column headed {repeated[0]!r}; keep one")
    if unused := [each.strip() for at, each in enumerate(sheet.header) if at not in used and each.strip()]:
        notes.append(f"{path}: these columns are not read: {', '.join(unused)}")
    for line, _, cells in sheet.rows:
        # An apostrophe before a sign only tells a spreadsheet that no formula follows.
        texts = [re.sub(r"^'(?=\s*[=+@-])", "", cell).replace("\0", "").strip() for cell in cells]
        texts += [""] * (len(headings) - len(texts))
        if any(texts):
            own = {column: texts[at] for column, at in places.items() if texts[at]}
            yield _Row(
                f"{name} {line}",
                own,
                [texts[at] for at in options],
                sheet.separator == ";",
                sheet.runaways.get(line) or sheet.overflow(cells),
            )


def _draft(row: _Row) -> dict[str, Any]:
    """All but the options that its cells name."""
    if row.fault:
        raise ReelproofError(row.fault)
    cells, options = row.cells, _options(row)
    draft: dict[str, Any] = {
        name: cells[name]
        for name in ("video", "question", "answer_text", "reason", "subtitles", "video_sha256")
        if name in cells
    }
    window = _one(_spans(row, "window", "window_start", "window_end"), "window")
    draft |= {"options": options, "window": window, "evidence": _spans(row, "evidence", "start", "end") or None}
    draft["id"] = cells.get("id") or fingerprint(cells.get("video"), cells.get("question"), options, window)[:12]
    draft["kind"] = re.sub(r"\W", "", cells.get("kind", "smme" if "distractor" in cells else "qa").casefold())
    draft["tags"] = [tag.strip() for tag in re.split("[,;]", cells.get("tags", "")) if tag.strip()] or None
    if "distractor" in cells:
        clip = _one(_spans(row, "shortcut_clip"), "shortcut's clip")
        draft["shortcut"] = {"type": cells.get("shortcut_type", "visual" if clip else "").casefold(), "clip": clip}
    if not options and "answer" in cells:
        if re.fullmatch(r"\(?[A-H][.)]?", cells["answer"]):
            raise ReelproofError(f"its answer is {cells['answer']}, and it has no options; head their columns A, B, C")
        draft["answer_text"] = cells["answer"]
    return draft


def _options(row: _Row) -> tuple[str, ...] | None:
    options = list(row.options)
    while options and (not options[-1] or options[-1].casefold() in _UNUSED_OPTION):
        options.pop()
    if "" in options:
        raise ReelproofError(f"option {LETTERS[options.index('')]} is empty, and a later one is not")
    return (
        without_letters(tuple(options or (options_in(row.cells["options"]) if "options" in row.cells else ()))) or None
    )


def _spans(row: _Row, column: str, start: str = "", end: str = "") -> list[tuple[float, float]]:
    if column in row.cells:
        return spans_in(row.cells[column], row.decimal_commas)
    if end in row.cells and start not in row.cells:
        raise ReelproofError(f"its {column} has an end and no start")
    return [(time_in(row.cells[start]), time_in(row.cells.get(end, row.cells[start])))] if start in row.cells else []


def _one(spans: Sequence[tuple[float, float]], name: str) -> tuple[float, float] | None:
    if spans[1:]:
        raise ReelproofError(f"its {name} must be one span, as in 1:00-2:30")
    return next(iter(spans), None)


def _fill_in_choices(
    path: Path, rows: Sequence[_Row], drafts: dict[str, dict[str, Any]], style: Style | None
) -> dict[str, str]:
    """Answers and distractors are taken to be written alike. Returns the faults, by place."""
    named = [
        (name, Cell(row.place, row.cells[name], drafts[row.place]["options"]))
        for row in rows
        for name in ("answer", "distractor")
        if name in row.cells and drafts[row.place]["options"]
    ]
    try:
        found = chosen([cell for _, cell in named], style)
    except ReelproofError as error:
        raise ReelproofError(f"{path}: {error}") from None
    faults = {}
    for (name, cell), at in zip(named, found, strict=True):
        (drafts[cell.place] if name == "answer" else drafts[cell.place]["shortcut"])[name] = at
        if at is None:
            faults[cell.place] = f"its {name}, {cell.text!r}, does not name one of its {len(cell.options)} options"
    for row in rows:
        if "second_answer" in row.cells and (key := drafts[row.place].get("answer")) is not None:
            other = Cell(row.place, row.cells["second_answer"], drafts[row.place]["options"]).readings()
            if other and key not in other.values():
                faults[row.place] = (
                    f"two columns give its answer, as {row.cells['answer']!r} and {row.cells['second_answer']!r}"
                )
    return faults
