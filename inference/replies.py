"""The reply parser: which option a model's text chose, and which reason and clues it gave. It never guesses.

Releases carry a copy of this module and of those that it imports.
"""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from inference.spans import Span, read_time

_LONGEST_REPLY = 20_000

# A capital on its own, or a small letter where it cannot be a word.
_LETTER = r"(?<![\w'’])[(\[]?(?P<letter>(?-i:[A-Z])(?![\w'’]|-\w|\.\w\.)|[a-h](?= ?(?:[)\].,:;!]|$)))[)\]]?"
_NOUN = r"(?:answer|option|choice|letter|result|prediction)"
_FILL = r"(?:(?:\w+ly|likely|most|then|thus|therefore|indeed|still|just|the|option|choice|letter)\b[ ,]*){0,4}"
_IS = (
    r"(?: (?:to|for) (?:the|this|your) question| here)? ?"
    r"(?:(?:\w+ly )?(?:is|was|(?:would|should|must|seems to|has to) be)\b ?:?|[:=]|-+>?)"
)
_STATEMENTS = [
    re.compile(pattern, re.IGNORECASE | re.MULTILINE)
    for pattern in (
        rf"\bfinal {_NOUN}(?:{_IS})?\s*{_FILL}{_LETTER}",
        rf"^\W{{0,4}}(?:(?:the|my|best|correct) ){{0,2}}(?:answer|choice|result|答案) ?[:=]\s*{_FILL}{_LETTER}",
        rf"(?<!wrong )(?<!incorrect )(?<!another )(?<!other )\b{_NOUN}{_IS}\s*{_FILL}{_LETTER}",
        r"(?:答案[是为]?|选择?):? ?(?P<letter>(?-i:[A-H]))(?![a-z])",
        rf"{_LETTER}(?: \([^()\n]{{0,200}}\))? (?:is|would be|seems) {_FILL}(?:correct|right|best|answer)\b",
        r"(?:\bI(?:'d|'ll| would| will)? (?:choose|chose|pick|select|go with|say)|\bit(?:'s| is| should be| must"
        rf" be)) {_FILL}{_LETTER}",
    )
]
_LEADING = re.compile(
    rf"^\W{{0,3}}(?:option |choice )?{_LETTER}(?= ?(?:[).:,\]–—-]|$)|(?<=[)\]]))", re.IGNORECASE | re.MULTILINE
)
_ANYWHERE = re.compile(_LETTER.replace("[a-h]", r"(?<=[(\[])[a-h]"), re.IGNORECASE | re.MULTILINE)
_ANOTHER = re.compile(
    r" ?(?:,|/|&|,? ?\b(?:or|and)\b) ?(?:option )?\(?(?:[B-H]\b|A(?! (?!or\b|and\b|are\b)\w)\b)\)?"
    r"(?! (?:is|are|was|seems) (?:not|wrong|incorrect|unlikely)\b)"
)
_CORRECTION = re.compile(r"\b(?:wait|actually|correction|on reflection|on second thoughts?)\b", re.IGNORECASE)
_SUPPOSING = re.compile(r"\b(?:if|unless|might|could|suppose|otherwise)\b[^.!?\n]*$", re.IGNORECASE)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|neither|nor|without)\b|n't\b", re.IGNORECASE)
_NOT_A_NOUN = re.compile(r" (?:is|was|because|since|as|and|or|but|which|given|based|seems|would|fits|matches)\b")
_DENIED_BEFORE = re.compile(r"(?:\bnot|n't|\bnor|\bneither|\bthan|\bcannot|\bout)(?: be)?(?: option)? $", re.IGNORECASE)
_DENIED_AFTER = re.compile(r"[.:]? (?:is|seems) (?:not|wrong|incorrect|unlikely)\b|[.:]? (?:isn't|cannot|can't)\b")


def chosen_option(reply: str, options: Sequence[str]) -> int | None:
    """The option that a reply chose, counted from 0, or None if it chose none or several."""
    text, wordings = _plain(reply), [_words(option) for option in options]
    whole = _words(re.sub(r"(?i)^(?:the )?answer(?: is|:) ?", "", text))
    if wordings.count(whole) == 1 and whole and not re.fullmatch("[a-h]", whole):
        return wordings.index(whole)

    # What a reply says after correcting itself outranks what it said before.
    for part in (_CORRECTION.split(text)[-1], text):
        for statement in _STATEMENTS:
            stated = [each for each in _letters(statement, part) if not _SUPPOSING.search(part[: each.start()][-200:])]
            if stated:
                return None if _ANOTHER.match(part, stated[-1].end()) else _index(stated[-1], options)

    leading = list(_letters(_LEADING, text))
    if len({match["letter"].upper() for match in leading}) == 1:
        return None if _ANOTHER.match(text, leading[0].end()) else _index(leading[0], options)

    # What follows "Reason:" argues; it does not choose.
    text = re.split(r"(?im)^(?:reason(?:ing)?|explanation):", text)[0]
    named = {index for match in _letters(_ANYWHERE, text) if (index := _index(match, options)) is not None}
    quoted = _quoted(text, wordings)
    meant = named & quoted or named | quoted
    return meant.pop() if len(meant) == 1 and len(leading) < 2 else None


def without_thinking(reply: str) -> str:
    return re.split(r"(?i)<think(?:ing)?>", re.split(r"(?i)</think(?:ing)?>", reply)[-1])[0]


def _plain(reply: str) -> str:
    """The reply without its thinking, its markup, or runs of spaces."""
    text = unicodedata.normalize("NFKC", without_thinking(reply)[-_LONGEST_REPLY:])
    text = re.sub(r"(?i)<answer>|\\boxed\b", " Final answer: ", text)
    text = re.sub(r"\\(?:text|math)\w*|\\[()\[\]]|</?\w+>|```\w*|[*_`${}\"“”]|(?<!\w)'|'(?!\w)", "", text)
    return "\n".join(" ".join(line.split()) for line in text.splitlines() if line.strip())


