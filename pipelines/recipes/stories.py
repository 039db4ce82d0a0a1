"""Drawn stories for the clues recipe. Each of eight things is shown once, briefly, and a question asks its colour."""

import random
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from PIL import Image

from inference.cases import Case
from inference.json_lines import as_lines
from inference.whole_files import whole
from pipelines.recipes.haystack import COLOURS
from pipelines.sample_film import FPS, THINGS, Scene, drawing, picture, write_pictures

SCENES, SCENE_SECONDS = 24, 4
_TEST_STORIES = 6


def scene_at(place: int, chance: random.Random, thing: str, colour: str | None = None) -> Scene:
    """Without a thing, the stage is empty."""
    span = float(place * SCENE_SECONDS), float((place + 1) * SCENE_SECONDS)
    return Scene(span, thing, colour or chance.choice(COLOURS), chance.random() < 0.5)


def brief_story(seed: object, scenes: int = SCENES) -> list[Scene]:
    chance = random.Random(f"story {seed}")
    things = chance.sample([*THINGS, *[""] * (SCENES - len(THINGS))], SCENES)
    if not any(things[:scenes]):
        things[0] = chance.choice(THINGS)
    return [scene_at(place, chance, thing) for place, thing in enumerate(things[:scenes])]


def case_on(scene: Scene, video: str = "story.mp4") -> Case:
    return Case(
        id=f"{Path(video).stem}-{scene.thing}",
        kind="glvc",
        video=video,
        question=f"What colour is the {scene.thing}?",
        options=COLOURS,
        answer=COLOURS.index(scene.colour),
        reason=f"The {scene.thing} is {scene.colour}.",
        evidence=(scene.span,),
    )


def still(scene: Scene, along: float) -> Image.Image:
    """The scene with its thing so far across the stage."""
    return _still(scene.thing, scene.colour if scene.thing else "", scene.night, along)


@cache
def _still(thing: str, colour: str, night: bool, along: float) -> Image.Image:
    return picture(drawing(thing, colour) if thing else None, night, along)


def write_test_stories(folder: Path, count: int = _TEST_STORIES) -> None:
    """Films that no lesson is made from, with their cases, as a dataset."""
    with whole(folder) as part:
        part.mkdir()
        cases = []
        for number in range(count):
            scenes, name = brief_story(f"test {number}"), f"story{number}.mp4"
            write_pictures(part / name, _pictures(scenes, random.Random(number)))
            cases += [case_on(scene, name).record() for scene in scenes if scene.thing]
        (part / "test.jsonl").write_bytes(as_lines(cases))


def _pictures(scenes: Sequence[Scene], chance: random.Random) -> Iterator[Image.Image]:
    for scene in scenes:
        yield from [still(scene, chance.random())] * (SCENE_SECONDS * FPS)
