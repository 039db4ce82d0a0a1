"""The clues recipe: the three-line GLVC reply, on drawn stories."""

import random
from collections.abc import Iterator

from torch import Tensor

from inference.detective.courses import reply_to
from inference.detective.recurrence import Asking, Detective
from inference.detective.schedule import Schedule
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
_POSITIONS, _FULL_LENGTH, _OTHER_THINGS, _VALIDATION, _VALIDATION_SCENES = (0.15, 0.85), 0.75, 0.3, 8, 8


def clues_schedule(most_frames: int) -> Schedule:
    """Telling the asked thing from another takes long, and is cheapest to learn on two scenes."""
    lengths = (*(frames for frames in (2, 4, 8, 16) if frames < most_frames), most_frames)
    rates = {"learning_rate": 1e-4, "embedding_rate": 2e-3}
    return Schedule(
        steps=950, batch=4, lengths=lengths, patience=(300, 240, 70, 70), settling=100, validate_every=100, **rates
    )


class CluesCourse:
    """A segment is a scene. Lessons are read over a background for each question; validation uses the true
    recurrence."""

    parallel, identity = False, "clues"

    def __init__(self) -> None:
        self.kept: dict[str, Tensor] = {}

    def lesson(self, detective: Detective, number: int, most_frames: int) -> Lesson:
        """Four lessons in a row have each colour once. They come in pairs that show the same two things and ask about
        each in turn, so that only the question tells them apart. A short lesson is any stretch of a story, so that
        every time is read from the start."""
        turn, (pair, asked) = number // len(COLOURS), divmod(number, 2)
        colours = random.Random(turn).sample(COLOURS, len(COLOURS))[2 * (pair % 2) :]
        chance, most = random.Random(f"pair {pair}"), max(1, most_frames // _SEGMENT_FRAMES)
        count = most if chance.random() < _FULL_LENGTH else chance.randint(min(2, most), most)
        first, things = chance.randint(0, SCENES - count), chance.sample(THINGS, 2)
        places = chance.sample(range(count), 2) if count > 1 else [0, 0]
        scenes = [scene_at(first + places[each], chance, things[each], colours[each]) for each in (0, 1)]
        segments, thing = [_segment(scene, chance) for scene in scenes], things[asked]

        def filler(place: int) -> Segment:
            if place == places[1 - asked]:
                return segments[1 - asked]
            other = chance.choice([each for each in THINGS if each != thing]) * (chance.random() < _OTHER_THINGS)
            return _segment(scene_at(first + place, chance, other), chance)

        prompt, reply = _exchange(scenes[asked])
        background = Background(detective, prompt, filler, self.kept, thing, period=SCENES)
        bank = background.around(segments[asked], places[asked], count, number, rival=places[1 - asked])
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
