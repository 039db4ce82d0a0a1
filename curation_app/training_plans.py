"""From what a user names to the stages in which a memory is trained."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from curation_app.captions import captions_in
from curation_app.library import file_for
from curation_app.workspace import Workspace
from inference.datasets import VideoFinder
from inference.detective import courses
from inference.detective.courses import DataCourse, Source
from inference.detective.schedule import Schedule
from inference.detective.settings import Reading
from inference.detective.sources import Data, held_apart, open_source, source_of
from inference.detective.training import Plan, Stage
from inference.errors import ReelproofError
from inference.evaluation.sittings import Materials
from inference.subtitles.for_cases import SubtitleFinder
from pipelines.recipes import clues, needle

Finders = Callable[[Path], tuple[VideoFinder, SubtitleFinder | None]]


@dataclass(frozen=True)
class Options:
    """None leaves a default as it is."""

    reading: Mapping[str, object]
    most_frames: int | None = None
    steps: int | None = None
    batch: int | None = None
    learning_rate: float | None = None

    def applied_to(self, schedule: Schedule) -> Schedule:
        if self.learning_rate is not None and not 0 < self.learning_rate <= 1:
            raise ReelproofError("The learning rate must be above 0, and at most 1.")
        rate = self.learning_rate or schedule.learning_rate
        rates = {"learning_rate": rate, "embedding_rate": schedule.embedding_rate * (rate / schedule.learning_rate)}
        return schedule.model_copy(
            update={"steps": self.steps or schedule.steps, "batch": self.batch or schedule.batch} | rates
        )


def needle_plan(options: Options, haystack: Path | None = None) -> Plan:
    reading, frames = needle.READING.changed(**options.reading), options.most_frames or needle.MOST_FRAMES
    schedule = options.applied_to(needle.needle_schedule(reading, frames))
    course = needle.NeedleCourse(frames, haystack)
    stages = [Stage("needles", course, schedule)]
    if len(schedule.lengths) > 1:
        stages.append(Stage("polish", course.to_polish(), needle.polishing(schedule), derived=True))
    return Plan(reading, stages)


def clues_plan(options: Options) -> Plan:
    reading, frames = clues.READING.changed(**options.reading), options.most_frames or clues.MOST_FRAMES
    if reading.changed(fps=clues.READING.fps, segment_frames=clues.READING.segment_frames) != reading:
        raise ReelproofError("The clues recipe reads a scene a segment, so it takes no --fps or --segment-frames.")
    if frames > clues.MOST_FRAMES:
        raise ReelproofError(f"The clues recipe's stories have {clues.MOST_FRAMES} frames. Ask for no more --frames.")
    return Plan(reading, [Stage("stories", clues.CluesCourse(), options.applied_to(clues.clues_schedule(frames)))])


def data_plan(
    options: Options, data: Sequence[str], captions: Sequence[Path], finders: Finders, allow_missing: bool = False
) -> Plan:
    reading = Reading().changed(**options.reading)
    questions = DataCourse(*zip(*(open_source(Data.parse(each), finders, allow_missing) for each in data), strict=True))
    frames = options.most_frames or courses.MOST_FRAMES
    schedule = courses.question_schedule(len(questions), reading, frames, options.batch, options.steps)
    stages = [Stage("questions", questions, options.applied_to(schedule))]
    if captions:
        warm_up = DataCourse(*zip(*(_captions(path, finders, allow_missing) for path in captions), strict=True))
        stages.insert(0, Stage("captions", warm_up, courses.warm_up_schedule(len(warm_up), options.batch)))
    return Plan(reading, stages)


def _captions(path: Path, finders: Finders, allow_missing: bool) -> tuple[Source, Source]:
    if not Workspace.exists(path):
        return open_source(Data(path), finders, allow_missing)
    workspace = Workspace(path)
    if not (cases := captions_in(workspace)):
        raise ReelproofError(
            f"{path}: has no described events outside its test and validation videos. Mine it for S-MME first."
        )
    finder = VideoFinder(path, elsewhere=lambda case: file_for(workspace, case))
    return held_apart(source_of(cases, Materials("video", finder, None), allow_missing, Data(path)))
