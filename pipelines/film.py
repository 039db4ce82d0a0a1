"""A film as the miners have it, and as they show it to a model."""

from collections.abc import Sequence
from dataclasses import dataclass

from inference.models.chat import ChatModel, Clip, Request
from inference.spans import Span, overlaps, spread
from inference.subtitles.cues import Cue
from inference.video.reader import Frame, Video
from pipelines.events import Event
from pipelines.footage import Footage

_MOST_DIALOGUE = 600
_SECONDS_A_FRAME, _FEWEST_FRAMES, _MOST_FRAMES = 4, 3, 8


@dataclass(frozen=True)
class Film:
    """Everything of a video that a model may be shown."""

    video: Video
    sha256: str
    footage: Footage
    cues: Sequence[Cue]

    def dialogue(self, span: Span) -> str:
        return " ".join(cue.text for cue in self.cues if overlaps((cue.start, cue.end), span))[:_MOST_DIALOGUE]

    def showing(self, model: ChatModel, spans: Sequence[Span], text: str, system: str) -> Request:
        """A request with the spans as clips or as frames, whichever the model takes."""
        if model.takes_clips:
            return Request(text, system=system, clips=[Clip(self.video, self.sha256, span) for span in spans])
        frames = [frame for span in spans for frame in self._frames(span)] if model.frame_size else []
        return Request(text, frames, self.video.duration, system=system)

    def _frames(self, span: Span) -> list[Frame]:
        seconds = Event(*span).seconds or range(int(span[0]), int(span[0]) + 1)
        places = spread((0, len(seconds)), frames_for(len(seconds)))
        return self.footage.frames.frames(sorted({seconds[int(place)] for place in places}))


def frames_for(seconds: float) -> int:
    return min(_MOST_FRAMES, max(_FEWEST_FRAMES, int(seconds // _SECONDS_A_FRAME)))
