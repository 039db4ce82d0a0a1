"""Probes: what a model makes of a case under each restricted view. They find candidates and never set the truth."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

from pydantic import BaseModel

from inference.cases import Case, Shortcut
from inference.models.chat import ChatModel
from inference.spans import Span, spread
from inference.subtitles.cues import Cue, during, timed_lines
from inference.video.reader import Video
from inference.views import View, pooled_scores
from pipelines.footage import Footage
from pipelines.ingest import FRAME_SIZE
from pipelines.salience import find_clip

MARGIN = 0.1
_FRAMES_A_SPAN, _MOST_FRAMES = 2, 12
_MOST_DIALOGUE = 4000

Finding = Literal[
    "linguistic shortcut",
    "visual shortcut",
    "question leaks",
    "evidence suffices",
    "subtitles suffice",
    "one clue suffices",
]
CONTROLS: dict[Finding, str] = {
    "linguistic shortcut": "shuffled keys",
    "visual shortcut": "an unrelated clip",
    "question leaks": "shuffled keys",
    "evidence suffices": "shuffled keys",
    "subtitles suffice": "shuffled keys",
    "one clue suffices": "shuffled keys",
}
LEAKS: dict[Finding, str] = {
    "question leaks": "a model answered it from the question alone",
    "subtitles suffice": "a model answered it from the subtitles alone",
    "one clue suffices": "a model answered it from one clue alone",
}


class Probes(BaseModel):
    """Each view's score for each option. A view that a case does not have is null."""

    question: list[float]
    clip: Span | None = None
    salient: list[float] | None = None
    unrelated: list[float] | None = None
    evidence: list[float] | None = None
    subtitles: list[float] | None = None
    clues: list[list[float]] | None = None
    """For a GLVC case with several clues, the scores under each alone."""
    foil: list[float] | None = None
    """The scores under a span that shows a wrong option. A model that names whatever it is shown proves nothing by
    naming the key when it is shown the key's clue."""

    def lured_to(self, scores: list[float] | None, key: int) -> int | None:
        """The wrong option that a clip raises above its question-only score and puts in the lead."""
        option = leader(scores)
        raised = scores and option is not None and scores[option] - self.question[option] >= MARGIN
        return option if raised and option != key else None

    def findings(self, key: int) -> dict[Finding, bool]:
        """Each finding that this case could show, and whether it does."""
        found: dict[Finding, bool] = {"linguistic shortcut": leader(self.question) not in (None, key)}
        if self.salient:
            found["visual shortcut"] = self.lured_to(self.salient, key) is not None
        views: dict[Finding, list[float] | None] = {
            "question leaks": self.question,
            "evidence suffices": self.evidence,
            "subtitles suffice": self.subtitles,
        }
        if self.clues:
            found["one clue suffices"] = leader(self.foil) in (None, key) and key in map(leader, self.clues)
        return found | {finding: leader(scores) == key for finding, scores in views.items() if scores}

    def leaks(self, key: int) -> list[str]:
        """The ways in which less than the evidence was enough."""
        found = self.findings(key)
        return [leak for finding, leak in LEAKS.items() if found.get(finding)]

    def controls(self, key: int) -> dict[Finding, float]:
        """The chance of each finding under its control. Every key is tried, which is a shuffle without its noise."""
        shuffled = [self.findings(other) for other in range(len(self.question))]
        chances = {name: sum(each[name] for each in shuffled) / len(shuffled) for name in shuffled[0]}
        chances.pop("visual shortcut", None)
        if self.unrelated:
            chances["visual shortcut"] = self.lured_to(self.unrelated, key) is not None
        return chances


def leader(scores: Sequence[float] | None) -> int | None:
    """A model always prefers some option, so only one that is ahead by the margin counts."""
    if not scores:
        return None
    first, second = sorted(scores, reverse=True)[:2]
    return scores.index(first) if first - second >= MARGIN else None


def probe(case: Case, video: Video, footage: Footage, cues: Sequence[Cue], models: Sequence[ChatModel]) -> Probes:
    """Score a multiple-choice case under all four views, and under the control for its salient clip."""
    window = (_inside([case.window] if case.window else [], video) or [(0.0, video.duration)])[0]
    evidence = _inside(case.evidence or (), video)
    if case.kind == "glvc":
        return _probe_clues(case, video, cues, models, window, evidence)
    proposed = _inside([case.shortcut.clip] if case.shortcut and case.shortcut.clip else [], video)
    clip = proposed[0] if proposed else find_clip(footage, case.question, [window], evidence)
    related = [*evidence, *([clip] if clip else []), *(span for spans in case.option_spans or () for span in spans)]
    unrelated = find_clip(footage, case.question, [window], related, alike=False) if clip else None
    dialogue = _dialogue(cues, window, evidence)
    possible = {
        "question": View(),
        # A clip is shown as a video of its own: its place in the film would answer a question of order.
        "salient": _watching(video, [clip], clip) if clip else None,
        "unrelated": _watching(video, [unrelated], unrelated) if unrelated else None,
        "evidence": _watching(video, evidence, window) if evidence else None,
        "subtitles": View(subtitles=dialogue) if dialogue else None,
    }
    views = {name: view for name, view in possible.items() if view}
    scores = pooled_scores(models, case.question, case.options or (), list(views.values()))
    return Probes(clip=clip, **dict(zip(views, scores, strict=True)))


