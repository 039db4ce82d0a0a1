"""What a question looks like before its distractors and the order of its options are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pipelines.describing.descriptions import Description

Family = Literal["order", "comparison", "state change"]
OPTIONS = 4


@dataclass(frozen=True)
class Option:
    text: str
    shows: tuple[Description, ...]


@dataclass(frozen=True)
class Draft:
    """`evidence` proves the key. Every option in `wrong` is false, and any of them may become a distractor."""

    family: Family
    question: str
    key: Option
    evidence: tuple[Description, ...]
    wrong: Sequence[Option]


def sentence(text: str) -> str:
    return text[0].upper() + text[1:]
