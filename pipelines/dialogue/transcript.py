"""A transcript. Whisper gives the words and the speech detector the times, since Whisper's own drift by seconds and
it invents words for music and silence."""

import math
import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from inference.spans import Span
from inference.subtitles.cues import Cue
from inference.video.reader import Video
from inference.video.sound import SPEECH_RATE, Samples, mono_blocks
from pipelines.dialogue.speech import Speech, utterances
from pipelines.dialogue.timing import is_spoken
from pipelines.ingest import Progress

if TYPE_CHECKING:
    from inference.models.whisper import Whisper

_TAKE, _MARGIN, _LONGEST_PAUSE = 29.0, 0.25, 3.0
_BATCH = 4
_LEAST_SPEECH = 0.4
_NEAR = 1.0
_MOST_REPETITION = 2.4


def takes_of(speech: Speech) -> list[list[Span]]:
    """Utterances in groups that Whisper hears at once. A group has no long pause, so that nothing drifts across one."""
    takes: list[list[Span]] = []
    for start, end in utterances(speech):
        for span in pairwise(np.linspace(start, end, math.ceil((end - start) / _TAKE) + 1).tolist()):
            if takes and span[1] - takes[-1][0][0] <= _TAKE and span[0] - takes[-1][-1][1] <= _LONGEST_PAUSE:
                takes[-1].append(span)
            else:
                takes.append([span])
    return [take for take in takes if sum(end - start for start, end in take) >= _LEAST_SPEECH]


def transcribe(video: Video, takes: Sequence[list[Span]], whisper: "Whisper", progress: Progress) -> list[Cue]:
    cues: list[Cue] = []
    for first in range(0, len(takes), _BATCH):
        batch = takes[first : first + _BATCH]
        spans = [(max(0.0, take[0][0] - _MARGIN), take[-1][1] + _MARGIN) for take in batch]
        heard = whisper.transcribe([_sound(video, span) for span in spans])
        for take, (start, _), rough in zip(batch, spans, heard, strict=True):
            cues += _on_speech([Cue(start + cue.start, start + cue.end, cue.text) for cue in rough], take)
        progress((first + len(batch)) / len(takes))
    return cues


def _sound(video: Video, span: Span) -> Samples:
    size = round((span[1] - span[0]) * SPEECH_RATE)
    return next(mono_blocks(video, span, size), np.zeros(size, np.float32))


def _on_speech(rough: Sequence[Cue], take: Sequence[Span]) -> Iterator[Cue]:
    """Each cue, from the first utterance that lies mainly in it to the last. Where cues share an utterance, Whisper's
    time parts them."""
    last = 0.0
    for cue in rough:
        shared = [(start, end, min(end, cue.end) - max(start, cue.start)) for start, end in take]
        own = [(start, end) for start, end, time in shared if time > min(_NEAR, (end - start) / 2)]
        own = own or [max(shared, key=lambda each: each[2])[:2]]
        start = max(last, own[0][0] if cue.start - own[0][0] < _NEAR else min(cue.start, own[0][1]))
        last = end = own[-1][1] if own[-1][1] - cue.end < _NEAR else cue.end
        words = cue.text.encode()
        if is_spoken(cue) and len(words) < _MOST_REPETITION * len(zlib.compress(words)):
            yield Cue(round(start, 3), round(max(start, end), 3), cue.text)
