"""Whether the key can be told by its place or its length."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from inference.audit.findings import Finding, beats_chance, chance_of
from inference.cases import LETTERS, Case


def key_position(cases: Sequence[Case]) -> Finding:
    keys, places = Counter(case.answer for case in cases), range(max(len(case.options or ()) for case in cases))
    chances = [chance_of([case for case in cases if len(case.options or ()) > at]) for at in places]
    over = [at for at in places if beats_chance(keys[at], chances[at], len(places))]
    under = [
        at
        for at in places
        if beats_chance(len(chances[at]) - keys[at], [1 - each for each in chances[at]], len(places))
    ]
    most = max(places, key=lambda at: keys[at] - sum(chances[at]))

    def told(at: int) -> str:
        return (
            f"{LETTERS[at]} in {keys[at] / len(cases):.1%} of the cases (chance: {sum(chances[at]) / len(cases):.1%})"
        )

    favoured = over or ([most] if under else [])
    return Finding(
        check="key_position",
        title="Key position",
        flaw=bool(favoured),
        summary=f"The key is {' and '.join(map(told, over or under))}."
        if favoured
        else f"The key is {told(most)}, which luck can explain in {len(cases):,} cases.",
        cases=[case.id for case in cases if case.answer in favoured],
        figures={LETTERS[at]: keys[at] / len(cases) for at in places},
    )


def key_length(cases: Sequence[Case]) -> Finding:
    """A case counts for an extreme only where one option alone has it."""
    figures: dict[str, float] = {}
    sentences, listed = [], []
    for name, extreme in (("longest", max), ("shortest", min)):
        counted, hits = [], []
        for case in cases:
            lengths = list(map(len, case.options or ()))
            if lengths.count(length := extreme(lengths)) == 1:
                counted.append(case)
                hits += [case.id] * (lengths.index(length) == case.answer)
        if counted:
            chances = chance_of(counted)
            figures |= {name: len(hits) / len(counted), f"{name}_chance": fmean(chances)}
            sentences.append(
                f"The key is the {name} option in {figures[name]:.1%} of the cases that have one"
                f" (chance: {fmean(chances):.1%})."
            )
            listed += hits if beats_chance(len(hits), chances, 2) else []
    summary = (
        " ".join(sentences + ["Luck can explain that."] * (bool(sentences) and not listed))
        or "No case has one longest or shortest option."
    )
    return Finding(
        check="key_length", title="Key length", flaw=bool(listed), summary=summary, cases=listed, figures=figures
    )
