"""Options and keys as benchmarks write them. A key that names no option is refused, never guessed."""

import re
from collections.abc import Sequence
from typing import Any

from inference.cases import LETTERS
from inference.formats.records import Unusable

_PREFIX = re.compile(r"\(?([A-H])[.):]\s*")
_OPTION_LINE = re.compile(r"^[ \t]*\(([A-H])\)", re.MULTILINE)


def without_letters(options: Sequence[str]) -> list[str]:
    """Options without their "A. ". If most have no such start, the others' is part of their text."""
    starts = [_PREFIX.match(option) for option in options]
    if 2 * sum(map(bool, starts)) <= len(options):
        return list(options)
    _check_order([start[1] if start else letter for start, letter in zip(starts, LETTERS, strict=False)])
    return [option[start.end() :] if start else option for option, start in zip(options, starts, strict=True)]


def split_options(text: str) -> tuple[str, list[str]]:
    """A question, and the options on the lines that end it: "(A) ...", "(B) ..."."""
    first = [line.start() for line in _OPTION_LINE.finditer(text) if line[1] == "A"]
    if not first:
        return text, []
    _, *parts = _OPTION_LINE.split(text[first[-1] :])
    _check_order(parts[::2])
    return text[: first[-1]].strip(), [part.strip() for part in parts[1::2]]


def by_letter(options: Sequence[str], key: str | None) -> dict[str, Any]:
    if key is None or not options:
        return _keyed(options, None)
    letter = key.strip("(). ").upper()
    if letter not in list(LETTERS[: len(options)]):
        raise Unusable(f"the answer {key!r} is not the letter of one of its {len(options)} options")
    return _keyed(options, LETTERS.index(letter))


def is_index(key: str) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,9}(?:[.,]0+)?", key))


def by_index(options: Sequence[str], key: str | None) -> dict[str, Any]:
    if key is None or not options:
        return _keyed(options, None)
    if not is_index(key) or (index := int(re.split("[.,]", key)[0])) >= len(options):
        raise Unusable(f"the answer {key!r} is not the number of one of its {len(options)} options, counted from 0")
    return _keyed(options, index)


def by_text(options: Sequence[str], key: str | None) -> dict[str, Any]:
    """Where the key's text is given twice, `answer_text` makes both right."""
    if key is None or not options:
        return _keyed(options, None)
    alike = {option for option in options if option.casefold().split() == key.casefold().split()}
    if key not in alike and len(alike) != 1:
        raise Unusable(f"the answer {key!r} is not the text of one of its options")
    text = key if key in alike else alike.pop()
    return _keyed(options, options.index(text)) | ({"answer_text": text} if options.count(text) > 1 else {})


def _keyed(options: Sequence[str], answer: int | None) -> dict[str, Any]:
    if not 2 <= len(options) <= len(LETTERS):
        raise Unusable(f"a question needs 2 to {len(LETTERS)} options, and it has {len(options)}")
    if "" in options:
        raise Unusable(f"option {LETTERS[options.index('')]} is empty")
    return {"options": options, "answer": answer}


def _check_order(letters: Sequence[str]) -> None:
    if not LETTERS.startswith("".join(letters)):
        raise Unusable(f"its options are lettered {', '.join(letters)}, so a letter could mean either of two")
