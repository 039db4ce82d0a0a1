"""A stage's learning rate, and how its videos grow. Both follow from the steps so far."""

from collections.abc import Sequence
from statistics import fmean
from typing import TYPE_CHECKING

from pydantic import BaseModel, ConfigDict, Field

if TYPE_CHECKING:
    from inference.detective.progress import Step

_MASTERY, _MASTERY_STEPS = 0.87, 15
_RAMP_STEPS = 10


class Schedule(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    steps: int = Field(ge=1)
    batch: int = Field(ge=1)
    learning_rate: float = Field(gt=0)
    embedding_rate: float = Field(gt=0)
    lengths: tuple[int, ...] = Field(min_length=1)
    """The most frames a video, at each level."""
    ratio: int | None = None
    patience: tuple[int, ...] = ()
    """At each level, the steps after which the length grows though it is not mastered."""
    settling: int | None = None
    """With this, the stage ends so many steps after the last length is mastered."""
    slowing: float = Field(default=1, gt=0, le=1)
    """What each step up in length multiplies the rates by."""
    validate_every: int = 50

    def frames(self, done: Sequence["Step"]) -> int:
        if not done:
            return self.lengths[0]
        level = self.lengths.index(done[-1].frames)
        at_level = [step for step in done if step.frames == done[-1].frames]
        grows = _mastered(at_level) or any(len(at_level) >= most for most in self.patience[level : level + 1])
        return self.lengths[min(level + grows, len(self.lengths) - 1)]

    def end(self, done: Sequence["Step"]) -> int:
        if self.settling is None:
            return self.steps
        last = [step for step in done if step.frames == self.lengths[-1]]
        mastered = next((count for count in range(len(last) + 1) if _mastered(last[:count])), None)
        return self.steps if mastered is None else min(self.steps, len(done) - len(last) + mastered + self.settling)

    def is_over(self, done: Sequence["Step"]) -> bool:
        return len(done) >= self.end(done)

    def validates(self, done: Sequence["Step"]) -> bool:
        return len(done) % self.validate_every == 0 or self.is_over(done)

    def rates(self, done: Sequence["Step"]) -> tuple[float, float]:
        """Of the embedding and of the projections. They rise at first, and fall to nothing at the end."""
        falling = min(self.settling or self.steps, self.steps / 5)
        share = min(1, (len(done) + 1) / min(_RAMP_STEPS, self.steps), (self.end(done) - len(done)) / falling)
        share *= self.slowing ** self.lengths.index(self.frames(done))
        return share * self.embedding_rate, share * self.learning_rate


def doubling(first: int, last: int) -> tuple[int, ...]:
    return (*(first * 2**power for power in range(last.bit_length()) if first * 2**power < last), last)


def _mastered(steps: Sequence["Step"]) -> bool:
    marks = [right for step in steps[-_MASTERY_STEPS:] for right in step.right]
    return len(steps) >= _MASTERY_STEPS and bool(marks) and fmean(marks) >= _MASTERY
