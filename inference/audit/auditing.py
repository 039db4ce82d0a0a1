"""Opening any dataset for an audit, and running every check."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from statistics import fmean

from inference.audit.blind import blind_classifier
from inference.audit.evidence import evidence
from inference.audit.findings import Audit, Finding, Subject, beats_chance, chance_of
from inference.audit.keys import key_length, key_position
from inference.audit.repeats import repeats
from inference.cases import Case
from inference.datasets import VideoFinder, open_dataset, read_cases, split_files
from inference.errors import VideoError
from inference.evaluation.metrics import Marked
from inference.manifests import ListedVideo, manifest_of


def open_subject(
    datasets: Sequence[Path], format: str | None = None, finder: Callable[[Path], VideoFinder] = VideoFinder
) -> Subject:
    """Each file is a split. A record that cannot be read is named, and does not stop the audit."""
    splits: dict[str, list[Case]] = {}
    videos: dict[str, ListedVideo] = {}
    skipped, finders, ids = [], [finder(dataset) for dataset in datasets], set()
    for dataset in datasets:
        videos |= {video.sha256: video for video in manifest.videos} if (manifest := manifest_of(dataset)) else {}
        for path in [dataset] if format else split_files(dataset):
            if format:
                opened = open_dataset(path, format)
                cases, problems = opened.cases, opened.problems
            else:
                records = read_cases(path)
                cases, problems = list(records.by_id.values()) or list(records.all_or_fail().values()), records.problems
            name = str(path) if path.stem in splits else path.stem
            # Findings name cases by id, and two files may each have one called 1.
            splits[name] = [
                case.model_copy(update={"id": f"{name}: {case.id}"}) if case.id in ids else case for case in cases
            ]
            ids |= {case.id for case in cases}
            skipped += problems

    @cache
    def seconds(path: Path) -> float | None:
        from inference.video.reader import Video

        with suppress(VideoError):
            return Video(path).duration
        return None

    def duration_of(case: Case) -> float | None:
        return next((seconds(path) for each in finders if (path := each.find(case))), None)

    return Subject(" and ".join(dataset.resolve().name for dataset in datasets), splits, videos, duration_of, skipped)


def audit(subject: Subject, question_only: tuple[str, Sequence[Marked]] | None = None) -> Audit:
    """`question_only` is a model's name, with its marked answers to the questions alone."""
    keyed, blind = subject.keyed, blind_classifier(subject)
    guessed = question_only and _question_only(*question_only)
    found = [key_position(keyed), key_length(keyed)] if keyed else []
    found += [each for each in (blind, guessed) if each] + [*repeats(subject), *evidence(subject)]
    grounded = [case for case in subject.cases if case.evidence]
    unmeasured = sum(subject.window(case) is None for case in grounded)
    gaps = {
        f"Keys, in the {len(subject.cases) - len(keyed):,} cases that have none among options.": subject.cases != keyed,
        "The blind classifier, which needs two different questions with keys.": not blind,
        "A model that sees the question alone. Name one with --model.": not guessed,
        "Leaks between splits, since there is one.": len(subject.splits) == 1,
        "Evidence, since no case has any.": not grounded,
        f"The evidence of {unmeasured:,} cases whose video's length is unknown. Name their folder with"
        " --videos.": unmeasured,
    }
    return Audit(
        name=subject.name,
        splits={name: len(cases) for name, cases in subject.splits.items()},
        videos=len(set(map(subject.film, subject.cases))),
        chance=fmean(chance_of(keyed)) if keyed else None,
        blind_accuracy=blind.figures["accuracy"] if blind else None,
        question_only_accuracy=guessed.figures["accuracy"] if guessed else None,
        flaws=[each.check for each in found if each.flaw],
        findings=found,
        not_checked=[gap for gap, applies in gaps.items() if applies],
        skipped=list(subject.skipped),
    )


def _question_only(model: str, marked: Sequence[Marked]) -> Finding:
    right, chances = [each.case.id for each in marked if each.right], chance_of([each.case for each in marked])
    accuracy, flaw = len(right) / len(marked), beats_chance(len(right), chances)
    unanswered = sum(each.choice is None for each in marked)
    return Finding(
        check="question_only",
        title="Question-only model",
        flaw=flaw,
        summary=f"With no video, {model} answers {accuracy:.1%} right (chance: {fmean(chances):.1%})."
        + f" It gave no readable answer to {unanswered:,}." * bool(unanswered),
        cases=right if flaw else [],
        figures={"accuracy": accuracy, "chance": fmean(chances)},
    )
