"""A capable model's description of each event, from its frames or its clip, and its subtitles."""

from dataclasses import dataclass

from inference.concurrently import for_each
from inference.models.chat import ChatModel
from inference.models.structured import Failed, ask
from inference.prompts import as_data
from inference.spans import Span, clock
from pipelines.describing.descriptions import FILLER, Timeline
from pipelines.events import Event
from pipelines.film import Film
from pipelines.ingest import Progress
from pipelines.mining.llm.forms import EventDescription
from pipelines.mining.llm.wording import Wording

DESCRIPTION_TOKENS = 400
_LONGEST_TEXT = 700


@dataclass(frozen=True)
class Note:
    id: int
    span: Span
    text: str
    dialogue: str = ""

    def record(self) -> dict[str, object]:
        said = {"subtitles": self.dialogue} if self.dialogue else {}
        return {"id": self.id, "time": "-".join(map(clock, self.span)), "shows": self.text, **said}


@dataclass(frozen=True)
class Notes:
    """Each event has a note, or in `unused` the reason why it has none."""

    events: list[Event]
    descriptions: list[Note]
    unused: dict[int, str]


def take_notes(film: Film, events: list[Event], model: ChatModel, wording: Wording, progress: Progress) -> Notes:
    def note(number: int) -> Note | str:
        span = events[number].span
        if events[number].filler:
            return FILLER
        text = wording.prompt("describe", subtitles=as_data(filter(None, [film.dialogue(span)])))
        [said] = ask(model, EventDescription, [film.showing(model, [span], text, wording.system)], DESCRIPTION_TOKENS)
        if isinstance(said, Failed):
            return said.cause
        if said.filler or not said.description:
            return FILLER
        return Note(number, span, said.description[:_LONGEST_TEXT], film.dialogue(span))

    found = for_each(note, range(len(events)), model.concurrency, progress)
    unused = {number: each for number, each in enumerate(found) if isinstance(each, str)}
    return Notes(events, [each for each in found if isinstance(each, Note)], unused)


def notes_from(timeline: Timeline, film: Film) -> Notes:
    """The checked descriptions of a small model, as notes."""
    notes = [Note(each.event, each.span, each.text, film.dialogue(each.span)) for each in timeline.descriptions]
    return Notes(timeline.events, notes, timeline.unused)
