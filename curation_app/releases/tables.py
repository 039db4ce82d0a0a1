"""A split as Parquet for programs, and as CSV for people."""

import csv
import io
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.json as pj
import pyarrow.parquet as pq
from pydantic_core import to_json

from inference.cases import LETTERS, Case
from inference.evaluation.prompting import Prompter
from inference.evaluation.tabulating import inert
from inference.spans import write_spans

_SPAN, _TEXT = pa.list_(pa.float64()), pa.string()
COLUMNS = {
    "id": (_TEXT, "The case's id."),
    "kind": (_TEXT, "smme, glvc or qa."),
    "video": (_TEXT, "The video's path."),
    "video_sha256": (_TEXT, "The video file's checksum."),
    "window": (_SPAN, "The start and end, in seconds, of the part of the video that the case covers."),
    "clip_file": (_TEXT, "The path of that part as a file of its own."),
    "question": (_TEXT, "The question."),
    "options": (pa.list_(_TEXT), "Its options."),
    "answer": (pa.int64(), "The right option, counted from 0."),
    "answer_text": (_TEXT, "The answer to an open question."),
    "reason": (_TEXT, "Why the answer is right."),
    "evidence": (pa.list_(_SPAN), "The spans that prove the answer, in seconds from the video's first frame."),
    "shortcut_type": (_TEXT, "linguistic or visual."),
    "distractor": (pa.int64(), "The wrong option that the shortcut leads to, counted from 0."),
    "shortcut_clip": (_SPAN, "The span that makes the distractor plausible."),
    "subtitles": (_TEXT, "The path of the subtitles, or their text."),
    "tags": (pa.list_(_TEXT), "Labels, such as the question's family."),
    "review": (_TEXT, "accepted or unreviewed."),
    "prompt": (_TEXT, "The question as Reelproof puts it to a model."),
    "more": (_TEXT, "The case's other fields, such as its provenance, as JSON."),
}
_OWN = [name for name in COLUMNS if name in Case.model_fields]
_NOT_MORE, _ROWS_A_GROUP = {*_OWN, "shortcut", "clip_file"}, 10_000
_OF_SHORTCUT = {"shortcut_type": "type", "distractor": "distractor", "shortcut_clip": "clip"}


def as_parquet(cases: Sequence[Case]) -> bytes:
    """Every split of every release has the same columns and types. It is built by way of JSON, since pyarrow imports
    pandas to convert Python's values, which takes longer than all the rest."""
    schema = pa.schema({name: kind for name, (kind, _) in COLUMNS.items()})
    with pq.ParquetWriter(file := io.BytesIO(), schema, compression="zstd") as writer:
        for first in range(0, len(cases), _ROWS_A_GROUP):
            lines = b"\n".join(to_json(_row(case)) for case in cases[first : first + _ROWS_A_GROUP])
            whole = pj.ReadOptions(block_size=len(lines) + 1)
            writer.write_table(pj.read_json(pa.BufferReader(lines), whole, pj.ParseOptions(explicit_schema=schema)))
    return file.getvalue()


def _row(case: Case) -> dict[str, object]:
    return {
        **{name: getattr(case, name) for name in _OWN},
        **{name: getattr(case.shortcut, part, None) for name, part in _OF_SHORTCUT.items()},
        "clip_file": case.clip_path,
        "prompt": Prompter().prompts(case)[0],
        "more": case.model_dump_json(exclude=_NOT_MORE, exclude_none=True),
    }


def as_csv(cases: Sequence[Case]) -> bytes:
    """With a byte-order mark, by which Excel knows UTF-8. `import` reads it back."""
    letters = LETTERS[: max(len(case.options or ()) for case in cases)]
    with io.TextIOWrapper(file := io.BytesIO(), "utf-8-sig", newline="") as text:
        (writer := csv.writer(text)).writerow(_cells(cases[0], letters))
        writer.writerows(map(inert, _cells(case, letters).values()) for case in cases)
        text.flush()
        return file.getvalue()


def _cells(case: Case, letters: str) -> dict[str, str]:
    options, shortcut = case.options or (), case.shortcut
    return {
        "id": case.id,
        "kind": case.kind,
        "video": case.video,
        "window": write_spans([case.window]) if case.window else "",
        "question": case.question,
        **{letter: options[at] if at < len(options) else "" for at, letter in enumerate(letters)},
        "answer": "" if case.answer is None else LETTERS[case.answer],
        "answer_text": case.answer_text or "",
        "reason": case.reason or "",
        "evidence": write_spans(case.evidence or ()),
        "shortcut_type": shortcut.type if shortcut else "",
        "distractor": LETTERS[shortcut.distractor] if shortcut else "",
        "shortcut_clip": write_spans([shortcut.clip]) if shortcut and shortcut.clip else "",
        "tags": "; ".join(case.tags or ()),
        "video_sha256": case.video_sha256 or "",
    }