def _probe_clues(
    case: Case, video: Video, cues: Sequence[Cue], models: Sequence[ChatModel], window: Span, clues: Sequence[Span]
) -> Probes:
    """A clue is seen with what is said in it, and alone as a video of its own."""

    def heard(spans: Sequence[Span], origin: Span) -> View:
        said = sorted({cue for span in spans for cue in during(cues, span)}, key=lambda cue: cue.start)
        return replace(_watching(video, spans, origin), subtitles=timed_lines(said, origin)[:_MOST_DIALOGUE])

    dialogue = _dialogue(cues, window, clues)
    foils = _inside((span for spans in case.option_spans or () for span in spans if span not in clues), video)
    possible = {
        "question": View(),
        "evidence": heard(clues, window) if clues else None,
        "foil": heard(foils[:1], foils[0]) if foils and clues[1:] else None,
        "subtitles": View(subtitles=dialogue) if dialogue else None,
    }
    views = {name: view for name, view in possible.items() if view}
    alone = [heard([clue], clue) for clue in clues[: _MOST_FRAMES // _FRAMES_A_SPAN]] if clues[1:] else []
    scores = pooled_scores(models, case.question, case.options or (), [*views.values(), *alone])
    return Probes.model_validate(dict(zip(views, scores, strict=False)) | {"clues": scores[len(views) :] or None})


def with_found_shortcut(case: Case, probes: Probes) -> Case:
    """A mined case with the shortcut that its probes found: its own if that is one of them, and none if they found
    none."""
    if case.kind == "glvc":
        return case
    key, found = case.answer or 0, []
    if (lured := probes.lured_to(probes.salient, key)) is not None:
        found.append(Shortcut(type="visual", distractor=lured, clip=probes.clip))
    if (guessed := leader(probes.question)) is not None and guessed != key:
        found.append(Shortcut(type="linguistic", distractor=guessed))
    own = case.shortcut
    confirmed = own and any((each.type, each.distractor) == (own.type, own.distractor) for each in found)
    shortcut = own if confirmed else next(iter(found), None)
    return case.changed("model", kind="smme" if shortcut else "qa", shortcut=shortcut)


def queue_rank(case: Case, probes: Probes | None) -> int:
    """Lower is reviewed sooner: shortcuts first, then sufficient evidence, and cases that may not need the picture
    last."""
    found = probes.findings(case.answer) if probes and case.answer is not None else {}
    leaks = any(found.get(finding) for finding in LEAKS)
    return 4 * (case.kind != "smme") + 2 * leaks + (not found.get("evidence suffices", False))


def tally(probed: Iterable[tuple[Probes, int]]) -> dict[str, dict[str, float | str]]:
    """For probes and their keys: how often each finding could be made and was, and the same under its control."""
    findings, controls = [], []
    for probes, key in probed:
        findings.append(probes.findings(key))
        controls.append(probes.controls(key))
    return {
        name: {
            "cases": sum(name in each for each in findings),
            "found": sum(each.get(name, 0) for each in findings),
            "control": control,
            "controls": sum(name in each for each in controls),
            "by_chance": sum(each.get(name, 0) for each in controls),
        }
        for name, control in CONTROLS.items()
        if any(name in each for each in findings)
    }


def _inside(spans: Iterable[Span], video: Video) -> list[Span]:
    return [(start, min(end, video.duration)) for start, end in spans if start < video.duration]


def _watching(video: Video, spans: Sequence[Span], window: Span) -> View:
    times = sorted({time for span in spans for time in spread(span, _FRAMES_A_SPAN)})
    if len(times) > _MOST_FRAMES:
        times = [times[int(at)] for at in spread((0, len(times)), _MOST_FRAMES)]
    frames = [replace(frame, time=max(0.0, frame.time - window[0])) for frame in video.frames_at(times, FRAME_SIZE)]
    return View(frames, window[1] - window[0])


def _dialogue(cues: Sequence[Cue], window: Span, evidence: Sequence[Span]) -> str:
    """The window's dialogue or, where a small model cannot read it all, the lines nearest the evidence."""

    def distance(cue: Cue) -> float:
        return min((max(0, start - cue.end, cue.start - end) for start, end in evidence), default=0)

    kept, room = [], _MOST_DIALOGUE
    for cue in sorted((cue for cue in cues if window[0] <= cue.start < window[1]), key=distance):
        if (room := room - len(cue.text) - 1) < 0:
            break
        kept.append(cue)
    return "\n".join(cue.text for cue in sorted(kept, key=lambda cue: cue.start))
