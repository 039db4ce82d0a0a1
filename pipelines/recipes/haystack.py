"""A needle in a haystack: one frame of a long video is a drawing on a white card, and the question asks its colour."""

import random
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter

from inference.cases import LETTERS
from inference.detective.segments import Segment
from inference.prompts import build_prompt
from inference.video.reader import Frame, Video
from pipelines.sample_film import drawing

COLOURS = ("red", "blue", "green", "yellow")
PROMPT = build_prompt("What colour is the drawing on the white card?", COLOURS)
_THINGS = {"train": ("house", "car", "star", "cup", "flower"), "test": ("balloon", "umbrella", "heart")}
_SIZE = 512, 288


@dataclass(frozen=True)
class Needle:
    image: Image.Image
    colour: int

    @property
    def letter(self) -> str:
        return LETTERS[self.colour]


@dataclass(frozen=True)
class Haystack:
    """Its frames are drawn from `pictures` different ones: of a video, or else painted. Training and testing share no
    painted picture and no kind of needle."""

    part: str
    pictures: int
    video: Path | None = None

    @cached_property
    def _pool(self) -> list[Image.Image]:
        if self.video:
            return [frame.image for frame in Video(self.video).sample(self.pictures, longest=_SIZE[0])]
        return [_painted(random.Random(f"{self.part} picture {number}")) for number in range(self.pictures)]

    def frames(self, first: int, count: int, seed: int = 0) -> list[Frame]:
        """One a second."""
        return [
            Frame(at + 0.5, random.Random(f"{self.part} {seed} {at}").choice(self._pool))
            for at in range(first, first + count)
        ]

    def segment(self, first: int, count: int, needle: tuple[int, Needle] | None = None, seed: int = 0) -> Segment:
        """A needle comes with the number of its frame in the whole haystack."""
        frames = self.frames(first, count, seed)
        if needle and first <= needle[0] < first + count:
            frames[needle[0] - first] = Frame(needle[0] + 0.5, needle[1].image)
        return Segment(frames, (first, first + count))

    def needle(self, number: int) -> Needle:
        """The colours take turns, and nothing else about a needle depends on its colour."""
        chance, colour = random.Random(f"{self.part} needle {number}"), number % len(COLOURS)
        share = chance.uniform(0.6, 1)
        figure = drawing(chance.choice(_THINGS[self.part]), COLOURS[colour])
        return Needle(_showing(figure, share, Image.new("RGB", _SIZE, "white"), chance), colour)

    def decoy(self, number: int) -> Needle:
        """A drawing or a plain shape in a needle's colour, but on one of the pictures and not on a card."""
        chance, (turn, colour) = random.Random(f"{self.part} decoy {number}"), divmod(number, len(COLOURS))
        if turn % 3:
            figure = drawing(chance.choice(_THINGS[self.part]), COLOURS[colour])
        else:
            figure, sides = Image.new("RGBA", (240, 240)), chance.randint(3, 8)
            ImageDraw.Draw(figure).regular_polygon((120, 120, 120), sides, chance.randrange(90), COLOURS[colour])
        return Needle(_showing(figure, chance.uniform(0.4, 1), chance.choice(self._pool), chance), colour)


def _showing(figure: Image.Image, share: float, ground: Image.Image, chance: random.Random) -> Image.Image:
    """Anywhere on a copy of the ground, at a `share` of its shorter side."""
    image, side = ground.copy(), round(min(ground.size) * share)
    figure = figure.resize((side, side))
    image.paste(figure, (chance.randint(0, image.width - side), chance.randint(0, image.height - side)), figure)
    return image


def _painted(chance: random.Random) -> Image.Image:
    """Soft fields of colour under a clutter of shapes, in the needles' colours too."""
    image = Image.frombytes("RGB", (4, 3), chance.randbytes(36)).resize(_SIZE, Image.Resampling.BICUBIC)
    pen = ImageDraw.Draw(image, "RGBA")
    for _ in range(chance.randint(4, 30)):
        x, y, reach = chance.uniform(0, _SIZE[0]), chance.uniform(0, _SIZE[1]), chance.uniform(10, 120)
        corners = [
            (x + chance.uniform(-reach, reach), y + chance.uniform(-reach, reach)) for _ in range(chance.randint(3, 6))
        ]
        pen.polygon(corners, (*chance.randbytes(3), chance.randint(90, 255)))
    return image.filter(ImageFilter.GaussianBlur(chance.uniform(0, 2)))
