"""One question's way to a sound case: distractors, checks, and rewrites while it has faults."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

from inference.cases import Case, Shortcut
from inference.models.chat import ChatModel, Request
from inference.models.structured import Failed, ask
from inference.prompts import as_data
from inference.spans import Span
from pipelines.film import Film
from pipelines.mining.candidates import Candidate, Source
from pipelines.mining.drafts import OPTIONS
from pipelines.mining.llm.checks import BLIND, answered_blind, by_letter, judged_faults, plain_faults
from pipelines.mining.llm.forms import Distractors, Judgement, Question, Rewrite
from pipelines.mining.llm.windows import Window
from pipelines.mining.llm.wording import Family, Wording
from pipelines.salience import find_clip

ROUNDS = 5
CASE_TOKENS = 800
_MOST_EVIDENCE = 6

UNKNOWN_EVENT = "it cites an event that does not exist"
NO_EVIDENCE = f"it cites no event, or more than {_MOST_EVIDENCE}"
EMPTY = "its question or answer is empty"
FEW_OPTIONS = "it lacks three wrong options"
BAD_SHORTCUT = "its visual shortcut is not an event outside the evidence"


@dataclass(frozen=True)
class Crew:
    """`guessers` try each question with no video."""

    miner: ChatModel
    judge: ChatModel
    guessers: Sequence[ChatModel]


@dataclass(frozen=True)
class Lead:
    """A question as the model first wrote it."""

    family: Family
    window: Window
    question: Question


def unusable(question: Question, window: Window) -> str | None:
    cited = set(question.evidence_events)
    checks = {
        EMPTY: not question.question or not question.answer,
        UNKNOWN_EVENT: not cited <= window.citable.keys(),
        NO_EVIDENCE: not 0 < len(cited) <= _MOST_EVIDENCE,
    }
    return next((fault for fault, found in checks.items() if found), None)


@dataclass(frozen=True)
class Workshop:
    film: Film
    source: Source
    crew: Crew
    wording: Wording

    def dropped(self, lead: Lead, reason: str) -> Candidate:
        """A question that never got its options."""
        asked = lead.question
        case = self.source.case(
            "llm", question=asked.question or "(empty)", answer_text=asked.answer or None, tags=(lead.family,)
        )
        return Candidate(case, reason)

    def work_up(self, lead: Lead) -> Candidate:
        question, window = lead.question, lead.window
        prompt = self.wording.prompt("distractors", timeline=window.timeline, case=as_data([question.model_dump()]))
        [wrong] = ask(self.crew.miner, Distractors, [Request(prompt, system=self.wording.system)], CASE_TOKENS)
        if isinstance(wrong, Failed):
            return self.dropped(lead, f"no distractors: {wrong.cause}")

        draft = Rewrite(**question.model_dump(), **wrong.model_dump())
        versions: list[Case] = []
        for attempt in range(1, ROUNDS + 2):
            case, faults = self._tried(lead, draft)
            versions += [case] if case else []
            if isinstance(faults, Failed):
                reason = f"not judged: {faults.cause}"
                break
            if not faults:
                return Candidate(versions[-1], None, tuple(versions[:-1]))
            reason = f"not repaired: {faults[0]}"
            if attempt > ROUNDS or isinstance(rewritten := self._rewritten(window, draft, faults, attempt), Failed):
                break
            draft = rewritten
        return Candidate(versions[-1], reason, tuple(versions[:-1])) if versions else self.dropped(lead, reason)

    def _rewritten(self, window: Window, draft: Rewrite, faults: list[str], attempt: int) -> Rewrite | Failed:
        case = as_data([draft.model_dump()])
        prompt = self.wording.prompt(
            "repair", timeline=window.timeline, case=case, faults=as_data(faults), attempt=attempt
        )
        return ask(self.crew.miner, Rewrite, [Request(prompt, system=self.wording.system)], CASE_TOKENS)[0]

    def _tried(self, lead: Lead, draft: Rewrite) -> tuple[Case | None, list[str] | Failed]:
        """The draft as a case, if it makes one, and its faults. The checks that cost least come first."""
        window = lead.window
        wrong = [draft.shortcut_option, *draft.other_options][: OPTIONS - 1]
        if fault := unusable(draft, window) or (None if len(wrong) == OPTIONS - 1 and all(wrong) else FEW_OPTIONS):
            return None, [fault]
        cited = sorted(set(draft.evidence_events))
        evidence = [window.citable[event].span for event in cited]
        lure = window.citable.get(draft.shortcut_event) if draft.shortcut_event is not None else None
        visual = draft.shortcut_type == "visual"
        clip = find_clip(self.film.footage, lure.text, [lure.span], evidence) if visual and lure else None
        case = self._case(lead, draft, wrong, evidence, clip)

        faults = plain_faults(case, self.film.video.duration) + ([BAD_SHORTCUT] if visual and not clip else [])
        if faults or answered_blind(case, self.crew.guessers):
            return case, faults or [BLIND]
        shown = {"question": case.question, "options": by_letter(case), "evidence_events": cited}
        prompt = self.wording.prompt("judge", timeline=window.timeline, case=as_data([shown]))
        request = self.film.showing(self.crew.judge, evidence, prompt, self.wording.system)
        [judgement] = ask(self.crew.judge, Judgement, [request], CASE_TOKENS)
        return case, judgement if isinstance(judgement, Failed) else judged_faults(case, judgement)

    def _case(self, lead: Lead, draft: Rewrite, wrong: list[str], evidence: list[Span], clip: Span | None) -> Case:
        texts = [draft.answer, *wrong]
        order = random.Random(self.source.sha256 + draft.question).sample(range(OPTIONS), OPTIONS)
        shortcut = Shortcut(
            type="visual" if clip else "linguistic", distractor=order.index(1), clip=clip, rationale=draft.rationale
        )
        behind = {0: tuple(evidence), 1: (clip,) if clip else ()}
        return self.source.case(
            "llm",
            question=draft.question,
            options=[texts[at] for at in order],
            answer=order.index(0),
            reason=draft.reason or None,
            evidence=evidence,
            shortcut=shortcut,
            option_spans=[behind.get(at, ()) for at in order],
            tags=(lead.family,),
        )
