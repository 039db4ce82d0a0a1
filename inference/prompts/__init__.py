"""The prompt builder: how a case is put to a model. The wording is in the text files beside this one."""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from importlib.resources import files

from inference.cases import LETTERS

ANSWER_START = "Answer:"
"""Replies are prefilled with this, so that the next token is the answer."""


@cache
def template(package: str, name: str) -> str:
    """The prompt file `name` that lies in a package."""
    return files(package).joinpath(f"{name}.txt").read_text(encoding="utf-8").strip()


def fill(prompt: str, /, **values: object) -> str:
    """Put values in a prompt's `{name}` places. Other braces, in the prompt or in a value, stay as they are."""
    return re.sub(r"\{(\w+)\}", lambda place: str(values.get(place[1], place[0])), prompt)


def as_data(records: Iterable[object]) -> str:
    """One JSON value a line. No text in them can end a line or close the tag."""
    lines = (json.dumps(record, ensure_ascii=False).replace("<", "\\u003c") for record in records)
    return "\n".join(["<data>", *lines, "</data>"])


def rotated(options: Sequence[str], by: int) -> list[str]:
    return [*options[by:], *options[:by]]


def lettered(options: Sequence[str]) -> str:
    return "\n".join(f"{letter}. {option}" for letter, option in zip(LETTERS, options, strict=False))


def build_prompt(
    question: str, options: Sequence[str] | None, *, subtitles: str = "", clues: bool = False, detail: bool = False
) -> str:
    name = "clues" if clues else "multiple_choice" if options else "in_detail" if detail else "open_ended"
    prompt = fill(template(__name__, name), question=question, options=lettered(options or ()))
    return fill(template(__name__, "subtitles"), subtitles=subtitles, prompt=prompt) if subtitles else prompt


def query_in(prompt: str, question: str, options: Sequence[str] | None) -> range:
    """The characters of a built prompt from its question to its last option."""
    listed = lettered(options or ())
    before = prompt.rindex(listed)
    start = prompt.rindex(f": {question}\n", 0, before) + 2
    return range(start, before + len(listed) if options else start + len(question))
