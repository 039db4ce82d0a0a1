"""Restricted views: how a model ranks a question's options when it sees only part of the video, or none."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from inference.cases import LETTERS
from inference.concurrently import for_each
from inference.models.chat import ChatModel, Request
from inference.prompts import ANSWER_START, build_prompt, rotated
from inference.video.reader import Frame


@dataclass(frozen=True)
class View:
    """What the model gets besides the question. The empty view is the question alone."""

    frames: Sequence[Frame] = ()
    duration: float = 0.0
    subtitles: str = ""


def option_scores(model: ChatModel, question: str, options: Sequence[str], views: Sequence[View]) -> list[list[float]]:
    """For each view, each option's mean probability over every rotation of the options, so that a taste for one
    letter cancels."""
    count = len(options)
    requests = [
        Request(
            build_prompt(question, rotated(options, by), subtitles=view.subtitles),
            view.frames,
            view.duration,
            ANSWER_START,
        )
        for view in views
        for by in range(count)
    ]
    rows = model.choose(requests, LETTERS[:count])
    return [
        [sum(rows[first + by][(option - by) % count] for by in range(count)) / count for option in range(count)]
        for first in range(0, len(rows), count)
    ]


def pooled_scores(
    models: Sequence[ChatModel], question: str, options: Sequence[str], views: Sequence[View]
) -> list[list[float]]:
    """The mean of several models' scores."""
    each = for_each(lambda model: option_scores(model, question, options, views), models, len(models))
    return [[fmean(scores) for scores in zip(*view, strict=True)] for view in zip(*each, strict=True)]
