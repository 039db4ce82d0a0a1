"""From a video's notes to its candidates."""

from collections.abc import Callable, Sequence

from inference.cases import Case
from inference.concurrently import for_each
from inference.models.chat import Request
from inference.models.image_text import Vectors
from inference.models.structured import Failed, ask
from inference.prompts import as_data
from inference.spans import clock
from pipelines.ingest import Progress
from pipelines.mining.candidates import Candidate
from pipelines.mining.llm.checks import DUPLICATE
from pipelines.mining.llm.finishing import Mined, finished, gist, repeated
from pipelines.mining.llm.forms import Questions
from pipelines.mining.llm.notes import Note
from pipelines.mining.llm.repair import Lead, Workshop, unusable
from pipelines.mining.llm.windows import Window, windows_of
from pipelines.mining.llm.wording import FAMILIES, Family

QUESTION_TOKENS = 300


def mine(
    workshop: Workshop,
    notes: Sequence[Note],
    count: int,
    embed: Callable[[Sequence[str]], Vectors],
    reviewed: Sequence[Case] = (),
    progress: Progress = lambda _: None,
) -> Mined:
    """Ask for `count` questions of each family on each window. None may repeat another, or a `reviewed` case."""
    if len(notes) < 2:
        return Mined([], [])
    leads, problems = _leads(workshop, windows_of(notes, workshop.crew.miner, workshop.wording), count)
    known = [gist(case) for case in reviewed]
    faults = {at: fault for at, lead in enumerate(leads) if (fault := unusable(lead.question, lead.window))}
    asked = {
        at: f"{lead.question.question} {lead.question.answer}" for at, lead in enumerate(leads) if at not in faults
    }
    faults |= dict.fromkeys(repeated(asked, known, embed), DUPLICATE)

    def work_up(at: int) -> Candidate:
        return workshop.dropped(leads[at], faults[at]) if at in faults else workshop.work_up(leads[at])

    at_once = max(workshop.crew.miner.concurrency, workshop.crew.judge.concurrency)
    candidates = for_each(work_up, range(len(leads)), at_once, progress)
    return Mined(finished(candidates, reviewed, embed, workshop.source), problems)


def _leads(workshop: Workshop, windows: list[Window], count: int) -> tuple[list[Lead], list[str]]:
    wording = workshop.wording

    def request(window: Window, family: Family) -> Request:
        part = f"{clock(window.own[0].span[0])} and {clock(window.own[-1].span[1])}"
        prompt = wording.prompt(
            "questions",
            timeline=window.timeline,
            count=count,
            family=FAMILIES[family],
            reach=f"One must lie between {part}, and for most questions another outside that part."
            if len(windows) > 1
            else "",
            examples=as_data(each.model_dump(exclude={"family"}) for each in wording.examples if each.family == family),
        )
        return Request(prompt, system=wording.system)

    asked = [(window, family) for window in windows for family in FAMILIES]
    replies = ask(workshop.crew.miner, Questions, [request(*each) for each in asked], QUESTION_TOKENS * (count + 1))
    leads = [
        Lead(family, window, question)
        for (window, family), reply in zip(asked, replies, strict=True)
        if not isinstance(reply, Failed)
        for question in reply.questions[:count]
    ]
    return leads, [reply.cause for reply in replies if isinstance(reply, Failed)]
