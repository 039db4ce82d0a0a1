"""Dealing films to splits. A split never shares a film with another, and a film stays where a release has put it."""

import re
from collections import Counter
from collections.abc import Mapping

from inference.datasets import SPLITS
from inference.errors import ReelproofError
from inference.fingerprints import fingerprint

ALL_TEST = {"test": 1.0}
_BY_NEED = ("test", "train", "validation")


def read_shares(text: str) -> dict[str, float]:
    """From "train=80,test=20", in any unit."""
    parts = [re.fullmatch(r"\s*(\w+)\s*[=:]\s*(\d+(?:\.\d+)?)%?\s*", part.lower()) for part in re.split("[,;]", text)]
    shares = {part[1]: float(part[2]) for part in parts if part and part[1] in SPLITS}
    if len(shares) < len(parts) or not sum(shares.values()):
        raise ReelproofError(
            f"{text!r} does not give shares to train, validation or test. Write them like"
            " train=70,validation=10,test=20."
        )
    return {split: share / sum(shares.values()) for split, share in shares.items() if share}


def deal(cases: Mapping[str, int], settled: Mapping[str, str], shares: Mapping[str, float]) -> dict[str, str]:
    """Each film's split, given how many cases it has. Large films go first, each to the split that lacks the most,
    except that the last ones go to any split that would be left empty."""
    splits = {film: split for film, split in settled.items() if film in cases}
    sizes: Counter[str] = Counter()
    for film, split in splits.items():
        sizes[split] += cases[film]
    waiting, total = (
        sorted(cases.keys() - splits.keys(), key=lambda film: (-cases[film], fingerprint(film))),
        sum(cases.values()),
    )
    for at, film in enumerate(waiting):
        empty = [split for split in _BY_NEED if split in shares and not sizes[split]][: len(waiting) - at]
        choices = empty if len(empty) >= len(waiting) - at else list(shares)
        splits[film] = split = max(choices, key=lambda each: (shares[each] * total - sizes[each], each))
        sizes[split] += cases[film]
    return splits
