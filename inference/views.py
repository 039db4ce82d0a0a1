"""Restricted views: how a model ranks a question's options when it sees only part of the video, or none."""

from collections.abc import Sequence
from dataclasses import dataclass

from inference.cases import LETTERS
from inference.models.chat import ChatModel, Request
from inference.prompts import ANSWER_START, build_prompt
from inference.video.reader import Frame


@dataclass(frozen=True)
class View:
    """What the model gets besides the question. The empty view is the question alone."""

    frames: Sequence[Frame] = ()
    duration: float = 0.0
    subtitles: str = ""


def option_scores(model: ChatModel, question: str, options: Sequence[str], view: View) -> list[float]:
    """Each option's mean probability over every rotation of the options, so that a taste for one letter cancels."""
    count = len(options)
    prompts = [build_prompt(question, [*options[by:], *options[:by]], subtitles=view.subtitles) for by in range(count)]
    rows = model.choose(
        [Request(prompt, view.frames, view.duration, ANSWER_START) for prompt in prompts], LETTERS[:count]
    )
    return [sum(row[(option - by) % count] for by, row in enumerate(rows)) / count for option in range(count)]
