"""The LLM miner on one scene. The model sees the characters' images, the scene and its subtitles; its times and names
are checked, a judge tries its clues, and a faulty question is rewritten."""

import io
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from PIL import Image

from inference.cases import Case
from inference.concurrently import for_each
from inference.models.chat import Clip, Request
from inference.models.image_text import Vectors
from inference.models.structured import Failed, Form, ask
from inference.prompts import as_data
from inference.spans import Span, overlaps, reach, spread
from inference.subtitles.cues import during, timed_lines
from inference.video.reader import Frame
from pipelines.events import seconds_in
from pipelines.faces.characters import best_tracks
from pipelines.mining.candidates import Candidate, Source
from pipelines.mining.drafts import OPTIONS
from pipelines.mining.glvc.names import spoken_name, unspoken_names
from pipelines.mining.glvc.scene import Scene
from pipelines.mining.llm.checks import BLIND, answered_blind, by_letter, judged_faults, plain_faults
from pipelines.mining.llm.finishing import Mined, finished
from pipelines.mining.llm.forms import Judgement
from pipelines.mining.llm.notes import Note
from pipelines.mining.llm.repair import CASE_TOKENS, EMPTY, FEW_OPTIONS, Crew
from pipelines.mining.llm.wording import Wording
from pipelines.mining.timeline import LONG_RANGE

ROUNDS, QUESTION_TOKENS = 2, 500
CHARACTERS, IMAGES_EACH, SECONDS_A_FRAME = 6, 2, 3
_FEWEST_CLUES, _MOST_CLUES, _SLACK, _AROUND_A_MOMENT = 2, 6, 1.0, 1.0

CLUE_COUNT = f"it does not have {_FEWEST_CLUES} to {_MOST_CLUES} different clues"
OUTSIDE_SCENE = "a clue's time lies outside the scene, or its end is before its start"
BUNCHED = "its clues are not scattered over the scene"
TOO_WIDE = "its clues cover most of the scene"
UNSPOKEN = "it names someone by a label, or by a name that the scene does not speak"


class Clue(Form):
    start: float
    end: float
    shows: str


class ClueQuestion(Form):
    clues: list[Clue]
    reason: str
    question: str
    answer: str
    wrong_options: list[str]


class ClueQuestions(Form):
    questions: list[ClueQuestion]


def clue_faults(clues: Sequence[Span], length: float) -> list[str]:
    """`clues` are in seconds from the start of a scene of this length."""
    if not _FEWEST_CLUES <= len(set(clues)) <= _MOST_CLUES:
        return [CLUE_COUNT]
    if not all(0 <= start <= end <= length + _SLACK for start, end in clues):
        return [OUTSIDE_SCENE]
    checks = {
        BUNCHED: reach(clues) < min(LONG_RANGE, length / 5),
        TOO_WIDE: sum(end - start for start, end in set(clues)) > length / 2,
    }
    return [fault for fault, found in checks.items() if found]


