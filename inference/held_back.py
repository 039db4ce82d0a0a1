"""A test split without its answers, a case on the clock of its clip, and the way back from both."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from inference.cases import Case
from inference.datasets import Dataset, read_cases
from inference.errors import ReelproofError
from inference.fingerprints import file_sha256
from inference.manifests import manifest_of
from inference.spans import Span

_PUBLIC = {"id", "video", "video_sha256", "window", "question", "options", "subtitles", "tags", "provenance", "review"}
_PUBLIC |= {"clip_file", "source_format", "video_duration"}


def without_answer(case: Case) -> Case:
    """Only fields that are known to give nothing away stay. A distractor would, so an S-MME case looks ordinary."""
    public = case.model_dump(include=_PUBLIC, exclude={"provenance": {"supplied_by"}})
    return Case(kind="qa" if case.kind == "smme" else case.kind, **public)


def on_clip(case: Case) -> Case:
    """A case with a `clip_file`, as a case on that file."""
    assert case.window
    first, last = case.window

    def moved(spans: Sequence[Span]) -> list[Span]:
        return [(round(max(0.0, start - first), 3), round(max(0.0, end - first), 3)) for start, end in spans]

    record = case.model_dump(exclude={"window", "video_sha256", "subtitles", "video_duration", "provenance"})
    record |= {"video": record.pop("clip_file").removeprefix("clips/"), "video_duration": round(last - first, 3)}
    record |= {"evidence": case.evidence and moved(case.evidence)}
    record |= {"option_spans": case.option_spans and list(map(moved, case.option_spans))}
    if case.shortcut and case.shortcut.clip:
        record["shortcut"]["clip"] = moved([case.shortcut.clip])[0]
    return Case(**record)


def with_answers(dataset: Dataset, answers: Path) -> Dataset:
    """The answers file holds the test split's cases whole."""
    manifest = manifest_of(dataset.path)
    if manifest and manifest.held_back not in (None, file_sha256(answers)):
        raise ReelproofError(f"{answers}: is not the answers file of the release {manifest.name}, or has been changed.")
    keyed = {}
    for case in read_cases(answers).all_or_fail().values():
        keyed[case.digest()] = case
        if case.clip_path:
            keyed[on_clip(case).digest()] = on_clip(case)
    cases = [keyed.get(case.digest(), case) for case in dataset.cases]
    if lacking := [case.id for case in cases if case.key_text is None and case.digest() not in keyed]:
        raise ReelproofError(f"{answers}: has no answer to {len(lacking)} of the cases, such as {lacking[0]!r}.")
    return replace(dataset, cases=cases)
