"""A caption as a chain of phrases, so that each can be checked and the unsupported ones cut."""

import re
from dataclasses import dataclass

COLOURS = frozenset({"red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "black", "white", "gray"})
_ALIKE_COLOURS = [
    {"red", "orange", "brown"},
    {"orange", "yellow"},
    {"red", "pink"},
    {"pink", "purple"},
    {"purple", "blue"},
]
_ALIKE_COLOURS += [{"white", "gray"}, {"gray", "black", "brown"}]
ANYONE = frozenset({"animal", "character", "creature", "figure"})
BIRDS = frozenset({"bird", "chicken", "crow", "duck", "eagle", "owl", "parrot", "penguin"})
SCENERY = frozenset(
    "air area background branch bush city cityscape cloud field floor foliage forest garden ground hill"
    " landscape mountain park path"
    " plant rock room sky stump sun surface tree trunk wall".split()
)
"""Things that fill the background of many shots. A caption that does not mention them may still show them."""

_POSTURES = frozenset({"being", "featuring", "looking", "playing", "running", "sitting", "standing", "walking"})
_PREAMBLE = re.compile(
    r"^(?:(?:the|this|a|an) (?:\w+ ){0,2}?(?:image|scene|video|picture|photo|painting|drawing|illustration|close[- ]up"
    r"|view|shot|animation|representation)(?: of| shows| showcases| features| featuring| depicts| depicting|"
    r" displays| is of| is) )+"
)
_END = re.compile(
    r"[,.;:\"(]| (?:that|which|while|where|as|who|possibly|looking (?:at the camera|around))\b"
    r"| (?:is|are) (?:open|closed|empty|full|upright|asleep|alone|lit)\b"
)
_FOREIGN = re.compile(
    r"\b(?:movie|film|game|series|poster|logo|text|title|words?|screenshot|photo|image|scene|video)\b"
)
_NOISE = re.compile(
    r"\b(?:black and white|cartoon(?:ish)?|animated|anthropomorphic|serene|lush|vibrant|beautiful|cute|simple"
    r"|stylized|bright|clear|solid|plain|single"
    r"|large|small|big|little|partially|nearby|visible|is|are|seen|shown"
    r"|depicted|displayed|placed|positioned|situated|centered|set)\b"
    r"| in the (?:background|foreground|distance|center|middle)(?! of)|\bbaby(?= (?!is\b|are\b|\w+ing\b)\w)"
)
_LINKS = frozenset(
    "above across against along among and around at behind below beside between by down from in inside into near of off"
    " on onto out outside over through to toward towards under up with front next top perched surrounded tied parked"
    " filled covered dressed being held buried gathered docked pulled".split()
)
_FINITE = {"sits": "sitting", "stands": "standing", "holds": "holding", "looks": "looking", "walks": "walking"}
_FINITE |= {"runs": "running", "flies": "flying", "lies": "lying", "floats": "floating", "sails": "sailing"}
_OWN = frozenset({"its", "his", "her", "their"})
_DETERMINERS = _OWN | {"a", "an", "the", "two", "three", "four", "five", "some", "several"}
_NOUNS_IN_ING = frozenset(
    "building ceiling clothing drawing evening king lighting morning painting railing ring string swing thing"
    " wing".split()
)
_EMPTY_NOUNS = frozenset({"shape", "icon", "symbol"})
_AMOUNTS = frozenset({"bunch", "group", "lot", "pair", "piece", "pile", "row", "stack", "variety"})
_NOT_THINGS = frozenset(
    "it them him other something object scheme environment expression camera side center middle front top".split()
)
_SAME = {"boat": "ship", "sailboat": "ship", "bunny": "rabbit", "rat": "mouse", "rodent": "mouse", "woods": "forest"}
_SAME |= {"man": "person", "woman": "person", "people": "person", "sea": "ocean", "water": "ocean", "stream": "river"}
_SAME |= {
    "grass": "field",
    "meadow": "field",
    "lawn": "field",
    "rifle": "gun",
    "string": "rope",
    "chipmunk": "squirrel",
    "grey": "gray",
}


def stem(word: str) -> str:
    """One spelling for words that captions use for the same thing."""
    word = _SAME.get(word, word)
    word = re.sub(r"(?<=ch|sh|ss)es$|(?<=x)es$|(?<![su])s$", "", re.sub(r"ies$", "y", word))
    return _SAME.get(word, word)


@dataclass(frozen=True)
class Phrase:
    """Such as "standing in front of" "a" "green" "door". The first phrase of a caption, its subject, has no link."""

    link: tuple[str, ...]
    determiner: str
    qualities: tuple[str, ...]
    noun: str

    @property
    def colour(self) -> str | None:
        return next((word for word in self.qualities if word in COLOURS), None)

    def __str__(self) -> str:
        words, determiner = [*self.qualities, self.noun], self.determiner
        if determiner in {"a", "an"}:
            determiner = "an" if re.match(r"[aeio]|u(?!ni|s)", words[0]) else "a"
        return " ".join(filter(None, [*self.link, determiner, *words]))


Phrases = tuple[Phrase, ...]


def wording(phrases: Phrases) -> str:
    return " ".join(map(str, phrases))


def stems(caption: str) -> frozenset[str]:
    """A caption's words, and each colour joined to the two words after it, either of which may be its noun."""
    words = [stem(word) for word in re.findall(r"[a-z]+", caption.lower())]
    coloured = [f"{word} {noun}" for at, word in enumerate(words) if word in COLOURS for noun in words[at + 1 : at + 3]]
    return frozenset([*words, *coloured, *(["bird"] if BIRDS.intersection(words) else [])])


def marks(phrases: Phrases) -> frozenset[str]:
    """What a caption must mention to be about the same sight: the things and actions, but not the scenery."""
    actions = [word for phrase in phrases for word in phrase.link if word.endswith("ing") and word not in _POSTURES]
    return frozenset(map(stem, [*(phrase.noun for phrase in phrases), *actions])) - ANYONE - SCENERY


def parse(caption: str) -> Phrases:
    """A caption's first clause, without padding. It has no phrases if it speaks of the film instead of what is in
    it."""
    clause, *later = _END.split(_PREAMBLE.sub("", caption.lower().strip()))
    words = [_FINITE.get(word, word) for word in _NOISE.sub(" ", clause).split()]
    phrases: list[Phrase] = []
    link: list[str] = []
    group: list[str] = []
    amount = ""
    # A caption that ran out of room stops in the middle of its last phrase, which is left open and so dropped.
    for word in [*words, "of"] if later else words:
        opened = bool(group) and all(each in _DETERMINERS or each in COLOURS for each in group)
        verb = word.endswith("ing") and word not in _NOUNS_IN_ING and not opened
        if not verb and (word not in _LINKS or (word == "and" and opened)):
            group.append(word)
            continue
        if word == "of" and group[-1:] and group[-1] in _AMOUNTS:
            amount, group = f"a {group[-1]} of", []
            continue
        if group:
            determiner = group.pop(0) if group[0] in _DETERMINERS else amount
            if len(group) > 1 and group[-1] in _EMPTY_NOUNS and group[-2] not in COLOURS:
                group.pop()
            if (
                not group
                or determiner in _OWN
                or group[-1] in _NOT_THINGS | COLOURS
                or _FOREIGN.search(" ".join(group))
            ):
                break
            phrases.append(Phrase(tuple(link), determiner, tuple(group[:-1]), group[-1]))
            link, group, amount = [], [], ""
        link.append(word)
    return tuple(phrases) if phrases and not phrases[0].link else ()


def distinct_colours(a: str | None, b: str | None) -> bool:
    """Whether no viewer would take one colour for the other."""
    return a != b and not any({a, b} <= alike for alike in _ALIKE_COLOURS)
