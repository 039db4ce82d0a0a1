"""A short drawn film with a known story, for a first run and for checking the miner's keys."""

import math
import random
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
from PIL import Image, ImageDraw, ImageFont

from inference.spans import Span

SIZE, FPS = (480, 360), 12
_TITLE_SECONDS = 4
_PAINTS = {"red": "#dc2020", "blue": "#1850e0", "green": "#16a030", "yellow": "#ffd810", "purple": "#8828c8"}

Pen = ImageDraw.ImageDraw


@dataclass(frozen=True)
class Scene:
    """One thing of one colour, by day or by night."""

    span: Span
    thing: str
    colour: str
    night: bool


def _house(pen: Pen, paint: str) -> None:
    pen.rectangle((50, 110, 190, 230), paint, "black", 2)
    pen.polygon([(30, 110), (120, 30), (210, 110)], paint, "black", 2)
    pen.rectangle((105, 165, 135, 230), "#603818")
    for left in (62, 148):
        pen.rectangle((left, 130, left + 30, 160), "white", "black", 2)


def _car(pen: Pen, paint: str) -> None:
    pen.polygon([(50, 160), (80, 110), (160, 110), (195, 160)], paint)
    pen.rounded_rectangle((5, 155, 235, 205), 18, paint)
    pen.polygon([(66, 156), (87, 119), (117, 119), (117, 156)], "#d8f0ff")
    pen.polygon([(125, 156), (125, 119), (155, 119), (180, 156)], "#d8f0ff")
    for left in (35, 160):
        pen.ellipse((left, 182, left + 48, 230), "#c0c0c0", "#181818", 12)


def _balloon(pen: Pen, paint: str) -> None:
    pen.line([(120, 150), (112, 180), (126, 205), (118, 236)], "#505050", 3, "curve")
    pen.ellipse((62, 2, 178, 146), paint)
    pen.polygon([(120, 140), (110, 158), (130, 158)], paint)
    pen.ellipse((84, 26, 100, 54), "white")


def _umbrella(pen: Pen, paint: str) -> None:
    pen.line((120, 10, 120, 210), "#604020", 6)
    pen.arc((80, 185, 123, 232), 0, 180, "#604020", 6)
    pen.pieslice((10, 22, 230, 222), 180, 360, paint)
    pen.arc((70, 22, 170, 222), 180, 360, "black", 2)


def _star(pen: Pen, paint: str) -> None:
    turns = [(math.pi * point / 5, 44 if point % 2 else 110) for point in range(10)]
    pen.polygon([(120 + reach * math.sin(turn), 115 - reach * math.cos(turn)) for turn, reach in turns], paint)


def _heart(pen: Pen, paint: str) -> None:
    turns = [math.tau * point / 90 for point in range(90)]
    height = [13 * math.cos(t) - 5 * math.cos(2 * t) - 2 * math.cos(3 * t) - math.cos(4 * t) for t in turns]
    pen.polygon([(120 + 104 * math.sin(t) ** 3, 100 - 6.5 * up) for t, up in zip(turns, height, strict=True)], paint)


def _flower(pen: Pen, paint: str) -> None:
    pen.line((120, 90, 120, 236), "#207020", 8)
    pen.ellipse((122, 170, 182, 196), "#207020")
    for petal in range(7):
        pen.circle((120 + 48 * math.sin(math.tau * petal / 7), 78 + 48 * math.cos(math.tau * petal / 7)), 26, paint)
    pen.circle((120, 78), 26, "#f09020")


def _cup(pen: Pen, paint: str) -> None:
    pen.ellipse((150, 110, 230, 195), None, paint, 16)
    pen.rounded_rectangle((40, 80, 180, 230), 26, paint, corners=(False, False, True, True))
    pen.ellipse((40, 64, 180, 98), "#482810", paint, 6)


_THINGS: dict[str, Callable[[Pen, str], None]] = {
    draw.__name__[1:]: draw for draw in (_house, _car, _balloon, _umbrella, _star, _heart, _flower, _cup)
}
THINGS = tuple(_THINGS)


def drawing(thing: str, colour: str) -> Image.Image:
    figure = Image.new("RGBA", (240, 240))
    _THINGS[thing](ImageDraw.Draw(figure), _PAINTS[colour])
    return figure


def picture(figure: Image.Image | None, night: bool, along: float, bob: float = 0) -> Image.Image:
    image = Image.new("RGB", SIZE, "#0c1024" if night else "#f2efe6")
    if figure:
        image.paste(figure, (round(70 + 100 * along), round(60 + 8 * bob)), figure)
    return image


def story(seed: int = 0) -> list[Scene]:
    """Ten scenes. One thing comes back twice, each time in a new colour; the others appear once."""
    chance = random.Random(seed)
    hero, *others = chance.sample(sorted(_THINGS), len(_THINGS))
    colours = iter(chance.sample(["red", "green", "yellow", "blue"], 3))
    places = {chance.randrange(2), 4 + chance.randrange(2), 8 + chance.randrange(2)}
    nights, scenes, start = chance.sample(range(10), 3), [], float(_TITLE_SECONDS)
    for place in range(10):
        thing, colour = (hero, next(colours)) if place in places else (others.pop(), chance.choice(sorted(_PAINTS)))
        length = chance.choice([6, 7, 8, 16])
        scenes.append(Scene((start, start + length), thing, colour, place in nights))
        start += length
    return scenes


def write_film(path: Path, scenes: list[Scene]) -> None:
    """Write a story as a film, with a title before it and credits after it."""
    write_pictures(path, _pictures(scenes))


def write_pictures(path: Path, pictures: Iterable[Image.Image]) -> None:
    with av.open(f"file:{path}", "w", "mp4") as container:
        stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "threads": "1", "g": str(4 * FPS)})
        stream.width, stream.height = SIZE
        for image in pictures:
            container.mux(stream.encode(av.VideoFrame.from_image(image)))
        container.mux(stream.encode())


def _pictures(scenes: list[Scene]) -> Iterator[Image.Image]:
    yield from [_card("TEN SMALL THINGS\n\nA Reelproof sample film")] * (_TITLE_SECONDS * FPS)
    for number, scene in enumerate(scenes):
        figure = drawing(scene.thing, scene.colour)
        count = round((scene.span[1] - scene.span[0]) * FPS)
        for frame in range(count):
            along = frame / count if number % 2 else 1 - frame / count
            yield picture(figure, scene.night, along, math.sin(frame / FPS))
    yield from [_card("THE END\n\nDrawn by Reelproof\nDirected by a random seed")] * (_TITLE_SECONDS * FPS)


def _card(text: str) -> Image.Image:
    image = Image.new("RGB", SIZE)
    middle = SIZE[0] / 2, SIZE[1] / 2
    ImageDraw.Draw(image).multiline_text(middle, text, "white", ImageFont.load_default(30), "mm", align="center")
    return image
