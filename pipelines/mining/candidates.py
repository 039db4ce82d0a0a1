"""What both miners make."""

import random
from dataclasses import dataclass
from typing import Any

from inference.cases import Case, Provenance, Supplier
from inference.fingerprints import fingerprint
from inference.spans import Span

_MINED_FIELDS = ("question", "options", "answer", "reason", "evidence", "shortcut")


@dataclass(frozen=True)
class Candidate:
    """A mined case, with the versions that it went through. Its shortcut is a proposal until it is probed."""

    case: Case
    dropped: str | None = None
    earlier: tuple[Case, ...] = ()


@dataclass(frozen=True)
class Source:
    """The video that cases are mined from, and the models that had a hand in them. With a scene's `window`, the
    cases are of the GLVC kind."""

    video: str
    sha256: str
    models: tuple[str, ...] = ()
    window: Span | None = None

    @property
    def seed(self) -> str:
        """The video's content and the scene alone seed every choice."""
        return self.sha256 + (str(self.window) if self.window else "")

    def case(self, miner: str, **fields: Any) -> Case:
        """A case whose id comes from the video's content and its own wording, never from a file's name."""
        supplied: dict[str, Supplier] = {name: "model" for name in _MINED_FIELDS if fields.get(name) is not None}
        content = fingerprint(fields["question"], fields.get("options"), *(self.window or ()))
        return Case(
            id=f"{self.sha256[:8]}-{content[:8]}",
            window=self.window,
            kind="glvc" if self.window else "smme" if fields.get("shortcut") else "qa",
            video=self.video,
            video_sha256=self.sha256,
            provenance=Provenance(miner=miner, models=self.models, supplied_by=supplied),
            **fields,
        )


class KeyPlaces:
    """Key positions are dealt like cards: each comes once before any comes again."""

    def __init__(self, chance: random.Random) -> None:
        self._chance = chance
        self._decks: dict[int, list[int]] = {}

    def deal(self, options: int) -> int:
        deck = self._decks.setdefault(options, [])
        deck += [] if deck else self._chance.sample(range(options), options)
        return deck.pop()
