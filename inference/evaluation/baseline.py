"""The baseline: a model answers from frames spread evenly over the video."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from inference.cases import Case
from inference.errors import VideoError
from inference.evaluation.metrics import Prediction
from inference.models.chat import ChatModel, Request
from inference.prompts import ANSWER_START, build_prompt
from inference.spans import Span
from inference.video.reader import Video

_CHOICE_TOKENS, _OPEN_TOKENS, _CLUE_TOKENS = 4, 48, 160


def window_of(case: Case, duration: float) -> Span:
    """The part of the video that a case covers."""
    start, end = case.window or (0.0, duration)
    if start >= duration:
        raise VideoError(f"{case.id}: its window starts at {start:g} s, and {case.video} ends at {duration:g} s")
    return start, min(end, duration)


def predict(model: ChatModel, video: Video, cases: Sequence[Case], frames: int) -> Iterator[Prediction]:
    """Answers to one video's cases. Cases with the same window share its frames and the model's pass over them."""

    def window(case: Case) -> Span:
        return window_of(case, video.duration)

    for (start, end), group in groupby(sorted(cases, key=window), window):
        sampled = video.sample(frames, (start, end), model.frame_size)
        seen = [replace(frame, time=frame.time - start) for frame in sampled]
        for case in group:
            clues = case.kind == "glvc"
            request = Request(build_prompt(case.question, case.options, clues=clues), seen, end - start, ANSWER_START)
            [reply] = model.reply(
                [request], _CLUE_TOKENS if clues else _CHOICE_TOKENS if case.options else _OPEN_TOKENS
            )
            yield Prediction(id=case.id, reply=None if reply.failure else reply.text, case_hash=case.digest())
