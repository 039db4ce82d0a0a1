"""Which option a cell names: by its letter, its text, or its number from 0 or from 1. Nothing is guessed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from inference.cases import LETTERS
from inference.errors import ReelproofError
from inference.sheets import Style

_NUMBERS = {Style.FROM_0, Style.FROM_1}
_WORDS = {
    Style.LETTER: "letters",
    Style.TEXT: "the options' own text",
    Style.FROM_0: "numbers from 0",
    Style.FROM_1: "numbers from 1",
}
_LABEL = r"(?:(?:option|choice|answer)[ _:]*)?"
_LETTER = re.compile(rf"{_LABEL}[(\[]?([a-h])(?:[)\].:]*|(?:[)\].:]+| [-–]) ?(.+))")
_NUMBER = re.compile(rf"{_LABEL}(\d)(?:[.,]0*)?")


@dataclass(frozen=True)
class Cell:
    place: str
    text: str
    options: Sequence[str]

    def readings(self) -> dict[Style, int]:
        text, plain = _plain(self.text), [_plain(option) for option in self.options]
        found = {}
        same = [at for at, option in enumerate(self.options) if option == self.text]
        if len(same := same or [at for at, option in enumerate(plain) if option == text]) == 1:
            found[Style.TEXT] = same[0]
        if letter := _LETTER.fullmatch(text):
            at = LETTERS.index(letter[1].upper())
            if letter[2] is None or plain[at : at + 1] == [letter[2]]:
                found[Style.LETTER] = at
        if number := _NUMBER.fullmatch(text):
            found |= {Style.FROM_0: int(number[1]), Style.FROM_1: int(number[1]) - 1}
        return {style: at for style, at in found.items() if 0 <= at < len(plain)}


def chosen(cells: Sequence[Cell], style: Style | None) -> list[int | None]:
    """Each cell's option, or None where it names none. A cell that can be read in several ways takes the way that
    other cells prove the column to be written in."""
    readings = [cell.readings() for cell in cells]
    if style:
        return [each.get(style) for each in readings]
    if 2 * sum(not _NUMBERS.isdisjoint(each) for each in readings) < len(cells):
        # A stray number among letters or text is a slip, and says nothing of where its writer counts from.
        readings = [{way: at for way, at in each.items() if way not in _NUMBERS} for each in readings]
    proof = {
        way: cell for cell, each in zip(cells[::-1], readings[::-1], strict=True) if len(each) == 1 for way in each
    }
    if proof.keys() >= _NUMBERS:
        low, high = proof[Style.FROM_0], proof[Style.FROM_1]
        raise _ambiguous(f"{low.place} has {low.text}, which counts from 0, and {high.place} has {high.text}", _NUMBERS)
    found = []
    for cell, each in zip(cells, readings, strict=True):
        possible = {way: at for way, at in each.items() if way in proof} or each
        if len(set(possible.values())) > 1:
            ways = " or ".join(_WORDS[way] for way in possible)
            raise _ambiguous(f"it could hold {ways}, as {cell.text!r} in {cell.place} could", set(possible))
        found.append(next(iter(possible.values()), None))
    return found


def _ambiguous(cause: str, ways: set[Style]) -> ReelproofError:
    options = " or ".join(f"--answers-as {way}" for way in sorted(ways))
    return ReelproofError(f"the answer column is ambiguous: {cause}. Mend it, or import it with {options}.")


def _plain(text: str) -> str:
    return " ".join(text.casefold().replace("’", "'").split()).rstrip(".")