def _words(text: str) -> str:
    return " ".join(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()))


def _letters(pattern: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """Matches whose letter is an option's: not the word "A" or "I", and not one that the reply rules out."""
    for match in pattern.finditer(text):
        start, end = match.span("letter")
        word = match["letter"] == "I" or (
            match["letter"] == "A"
            and re.match(r" \w", text[end : end + 2])
            and not _NOT_A_NOUN.match(text, end)
            and not text[:start].lower().endswith(("option ", "choice "))
        )
        denied = _DENIED_BEFORE.search(text[max(0, start - 24) : start].rstrip("([")) or _DENIED_AFTER.match(
            text, match.end()
        )
        if not word and not denied:
            yield match


def _index(match: re.Match[str], options: Sequence[str]) -> int | None:
    index = ord(match["letter"].upper()[0]) - ord("A")
    return index if 0 <= index < len(options) else None


def _quoted(text: str, wordings: Sequence[str]) -> set[int]:
    """Options that a clause repeats without denying anything. One of a word or two must end the clause, and none counts
    as part of a longer option."""
    found = set()
    for clause in re.split(r"[.;\n]|,(?= (?:not|but)\b)", text):
        rest = f" {_words(clause)} |".replace(" or ", " | ")
        for wording in sorted({each for each in wordings if len(each) > 1 or each.isdigit()}, key=len, reverse=True):
            quote = f" {wording} " + ("" if len(wording.split()) > 2 else "|")
            if quote in rest and len(_NEGATION.findall(clause)) == len(_NEGATION.findall(wording)):
                found |= {index for index, each in enumerate(wordings) if each == wording}
            rest = rest.replace(f" {wording} ", " _ ")
    return found


_CLUE_LABEL = re.compile(r"\b(?:time[ _]?clues?|clues?|timestamps?)[\"'*_ ]{0,4}[:=]", re.IGNORECASE)
_REASON_LABEL = re.compile(r"\b(?:reason(?:ing|s)?|explanation|rationale)[\"'*_ ]{0,4}[:=：]", re.IGNORECASE)
_CLOCK = r"(\d{1,6}(?::\d\d){0,2}(?:\.\d+)?) ?(?:s(?:ec(?:ond)?s?)?\b)?"
_MINUTES = re.compile(r"(?<![\w.])(\d{1,4}(?:\.\d+)?) ?m(?:in(?:ute)?s?)?(?![a-z])(?: ?(\d\d?(?:\.\d+)?) ?s\w*)?")
_CLUE = re.compile(rf"\[{_CLOCK}, ?{_CLOCK}\](?=[,\]])|(?<![\w.]){_CLOCK}(?: ?(?:[~–—-]|to) ?{_CLOCK})?")
_WORD_BEFORE = re.compile(r"\b(?!(?:at|about|around|near|from|and|or|seconds?|time) $)[a-z]+ #?$", re.IGNORECASE)
_WORD_AFTER = re.compile(r" ?(?!(?:and|or)\b)[a-z]", re.IGNORECASE)


def time_clues(reply: str) -> list[Span]:
    """The times after a reply's last `Time Clues:` label. A moment is a span with equal ends."""
    *before, text = _CLUE_LABEL.split(unicodedata.normalize("NFKC", reply[-_LONGEST_REPLY:]))
    (text, *after), clues = re.split(r"\n\W*[A-Za-z ]+:", text), []
    for line in (text if after else _whole_items(text)).split("\n") if before else ():
        # A list's numbering is no time, and nor is a number in the remark after a clue.
        line = re.sub(r"^\s*\d+[.)] |(?<=[\ds])(?:: | - (?=[A-Za-z])).*|\([^()]*[A-Za-z]{4}[^()]*\)", "", line)
        line = re.sub(r"\bbetween (\S+(?: s\w*)?) and ", r"\1~", _MINUTES.sub(_as_seconds, line))
        for match in _CLUE.finditer(line):
            if not _is_count(match):
                times = [read_time(time) for time in match.groups() if time]
                clues.append((min(times), max(times)))
    return clues


def _whole_items(text: str) -> str:
    """Where a reply was cut off inside its list, the last item may be only the start of a time."""
    if text.count("[") <= text.count("]") or re.search(r"""(?:[\w.]['"]|\]|\n) *$""", text):
        return text + "]" * (text.count("[") > text.count("]"))
    inner = text.count("[") - text.count("]") > 1
    return text[: max(text.rfind("["), -1 if inner else text.rfind(","))] + "]"


def _is_count(match: re.Match[str]) -> bool:
    """A bare number beside a word, as in "Person 2" or "3 men", is no time."""
    before = match.string[max(0, match.start() - 24) : match.start()]
    beside = _WORD_BEFORE.search(before) or _WORD_AFTER.match(match.string, match.end())
    return match[0].strip().isdigit() and bool(beside)


def stated_reason(reply: str) -> str:
    """The text after a reply's last `Reason:` label, up to its clues or its answer."""
    *before, text = _REASON_LABEL.split(without_thinking(reply)[-_LONGEST_REPLY:])
    text = re.split(r"(?im)^\W*(?:final )?answer\W{0,4}:", _CLUE_LABEL.split(text)[0])[0]
    return " ".join(text.split()).strip("*_\"',{} ") if before else ""


def _as_seconds(match: re.Match[str]) -> str:
    return f"{60 * float(match[1]) + float(match[2] or 0):g}s"
