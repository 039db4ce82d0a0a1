"""Which dialogue a film goes on with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from inference.subtitles.cues import Cue, digest_of, retimed
from inference.subtitles.finding import Subtitles
from inference.video.reader import Video
from pipelines.dialogue.speech import find_speech
from pipelines.dialogue.timing import Fit, fit
from pipelines.dialogue.transcript import takes_of, transcribe
from pipelines.ingest import Progress

if TYPE_CHECKING:
    from inference.models.whisper import Whisper

_HEARING = 0.1


@dataclass(frozen=True)
class Dialogue:
    """`fit` and `digest` are of the film's own subtitles, if it has any."""

    cues: list[Cue]
    source: Literal["file", "embedded", "transcribed", "none"]
    fit: Fit | None = None
    digest: str | None = None

    @property
    def remark(self) -> str:
        """What a curator should know of it, if anything."""
        made = "it was transcribed" if self.cues else "no dialogue was heard"
        if self.fit is None:
            return f"it has no subtitles as text, and {made}"
        rate = f" and stretched by {self.fit.rate - 1:+.1%}" if self.fit.rate != 1 else ""
        shift = f"shifted by {self.fit.shift:+.2f} s"
        doubt = f"; there are {self.fit.cause}" if self.fit.cause else ""
        return {
            "right": doubt and f"its subtitles seem right{doubt}",
            "corrected": f"its subtitles were for another release, and were {shift}{rate}{doubt}",
            "unchecked": f"its subtitles' times are unchecked, since {self.fit.cause}",
            "wrong": f"its subtitles were set aside, since {self.fit.cause}; {made}",
        }[self.fit.verdict]


def dialogue_of(
    video: Video,
    own: Subtitles | None,
    whisper: Callable[[], "Whisper"],
    progress: Progress = lambda _: None,
    *,
    check: bool = True,
) -> Dialogue:
    """A film's own subtitles, corrected if need be. If it has none, or none that fit, its speech is transcribed."""
    if own and not check:
        return Dialogue(own.cues, own.source, Fit("unchecked", cause="the check is off"), digest_of(own.cues))
    speech = find_speech(video, lambda done: progress(_HEARING * done))
    found, digest = (fit(own.cues, speech), digest_of(own.cues)) if own else (None, None)
    if own and found and found.verdict != "wrong":
        return Dialogue(retimed(own.cues, found.shift, found.rate), own.source, found, digest)
    takes = takes_of(speech)
    cues = transcribe(video, takes, whisper(), lambda done: progress(_HEARING + (1 - _HEARING) * done)) if takes else []
    return Dialogue(cues, "transcribed" if cues else "none", found, digest)
