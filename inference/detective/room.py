"""Whether a video's bank fits in the backbone's context, and what would make it fit."""

import math
from collections.abc import Sequence

from PIL import Image

from inference.detective.recurrence import Asking, Detective
from inference.detective.segments import Segment
from inference.errors import TooLong
from inference.video.reader import Frame

_REPLY_TOKENS, _MOST_RATIO = 320, 4096


class Room:
    """Every frame has the same number of tokens, so a blank segment tells the size of all."""

    def __init__(self, detective: Detective, askings: Sequence[Asking]) -> None:
        self._reading, self._backbone = detective.reading, detective.backbone
        blank = Segment([Frame(0, Image.new("RGB", (8, 8)))] * self._reading.segment_frames, (0, 1))
        rows, _ = detective.context(blank, [max(askings, key=lambda each: len(each.prompt))])
        self._patch_tokens = detective.patches(blank)[0].size
        self._free = self._backbone.context - len(rows[0]) - _REPLY_TOKENS

    def bank_tokens(self, frames: int, ratio: int | None = None) -> int:
        reading = self._reading.changed(ratio=ratio)

        def of(count: int) -> int:
            return reading.memory_tokens(math.ceil(count / self._backbone.patch_frames) * self._patch_tokens)

        whole, rest = divmod(frames, reading.segment_frames)
        return whole * of(reading.segment_frames) + of(rest)

    @property
    def most_frames(self) -> int:
        size = self._reading.segment_frames
        return max(0, self._free) // self.bank_tokens(size) * size

    def check(self, name: str, frames: int, seconds: float | None = None) -> None:
        if self.bank_tokens(frames) <= self._free:
            return
        ratios = (ratio for power in range(_MOST_RATIO.bit_length()) if (ratio := 2**power) > self._reading.ratio)
        fixes = [f"--ratio {ratio}" for ratio in ratios if self.bank_tokens(frames, ratio) <= self._free][:1]
        if seconds and self.most_frames:
            rate = self.most_frames / seconds
            digits = 1 - math.floor(math.log10(rate))
            fixes.append(f"--fps {math.floor(rate * 10**digits) / 10**digits:g}")
        raise TooLong(
            f"{name}: its {frames} frames make a bank of {self.bank_tokens(frames)} tokens, and {self._backbone.name}"
            f" has room for {max(0, self._free)}. Use {' or '.join(fixes) or 'fewer frames a segment'}."
        )
