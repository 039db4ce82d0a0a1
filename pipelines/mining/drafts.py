"""What a question looks like before its distractors and the order of its options are chosen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from inference.spans import Span
from pipelines.describing.descriptions import Description
from pipelines.describing.phrases import Phrases

Family = Literal[
    "order", "comparison", "state change", "dialogue", "sequence", "same person", "who is shown", "entrances"
]
OPTIONS = 4


@dataclass(frozen=True)
class Moment:
    """A line or a face, which a question can rest on as it does on a description. `event` only tells moments apart."""

    event: int
    span: Span
    text: str
    margin: float = 1.0
    phrases: Phrases = ()


Fact = Description | Moment


@dataclass(frozen=True)
class Option:
    text: str
    shows: tuple[Fact, ...]


@dataclass(frozen=True)
class Draft:
    """`evidence` proves the key. Every option in `wrong` is false, and any of them may become a distractor."""

    family: Family
    question: str
    key: Option
    evidence: tuple[Fact, ...]
    wrong: Sequence[Option]
    reason: str


def sentence(text: str) -> str:
    return text[0].upper() + text[1:]
