"""What a sync did."""

from dataclasses import dataclass, field, fields


@dataclass(frozen=True)
class SetAside:
    case: str
    step: int
    reviewer: str
    task: int | None
    reason: str


@dataclass
class Report:
    sent: int = 0
    removed: int = 0
    """Tasks that were taken back, since their cases no longer need them."""
    verdicts: int = 0
    withdrawn: int = 0
    skips: int = 0
    set_aside: list[SetAside] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    waiting: int = 0
    """Tasks on the server that still need a verdict."""

    @property
    def eventful(self) -> bool:
        return self != Report(waiting=self.waiting)

    def add(self, later: "Report") -> None:
        for each in fields(self):
            setattr(self, each.name, getattr(self, each.name) + getattr(later, each.name))
        self.waiting = later.waiting
