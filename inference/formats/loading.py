"""From a benchmark's file or folder to its cases. An odd record is named and does not stop the others."""

from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from pydantic import ValidationError

from inference.cases import Case
from inference.causes import explain, listing
from inference.errors import ReelproofError
from inference.fingerprints import fingerprint
from inference.formats import NAMES, format_named
from inference.formats.containers import records_in
from inference.formats.format import Format
from inference.formats.records import Record, Unusable

_NAMED_BY = ("question_id", "id", "uid")
_SAMPLE = 200


@dataclass
class Loaded:
    cases: dict[str, Case] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def load(path: Path, name: str, split: str | None = None) -> Loaded:
    format, loaded = format_named(name), Loaded()
    for file in _annotation_files(path, format, split):
        records = records_in(file)
        _check_fit(file, records, format)
        format.join(file, [record for record in records if not record.fault])
        _add(records, name, loaded)
    if not loaded.cases:
        raise ReelproofError(f"{path}: has no record that can be used as {format.title}.\n{listing(loaded.problems)}")
    return loaded


def format_hint(path: Path) -> str | None:
    """A sentence that names the format of a benchmark's file or folder, if it is one."""
    if not path.is_dir():
        with suppress(ReelproofError):
            return _hint(_usual_fields(records_in(path)))
        return None
    for pattern in dict.fromkeys(pattern for name in NAMES for pattern in format_named(name).files):
        if (file := min(_matching(path, pattern), default=None)) and (hint := format_hint(file)):
            return hint
    return None


def _hint(fields: Collection[str]) -> str | None:
    likely = [name for name in NAMES if "kind" not in fields and format_named(name).fits(fields)]
    if "nextgqa" in likely:
        likely = ["nextgqa" if "video_id" in fields else "nextqa"]
    return f"looks like {format_named(likely[0]).title}; use --format {likely[0]}" if likely else None


def _usual_fields(records: Sequence[Record]) -> set[str]:
    sample = [record for record in records if record.fields][:_SAMPLE]
    counts = Counter(name for record in sample for name in record.fields)
    return {name for name, count in counts.items() if 2 * count >= len(sample)}


def _check_fit(path: Path, records: Sequence[Record], format: Format) -> None:
    fields = _usual_fields(records)
    if not fields:
        raise ReelproofError(f"{path}: has no records")
    if {"id", "kind"} <= fields:
        raise ReelproofError(f"{path}: is a case file, not {format.title}; name no format for it")
    if not format.fits(fields):
        missing = format.missing_from(fields)
        foreign = [name for name in format.lacks if name in fields]
        cause = f"have no {'; no '.join(missing)}" if missing else f"have {foreign[0]}"
        hint = _hint(fields)
        raise ReelproofError(
            f"{path}: is not {format.title}'s file of questions, since its records {cause}."
            + (f" It {hint}." if hint else "")
        )


def _matching(folder: Path, pattern: str) -> list[Path]:
    return sorted(path for path in folder.glob(pattern) if path.is_file() and not path.name.startswith("."))


def _annotation_files(path: Path, format: Format, split: str | None) -> list[Path]:
    files = [path]
    if path.is_dir():
        files = next(filter(None, (_matching(path, pattern) for pattern in format.files)), [])
        if not files:
            raise ReelproofError(f"{path}: has no {format.files[0]}; name {format.title}'s file of questions")
    if split not in (None, "all"):
        names = ", ".join(file.name for file in files)
        files = [file for file in files if ("val" if split == "validation" else str(split)) in file.stem.lower()]
        if not files:
            raise ReelproofError(f"{path}: no split named {split} is among {names}; leave out --split")
    parts_of_one = len({file.name.partition("-0")[0] for file in files}) == 1
    if not (format.tasks or parts_of_one or split == "all"):
        raise ReelproofError(f"{path}: has {' and '.join(file.name for file in files)}; name one of them")
    return files


def _add(records: Sequence[Record], name: str, loaded: Loaded) -> None:
    kept: list[tuple[Record, Case]] = []
    unnamed: Counter[str] = Counter()
    for record in records:
        try:
            case = _case(record, name, unnamed)
            if (earlier := loaded.cases.setdefault(case.id, case)) is case:
                kept.append((record, case))
            elif earlier != case:
                raise Unusable(f"an earlier question has the id {case.id!r}")
        except ValueError as error:
            cause = explain(error) if isinstance(error, ValidationError) else error
            own_id = next((record.fields[each] for each in _NAMED_BY if record.fields.get(each)), None)
            loaded.problems.append(f"{record.path}, {record.place}{f' ({own_id})' if own_id else ''}: {cause}")
    has_keys = any(case.key_text for _, case in kept)
    for record, case in kept:
        notes = record.notes + ["it has no answer, so it is not scored"] * (has_keys and not case.key_text)
        loaded.notes += [f"{record.path}, {record.place} ({case.id}): {note}" for note in notes]


def _case(record: Record, name: str, unnamed: Counter[str]) -> Case:
    if record.fault:
        raise Unusable(record.fault)
    fields = format_named(name).read(record)
    if not fields.get("id"):
        # Not the record's place, which would give its predictions to another question in a subset or another order.
        video = PurePosixPath(fields["video"]).stem
        asked = fingerprint(video, fields["question"], fields.get("options"), fields.get("window"), fields["tags"][:1])
        unnamed[asked] += 1
        fields["id"] = f"{video}_{asked[:10]}" + (f"_{unnamed[asked]}" if unnamed[asked] > 1 else "")
    return Case.model_validate(fields | {"kind": "qa", "source_format": name})
