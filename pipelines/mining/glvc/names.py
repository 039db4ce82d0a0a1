"""A model under test sees no cast list, so a question may use only the names that are spoken in its window."""

import re
from collections.abc import Iterable, Sequence

from inference.cases import Case
from inference.subtitles.cues import Cue, during

_LABEL = re.compile(r"\b(?:person|character|speaker) #?\d+\b", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]+")
_IN_A_SENTENCE = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+")
_ENGLISH = re.compile(r"\b(?:the|what|which|who|why|how|where|when|does)\b", re.IGNORECASE)
_TITLES = frozenset(
    "a an and aunt boy captain de doctor dr girl king lady little lord man miss mr mrs ms of officer old queen sir the"
    " uncle van von woman young".split()
)


def _own_words(name: str) -> list[str]:
    return [word for word in _WORD.findall(name) if len(word) > 1 and word.casefold() not in _TITLES]


def _spoken(word: str, cues: Iterable[Cue]) -> bool:
    """With its capital, since Will and Rose are words too. A caption's "THOM:" or "[Thom laughs]" is not speech."""
    said = (re.sub(r"\[.*?\]|\(.*?\)|(?:^|(?<=- ))[A-Z][A-Z .]+:", "", cue.text) for cue in cues)
    return any(re.search(rf"\b(?:{word[0].upper()}{word[1:].lower()}|{word.upper()})\b", text) for text in said)


def spoken_name(name: str | None, cues: Sequence[Cue], others: Iterable[str | None] = ()) -> str | None:
    """The parts of a name that these cues speak, and that are nobody else's."""
    shared = {word.casefold() for other in others if other and other != name for word in _own_words(other)}
    words = [word for word in _own_words(name or "") if word.casefold() not in shared and _spoken(word, cues)]
    return " ".join(word[0].upper() + word[1:] for word in words) or None


def unspoken_names(case: Case, cues: Sequence[Cue], cast: Iterable[str]) -> list[str]:
    """Labels, cast names and, in English, any other proper names that the case uses and its window does not speak."""
    heard = during(cues, case.window) if case.window else cues
    text = re.sub(r"“[^”]*”", "", "\n".join([case.question, *(case.options or ())]))
    names = {word.capitalize() for name in cast for word in _own_words(name)}
    if _ENGLISH.search(case.question):
        for each in [text, case.reason or "", *(cue.text for cue in cues)]:
            names.update(_IN_A_SENTENCE.findall(each))
        # A word that the film also writes small is only capitalised here because a sentence begins with it.
        small = {word for each in [text, *(cue.text for cue in cues)] for word in _WORD.findall(each)}
        names -= {name for name in names if name.lower() in small and name not in _IN_A_SENTENCE.findall(text)}
    labels = _LABEL.findall(text)
    used = {word for word in _WORD.findall(_LABEL.sub("", text)) if word in names and word.casefold() not in _TITLES}
    return sorted({*labels, *(word for word in used if not _spoken(word, heard))})
