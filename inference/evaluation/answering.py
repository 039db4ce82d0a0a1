"""Putting a case to a model, under one steering or several at once."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

from inference.cases import Case
from inference.clear.steering import Steering
from inference.errors import TooLong
from inference.evaluation.predictions import Prediction
from inference.evaluation.prompting import Prompter
from inference.evaluation.showing import Shown
from inference.models.chat import Reply, Request, provider_of
from inference.prompts import ANSWER_START, query_in
from inference.replies import stated_reason, time_clues
from inference.spans import spread
from inference.subtitles.cues import Cue, timed_lines

_HOSTED_TOKENS = 1024
_LINE_TOKENS, _FEWER_CUES, _PLACES = 60, 0.7, 32


class Replier(Protocol):
    @property
    def name(self) -> str: ...

    def reply(self, requests: Sequence[Request], max_tokens: int) -> list[Reply]: ...


@dataclass(frozen=True)
class Answerer:
    """A steering of None is the baseline. Any other needs a model that is a ClearChat."""

    model: Replier
    prompter: Prompter = field(default_factory=Prompter)

    def predictions(
        self, case: Case, shown: Shown, cues: Sequence[Cue] | None, steerings: Sequence[Steering | None]
    ) -> list[Prediction]:
        """One for each steering. Where the subtitles do not fit in the context, those nearest the frames are kept."""
        cues = cues and self.prompter.allowed(cues, shown.times)
        times = shown.times or spread(shown.window, _PLACES)
        kept = sorted(cues or (), key=lambda cue: min(abs(time - sum(cue.span) / 2) for time in times))
        while True:
            lines = timed_lines(sorted(kept, key=lambda cue: cue.start), shown.window)
            try:
                by_turn = [
                    self._answers(case, by, shown, lines, steerings) for by in range(len(self.prompter.orders(case)))
                ]
                break
            except TooLong:
                if not kept:
                    raise
                kept = kept[: int(_FEWER_CUES * len(kept))]
        share = None if cues is None else len(kept) / len(cues) if cues else 1.0
        return [_prediction(case, shown, replies, share) for replies in zip(*by_turn, strict=True)]

    def _answers(
        self, case: Case, by: int, shown: Shown, lines: str, steerings: Sequence[Steering | None]
    ) -> list[Reply]:
        options, prompt = self.prompter.orders(case)[by], self.prompter.prompts(case, lines)[by]
        duration = shown.window[1] - shown.window[0]
        request = Request(prompt, shown.frames, duration, ANSWER_START, query=query_in(prompt, case.question, options))
        if provider_of(self.model.name) != "local":
            return self._replies(request, steerings, _HOSTED_TOKENS)
        clues = self.prompter.asks_clues(case) and not by
        replies = self._replies(request, steerings, self.prompter.reply_tokens(case, clues))
        return [
            replace(reply, text=self._completed(request, steering, reply.text))
            if clues and not reply.failure
            else reply
            for steering, reply in zip(steerings, replies, strict=True)
        ]

    def _replies(self, request: Request, steerings: Sequence[Steering | None], max_tokens: int) -> list[Reply]:
        if not any(steerings):
            return self.model.reply([request], max_tokens) * len(steerings)
        from inference.clear.chat import ClearChat

        assert isinstance(self.model, ClearChat)
        idle = next(filter(None, steerings)).model_copy(update={"alpha": 0.0})
        replies = self.model.replies_under(request, [steering or idle for steering in steerings], max_tokens)
        return [reply if each else replace(reply, trace=None) for each, reply in zip(steerings, replies, strict=True)]

    def _completed(self, request: Request, steering: Steering | None, text: str) -> str:
        """A small model stops after its answer, so each line that it leaves out is begun for it."""
        for opening, read in (("Reason:", stated_reason), ("Time Clues: ['", time_clues)):
            if not read(text):
                begun = f"{text}\n{opening}"
                [reply] = self._replies(replace(request, reply_start=begun), [steering], _LINE_TOKENS)
                if reply.text.startswith(begun):
                    text = begun + reply.text.removeprefix(begun).split("\n")[0]
        return text


def _prediction(case: Case, shown: Shown, replies: Sequence[Reply], subtitle_share: float | None) -> Prediction:
    texts, trace, start = (
        [None if reply.failure else reply.text for reply in replies],
        replies[0].trace,
        shown.window[0],
    )
    return Prediction(
        id=case.id,
        reply=texts[0],
        case_hash=case.digest(),
        failure=next((reply.failure_in_full for reply in replies if reply.failure), None),
        frame_times=[round(time, 3) for time in shown.times],
        window=shown.window if shown.window[1] else None,
        rotations=texts[1:] or None,
        subtitle_share=subtitle_share,
        clear=trace and trace | {"salient": [(start + a, start + b) for a, b in trace["salient"]]},
    )
