"""The prompts that a case is asked with."""

from collections.abc import Sequence
from dataclasses import dataclass

from inference.case_flags import without_letters
from inference.cases import Case
from inference.formats.format import Format
from inference.prompts import build_prompt, rotated
from inference.subtitles.cues import Cue

_CHOICE_TOKENS, _OPEN_TOKENS, _CLUE_TOKENS, _DETAIL_TOKENS = 4, 48, 160, 320


@dataclass(frozen=True)
class Prompter:
    rotate: bool = False
    benchmark: Format | None = None
    """A public benchmark has its own rules on what is shown and asked."""

    def orders(self, case: Case) -> list[Sequence[str] | None]:
        """The options as they are stored, and then in each rotation that is asked."""
        options = without_letters(case.options)
        return [rotated(options, by) for by in range(len(options))] if options and self.rotate else [options]

    def prompts(self, case: Case, subtitles: str = "") -> list[str]:
        return [
            build_prompt(case.question, options, subtitles=subtitles, clues=self.asks_clues(case), detail=self._detail)
            for options in self.orders(case)
        ]

    def asks_clues(self, case: Case) -> bool:
        return case.kind == "glvc" or bool(self.benchmark and self.benchmark.asks_clues)

    def reply_tokens(self, case: Case, with_clues: bool) -> int:
        if with_clues:
            return _CLUE_TOKENS
        return _CHOICE_TOKENS if case.options else _DETAIL_TOKENS if self._detail else _OPEN_TOKENS

    def allowed(self, cues: Sequence[Cue], times: Sequence[float]) -> Sequence[Cue]:
        """The subtitles that may go with frames at these times."""
        if times and self.benchmark and self.benchmark.cues_at_frames:
            return [cue for cue in cues if any(cue.start <= time <= cue.end for time in times)]
        return cues

    @property
    def _detail(self) -> bool:
        return bool(self.benchmark and self.benchmark.asks_detail)
