"""When someone speaks, by Silero's voice activity model."""

from importlib.metadata import distribution

import numpy as np
from numpy.typing import NDArray

from inference.spans import Span
from inference.video.reader import Video
from inference.video.sound import SPEECH_RATE, mono_blocks
from pipelines.ingest import Progress

_WINDOW, _CONTEXT, _WINDOWS_A_BLOCK = 512, 64, 512
TICK = _WINDOW / SPEECH_RATE
_SHORTEST_PAUSE, _SHORTEST_UTTERANCE = 0.2, 0.15

Speech = NDArray[np.float32]
"""For each tick of a video, the probability that someone speaks."""


def find_speech(video: Video, progress: Progress = lambda _: None) -> Speech:
    """It is empty for a video with no sound."""
    from inference.models.onnx import one_thread, onnxruntime

    # Importing silero_vad itself would set PyTorch to one thread for the whole process.
    weights = distribution("silero-vad").locate_file("silero_vad/data/silero_vad_16k_sequence.onnx")
    session = onnxruntime.InferenceSession(str(weights), one_thread(), providers=["CPUExecutionProvider"])
    hidden = cell = np.zeros((1, 1, 128), np.float32)
    context, found = np.zeros(_CONTEXT, np.float32), [np.zeros(0, np.float32)]
    for block in mono_blocks(video, (0.0, video.duration), _WINDOW * _WINDOWS_A_BLOCK):
        windows = np.lib.stride_tricks.sliding_window_view(np.concatenate([context, block]), _CONTEXT + _WINDOW)
        heard, hidden, cell = session.run(None, {"input": windows[::_WINDOW].copy(), "h": hidden, "c": cell})
        context = block[-_CONTEXT:]
        found.append(heard.ravel())
        progress(min(1.0, len(found) * _WINDOWS_A_BLOCK * TICK / video.duration))
    return np.concatenate(found)[: int(video.duration / TICK)]


def utterances(speech: Speech) -> list[Span]:
    """Stretches of speech with no pause in them."""
    edges = np.flatnonzero(np.diff(speech > 0.4, prepend=False, append=False)) * TICK
    spans: list[Span] = []
    for start, end in edges.reshape(-1, 2).round(3).tolist():
        if spans and start - spans[-1][1] < _SHORTEST_PAUSE:
            start = spans.pop()[0]
        spans.append((start, end))
    return [(start, end) for start, end in spans if end - start >= _SHORTEST_UTTERANCE]
