"""Finding each case's video and subtitles, and grouping the cases that see the same frames."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

from inference.cache import MediaCache
from inference.cases import Case
from inference.causes import listing
from inference.datasets import VideoFinder
from inference.errors import ReelproofError, VideoError
from inference.evaluation.predictions import NO_SUBTITLES, Prediction, ViewName
from inference.evaluation.showing import Shown, show, spans_of, window_of
from inference.fingerprints import sampled_hash
from inference.spans import Span
from inference.subtitles.cues import Cue, digest_of, during
from inference.subtitles.for_cases import SubtitleFinder
from inference.video.reader import Video


@dataclass(frozen=True)
class Sitting:
    """Cases that are shown the same frames, and so share the model's pass over them."""

    video: Video | None
    window: Span
    spans: Sequence[Span]
    cases: list[Case]

    def shown(self, frames: int, size: int, cache: MediaCache) -> Shown:
        return show(self.video, self.window, self.spans, frames, size, cache) if self.video else Shown(self.window)


@dataclass(frozen=True)
class Materials:
    view: ViewName
    finder: VideoFinder
    lines: SubtitleFinder | None

    def sittings(
        self, cases: Sequence[Case], allow_missing: bool, resumed: bool
    ) -> tuple[list[Sitting], list[tuple[Case, str]]]:
        """With the cases that cannot be shown, and why. Every video and its subtitles are opened here, so that what
        is missing is reported before the model loads."""
        if self.view == "question":
            return [Sitting(None, (0.0, 0.0), (), [case]) for case in cases], []
        by_path = defaultdict(list)
        for case in cases:
            by_path[self.finder.find(case)].append(case)
        failures = [(case, f"{case.video}: not found") for case in by_path.pop(None, ())]
        advice = "Name the folder that holds the same videos, unchanged, with --videos. " * bool(failures)
        sittings: dict[object, Sitting] = {}
        for path, its_cases in by_path.items():
            video = None
            for case in its_cases:
                try:
                    video = video or Video(path or "")
                    window, spans = window_of(case, video.duration), spans_of(case, self.view, video.duration)
                    sittings.setdefault((path, window, *spans), Sitting(video, window, spans, [])).cases.append(case)
                except VideoError as error:
                    failures.append((case, str(error)))
        causes = listing(sorted({cause for _, cause in failures}))
        if failures and not (allow_missing and (sittings or resumed)):
            going_on = "To go on and mark these cases wrong, add --allow-missing." * (bool(sittings) or resumed)
            raise ReelproofError(f"{causes}\n{advice}{going_on}".strip())
        spoken = [bool(self.cues(case, each)) for each in sittings.values() for case in each.cases]
        if self.lines and not any(spoken) and not resumed:
            raise ReelproofError("No case has subtitles. Put them beside the videos, or run without them.")
        return list(sittings.values()), failures

    def cues(self, case: Case, sitting: Sitting) -> list[Cue] | None:
        if not self.lines or not sitting.video:
            return None
        cues = self.lines.find(case, sitting.video)
        return list(dict.fromkeys(cue for span in sitting.spans for cue in during(cues, span)))

    def stamped(self, prediction: Prediction, sitting: Sitting, cues: Sequence[Cue] | None) -> Prediction:
        """With what tells the video and subtitles that it was made from."""
        hashes = {"video_hash": sitting.video and sampled_hash(sitting.video.path), "subtitles_hash": _hash_of(cues)}
        return prediction.model_copy(update=hashes)

    def changed(self, made: Sequence[tuple[Case, Prediction]]) -> list[str]:
        """The videos and subtitles that are no longer those which these predictions were made from."""
        video_hash, opened, causes = cache(sampled_hash), lru_cache(1)(Video), set()
        for case, prediction in sorted(made, key=lambda each: each[0].video):
            if not prediction.video_hash or not (path := self.finder.find(case)):
                continue
            if video_hash(path) != prediction.video_hash:
                causes.add(f"{path} has changed")
            elif self.lines:
                video = opened(path)
                sitting = Sitting(video, window_of(case, video.duration), spans_of(case, self.view, video.duration), [])
                if _hash_of(self.cues(case, sitting)) != prediction.subtitles_hash:
                    causes.add(f"The subtitles of {path} have changed")
        return sorted(causes)


def _hash_of(cues: Sequence[Cue] | None) -> str | None:
    return None if cues is None else digest_of(cues)[:12] if cues else NO_SUBTITLES
