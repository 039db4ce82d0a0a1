"""The case record: one question about one video, with its key and evidence."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from inference.causes import explain
from inference.errors import ReelproofError
from inference.fingerprints import fingerprint
from inference.spans import Span

LETTERS = "ABCDEFGH"

Kind = Literal["smme", "glvc", "qa"]
ShortcutType = Literal["linguistic", "visual"]
Supplier = Literal["model", "person", "import"]


def _ordered(span: Span) -> Span:
    if span[1] < span[0]:
        raise ValueError(f"the span {list(span)} ends before it starts")
    return span


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("must not be empty")
    return text


def _not_a_letter(value: object) -> object:
    if isinstance(value, bool) or (isinstance(value, str) and not value.strip().isdigit()):
        raise ValueError(f"must be an option's number, counted from 0, not {value!r}")
    return value


Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
TimeSpan = Annotated[tuple[Seconds, Seconds], AfterValidator(_ordered)]
Index = Annotated[int, BeforeValidator(_not_a_letter), Field(ge=0)]
Text = Annotated[str, AfterValidator(_not_blank)]


class Shortcut(BaseModel):
    """The wrong option that a restricted view makes plausible. A visual shortcut's view is `clip`."""

    model_config = ConfigDict(frozen=True)

    type: ShortcutType
    distractor: Index
    clip: TimeSpan | None = None
    rationale: str | None = None


class MinedSubtitles(BaseModel):
    """Where the dialogue that a case was written with came from. `digest` is of the video's own subtitles, whose times
    t were corrected to rate * t + shift."""

    model_config = ConfigDict(frozen=True)

    source: Literal["file", "embedded", "transcribed", "none"]
    digest: str | None = None
    shift: float = 0.0
    rate: float = 1.0


class Provenance(BaseModel):
    """Who made a case. `supplied_by` maps each field to a model, a person, or the file it was imported from."""

    model_config = ConfigDict(frozen=True)

    miner: str | None = None
    models: tuple[str, ...] = ()
    supplied_by: dict[str, Supplier] = {}
    subtitles: MinedSubtitles | None = None


class Case(BaseModel):
    """One line of a case file. Fields that Reelproof does not know are carried along unchanged."""

    model_config = ConfigDict(frozen=True, extra="allow", coerce_numbers_to_str=True)

    id: Text
    kind: Kind
    video: Text
    video_sha256: str | None = None
    window: TimeSpan | None = None
    question: Text
    options: Annotated[tuple[Text, ...], Field(min_length=2, max_length=len(LETTERS))] | None = None
    answer: Index | None = None
    answer_text: str | None = None
    reason: str | None = None
    evidence: tuple[TimeSpan, ...] | None = None
    shortcut: Shortcut | None = None
    subtitles: str | None = None
    tags: tuple[str, ...] | None = None
    option_spans: tuple[tuple[TimeSpan, ...], ...] | None = None
    """For each option, where the video shows it."""
    provenance: Provenance | None = None
    review: Literal["accepted", "unreviewed"] | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        count = len(self.options or ())
        if self.answer is not None and not count:
            raise ValueError('it has an answer and no "options"; add those, or give an open answer as "answer_text"')
        if self.answer is not None and self.answer >= count:
            raise ValueError(f"answer is {self.answer}, but there are {count} options and they count from 0")
        if self.kind == "smme" and self.shortcut is None:
            raise ValueError('an smme case needs a shortcut; add one, or set kind to "qa"')
        if self.shortcut and self.shortcut.distractor >= count:
            raise ValueError(f"distractor is {self.shortcut.distractor}, but there are {count} options, from 0")
        if self.shortcut and self.shortcut.distractor == self.answer:
            raise ValueError("the shortcut's distractor is the answer; it must be a wrong option")
        if self.option_spans is not None and len(self.option_spans) != count:
            raise ValueError(f"option_spans has {len(self.option_spans)} entries for {count} options")
        return self

    @property
    def key_text(self) -> str | None:
        return self.options[self.answer] if self.options and self.answer is not None else self.answer_text

    @property
    def group(self) -> str:
        """Its shortcut's type, or else its kind."""
        return self.shortcut.type if self.kind == "smme" and self.shortcut else self.kind

    @property
    def stated_duration(self) -> float | None:
        """The video's length, where the case gives it as `video_duration`."""
        seconds = (self.model_extra or {}).get("video_duration")
        return seconds if isinstance(seconds, int | float) and 0 < seconds < math.inf else None

    @property
    def clip_path(self) -> str | None:
        """In a release made with clips, `clip_file` names the window as a file of its own."""
        path = (self.model_extra or {}).get("clip_file")
        return path if self.window and isinstance(path, str) and path.startswith("clips/") else None

    def record(self) -> dict[str, Any]:
        """The case as JSON data, without the fields that it lacks."""
        return self.model_dump(mode="json", exclude_none=True)

    def changed(self, by: Supplier, **fields: Any) -> "Case":
        """A validated copy with new values. Provenance records who supplied those that differ."""
        new = Case.model_validate({**self.model_dump(), **fields})
        provenance = self.provenance or Provenance()
        edits = {name: by for name in fields if getattr(new, name) != getattr(self, name)}
        supplied_by = {
            name: who for name, who in (provenance.supplied_by | edits).items() if getattr(new, name, None) is not None
        }
        return new.model_copy(update={"provenance": provenance.model_copy(update={"supplied_by": supplied_by})})

    def digest(self) -> str:
        """A hash of what a model is asked. It leaves out the key, so held-back answers can be scored later."""
        return fingerprint(self.id, self.question, self.options, self.window)


def question_on(video: str | Path, question: str, options: Sequence[str] | None, kind: Kind = "qa") -> Case:
    """A case for one question that a program asks."""
    if options and (isinstance(options, str) or not 2 <= len(options) <= len(LETTERS)):
        raise ReelproofError(f"Give 2 to {len(LETTERS)} options as a list, or none for an open question.")
    try:
        return Case.model_validate(
            {"id": "asked", "kind": kind, "video": str(video), "question": question, "options": options or None}
        )
    except ValidationError as error:
        raise ReelproofError(explain(error)) from None
