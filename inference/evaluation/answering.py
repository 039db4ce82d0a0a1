"""Putting a case to a model, under one steering or several at once."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from inference.cases import Case
from inference.clear.steering import Steering
from inference.errors import TooLong
from inference.evaluation.predictions import Prediction
from inference.evaluation.showing import Shown
from inference.formats.format import Format
from inference.models.chat import ChatModel, Reply, Request, provider_of
from inference.prompts import ANSWER_START, build_prompt, query_in, rotated
from inference.replies import stated_reason, time_clues
from inference.spans import spread
from inference.subtitles.cues import Cue, timed_lines

_CHOICE_TOKENS, _OPEN_TOKENS, _CLUE_TOKENS = 4, 48, 160
_DETAIL_TOKENS, _HOSTED_TOKENS = 320, 1024
_LINE_TOKENS, _FEWER_CUES, _PLACES = 60, 0.7, 32


@dataclass(frozen=True)
class Answerer:
    """A steering of None is the baseline. Any other needs a model that is a ClearChat."""

    model: ChatModel
    rotate: bool = False
    benchmark: Format | None = None
    """A public benchmark has its own rules on what is shown and asked."""

    def predictions(
        self, case: Case, shown: Shown, cues: Sequence[Cue] | None, steerings: Sequence[Steering | None]
    ) -> list[Prediction]:
        """One for each steering. Where the subtitles do not fit in the context, those nearest the frames are kept."""
        if cues and shown.times and self.benchmark and self.benchmark.cues_at_frames:
            cues = [cue for cue in cues if any(cue.start <= time <= cue.end for time in shown.times)]
        times = shown.times or spread(shown.window, _PLACES)
        kept = sorted(cues or (), key=lambda cue: min(abs(time - sum(cue.span) / 2) for time in times))
        turns = range(len(case.options) if case.options and self.rotate else 1)
        while True:
            lines = timed_lines(sorted(kept, key=lambda cue: cue.start), shown.window)
            try:
                by_turn = [self._answers(case, by, shown, lines, steerings) for by in turns]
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
        options, detail = (
            case.options and rotated(case.options, by),
            bool(self.benchmark and self.benchmark.asks_detail),
        )
        clues = case.kind == "glvc" or bool(self.benchmark and self.benchmark.asks_clues)
        prompt = build_prompt(case.question, options, subtitles=lines, clues=clues, detail=detail)
        duration = shown.window[1] - shown.window[0]
        request = Request(prompt, shown.frames, duration, ANSWER_START, query=query_in(prompt, case.question, options))
        if provider_of(self.model.name) != "local":
            return self._replies(request, steerings, _HOSTED_TOKENS)
        if not clues or by:
            return self._replies(
                request, steerings, _CHOICE_TOKENS if options else _DETAIL_TOKENS if detail else _OPEN_TOKENS
            )
        return [
            reply if reply.failure else replace(reply, text=self._completed(request, steering, reply.text))
            for steering, reply in zip(steerings, self._replies(request, steerings, _CLUE_TOKENS), strict=True)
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
        failure=next((reply.failure for reply in replies if reply.failure), None),
        frame_times=[round(time, 3) for time in shown.times],
        window=shown.window if shown.window[1] else None,
        rotations=texts[1:] or None,
        subtitle_share=subtitle_share,
        clear=trace and trace | {"salient": [(start + a, start + b) for a, b in trace["salient"]]},
    )
