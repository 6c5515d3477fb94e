"""Changes to a running experiment. Each is applied between generations, and recorded."""

from typing import Any, NamedTuple, Self

from msgspec import Struct

from mwm.core.settings.schema import Settings


def _listed(changes: dict[str, Any]) -> str:
    return ", ".join(f"{'γ' if key == 'gamma' else key} {value}" for key, value in changes.items())


class Change(Struct, frozen=True, tag="change"):
    arm: str
    changes: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.arm}: {_listed(self.changes)}"


class Fork(Struct, frozen=True, tag="fork"):
    """A new arm goes on from the same populations and random streams, under changed settings."""

    arm: str
    name: str
    changes: dict[str, Any]
    at: int | None = None  # an earlier generation to go on from

    def __str__(self) -> str:
        source = self.arm + (f" at generation {self.at:,}" if self.at else "")
        return f"{self.name}: forked from {source} with {_listed(self.changes) or 'no change'}"


class Seed(Struct, frozen=True, tag="seed"):
    arm: str
    text: str

    def __str__(self) -> str:
        return f"{self.arm}: seeded with {' '.join(self.text.split())[:200]}"


class Extend(Struct, frozen=True, tag="extend"):
    """A new end: every limit is a total, and that of evaluations is for each run."""

    generations: int
    seconds: float | None
    evaluations: int | None = None

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.generations, settings.seconds, settings.evaluations)

    def __str__(self) -> str:
        end = f"{self.seconds:.4g} s" if self.seconds else f"generation {self.generations:,}"
        end = f"{self.evaluations:,} evaluations a run" if self.evaluations else end
        return f"continued to {end}"


class Restart(Struct, frozen=True, tag="restart"):
    """A note that a new search took over from the arm's stored front."""

    arm: str
    reason: str

    def __str__(self) -> str:
        return f"{self.arm}: restarted from its front, since {self.reason}"


Command = Change | Fork | Seed | Restart | Extend


class Event(NamedTuple):
    """A command, and the generation after which it was applied."""

    generation: int
    command: Command
    scheduled: bool = False

    @property
    def since(self) -> int:
        """The generation after which its effect begins."""
        return getattr(self.command, "at", None) or self.generation
