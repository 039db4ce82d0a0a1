"""Dealing films to splits. A split never shares a film with another, and a film stays where a release has put it."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

from inference.datasets import SPLITS
from inference.errors import ReelproofError
from inference.fingerprints import fingerprint

ALL_TEST = {"test": 1.0}
_BY_NEED = ("test", "train", "validation")


def read_shares(text: str | None) -> dict[str, float]:
    """From "train=80,test=20", in any unit."""
    if text is None:
        return ALL_TEST
    parts = [re.fullmatch(r"\s*(\w+)\s*[=:]\s*(\d+(?:\.\d+)?)%?\s*", part.lower()) for part in re.split("[,;]", text)]
    shares = {part[1]: float(part[2]) for part in parts if part and part[1] in SPLITS}
    if len(shares) < len(parts) or not sum(shares.values()):
        raise ReelproofError(
            f"{text!r} does not give shares to train, validation or test. Write them like"
            " train=70,validation=10,test=20."
        )
    return {split: share / sum(shares.values()) for split, share in shares.items() if share}


def deal(cases: Mapping[str, Counter[str]], settled: Mapping[str, str], shares: Mapping[str, float]) -> dict[str, str]:
    """Each film's split, given how many cases of each group it has. Large films go first, each to the split that most
    lacks its groups, except that the last ones go to any split that would be left empty."""
    splits = {film: split for film, split in settled.items() if film in cases}
    sizes: dict[str, Counter[str]] = defaultdict(Counter)
    totals: Counter[str] = Counter()
    for film, counts in cases.items():
        totals.update(counts)
        if film in splits:
            sizes[splits[film]].update(counts)

    def lack(split: str, film: str) -> float:
        """As a part of its share, so that a small split is not left with only the films that go last."""
        return sum(
            count * (1 - (sizes[split][group] + count / 2) / (shares[split] * totals[group])) / totals[group]
            for group, count in (+cases[film]).items()
        )

    waiting = sorted(cases.keys() - splits.keys(), key=lambda film: (-cases[film].total(), fingerprint(film)))
    for at, film in enumerate(waiting):
        empty = [split for split in _BY_NEED if split in shares and not sizes[split]][: len(waiting) - at]
        choices = empty if len(empty) >= len(waiting) - at else list(shares)
        splits[film] = max((lack(split, film), split) for split in choices)[1]
        sizes[splits[film]].update(cases[film])
    return splits
