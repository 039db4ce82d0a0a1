"""A model answers from frames spread evenly over the video: the baseline, or CLEAR if the model is steered."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from inference.cases import Case
from inference.errors import TooLong, VideoError
from inference.evaluation.predictions import Prediction
from inference.models.chat import ChatModel, Reply, Request
from inference.prompts import ANSWER_START, build_prompt, query_in
from inference.replies import stated_reason, time_clues
from inference.spans import Span
from inference.subtitles.cues import Cue, during, timed_lines
from inference.subtitles.for_cases import SubtitleFinder
from inference.video.reader import Frame, Video

_CHOICE_TOKENS, _OPEN_TOKENS, _CLUE_TOKENS = 4, 48, 160
_LINE_TOKENS, _FEWER_CUES = 60, 0.7


def window_of(case: Case, duration: float) -> Span:
    """The part of the video that a case covers."""
    start, end = case.window or (0.0, duration)
    if start >= duration:
        raise VideoError(f"{case.id}: its window starts at {start:g} s, and {case.video} ends at {duration:g} s")
    return start, min(end, duration)


def predict(
    model: ChatModel, video: Video, cases: Sequence[Case], frames: int, subtitles: SubtitleFinder | None = None
) -> Iterator[Prediction]:
    """Answers to one video's cases. Cases with the same window share its frames and the model's pass over them."""

    def window(case: Case) -> Span:
        return window_of(case, video.duration)

    for (start, end), group in groupby(sorted(cases, key=window), window):
        sampled = video.sample(frames, (start, end), model.frame_size)
        seen = [replace(frame, time=frame.time - start) for frame in sampled]
        for case in group:
            cues = during(subtitles.find(case, video), (start, end)) if subtitles else []
            reply, share = _answer(model, case, seen, cues, (start, end))
            trace = reply.trace and reply.trace | {
                "salient": [(start + a, start + b) for a, b in reply.trace["salient"]]
            }
            text, share_shown = None if reply.failure else reply.text, share if subtitles else None
            yield Prediction(id=case.id, reply=text, case_hash=case.digest(), subtitle_share=share_shown, clear=trace)


def _answer(model: ChatModel, case: Case, seen: list[Frame], cues: list[Cue], window: Span) -> tuple[Reply, float]:
    """Where the subtitles do not fit in the model's context, those nearest the frames are kept."""
    clues = case.kind == "glvc"
    kept = sorted(cues, key=lambda cue: min(abs(window[0] + frame.time - sum(cue.span) / 2) for frame in seen))
    while True:
        lines = timed_lines(sorted(kept, key=lambda cue: cue.start), window)
        prompt = build_prompt(case.question, case.options, subtitles=lines, clues=clues)
        request = Request(
            prompt, seen, window[1] - window[0], ANSWER_START, query=query_in(prompt, case.question, case.options)
        )
        try:
            [reply] = model.reply(
                [request], _CLUE_TOKENS if clues else _CHOICE_TOKENS if case.options else _OPEN_TOKENS
            )
            if clues and not reply.failure:
                reply = replace(reply, text=_completed(model, request, reply.text))
            return reply, len(kept) / len(cues) if cues else 1.0
        except TooLong:
            if not kept:
                raise
            kept = kept[: int(_FEWER_CUES * len(kept))]


def _completed(model: ChatModel, request: Request, text: str) -> str:
    """A small model stops after its answer, so each line that it leaves out is begun for it."""
    for opening, read in (("Reason:", stated_reason), ("Time Clues: ['", time_clues)):
        if not read(text):
            begun = f"{text}\n{opening}"
            [reply] = model.reply([replace(request, reply_start=begun)], _LINE_TOKENS)
            if reply.text.startswith(begun):
                text = begun + reply.text.removeprefix(begun).split("\n")[0]
    return text
