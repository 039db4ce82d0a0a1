"""The prompt builder: how a case is put to a model. The wording is in the text files beside this one."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from inference.cases import LETTERS

ANSWER_START = "Answer:"
"""Replies are prefilled with this, so that the next token is the answer."""


@cache
def template(package: str, name: str) -> str:
    """The prompt file `name` that lies in a package."""
    return files(package).joinpath(f"{name}.txt").read_text(encoding="utf-8").strip()


def build_prompt(question: str, options: Sequence[str] | None, *, subtitles: str = "", clues: bool = False) -> str:
    name = "clues" if clues else "multiple_choice" if options else "open_ended"
    lines = "\n".join(f"{letter}. {option}" for letter, option in zip(LETTERS, options or (), strict=False))
    prompt = template(__name__, name).format(question=question, options=lines)
    return template(__name__, "subtitles").format(subtitles=subtitles, prompt=prompt) if subtitles else prompt
