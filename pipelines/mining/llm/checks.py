"""Faults that a case must be free of before a person sees it."""

import re
import unicodedata
from collections.abc import Sequence

from inference.cases import LETTERS, Case
from inference.models.chat import ChatModel
from inference.models.image_text import Vectors
from inference.replies import chosen_option
from inference.views import View, option_scores
from pipelines.mining.llm.forms import Judgement
from pipelines.probing import leader

SAME_OPTIONS = "two options mean the same"
LENGTH = "the key's length would give it away"
ECHO = "the question gives the key away"
OUTSIDE = "its evidence lies outside the video"
UNSUPPORTED = "its evidence does not support the key"
SECOND_KEY = "a second option is right"
BLIND = "models answer it from the question alone"
DUPLICATE = "it nearly repeats another question"

_MUCH_LONGER, _SPARE_LETTERS = 1.5, 8
_SURE_ALONE = 0.9
_SAME_QUESTION = 0.92
_ARTICLES = {"a", "an", "the"}


def _words(text: str) -> list[str]:
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())
    return [word for word in words if word not in _ARTICLES] or words


def plain_faults(case: Case, duration: float) -> list[str]:
    """What can be seen with no model."""
    options, key = list(case.options or ()), case.answer or 0
    wordings = [" ".join(_words(option)) for option in options]
    length, others = len(options[key]), [len(option) for at, option in enumerate(options) if at != key]
    asked = f" {' '.join(_words(case.question))} "
    echoed = [f" {wording} " in asked for wording in wordings]
    checks = {
        SAME_OPTIONS: len(set(wordings)) < len(wordings),
        LENGTH: length > _MUCH_LONGER * max(others) + _SPARE_LETTERS
        or _MUCH_LONGER * length + _SPARE_LETTERS < min(others),
        ECHO: echoed[key] and sum(echoed) == 1,
        OUTSIDE: any(end > duration + 1e-3 for _, end in case.evidence or ()),
    }
    return [fault for fault, found in checks.items() if found]


def judged_faults(case: Case, judgement: Judgement) -> list[str]:
    """The judge was not told the key."""

    def option(letter: str | None) -> int | None:
        return chosen_option(letter or "", case.options or ())

    checks = {
        UNSUPPORTED: option(judgement.proved_option) != case.answer,
        SECOND_KEY: bool(set(map(option, judgement.true_options)) - {case.answer, None}),
        SAME_OPTIONS: any(option(letter) is not None for letter in judgement.equivalent_options),
    }
    return [fault for fault, found in checks.items() if found]


def answered_blind(case: Case, models: Sequence[ChatModel]) -> bool:
    """Whether two models choose the key with no video. Where there is only one, it has to be sure."""
    scores = [option_scores(model, case.question, case.options or (), [View()])[0] for model in models]
    if len(scores) == 1:
        return scores[0][case.answer or 0] >= _SURE_ALONE
    return sum(leader(each) == case.answer for each in scores) >= 2


def repeats(vectors: Vectors, first_new: int = 0) -> set[int]:
    """The rows, from `first_new` on, that nearly repeat an earlier row which is kept."""
    kept, repeated = list(range(first_new)), set()
    for row in range(first_new, len(vectors)):
        if (vectors[kept] @ vectors[row]).max(initial=0) >= _SAME_QUESTION:
            repeated.add(row)
        else:
            kept.append(row)
    return repeated


def by_letter(case: Case) -> dict[str, str]:
    return dict(zip(LETTERS, case.options or (), strict=False))
