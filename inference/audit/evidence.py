"""Evidence that cannot be right, that marks nothing, or that uniform frames would miss."""

from collections.abc import Iterator

from inference.audit.findings import Finding, Subject, listed
from inference.evaluation.failures import is_seen
from inference.spans import Span, merge, write_spans

FRAMES = (8, 16, 32, 64)
_SLACK, _WHOLE = 0.5, 0.9


def evidence(subject: Subject) -> Iterator[Finding]:
    """Over the cases that have evidence, and a video or window whose length is known."""
    grounded = [(case, window) for case in subject.cases if case.evidence and (window := subject.window(case))]
    if not grounded:
        return
    outside, everywhere, sound = {}, {}, []
    for case, (first, last) in grounded:
        spans, duration = case.evidence or (), subject.duration(case)
        last = min(last, duration or last)
        # A length in whole seconds may have been rounded down.
        slack = 2 * _SLACK if float(last).is_integer() and not case.window else _SLACK
        if stray := [span for span in spans if span[0] < first - _SLACK or span[1] > last + slack]:
            outside[case.id] = f"{write_spans(stray)} is not within {write_spans([(first, max(first, last))])}"
        elif last > first:
            sound.append((case, (first, last)))
            if (share := sum(end - start for start, end in merge(spans)) / (last - first)) >= _WHOLE:
                everywhere[case.id] = f"It covers {min(1, share):.0%}"
    yield listed(
        "evidence_out_of_range", "Evidence out of range", outside, "have evidence outside their video or scene"
    )
    yield listed(
        "evidence_whole_video", "Evidence everywhere", everywhere, "have evidence over 90% of their video or scene"
    )
    if not sound:
        return
    figures, most = dict.fromkeys([f"{part}_{count}" for part in ("some", "all") for count in FRAMES], 0.0), {}
    for case, window in sound:
        for count in FRAMES:
            seen = [_is_sampled(span, window, count) for span in case.evidence or ()]
            figures[f"some_{count}"] += not all(seen)
            figures[f"all_{count}"] += not any(seen)
            if not all(seen):
                most[case.id] = count
    figures = {name: count / len(sound) for name, count in figures.items()}
    shares = ", ".join(f"{figures[f'some_{count}']:.1%} at {count}" for count in FRAMES)
    yield Finding(
        check="evidence_missed",
        title="Evidence that uniform frames miss",
        flaw=False,
        summary=f"Of {len(sound):,} cases, these shares have a span in which no frame falls: {shares} frames.",
        cases=sorted(most, key=lambda name: -most[name]),
        remarks={name: f"Missed by {count} frames" for name, count in most.items()},
        figures=figures,
    )


def _is_sampled(span: Span, window: Span, count: int) -> bool:
    """If any frame falls in a span, the one nearest its middle does."""
    step = (window[1] - window[0]) / count
    nearest = min(count - 1, max(0, int((sum(span) / 2 - window[0]) / step)))
    return is_seen(span, [window[0] + step * (nearest + 0.5)])
