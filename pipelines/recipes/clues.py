"""The clues recipe: the three-line GLVC reply, on drawn stories."""

import random
from collections.abc import Iterator

from torch import Tensor

from inference.detective.courses import reply_to
from inference.detective.recurrence import Asking, Detective
from inference.detective.schedule import Schedule, doubling
from inference.detective.segments import Segment
from inference.detective.settings import Reading
from inference.detective.training import Lesson
from inference.prompts import build_prompt
from inference.spans import spread
from inference.video.reader import Frame
from pipelines.recipes.background import Background
from pipelines.recipes.haystack import COLOURS
from pipelines.recipes.stories import SCENE_SECONDS, SCENES, brief_story, case_on, scene_at, still
from pipelines.sample_film import THINGS, Scene

_SEGMENT_FRAMES = 2
READING = Reading(fps=_SEGMENT_FRAMES / SCENE_SECONDS, segment_frames=_SEGMENT_FRAMES)
MOST_FRAMES = SCENES * _SEGMENT_FRAMES
_POSITIONS, _FULL_LENGTH, _OTHER_THINGS, _VALIDATION, _VALIDATION_SCENES = (0.15, 0.85), 0.75, 0.8, 8, 8


def clues_schedule(most_frames: int) -> Schedule:
    lengths = doubling(_SEGMENT_FRAMES, most_frames)
    return Schedule(steps=800, batch=4, learning_rate=1e-4, embedding_rate=2e-3, lengths=lengths, validate_every=100)


class CluesCourse:
    """A segment is a scene. Lessons are read over a background for each question; validation uses the true
    recurrence."""

    parallel, identity = False, "clues"

    def __init__(self) -> None:
        self.kept: dict[str, Tensor] = {}

    def lesson(self, detective: Detective, number: int, most_frames: int) -> Lesson:
        """Four lessons in a row ask one question, and have each colour once. A short lesson is any stretch of a story,
        so that every time is read from the start."""
        turn, colour = divmod(number, len(COLOURS))
        shared, chance = random.Random(turn), random.Random(f"lesson {number}")
        thing, most = THINGS[turn % len(THINGS)], max(1, most_frames // _SEGMENT_FRAMES)
        count = most if shared.random() < _FULL_LENGTH else shared.randint(1, most)
        first, at = chance.randint(0, SCENES - count), chance.randrange(count)
        scene = scene_at(first + at, shared, thing, COLOURS[colour])

        def filler(place: int) -> Segment:
            other = chance.choice([each for each in THINGS if each != thing]) * (chance.random() < _OTHER_THINGS)
            return _segment(scene_at(first + place, chance, other), chance)

        prompt, reply = _exchange(scene)
        bank = Background(detective, prompt, filler, self.kept, thing).around(
            _segment(scene, shared), at, count, number
        )
        return Lesson(bank, prompt, reply, count == most)

    def validation(self, detective: Detective, most_frames: int) -> Iterator[Lesson]:
        for number in range(_VALIDATION):
            scenes = brief_story(number, min(_VALIDATION_SCENES, max(1, most_frames // _SEGMENT_FRAMES)))
            chance = random.Random(number)
            prompt, reply = _exchange(chance.choice([scene for scene in scenes if scene.thing]))
            yield Lesson(detective.read([_segment(scene, chance) for scene in scenes], [Asking(prompt)]), prompt, reply)


def _segment(scene: Scene, chance: random.Random) -> Segment:
    image = still(scene, chance.choice(_POSITIONS))
    return Segment([Frame(time, image) for time in spread(scene.span, _SEGMENT_FRAMES)], scene.span)


def _exchange(scene: Scene) -> tuple[str, str]:
    case = case_on(scene)
    return build_prompt(case.question, case.options, clues=True), reply_to(case)[0]
