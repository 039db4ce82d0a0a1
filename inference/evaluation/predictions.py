"""What a run writes: its settings in `run.json`, and a prediction for each case."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from inference.clear.steering import Steering
from inference.detective.settings import Reading

ViewName = Literal["video", "question", "subtitles", "evidence"]
MOST_FRAMES = 4096
NO_SUBTITLES = "none"


class Prediction(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    id: str
    reply: str | None
    case_hash: str | None = None
    video_hash: str | None = None
    """Of the file's size and of samples of its bytes."""
    subtitles_hash: str | None = None
    failure: str | None = None
    """Why there is no reply."""
    frame_times: list[float] | None = None
    """The frames that the model saw, on the video's clock."""
    window: tuple[float, float] | None = None
    """The part of the video that the case covers."""
    rotations: list[str | None] | None = None
    """The replies when the options start at the second, at the third, and so on."""
    subtitle_share: float | None = None
    """In a run with subtitles, the share of the case's cues that fitted in the prompt."""
    clear: dict[str, Any] | None = None
    """CLEAR's trace, with its salient clips on the video's clock."""
    beyond_training: bool | None = None
    """Under VideoDetective, whether the bank was longer than any that the memory was trained on."""

    def line(self) -> str:
        return self.model_dump_json(exclude={name for name, value in self if value is None and name != "reply"})


class Run(BaseModel):
    """Two runs with the same record give the same predictions, but for rounding."""

    model_config = ConfigDict(frozen=True)

    model: str
    revision: str | None = None
    """The commit of a model from the Hub, or a hash of a folder's files. A hosted model has none."""
    server: str | None = None
    """A hash of the address, where one was given."""
    dtype: str | None = None
    method: str
    steering: Steering | None = None
    memory: str | None = None
    """A checksum of VideoDetective's memory."""
    reading: Reading | None = None
    frames: int
    """Under VideoDetective, the most; with 0, as many as its frame rate gives."""
    view: ViewName = "video"
    subtitles: bool | None = None
    rotate: bool = False
    cases: str
    """A checksum of what is asked, and on which videos."""
    dataset: str | None = None
    """The dataset's path from the run's folder."""
    format: str | None = None
    split: str | None = None
