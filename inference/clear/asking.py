"""CLEAR on one video and one question."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from inference.cases import question_on
from inference.clear.chat import ClearChat, Trace
from inference.clear.steering import Steering
from inference.errors import ReelproofError
from inference.evaluation.answering import Answerer
from inference.evaluation.showing import Shown, show
from inference.models import defaults
from inference.models.chat import load_backbone
from inference.prompts import ANSWER_START
from inference.replies import chosen_option
from inference.video.reader import Video


@dataclass(frozen=True)
class Answer:
    """`choice` counts from 0, and is None if there are no options or the reply chose none."""

    text: str
    choice: int | None
    trace: Trace


class Clear:
    """
    >>> answer = Clear().ask("film.mp4", "What is in the box at the end?", ["A key", "A ring"])
    >>> answer.choice, answer.trace.salient
    """

    def __init__(self, model: str = defaults.VISION_LANGUAGE, steering: Steering | None = None) -> None:
        self._chat = ClearChat(load_backbone(model), steering)
        self._last: tuple[object, Shown] | None = None

    def ask(
        self, video: str | Path, question: str, options: Sequence[str] | None = None, frames: int = defaults.FRAMES
    ) -> Answer:
        """A further question on the same video reuses the pass over its frames."""
        if frames < 1:
            raise ReelproofError("CLEAR needs at least one frame.")
        case = question_on(video, question, options)
        opened = Video(video)
        key, whole = (opened.path.resolve(), opened.path.stat().st_ctime_ns, frames), (0.0, opened.duration)
        if not self._last or self._last[0] != key:
            self._last = key, show(opened, whole, [whole], frames, self._chat.frame_size)
        [prediction] = Answerer(self._chat).predictions(case, self._last[1], None, [self._chat.steering])
        reply = prediction.reply or ""
        assert prediction.clear
        return Answer(
            reply.removeprefix(ANSWER_START).strip(),
            chosen_option(reply, case.options) if case.options else None,
            Trace(**prediction.clear),
        )
