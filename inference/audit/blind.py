"""What a classifier scores with no video, on films that it was not trained on."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from inference.audit.findings import Finding, Subject, beats_chance, chance_of
from inference.cases import Case
from inference.fingerprints import fingerprint

_FOLDS, _WORDS, _ASKING_WORDS, _STEPS = 5, re.compile(r"\w+"), 2, 60
_MOST_WORDS = 40


def blind_classifier(subject: Subject) -> Finding | None:
    """Logistic regression scores each option, and the best is the answer. With one film, the folds are by question."""
    from sklearn.feature_extraction import FeatureHasher

    cases = subject.keyed
    units, by = [subject.film(case) for case in cases], "video"
    if len(set(units)) < 2:
        units, by = [fingerprint(case.question, sorted(case.options or ())) for case in cases], "question"
    if len(set(units)) < 2:
        return None
    counts = np.array([len(case.options or ()) for case in cases])
    starts = np.cumsum(counts) - counts
    keys = starts + np.array([case.answer for case in cases])
    hasher = FeatureHasher(2**22, input_type="string", alternate_sign=False)
    features = hasher.transform(each for case in cases for each in _features(case))
    features = features[:, np.flatnonzero(np.bincount(features.indices) > 1)]
    scores = _held_out_scores(features, keys, np.repeat(_folds(units), counts))
    # Equal scores are parted by lot, or the first option would always win them.
    scores += np.random.default_rng(0).random(len(scores)) * 1e-9
    right = scores[keys] == np.maximum.reduceat(scores, starts)
    margins = scores[keys] - np.add.reduceat(scores, starts) / counts
    chances, accuracy = chance_of(cases), float(right.mean())
    # Each case also trains the models that judge the others, which doubles the variance, as half the cases would.
    flaw = beats_chance(int(right.sum()) // 2, chances[::2])
    return Finding(
        check="blind_classifier",
        title="Blind classifier",
        flaw=flaw,
        summary=f"With no video it answers {accuracy:.1%} right (chance: {fmean(chances):.1%}), under cross-validation"
        f" by {by}." + " The cases that it was surest of come first." * flaw,
        cases=[cases[at].id for at in np.argsort(-margins) if right[at] and flaw],
        figures={"accuracy": accuracy, "chance": fmean(chances)},
    )


def _features(case: Case) -> Iterator[list[str]]:
    """Each option's place, length, words, and likeness to the question and to the other options."""
    asked, options = _WORDS.findall(case.question.casefold()), case.options or ()
    bags = [{*_WORDS.findall(option.casefold())[:_MOST_WORDS]} for option in options]
    counts, question, opening = Counter(word for bag in bags for word in bag), {*asked}, " ".join(asked[:_ASKING_WORDS])
    measures: dict[str, Sequence[float]] = {
        "length": list(map(len, options)),
        "echo": [len(bag & question) for bag in bags],
        "kinship": [sum(counts[word] - 1 for word in bag) / (len(bag) or 1) for bag in bags],
    }
    for at, bag in enumerate(bags):
        features = [
            "any option",
            f"place {at}",
            f"= {options[at].casefold()}",
            *bag,
            *(f"{opening}: {word}" for word in bag),
        ]
        for name, values in measures.items():
            own = values[at]
            features += [f"{name} over {sum(own > each for each in values)} under {sum(own < each for each in values)}"]
        yield features


def _folds(units: Sequence[str]) -> list[int]:
    """The largest unit first, each to the fold that has the fewest cases."""
    sizes, fold = [0] * _FOLDS, {}
    for unit, count in sorted(Counter(units).items(), key=lambda each: (-each[1], each[0])):
        fold[unit] = smallest = sizes.index(min(sizes))
        sizes[smallest] += count
    return [fold[unit] for unit in units]


def _held_out_scores(features: np.ndarray, keys: np.ndarray, folds: np.ndarray) -> np.ndarray:
    import warnings

    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    is_key, scores = np.zeros(len(folds), bool), np.zeros(len(folds))
    is_key[keys] = True
    for fold in np.unique(folds):
        held, model = folds == fold, LogisticRegression(C=0.2, max_iter=_STEPS)
        with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
            scores[held] = model.fit(features[~held], is_key[~held]).decision_function(features[held])
    return scores
