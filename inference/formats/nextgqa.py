"""NExT-GQA: NExT-QA's questions, with the spans that show each answer in a file beside them."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from inference.errors import ReelproofError
from inference.evaluation.metrics import Marked
from inference.formats import nextqa
from inference.formats.figures import Figures, accuracy, mean
from inference.formats.records import Record, Unusable
from inference.replies import time_clues
from inference.spans import Span

_THRESHOLDS = (0.3, 0.5)


def join(path: Path, records: Sequence[Record]) -> None:
    """A renamed or shortened CSV file takes its spans from every split's file, since no video is in two."""
    nextqa.join(path, records)
    own = path.with_name(f"gsub_{path.stem}.json")
    files = [own] if own.is_file() else sorted(path.parent.glob("gsub_*.json"))
    videos = {video: entry for file in files for video, entry in nextqa.object_in(file).items()}
    for record in records:
        with suppress(Unusable, KeyError, TypeError):
            record.fields["seconds"] = videos[record.identifier(*nextqa.VIDEO)]["duration"]
        with suppress(Unusable, KeyError, TypeError):
            record.fields["spans"] = videos[record.identifier(*nextqa.VIDEO)]["location"][record.identifier("qid")]
    if not any("spans" in record.fields for record in records):
        found = f"{' and '.join(file.name for file in files)} has no spans for its questions. " * bool(files)
        raise ReelproofError(
            f"{path}: {found}NExT-GQA needs its gsub_val.json or gsub_test.json beside it. To score only the answers,"
            " use --format nextqa."
        )


def read(record: Record) -> dict[str, Any]:
    given = record.get("spans") or []
    spans = []
    for each in given if isinstance(given, list) else [given]:
        if span := _span(each):
            spans.append(span)
        else:
            record.notes.append(f"{each} is not a span, and is left out")
    if not spans:
        record.notes.append("it has no span, so only its answer is scored")
    return nextqa.read(record) | {"evidence": spans or None, "video_duration": record.get("seconds")}


def _span(given: Any) -> Span | None:
    """Some published spans start just before the video does, or end just after."""
    with suppress(TypeError, ValueError, OverflowError):
        start, end = map(float, given if isinstance(given, list) else ())
        if start <= end and 0 <= end < math.inf:
            return max(0.0, start), end
    return None


def overlap(predicted: Span, reference: Span) -> tuple[float, float]:
    """IoP and IoU: the time shared, over the predicted span's and over both's. A moment inside has IoP 1."""
    shared = min(predicted[1], reference[1]) - max(predicted[0], reference[0])
    if predicted[0] == predicted[1] or shared < 0:
        return float(shared >= 0), 0.0
    both = max(predicted[1], reference[1]) - min(predicted[0], reference[0])
    return shared / (predicted[1] - predicted[0]), shared / both


def _best(marked: Marked) -> tuple[float, float]:
    """Only a reply's first clue counts, or a list of every second would be right."""
    first = time_clues(marked.reply or "")[:1]
    pairs = [overlap(clue, span) for clue in first for span in marked.case.evidence or ()] or [(0.0, 0.0)]
    return max(iop for iop, _ in pairs), max(iou for _, iou in pairs)


def figures(marked: Sequence[Marked]) -> Figures:
    grounded = [(each, *_best(each)) for each in marked if each.case.evidence]
    result = {
        "Acc@GQA": mean([each.right and iop >= 0.5 for each, iop, _ in grounded if each.keyed]),
        "Acc@QA": accuracy(marked),
    }
    for name, values in {"IoP": [iop for _, iop, _ in grounded], "IoU": [iou for *_, iou in grounded]}.items():
        result[f"m{name}"] = mean(values)
        result |= {f"{name}@{least}": mean([value >= least for value in values]) for least in _THRESHOLDS}
    return result


FORMAT = replace(
    nextqa.FORMAT,
    title="NExT-GQA",
    join=join,
    read=read,
    rule="Acc@GQA needs the right answer and a first time clue with IoP of at least 0.5. The breakdown is of Acc@QA.",
    figures=figures,
    asks_clues=True,
)
