"""What the missing stages would cost on hosted models. It makes no call."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

from curation_app.candidates import unprobed
from curation_app.jobs.plan import keys_of, plan, waiting_scenes
from curation_app.settings import Settings
from curation_app.store.tables import SceneRow, VideoRow
from curation_app.workspace import Workspace
from inference.models.hosted.prices import AUDIO_TOKENS, VIDEO_TOKENS, Usage, frame_tokens
from inference.models.hosted.service import price_of, provider_for
from pipelines.film import frames_for
from pipelines.mining.drafts import OPTIONS
from pipelines.mining.glvc.by_llm import CHARACTERS, IMAGES_EACH, SECONDS_A_FRAME
from pipelines.mining.llm.windows import EVENTS_A_WINDOW, KEY_EVENTS, OTHER_WINDOWS
from pipelines.mining.llm.wording import FAMILIES
from pipelines.scenes.dividing import SHORTEST
from pipelines.scenes.proposing import CUES_A_CALL

# What a typical film and a typical model do.
_EVENT_SECONDS, _EVENT_TOKENS, _SUMMARY_TOKENS, _SCHEMA_TOKENS = 14, 90, 130, 250
_REPAIRS_A_CASE, _EVIDENCE_EVENTS = 0.6, 2.5
_THINKING_TOKENS, _THINKING_TOKENS_A_VOTE = 800, 250
_CAPTIONS_AN_EVENT, _TIMELINE_CASES_AN_EVENT = 5, 0.45
_SCENE_SECONDS, _SUBTITLE_TOKENS_A_SECOND, _CLUE_EXAMPLE_TOKENS = 330, 4, 450


@dataclass(frozen=True)
class Estimate:
    """`dollars` is None where a price is not known."""

    model: str
    calls: int
    input_tokens: int
    output_tokens: int
    dollars: float | None


@dataclass(frozen=True)
class _Calls:
    """Calls of one kind. `frames` are shown to every model, and `events` and the seconds of a `scene` as frames or as
    clips."""

    model: str | None
    count: float
    text: float
    output: float
    frames: float = 0
    events: float = 0
    scene: float = 0
    thinking: float = _THINKING_TOKENS


def estimate(workspace: Workspace, settings: Settings, *, batch: bool = False) -> list[Estimate]:
    by_model: dict[str | None, list[_Calls]] = defaultdict(list)
    with workspace.read() as session:
        for video_id, tasks in groupby(plan(workspace, settings, "mine"), lambda task: task.video_id):
            video, stages = session.get_one(VideoRow, video_id), {task.stage for task in tasks}
            unmined = waiting_scenes(session, video_id, keys_of(video, settings).get("clues", ""), settings)
            for calls in _calls(video, set(map(str, stages)), len(unprobed(session, video_id)), unmined, settings):
                by_model[calls.model].append(calls)
    return [_total(name, by_model[name], settings, batch) for name in settings.models.hosted]


def _calls(
    video: VideoRow, stages: set[str], waiting: int, unmined: list[SceneRow], settings: Settings
) -> Iterator[_Calls]:
    models = settings.models
    events = (video.funnel or {}).get("events") or max(1, video.duration / _EVENT_SECONDS)

    def prompt(name: str) -> float:
        return len(settings.wording.system + settings.wording.prompt(name)) / 4 + _SCHEMA_TOKENS

    if "describe" in stages and models.describes_freely:
        yield _Calls(models.describing, events, prompt("describe"), _EVENT_TOKENS, events=1)
    elif "describe" in stages:
        yield _Calls(models.describing, events * _CAPTIONS_AN_EVENT, 20, 25, frames=1, thinking=_THINKING_TOKENS_A_VOTE)

    cases = events * _TIMELINE_CASES_AN_EVENT if "mine" in stages else 0
    if "mine" in stages and models.mining:
        windows = math.ceil(events / EVENTS_A_WINDOW)
        own = events / windows * _EVENT_TOKENS
        timeline = own + min(windows - 1, OTHER_WINDOWS) * (_SUMMARY_TOKENS + KEY_EVENTS * _EVENT_TOKENS)
        count = settings.questions.per_family
        cases = windows * len(FAMILIES) * count
        yield _Calls(models.mining, windows * (windows > 1), prompt("summarise") + own, _SUMMARY_TOKENS)
        yield _Calls(models.mining, windows * len(FAMILIES), prompt("questions") + timeline, 90 * count)
        yield _Calls(models.mining, cases, prompt("distractors") + timeline, 110)
        yield _Calls(models.mining, cases * _REPAIRS_A_CASE, prompt("repair") + timeline, 200)
        yield _Calls(
            models.judge, cases * (1 + _REPAIRS_A_CASE), prompt("judge") + timeline, 130, events=_EVIDENCE_EVENTS
        )
        for name in models.guessers:
            # The probe stage reuses the last round's votes, and counts them.
            rounds = _REPAIRS_A_CASE + (name not in models.probing)
            yield _Calls(name, cases * rounds * OPTIONS, 90, 3, thinking=_THINKING_TOKENS_A_VOTE)

    spoken = sum(len(text) for *_, text in video.cues) / 4
    if "scenes" in stages:
        tokens = 3 * spoken or video.duration * _SUBTITLE_TOKENS_A_SECOND
        calls = math.ceil((len(video.cues) or video.duration / 5) / CUES_A_CALL) * (video.duration >= 2 * SHORTEST)
        yield _Calls(models.mining, calls, prompt("scenes") + tokens / max(1, calls), 200)
    if "clues" in stages:
        scenes, length = len(unmined) or max(1, video.duration / _SCENE_SECONDS), min(video.duration, _SCENE_SECONDS)
        cases += scenes * settings.glvc.per_scene
        told = prompt("clues") + length * _SUBTITLE_TOKENS_A_SECOND + _CLUE_EXAMPLE_TOKENS
        shown = {"frames": CHARACTERS * IMAGES_EACH / 2, "scene": length}
        yield _Calls(models.mining, scenes, told, 220 * settings.glvc.per_scene, **shown)
        yield _Calls(models.mining, cases * _REPAIRS_A_CASE, told, 220, **shown)
        yield _Calls(
            models.judge, cases * (1 + _REPAIRS_A_CASE), prompt("clue_judge") + 200, 130, events=_EVIDENCE_EVENTS / 2
        )
        for name in models.guessers if models.mining else ():
            rounds = _REPAIRS_A_CASE + (name not in models.probing)
            yield _Calls(name, cases * rounds * OPTIONS, 90, 3, thinking=_THINKING_TOKENS_A_VOTE)
        if not models.mining:
            yield _Calls(
                models.describing, events * _CAPTIONS_AN_EVENT, 20, 25, frames=1, thinking=_THINKING_TOKENS_A_VOTE
            )

    dialogue = min(1000, spoken)
    views = [(0, 0), (0, 2), (0, 2), (0, 2 * _EVIDENCE_EVENTS), *([(dialogue, 0)] if dialogue else [])]
    for name in models.probing if "probe" in stages else ():
        for text, frames in views:
            yield _Calls(name, (cases + waiting) * OPTIONS, 90 + text, 3, frames, thinking=_THINKING_TOKENS_A_VOTE)


def _total(name: str, kinds: list[_Calls], settings: Settings, batch: bool) -> Estimate:
    provider, price = provider_for(name, settings.hosting(name)), price_of(name, settings.hosting(name))
    audio = _EVENT_SECONDS * AUDIO_TOKENS * (provider.media == "clips")
    an_event = {
        "clips": _EVENT_SECONDS * VIDEO_TOKENS + audio,
        "frames": frames_for(_EVENT_SECONDS) * frame_tokens(price),
        "none": 0,
    }[provider.media]

    def tokens_in(calls: _Calls) -> float:
        scene = min(settings.glvc.frames_per_scene, calls.scene / SECONDS_A_FRAME) * frame_tokens(price)
        scene = {"clips": calls.scene * (VIDEO_TOKENS + AUDIO_TOKENS), "frames": scene, "none": 0}[provider.media]
        return calls.text + calls.frames * frame_tokens(price) + calls.events * an_event + scene

    usage = Usage(
        round(sum(each.count * tokens_in(each) for each in kinds)),
        round(sum(each.count * (each.output + each.thinking * provider.reasons) for each in kinds)),
        round(sum(each.count * (each.events + each.scene / _EVENT_SECONDS) * audio for each in kinds)),
    )
    calls = round(sum(each.count for each in kinds))
    return Estimate(name, calls, usage.input, usage.output, price.of(usage, batch=batch) if price else None)