@dataclass(frozen=True)
class SceneMiner:
    """A model that takes no pictures reads `notes` of what is seen."""

    scene: Scene
    source: Source
    crew: Crew
    wording: Wording
    most_frames: int
    notes: Sequence[Note] = ()

    def mine(self, count: int, embed: Callable[[Sequence[str]], Vectors], reviewed: Sequence[Case] = ()) -> Mined:
        examples = f"<data>\n{self.wording.texts['clue_examples.txt']}\n</data>"
        request = self._showing_scene("clues", count=count, examples=examples)
        [reply] = ask(self.crew.miner, ClueQuestions, [request], QUESTION_TOKENS * (count + 1))
        if isinstance(reply, Failed):
            return Mined([], [reply.cause])
        candidates = for_each(self._work_up, reply.questions[:count], min(count, self.crew.judge.concurrency))
        return Mined(finished(candidates, reviewed, embed, self.source), [])

    def _work_up(self, draft: ClueQuestion) -> Candidate:
        versions: list[Case] = []
        for attempt in range(1, ROUNDS + 2):
            case, faults = self._tried(draft)
            versions.append(case)
            if isinstance(faults, Failed) or not faults or attempt > ROUNDS:
                break
            shown = {"case": as_data([draft.model_dump()]), "faults": as_data(faults), "attempt": attempt}
            [rewritten] = ask(self.crew.miner, ClueQuestion, [self._showing_scene("clue_repair", **shown)], CASE_TOKENS)
            if isinstance(rewritten, Failed):
                break
            draft = rewritten
        if isinstance(faults, Failed):
            return Candidate(versions[-1], f"not judged: {faults.cause}", tuple(versions[:-1]))
        return Candidate(
            versions[-1], f"not repaired: {faults[0].split(':')[0]}" if faults else None, tuple(versions[:-1])
        )

    def _tried(self, draft: ClueQuestion) -> tuple[Case, list[str] | Failed]:
        """The checks that cost least come first."""
        scene, texts = self.scene, [draft.answer, *draft.wrong_options][:OPTIONS]
        relative = [(clue.start, clue.end) for clue in draft.clues]
        faults = [EMPTY] * (not draft.question or not draft.answer or not draft.reason)
        faults += [FEW_OPTIONS] * (len(texts) < OPTIONS or not all(texts)) + clue_faults(relative, scene.length)
        if faults:
            return self.source.case(
                "llm", question=draft.question or "(empty)", answer_text=draft.answer or None
            ), faults

        clues = sorted({scene.clipped((round(scene.span[0] + a, 3), round(scene.span[0] + b, 3))) for a, b in relative})
        order = random.Random(self.source.seed + draft.question).sample(range(OPTIONS), OPTIONS)
        case = self.source.case(
            "llm",
            question=draft.question,
            options=[texts[at] for at in order],
            answer=order.index(0),
            reason=draft.reason,
            evidence=clues,
            option_spans=[() if at else clues for at in order],
        )
        cast = [each.name for each in scene.cast if each.name]
        names = unspoken_names(case, scene.film.cues, cast)
        faults = plain_faults(case, scene.film.video.duration) + [f"{UNSPOKEN}: {', '.join(names)}"] * bool(names)
        if faults or answered_blind(case, self.crew.guessers):
            return case, faults or [BLIND]
        [judgement] = ask(self.crew.judge, Judgement, [self._showing_clues(case, clues)], CASE_TOKENS)
        return case, judgement if isinstance(judgement, Failed) else judged_faults(case, judgement)

    def _showing_clues(self, case: Case, clues: Sequence[Span]) -> Request:
        scene = self.scene
        spans = [scene.clipped((start - _AROUND_A_MOMENT, end + _AROUND_A_MOMENT)) for start, end in clues]
        told = [
            {"subtitles": " ".join(cue.text for cue in during(scene.cues, span))}
            | ({"shows": seen} if (seen := [n.text for n in self.notes if overlaps(n.span, span)]) else {})
            for span in spans
        ]
        shown = as_data([{"question": case.question, "options": by_letter(case), "clues": told}])
        return scene.film.showing(
            self.crew.judge, spans, self.wording.prompt("clue_judge", case=shown), self.wording.system
        )

    def _showing_scene(self, prompt: str, **values: object) -> Request:
        frames, clips, told = self._material
        return Request(
            self.wording.prompt(prompt, scene=told, **values), frames, system=self.wording.system, clips=clips
        )

    @cached_property
    def _material(self) -> tuple[list[Frame], list[Clip], str]:
        """Models' times drift on a long video, so a model gets the scene alone, on a clock that starts with it."""
        scene, model, start = self.scene, self.crew.miner, self.scene.span[0]
        frames = self._portraits() if model.frame_size else []
        clips = [Clip(scene.film.video, scene.film.sha256, scene.span)] if model.takes_clips else []
        if model.frame_size and not clips:
            seconds = seconds_in(scene.span)
            places = spread((0, len(seconds)), min(self.most_frames, math.ceil(len(seconds) / SECONDS_A_FRAME)))
            sampled = scene.film.footage.frames.frames([seconds[int(place)] for place in places])
            frames += [replace(frame, label=f"The scene at {frame.time - start:.0f}s:") for frame in sampled]
        told = f"This scene of a film lasts {scene.length:.0f} seconds. Its subtitles:\n"
        told += as_data(timed_lines(scene.cues, scene.span).split("\n") if scene.cues else [])
        if self.notes:
            seen = ({"time": f"{n.span[0] - start:.0f}s~{n.span[1] - start:.0f}s", "shows": n.text} for n in self.notes)
            told += f"\nWhat is seen in it:\n{as_data(seen)}"
        return frames, clips, told

    def _portraits(self) -> list[Frame]:
        """The model is told only the names that it may use."""
        names, frames = [each.name for each in self.scene.cast], []
        for number, character in enumerate(self.scene.characters[:CHARACTERS], 1):
            name = spoken_name(character.name, self.scene.cues, names)
            label = f"Person {number}" + (f", whom this scene calls {name}:" if name else ":")
            frames += [
                Frame(0, Image.open(io.BytesIO(each.portrait)), label)
                for each in best_tracks(character.tracks, IMAGES_EACH)
            ]
        return frames
