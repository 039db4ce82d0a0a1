"""Checks a mined case against the story that its film was drawn from, by its wording alone."""

import re
from collections.abc import Callable
from typing import Any

from pipelines.sample_film import Scene

_NAMES = {"mug": "cup"}


def true_options(case: dict[str, Any], scenes: list[Scene]) -> list[int]:
    """The options that the story makes true. A name that fits no scene, or several, makes nothing true."""
    question, options = case["question"], case["options"]
    if change := re.fullmatch(r"How does the colour of the (\w+) change during the video\?", question):
        colours = [scene.colour for scene in scenes if scene.thing == _NAMES.get(change[1], change[1])]
        pairs = [re.findall(r"(?:First|later) (\w+)", option) for option in options]
        return [at for at, (a, b) in enumerate(pairs) if a in colours and b in colours[colours.index(a) + 1 :]]

    def length(scene: Scene) -> float:
        return scene.span[1] - scene.span[0]

    relations: dict[str, Callable[..., bool]] = {
        r"appears after the scene with (.+), but before the one with (.+)": lambda x, a, b: a.span < x.span < b.span,
        r"appears after the scene with (.+)": lambda x, a: x.span > a.span,
        r"appears before the scene with (.+)": lambda x, a: x.span < a.span,
        r"scenes is much darker than the scene with (.+)": lambda x, a: x.night and not a.night,
        r"scenes is much brighter than the scene with (.+)": lambda x, a: a.night and not x.night,
        r"stays on screen much longer than (.+)": lambda x, a: length(x) > 1.5 * length(a),
        r"has the same colour as (.+)": lambda x, a: x.colour == a.colour,
    }
    for pattern, holds in relations.items():
        if match := re.fullmatch(rf"Which of these {pattern}\?", question):
            named, offered = ([scene_named(text, scenes) for text in texts] for texts in (match.groups(), options))
            return [at for at, scene in enumerate(offered) if holds(scene, *named)] if all(named + offered) else []
    return []


def scene_named(text: str, scenes: list[Scene]) -> Scene | None:
    words = [_NAMES.get(word, word) for word in text.lower().split()]
    fitting = [scene for scene in scenes if scene.thing in words[:3] and (len(words) == 2 or scene.colour in words[:2])]
    return fitting[0] if len(fitting) == 1 else None
