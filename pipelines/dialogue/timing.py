"""Fitting subtitles to the speech. Those made for another release of a film are shifted, or run at another rate."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d
from scipy.signal import fftconvolve

from inference.subtitles.cues import Cue, retimed
from pipelines.dialogue.speech import TICK, Speech, utterances

MOST_SHIFT = 120.0
_FILM = 24000 / 1001
_RATES = (1.0, 25 / _FILM, _FILM / 25, 25 / 24, 24 / 25, 24 / _FILM, _FILM / 24)
_LAGS = round(MOST_SHIFT / TICK)
_LEAD = 0.1
"""Subtitlers put a cue up about this long before the voice."""
_NOTICEABLE = 0.3
_FEWEST_CUES, _CUES_A_PART = 8, 20
_SURE_DEVIATIONS, _PART_DEVIATIONS, _SURE_CORRELATION = 6.0, 5.0, 0.65
# In seconds of agreement. They settle near ties on a short clip in favour of the simpler story.
_PRICE_OF_RATE, _PRICE_OF_SHIFT = 0.5, 0.7

Curve = NDArray[np.float64]


@dataclass(frozen=True)
class Fit:
    """A cue's time t belongs at rate * t + shift. `cause` says why subtitles are unchecked or wrong, or why
    their frame rate is in doubt."""

    verdict: Literal["right", "corrected", "unchecked", "wrong"]
    shift: float = 0.0
    rate: float = 1.0
    cause: str = ""


def is_spoken(cue: Cue) -> bool:
    """Not a sound in brackets, or a song."""
    return not re.search("[♪♫]", cue.text) and bool(re.search(r"\w", re.sub(r"\[.*?\]|\(.*?\)", "", cue.text)))


def fit(cues: Sequence[Cue], speech: Speech) -> Fit:
    cues, length = [cue for cue in cues if is_spoken(cue)], len(speech) * TICK
    inside = [cue for cue in cues if cue.start < length + MOST_SHIFT]
    if not len(speech):
        return Fit("unchecked", cause="the film has no sound")
    if len(cues) < _FEWEST_CUES:
        return Fit("unchecked", cause="there are too few cues to tell")
    if len(utterances(speech)) < min(len(inside), 4 * _FEWEST_CUES) / 4:
        return Fit("unchecked", cause="too little speech is heard")

    heard = _Heard(speech)
    curves = {rate: heard.agreement(retimed(cues, 0, rate)) for rate in _RATES}
    prices = _PRICE_OF_SHIFT * (np.abs(np.arange(-_LAGS, _LAGS + 1)) * TICK > _NOTICEABLE / 2)
    rate = max(_RATES, key=lambda rate: (curves[rate][0] - prices).max() - _PRICE_OF_RATE * (rate != 1))
    whole, sharp = curves[rate]
    lag = int(whole.argmax())
    shift = round((lag - _LAGS) * TICK, 3)
    fitted = retimed(cues, shift, rate)
    moves = [abs(new.start - old.start) for new, old in zip(fitted, cues, strict=True) if 0 < new.end < length]
    needed = max(moves, default=0) > _NOTICEABLE
    # Among so many shifts, a few lines fit somewhere by chance. Their standing out is then no proof.
    stands_out = sharp[lag] > _SURE_DEVIATIONS * sharp.std() and (len(moves) >= _CUES_A_PART or not needed)
    if not (stands_out or heard.correlation(fitted) >= _SURE_CORRELATION) or (needed and 2 * len(moves) < len(cues)):
        return Fit("wrong", cause="no shift or frame rate fits them to the speech")
    if (astray := _astray(fitted, heard)) is not None:
        return Fit(
            "wrong", cause=f"they are for another cut of the film: one part lies {abs(astray):.0f} s off the rest"
        )
    talk = min(cues[-1].start, length) - cues[0].start
    close = [other for other in _RATES if curves[other][0].max() > whole.max() - _PRICE_OF_RATE]
    doubt = max(abs(other - rate) for other in close) * talk
    cause = f"too few lines to be sure of the frame rate, so they may still be {doubt:.1f} s off"
    cause = cause if doubt > _NOTICEABLE else ""
    return Fit("corrected", shift, rate, cause) if needed else Fit("right", cause=cause)


class _Heard:
    def __init__(self, speech: Speech) -> None:
        self._speech = speech.astype(np.float64)
        onsets = self._marks([start for start, _ in utterances(speech)])
        onsets = gaussian_filter1d(onsets, 0.2 / TICK) * (0.2 / TICK * np.sqrt(2 * np.pi))
        self._onsets, self._pauses = (each - gaussian_filter1d(each, 2 / TICK) for each in (onsets, self._speech))

    def agreement(self, cues: Sequence[Cue]) -> tuple[Curve, Curve]:
        """For each shift, how well cues agree with the speech; and the part of that which comes from single lines and
        not from talkative stretches, and so is noise at any wrong shift.

        Cues linger after their line by any amount, so it is their starts that fix the shift finely.
        """
        shown, starts = self._shown(cues, _LAGS) * TICK, self._marks([cue.start + _LEAD for cue in cues], _LAGS)
        sharp = self._slid(shown, self._pauses) + self._slid(starts, self._onsets)
        return sharp + self._slid(shown, self._speech - self._speech.mean()) / 2, sharp

    def correlation(self, cues: Sequence[Cue]) -> float:
        shown = self._shown(cues)
        return float(np.corrcoef(shown, self._speech)[0, 1]) if shown.std() else 0.0

    def _marks(self, times: Sequence[float], beyond: int = 0) -> Curve:
        marks, ticks = np.zeros(len(self._speech) + beyond), np.rint(np.array(times) / TICK).astype(int)
        marks[ticks[ticks < len(marks)]] = 1
        return marks

    def _shown(self, cues: Sequence[Cue], beyond: int = 0) -> Curve:
        shown = np.zeros(len(self._speech) + beyond)
        for cue in cues:
            shown[round(cue.start / TICK) : round(cue.end / TICK)] = 1
        return shown

    @staticmethod
    def _slid(moving: Curve, fixed: Curve) -> Curve:
        used = np.flatnonzero(moving)
        if not len(used):
            return np.zeros(2 * _LAGS + 1)
        first, after = used[0], used[-1] + 1
        around = np.pad(fixed, (_LAGS, 2 * _LAGS))[first : after + 2 * _LAGS]
        return np.asarray(fftconvolve(around, moving[first:after][::-1], "valid"))


def _astray(cues: Sequence[Cue], heard: _Heard) -> float | None:
    """The shift of a part that clearly belongs elsewhere: by itself, or since the next one that shares no cue with it
    belongs there too."""
    parts = []
    for first in range(0, len(cues) - _CUES_A_PART // 2, _CUES_A_PART // 2):
        sharp = heard.agreement(cues[first : first + _CUES_A_PART])[1]
        shift, here = (int(sharp.argmax()) - _LAGS) * TICK, sharp[_LAGS - 10 : _LAGS + 11].max()
        off = abs(shift) > 1 and here < sharp.max() / 2 and sharp.max() > 1
        if off and sharp.max() > _PART_DEVIATIONS * sharp.std():
            return shift
        parts.append(shift if off else np.nan)
    return next((a for a, b in zip(parts, parts[2:], strict=False) if abs(a - b) < 0.3), None)
