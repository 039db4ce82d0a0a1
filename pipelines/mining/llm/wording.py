"""The miner's prompts and examples. A file of the same name in the curator's folder takes the place of ours."""

import re
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from inference.causes import explain
from inference.errors import ReelproofError
from inference.prompts import fill
from inference.text_files import read_text

Family = Literal["comparison", "state change", "delayed outcome", "contradicted observation"]
FAMILIES: dict[Family, str] = {
    "comparison": "Comparison: how two events far apart differ, or what they share.",
    "state change": "State change: how a person, thing or place has changed between two events.",
    "delayed outcome": "Delayed outcome: what an early action leads to much later.",
    "contradicted"
    " observation": "Contradicted observation: what seems so in one event, and a later one shows to be otherwise.",
}
FEEDBACK = "feedback.txt"
_CLUE_FILES = frozenset({"clues.txt", "clue_examples.txt", "clue_repair.txt", "clue_judge.txt"})
_NEEDED = {"timeline", "case", "faults", "family", "scene"}


class Example(BaseModel):
    family: Family
    question: str
    answer: str
    reason: str = ""


def own_files() -> dict[str, str]:
    folder = files(__package__) / "prompts"
    return {file.name: file.read_text(encoding="utf-8") for file in folder.iterdir() if file.is_file()}


@dataclass(frozen=True)
class Wording:
    texts: dict[str, str]
    examples: list[Example]
    language: str = "English"

    @classmethod
    def read(cls, folder: Path | None = None, language: str = "English") -> "Wording":
        own = own_files() | {FEEDBACK: ""}
        paths = {name: folder / name for name in own if folder and (folder / name).exists()}
        theirs = {name: read_text(path, limit_mb=1) for name, path in paths.items()}
        for name, text in theirs.items():
            if lacking := (_NEEDED | ({"subtitles"} if name == "scenes.txt" else set())) & (
                _places(own[name]) - _places(text)
            ):
                raise ReelproofError(f"{paths[name]}: needs the place {{{min(lacking)}}}, where that text is put in")
        texts = {name: "\n".join(text.strip().splitlines()) for name, text in (own | theirs).items()}
        examples = []
        for number, line in enumerate((own | theirs)["examples.jsonl"].split("\n"), 1):
            try:
                examples += [Example.model_validate_json(line)] if line.strip() else []
            except ValidationError as error:
                raise ReelproofError(f"{paths['examples.jsonl']}, line {number}: {explain(error)}") from error
        return cls(texts, examples, language)

    @property
    def smme_texts(self) -> dict[str, str]:
        return {name: text for name, text in self.texts.items() if name not in _CLUE_FILES | {"scenes.txt"}}

    @property
    def glvc_texts(self) -> dict[str, str]:
        return {name: text for name, text in self.texts.items() if name in _CLUE_FILES | {"system.txt", FEEDBACK}}

    @property
    def system(self) -> str:
        return self.texts["system.txt"]

    def prompt(self, name: str, **values: object) -> str:
        return fill(self.texts[f"{name}.txt"], language=self.language, feedback=self.texts[FEEDBACK], **values).strip()


def _places(prompt: str) -> set[str]:
    return set(re.findall(r"\{(\w+)\}", prompt))
