"""The commands that change a running experiment.

A command is applied between two generations, and is stored in the record. The seed and the stored
commands together give the whole history again. Each command prints as a line for the user.
"""

from typing import Any, NamedTuple, Self

from msgspec import Struct

from mwm.core.settings.schema import Settings

# A seed program is shown up to this many characters.
LONGEST_SEED_SHOWN = 200


def _describe_changes(changes: dict[str, Any]) -> str:
    """Return changed settings as text, such as "γ 0.7, tournament 4"."""
    parts = []
    for key, value in changes.items():
        label = "γ" if key == "gamma" else key
        parts.append(f"{label} {value}")
    return ", ".join(parts)


class Change(Struct, frozen=True, tag="change"):
    """The named arm gets new values for some of its settings."""

    arm: str
    changes: dict[str, Any]

    def __str__(self) -> str:
        return f"{self.arm}: {_describe_changes(self.changes)}"


class Fork(Struct, frozen=True, tag="fork"):
    """A new arm goes on from another's populations and random streams, under changed settings."""

    arm: str  # the name of the source
    name: str  # the name of the new arm
    changes: dict[str, Any]
    at: int | None = None  # an earlier generation to go on from, which makes a fork from the past

    def __str__(self) -> str:
        source = f"{self.arm} at generation {self.at:,}" if self.at else self.arm
        changes = _describe_changes(self.changes) or "no change"
        return f"{self.name}: forked from {source} with {changes}"


class Seed(Struct, frozen=True, tag="seed"):
    """A program that the user has typed is put into every run of the named arm."""

    arm: str
    text: str

    def __str__(self) -> str:
        one_line = " ".join(self.text.split())
        return f"{self.arm}: seeded with {one_line[:LONGEST_SEED_SHOWN]}"


class Extend(Struct, frozen=True, tag="extend"):
    """The experiment gets a new end. Every limit is a total since its start, and None is no limit.

    The driver keeps the limits that hold in this form too, and calls them its plan.
    """

    generations: int
    seconds: float | None  # 0 asks only for the stated models to be fitted
    evaluations: int | None = None  # for each run

    @classmethod
    def of(cls, settings: Settings) -> Self:
        """Return the limits that an experiment starts with."""
        return cls(settings.generations, settings.seconds, settings.evaluations)

    def __str__(self) -> str:
        if self.evaluations:
            return f"continued to {self.evaluations:,} evaluations a run"
        if self.seconds is not None:
            return f"continued to {self.seconds:.4g} s"
        return f"continued to generation {self.generations:,}"


class Restart(Struct, frozen=True, tag="restart"):
    """A new search took over from the named arm's stored front.

    No user gives this command. It is noted when a resumed arm cannot go on as it was recorded.
    """

    arm: str
    reason: str

    def __str__(self) -> str:
        return f"{self.arm}: restarted from its front, since {self.reason}"


Command = Change | Fork | Seed | Restart | Extend


class Event(NamedTuple):
    """An event is a command, together with the generation after which it was applied."""

    generation: int
    command: Command
    scheduled: bool = False  # whether it comes from the preset's schedule, and not from the user

    @property
    def since(self) -> int:
        """Return the generation after which it takes effect. A fork's may be in the past."""
        if isinstance(self.command, Fork) and self.command.at:
            return self.command.at
        return self.generation
