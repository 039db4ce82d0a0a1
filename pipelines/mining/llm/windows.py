"""Fitting a long timeline into a prompt: one part in full, and the others as summaries with their key events."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from inference.models.chat import ChatModel, Request
from inference.models.structured import Failed, ask
from inference.prompts import as_data
from inference.spans import clock, spread
from pipelines.mining.llm.forms import Summary
from pipelines.mining.llm.notes import Note
from pipelines.mining.llm.wording import Wording

EVENTS_A_WINDOW, KEY_EVENTS, OTHER_WINDOWS = 40, 5, 20
SUMMARY_TOKENS = 600
_LONGEST_SUMMARY = 1000


@dataclass(frozen=True)
class Window:
    """`timeline` is the whole video as seen from this part, and `citable` the events that it lists."""

    own: list[Note]
    timeline: str
    citable: dict[int, Note]


def windows_of(notes: Sequence[Note], model: ChatModel, wording: Wording) -> list[Window]:
    count = math.ceil(len(notes) / EVENTS_A_WINDOW)
    parts = [list(notes[len(notes) * at // count : len(notes) * (at + 1) // count]) for at in range(count)]
    briefs = _briefs(parts, model, wording) if count > 1 else []
    shown = {int(place) for place in spread((0, count), min(count, OTHER_WINDOWS))}
    windows = []
    for at, own in enumerate(parts):
        records: list[object] = []
        citable: dict[int, Note] = {}
        for other in sorted(shown | {at}):
            summary, listed = ("", own) if other == at else briefs[other]
            time = f"{clock(parts[other][0].span[0])}-{clock(parts[other][-1].span[1])}"
            records += [*([{"part": time, "summary": summary}] if summary else []), *(note.record() for note in listed)]
            citable |= {note.id: note for note in listed}
        windows.append(Window(own, as_data(records), citable))
    return windows


def _briefs(parts: list[list[Note]], model: ChatModel, wording: Wording) -> list[tuple[str, list[Note]]]:
    """Where a summary fails or names no event of its part, evenly spread events stand for that part."""
    prompts = [wording.prompt("summarise", timeline=as_data(note.record() for note in part)) for part in parts]
    replies = ask(model, Summary, [Request(prompt, system=wording.system) for prompt in prompts], SUMMARY_TOKENS)
    briefs = []
    for part, reply in zip(parts, replies, strict=True):
        summary, ids = ("", []) if isinstance(reply, Failed) else (reply.summary, reply.key_events[:KEY_EVENTS])
        spread_out = [part[int(place)] for place in spread((0, len(part)), KEY_EVENTS)]
        briefs.append((summary[:_LONGEST_SUMMARY], [note for note in part if note.id in ids] or spread_out))
    return briefs
