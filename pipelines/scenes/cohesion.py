"""How well a run of lines hangs together: in its words, and in what they mean."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from inference.models.image_text import Vectors
from inference.subtitles.cues import Cue

Embed = Callable[[Sequence[str]], Vectors]

_LINES_APART = 1.0
_PRIOR_COUNT, _MOST_PRIOR = 0.3, 300.0
_SHARPNESS, _SAME_LINE, _PRIOR_LINES, _MEANING = 4.0, 0.7, 10, 3.0
_BACKGROUND_LINES = 2000
# Scripts that put no space between words count by the character.
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]|[^\W\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff]+")


class Cohesion:
    """Scores are log-likelihoods. Words follow a Dirichlet-multinomial of the run's own, which rewards names and terms
    that come back. Each line's embedding is predicted from those of the run's other lines."""

    def __init__(self, cues: Sequence[Cue], embed: Embed) -> None:
        lines: list[Cue] = []
        for cue in cues:
            together = lines and cue.start - lines[-1].start < _LINES_APART
            lines.append(Cue((last := lines.pop()).start, cue.end, f"{last.text} {cue.text}") if together else cue)
        self.starts = np.array([line.start for line in lines])

        words = [sorted(set(_WORD.findall(line.text.casefold()))) for line in lines]
        vocabulary, self._words = np.unique([word for each in words for word in each], return_inverse=True)
        self._offsets = np.cumsum([0, *map(len, words)])
        self._prior = min(_PRIOR_COUNT, _MOST_PRIOR / max(1, len(vocabulary)))
        self._whole_prior = self._prior * max(1, len(vocabulary))

        vectors = embed([line.text for line in lines]) if lines else np.zeros((0, 1), np.float32)
        vectors = vectors - vectors.sum(axis=0) / max(1, len(lines))
        self._vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(min=1e-6)
        background = self._vectors[:: 1 + len(lines) // _BACKGROUND_LINES]
        self._usual = np.array([_likeness(background @ vector).mean() for vector in self._vectors])

    def of_runs(self, first: int, after: int) -> NDArray[np.float64]:
        """The score of each run of lines that ends before line `after`, for each start from `first` to `after`."""
        words = self._words[self._offsets[first] : self._offsets[after]][::-1]
        order = np.argsort(words, kind="stable")
        later = np.empty(len(words))
        later[order] = np.arange(len(words)) - np.searchsorted(words[order], words[order])
        counts = self._offsets[after] - self._offsets[first : after + 1]
        wording = np.concatenate([[0], np.log(later + self._prior).cumsum()])[counts]
        wording += gammaln(self._whole_prior) - gammaln(counts + self._whole_prior)

        vectors = self._vectors[first:after]
        likeness = _likeness(vectors @ vectors.T) / self._usual[first:after, None]
        np.fill_diagonal(likeness, 0)
        company = likeness[:, ::-1].cumsum(axis=1)[:, ::-1]
        meaning = np.tril(np.log((company + _PRIOR_LINES) / (np.arange(len(vectors), 0, -1) + _PRIOR_LINES))).sum(
            axis=0
        )
        return np.asarray(wording + _MEANING * np.append(meaning, 0))


def _likeness(cosines: Vectors) -> NDArray[np.float64]:
    return np.exp(_SHARPNESS * np.minimum(cosines, _SAME_LINE), dtype=np.float64)
