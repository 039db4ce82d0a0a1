import math
from types import SimpleNamespace

import numpy as np
import pytest

from curation_app.training_plans import Options, needle_plan
from inference.datasets import open_dataset
from inference.replies import chosen_option, time_clues
from inference.video.reader import Video
from pipelines.recipes.background import Background
from pipelines.recipes.clues import CluesCourse
from pipelines.recipes.haystack import COLOURS, Haystack
from pipelines.recipes.needle import READING, NeedleCourse
from pipelines.recipes.stories import write_test_stories
from tests.conftest import reelproof, reelproof_json

SMALL_MODEL = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


@pytest.mark.weights
@pytest.mark.long
def test_a_short_needle_recipe_beats_untrained_memory():
    short = "--recipe", "needle", "--segment-frames", 1, "--frames", 1, "--steps", 120
    reelproof("detective", "train", "--model", SMALL_MODEL, *short, "--out", "memory")
    grid = reelproof_json("detective", "needle", "--memory", "memory", "--segments", 1, "--cases", 24)
    assert grid["accuracy"] >= 0.7 > 0.45 >= grid["untrained"]


def colour_of(image):
    paints = {"red": (220, 32, 32), "blue": (24, 80, 224), "green": (22, 160, 48), "yellow": (255, 216, 16)}
    pixels = image.resize((96, 72)).getcolors(10_000)
    return max(COLOURS, key=lambda name: sum(n for n, rgb in pixels if math.dist(rgb, paints[name]) < 30))


def test_long_needle_lessons_have_decoys_that_are_never_the_key_and_never_cover_it(monkeypatch):
    def has_card(image):
        return np.mean(np.asarray(image).min(axis=2) == 255) > 0.5

    monkeypatch.setattr(Background, "around", lambda self, segment, at, count, number: {"needle": at})
    monkeypatch.setattr(Background, "with_copies", lambda self, bank, *decoy: bank | {"decoy": decoy})
    course, detective = NeedleCourse(1000), SimpleNamespace(reading=READING)
    haystack = Haystack("train", 96)
    decoys = {haystack.decoy(number).image.tobytes(): number % 4 for number in range(64)}
    assert not any("decoy" in course.lesson(detective, number, 64).bank for number in range(8))
    lessons = [each for number in range(40) if "decoy" in (each := course.lesson(detective, number, 1000)).bank]
    assert {each.reply for each in lessons} == set("ABCD")
    for lesson in lessons:
        segment, places = lesson.bank["decoy"]
        [colour] = [decoys[pixels] for frame in segment.frames if (pixels := frame.image.tobytes()) in decoys]
        assert "ABCD"[colour] != lesson.reply and lesson.bank["needle"] not in places
        assert not any(has_card(frame.image) for frame in segment.frames)


def test_polishing_has_its_own_background_and_only_full_lengths(monkeypatch):
    monkeypatch.setattr(Background, "around", lambda self, segment, at, count, number: count)
    growing, polish = (stage.course for stage in needle_plan(Options({})).stages)
    detective = SimpleNamespace(reading=READING)
    assert growing.kept is not polish.kept
    assert {polish.lesson(detective, number, 64).bank for number in range(60)} == {16}
    assert len({growing.lesson(detective, number, 64).bank for number in range(60)}) > 1


def test_a_needle_run_that_an_earlier_version_began_is_still_the_same_training():
    stored = {"reading": "b0135ff1f56e41ecaef0fb73", "data": "dc0b6b2ae3209cd6714f4fdf"}
    assert needle_plan(Options({})).identity == stored | {"schedule": "3842979ee3d13220c541456b"}


def test_a_story_shows_each_key_during_its_clue(tmp_path):
    write_test_stories(tmp_path / "stories", 1)
    cases, film = open_dataset(tmp_path / "stories").cases, Video(tmp_path / "stories" / "story0.mp4")
    frames = film.frames_at([sum(case.evidence[0]) / 2 for case in cases])
    assert [colour_of(frame.image) for frame in frames] == [case.key_text for case in cases]
    assert len({case.question for case in cases}) == 8


def test_paired_lessons_show_the_same_things_and_teach_the_one_that_is_asked(monkeypatch):
    monkeypatch.setattr(
        Background, "around", lambda self, segment, at, count, number, rival: (segment, self.filler(rival))
    )
    course, keys = CluesCourse(), []
    for number in range(0, 40, 2):
        one, other = (course.lesson(None, number + each, 48) for each in (0, 1))
        assert [segment.span for segment in one.bank] == [segment.span for segment in other.bank[::-1]]
        for lesson in (one, other):
            reply, segment = f"Answer: {lesson.reply}", lesson.bank[0]
            keys.append(chosen_option(reply, COLOURS))
            assert (COLOURS[keys[-1]], time_clues(reply)) == (colour_of(segment.frames[0].image), [segment.span])
    assert all(sorted(keys[first : first + 4]) == [0, 1, 2, 3] for first in range(0, 40, 4))
