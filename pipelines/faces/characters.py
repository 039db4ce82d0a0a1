"""Characters: tracks that show one person."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from inference.models.image_text import Vectors
from inference.spans import Span, merge
from pipelines.faces.track import Track

# Mean cosines between faces.
SAME_PERSON, _NAMED, _NAME_MARGIN = 0.36, 0.36, 0.05
_CLEAR, _SURE_AT_A_GLANCE = 0.25, 0.45
_MOST_CLUSTERED = 4000
_SAME_PICTURE = 0.9


@dataclass(frozen=True)
class Character:
    """`name` is None for a stranger."""

    name: str | None
    tracks: list[Track]

    @property
    def spans(self) -> list[Span]:
        return merge(track.span for track in self.tracks)


def find_characters(tracks: Sequence[Track], cast: Mapping[str, Vectors]) -> list[Character]:
    """In the order in which they first appear. A blurred or tiny face that is like no character belongs to none."""
    named: dict[str | int, list[Track]] = {}
    for number, group in enumerate(_groups(tracks)):
        named.setdefault(name_of(group, cast) or number, []).extend(group)
    characters = [
        Character(name if isinstance(name, str) else None, sorted(own, key=lambda track: track.span))
        for name, own in named.items()
        if sum(len(track.boxes) for track in own) > 1 or own[0].quality >= _SURE_AT_A_GLANCE
    ]
    return sorted(characters, key=lambda character: character.tracks[0].span)


def name_of(tracks: Sequence[Track], cast: Mapping[str, Vectors]) -> str | None:
    """The name whose photo is close to these faces, and clearly closer than any other's."""
    mean = _mean(tracks)
    scores = [*sorted(((float((faces @ mean).max()), name) for name, faces in cast.items()), reverse=True), (0.0, "")]
    return scores[0][1] if scores[0][0] >= _NAMED and scores[0][0] - scores[1][0] >= _NAME_MARGIN else None


def best_tracks(tracks: Sequence[Track], count: int) -> list[Track]:
    """The tracks with the best images of a character: clear, typical of it, and not alike."""
    mean, chosen = _mean(tracks), list[Track]()
    for track in sorted(tracks, key=lambda track: -track.quality * float(track.vector @ mean)):
        if len(chosen) < count and all(_cosine(track, other) < _SAME_PICTURE for other in chosen):
            chosen.append(track)
    return chosen


def likeness(a: Sequence[Track], b: Sequence[Track]) -> float:
    """The mean cosine between two groups' faces."""
    return float(_mean(a) @ _mean(b))


def _cosine(a: Track, b: Track) -> float:
    return float(a.vector @ b.vector / np.linalg.norm(a.vector) / np.linalg.norm(b.vector))


def _mean(tracks: Sequence[Track]) -> Vectors:
    return np.asarray(np.average([each.vector for each in tracks], axis=0, weights=[each.quality for each in tracks]))


def _groups(tracks: Sequence[Track]) -> list[list[Track]]:
    """Average linkage on the clear tracks. The others only join a group, since poor faces all look alike."""
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform

    ranked = sorted(tracks, key=lambda track: -track.quality)
    clear = [track for track in ranked[:_MOST_CLUSTERED] if track.quality >= _CLEAR]
    if not clear:
        return []
    vectors, (starts, ends) = np.array([each.vector for each in clear]), np.array([each.span for each in clear]).T
    distances = 1 - vectors @ vectors.T
    # Two faces that are on screen together are two people, however alike.
    distances[(starts[:, None] < ends - 1) & (starts < ends[:, None] - 1)] = 2
    tree = linkage(squareform(distances, checks=False).clip(min=0), "average") if clear[1:] else None
    labels = [0] if tree is None else (fcluster(tree, 1 - SAME_PERSON, "distance") - 1).tolist()
    groups: list[list[Track]] = [[] for _ in set(labels)]
    for track, label in zip(clear, labels, strict=True):
        groups[label].append(track)
    means = np.array([_mean(group) for group in groups])
    for track in ranked[len(clear) :]:
        if (cosines := means @ track.vector).max() >= SAME_PERSON:
            groups[int(cosines.argmax())].append(track)
    return groups
