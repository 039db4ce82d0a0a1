"""The last steps for a model's candidates: dropping repeats, and balancing the keys."""

import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from inference.cases import Case
from inference.errors import ReelproofError
from inference.models.image_text import Vectors
from pipelines.mining.candidates import Candidate, KeyPlaces, Source
from pipelines.mining.llm.checks import DUPLICATE, repeats


@dataclass(frozen=True)
class Mined:
    """`problems` has the cause for each request for questions whose reply could not be used."""

    candidates: list[Candidate]
    problems: list[str]


def require_questions(results: Sequence[Mined], model: str) -> None:
    problems = Counter(problem for each in results for problem in each.problems)
    if problems and not any(each.candidates for each in results):
        raise ReelproofError(f"{model} wrote no question, since {problems.most_common(1)[0][0]}")


def finished(
    candidates: Sequence[Candidate], reviewed: Sequence[Case], embed: Callable[[Sequence[str]], Vectors], source: Source
) -> list[Candidate]:
    """None repeats another or a `reviewed` case, which repairs may have brought about."""
    gists = {at: gist(each.case) for at, each in enumerate(candidates) if not each.dropped}
    again, places = repeated(gists, [gist(case) for case in reviewed], embed), KeyPlaces(random.Random(source.seed))
    return [
        each if each.dropped else replace(each, dropped=DUPLICATE) if at in again else _with_key_at(each, places)
        for at, each in enumerate(candidates)
    ]


def gist(case: Case) -> str:
    return f"{case.question} {case.key_text or ''}"


def repeated(gists: dict[int, str], known: list[str], embed: Callable[[Sequence[str]], Vectors]) -> list[int]:
    numbers = list(gists)
    return [numbers[row - len(known)] for row in repeats(embed([*known, *gists.values()]), len(known))] if gists else []


def _with_key_at(candidate: Candidate, places: KeyPlaces) -> Candidate:
    """The options are only rotated, so the probes that were paid for still hold."""
    case = candidate.case
    assert case.options and case.option_spans and case.answer is not None
    count = len(case.options)
    by = (case.answer - places.deal(count)) % count
    turned = case.changed(
        "model",
        options=case.options[by:] + case.options[:by],
        option_spans=case.option_spans[by:] + case.option_spans[:by],
        answer=(case.answer - by) % count,
        shortcut=case.shortcut
        and case.shortcut.model_copy(update={"distractor": (case.shortcut.distractor - by) % count}),
    )
    return replace(candidate, case=turned)
