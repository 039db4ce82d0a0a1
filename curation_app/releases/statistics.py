"""The papers' statistics of a set, as tables and plots."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from statistics import fmean

from curation_app.releases.contents import Contents
from inference.cases import Case
from inference.evaluation.plots import Series, bar_plot
from inference.evaluation.report import GROUP_NAMES
from inference.evaluation.tabulating import Table

_MINUTES, _PLACES, _MOST_SPANS, _GENRES = (1, 2, 5, 10, 20, 40, 80), 10, 6, 8


def tables(contents: Contents) -> dict[str, Table]:
    """`categories` is Table 1 of the S-MME paper, and `splits` has the figures that the GLVC paper gives."""
    groups = defaultdict(list)
    for case in contents.cases:
        groups[GROUP_NAMES[case.group]].append(case)
    categories: list[Sequence[str | int]] = [
        (name, len(cases), *_spread(_minutes(contents, cases)))
        for name, cases in [*sorted(groups.items()), ("Total", contents.cases)]
    ]
    splits = [_split_row(contents, *each) for each in [*contents.splits.items(), ("Total", contents.cases)]]
    return {
        "categories": Table(("Category", "Count", "Avg. dur. (min)", "Min dur. (min)", "Max dur. (min)"), categories),
        "splits": Table(("Split", "Cases", "Films", "Hours", "Genres", "Scenes", "Evidence spans a case"), splits),
    }


def plots(contents: Contents, shown: Sequence[Case]) -> dict[str, str]:
    """Those of evidence are drawn from the `shown` cases alone."""
    lengths = Counter(bisect_right(_MINUTES, minutes) for minutes in _minutes(contents, contents.cases))
    spans = Counter(min(len(case.evidence), _MOST_SPANS) for case in shown if case.evidence)
    places = Counter(
        min(_PLACES - 1, max(0, int(_PLACES * (sum(span) / 2 - window[0]) / (window[1] - window[0]))))
        for case in shown
        if (window := _window(contents, case)) and window[1] > window[0]
        for span in case.evidence or ()
    )
    films = {video.film: video for video in contents.videos.values()}
    genres = Counter(genre for video in films.values() for genre in _genres(video.genre)).most_common(_GENRES)
    bands = [f"<{_MINUTES[0]}", *(f"{low}–{high}" for low, high in pairwise(_MINUTES)), f"{_MINUTES[-1]}+"]
    counts = {
        ("lengths", "Minutes of video that a case covers", "Cases"): {
            band: lengths[at] for at, band in enumerate(bands)
        },
        ("evidence-spans", "Evidence spans a case", "Cases"): {
            f"{count}{'+' * (count == _MOST_SPANS)}": spans[count] for count in range(1, _MOST_SPANS + 1)
        },
        ("evidence-places", "Where evidence lies, in tenths of the video or scene", "Spans"): {
            str(at + 1): places[at] for at in range(_PLACES)
        },
        ("genres", "The commonest genres", "Films"): dict(genres),
    }
    return {
        name: bar_plot(list(bars), [Series(unit, list(bars.values()))], title=title, y_label=unit, percent=False)
        for (name, title, unit), bars in counts.items()
        if any(bars.values())
    }


def _window(contents: Contents, case: Case) -> tuple[float, float] | None:
    video = contents.videos.get(case.video_sha256 or "")
    seconds = video.duration if video else case.stated_duration
    return case.window or ((0.0, seconds) if seconds else None)


def _minutes(contents: Contents, cases: Iterable[Case]) -> list[float]:
    return [(window[1] - window[0]) / 60 for case in cases if (window := _window(contents, case))]


def _spread(values: Sequence[float]) -> list[str]:
    return [f"{measure(values):.1f}" if values else "-" for measure in (fmean, min, max)]


def _genres(text: str | None) -> list[str]:
    return [genre.strip().capitalize() for genre in re.split(r"[,;/|]", text or "") if genre.strip()]


def _split_row(contents: Contents, name: str, cases: Sequence[Case]) -> tuple[str | int, ...]:
    durations = {case.video_sha256 or case.video: case.stated_duration for case in cases}
    videos = [contents.videos[each] for each in durations if each in contents.videos]
    durations |= {video.sha256: video.duration for video in videos}
    spans = [len(case.evidence) for case in cases if case.evidence]
    return (
        name,
        len(cases),
        len({video.film for video in videos}) + len(durations) - len(videos),
        f"{sum(filter(None, durations.values())) / 3600:.2f}" if all(durations.values()) else "-",
        len({genre for video in videos for genre in _genres(video.genre)}) or "-",
        len({(case.video, case.window) for case in cases if case.window}) or "-",
        f"{fmean(spans):.1f}" if spans else "-",
    )
