"""What is odd about a valid case."""

import re
from difflib import get_close_matches
from functools import lru_cache

from inference.cases import LETTERS, Case
from inference.spans import overlaps

NO_VIDEO = "its video was not found"
_LETTERED = [re.compile(rf"\s*\(?{letter}[.):]\s+(\S.*)", re.IGNORECASE | re.DOTALL) for letter in LETTERS]


def flags(case: Case, duration: float | None) -> list[str]:
    """`duration` is that of its video, if that was found."""
    evidence, clip = case.evidence or (), case.shortcut.clip if case.shortcut else None
    spans = [span for span in (*evidence, clip, case.window) if span]
    options = [" ".join(option.casefold().split()) for option in case.options or ()]
    checks = {
        NO_VIDEO: duration is None,
        "a span ends after the video does": duration is not None and any(end > duration + 0.5 for _, end in spans),
        "its evidence lies outside its window": any(
            case.window and (start < case.window[0] or end > case.window[1]) for start, end in evidence
        ),
        "it has no answer": case.key_text is None,
        "a field's name looks misspelt": any(
            _fields_like(name) - case.model_fields_set for name in case.model_extra or ()
        ),
        "its options carry their own letters": without_letters(case.options) != case.options,
        "two options are the same": len(set(options)) < len(options),
        "its visual shortcut has no clip": case.shortcut is not None and case.shortcut.type == "visual" and not clip,
        "its shortcut's clip overlaps its evidence": any(clip and overlaps(clip, span) for span in evidence),
    }
    return [flag for flag, raised in checks.items() if raised]


@lru_cache(256)
def _fields_like(name: str) -> set[str]:
    return set(get_close_matches(name.lower(), Case.model_fields, cutoff=0.8))


def without_letters(options: tuple[str, ...] | None) -> tuple[str, ...] | None:
    """Options that begin "A. ", "B. " and so on, each with its own letter, lose those."""
    bare = [pattern.fullmatch(option) for pattern, option in zip(_LETTERED, options or (), strict=False)]
    return tuple(match[1] for match in bare if match) if bare and all(bare) else options
