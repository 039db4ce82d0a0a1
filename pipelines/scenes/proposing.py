"""Scene changes as a language model reads them from the subtitles. It cites cue numbers, and never writes a time."""

from collections.abc import Sequence

from inference.models.chat import ChatModel, Request
from inference.models.structured import Failed, Form, ask
from inference.prompts import as_data
from inference.spans import Span, clock
from inference.subtitles.cues import Cue
from pipelines.mining.llm.wording import Wording

CUES_A_CALL, _OVERLAP, SCENE_TOKENS = 400, 60, 1500
_FEWEST_CUES, _LONGEST_CUE = 10, 300


class Opening(Form):
    about: str
    first_cue: int


class Openings(Form):
    scenes: list[Opening]


def propose_changes(cues: Sequence[Cue], model: ChatModel, wording: Wording) -> list[Span] | None:
    """The pause before each cue that opens a scene. None if there is too little dialogue, or a reply was of no use."""
    if len(cues) < _FEWEST_CUES:
        return None
    firsts, requests = range(0, len(cues), CUES_A_CALL), []
    for first in firsts:
        shown = range(max(0, first - _OVERLAP), min(len(cues), first + CUES_A_CALL + _OVERLAP))
        lines = as_data(
            {"cue": at + 1, "time": clock(cues[at].start), "text": cues[at].text[:_LONGEST_CUE]} for at in shown
        )
        requests.append(Request(wording.prompt("scenes", subtitles=lines), system=wording.system))
    opening = set()
    for first, reply in zip(firsts, ask(model, Openings, requests, SCENE_TOKENS), strict=True):
        if isinstance(reply, Failed) or not any(0 < each.first_cue <= len(cues) for each in reply.scenes):
            return None
        own = range(max(1, first), min(len(cues), first + CUES_A_CALL))
        opening |= {each.first_cue - 1 for each in reply.scenes if each.first_cue - 1 in own}
    return [(min(cues[at - 1].end, cues[at].start), cues[at].start) for at in sorted(opening)]
