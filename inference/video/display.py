"""Turning a decoded frame into the picture that a viewer sees."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from av.sidedata.sidedata import Type as SideData
from av.video.frame import VideoFrame
from av.video.reformatter import Interpolation, VideoReformatter
from PIL import Image

_T = Image.Transpose
# The signs of a display matrix's a, b, c and d.
_TURNS = {
    (0, -1, 1, 0): _T.ROTATE_90,
    (-1, 0, 0, -1): _T.ROTATE_180,
    (0, 1, -1, 0): _T.ROTATE_270,
    (-1, 0, 0, 1): _T.FLIP_LEFT_RIGHT,
    (1, 0, 0, -1): _T.FLIP_TOP_BOTTOM,
    (0, 1, 1, 0): _T.TRANSPOSE,
    (0, -1, -1, 0): _T.TRANSVERSE,
}
_SIDEWAYS = {_T.ROTATE_90, _T.ROTATE_270, _T.TRANSPOSE, _T.TRANSVERSE}


@dataclass(frozen=True)
class Display:
    """A video's size as displayed, and the turn that its stored frames need."""

    width: int
    height: int
    turn: Image.Transpose | None

    @classmethod
    def of(cls, frame: VideoFrame, pixel_shape: Fraction | None) -> "Display":
        turn = None
        if (matrix := frame.side_data.get(SideData.DISPLAYMATRIX)) is not None:
            a, b, _, c, d = np.sign(np.frombuffer(bytes(matrix), np.int32)[:5]).tolist()
            turn = _TURNS.get((a, b, c, d))
        width, height = round(frame.width * (pixel_shape or 1)), frame.height
        return cls(height, width, turn) if turn in _SIDEWAYS else cls(width, height, turn)

    def size(self, longest: int | None) -> tuple[int, int]:
        """The displayed size, shrunk so that neither side is over `longest`."""
        scale = min(1.0, longest / max(self.width, self.height)) if longest else 1.0
        return max(1, round(self.width * scale)), max(1, round(self.height * scale))

    def picture(self, frame: VideoFrame, scaler: VideoReformatter, longest: int | None = None) -> Image.Image:
        width, height = self.size(longest)
        if self.turn in _SIDEWAYS:
            width, height = height, width
        rgb = scaler.reformat(frame, width, height, "rgb0", interpolation=Interpolation.BICUBIC, threads=1).planes[0]
        image = Image.frombytes("RGB", (width, height), memoryview(rgb), "raw", "RGBX", rgb.line_size)
        return image if self.turn is None else image.transpose(self.turn)
