"""The sums that benchmarks' scoring rules are made of. A case's groups are its tags, such as "duration: long"."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from inference.evaluation.metrics import Group, Marked

Figures = dict[str, float | None]

_ORDER = {"short": 1, "medium": 2, "long": 3}


def mean(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def accuracy(marked: Sequence[Marked]) -> float | None:
    return mean([each.right for each in marked if each.keyed])


def pooled(marked: Sequence[Marked]) -> Figures:
    return {"Accuracy": accuracy(marked)}


def task_mean(marked: Sequence[Marked]) -> float | None:
    """Each task counts the same, however many questions it has."""
    return mean([group.score for group in breakdown(marked).get("task", {}).values() if group.score is not None])


def tagged(marked: Sequence[Marked], tag: str) -> list[Marked]:
    return [each for each in marked if tag in (each.case.tags or ())]


def breakdown(marked: Sequence[Marked]) -> dict[str, dict[str, Group]]:
    groups: dict[str, dict[str, list[Marked]]] = defaultdict(lambda: defaultdict(list))
    for each in marked:
        for tag in dict.fromkeys(each.case.tags or ()):
            by, _, name = tag.partition(": ")
            groups[by][name].append(each)
    return {by: {name: _group(named[name]) for name in sorted(named, key=_rank)} for by, named in groups.items()}


def _group(marked: Sequence[Marked]) -> Group:
    return Group(cases=sum(each.keyed for each in marked) or len(marked), score=accuracy(marked))


def _rank(name: str) -> tuple[int, str]:
    first = name.partition(" ")[0]
    return int(first) if first.isdecimal() and len(first) < 10 else _ORDER.get(name, 0), name.casefold()
