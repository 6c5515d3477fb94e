"""An individual of a population, and an ancestor as a user is shown it.

An individual refers to its parent, so it carries its whole line of descent. An offspring of two
parents refers to only one of them. In linear GP that is the parent that gave the program's end, and
in Cartesian GP it is the parent with the greater weight in the crossover.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from mwm.core.model.model import Model

ADDED = "+"
REMOVED = "-"
UNCHANGED = " "


class Individual(NamedTuple):
    """An individual is a genome together with the circumstances of its birth."""

    genome: bytes
    parent: Individual | None  # None in the first population, and for a program that was typed
    born: int  # the generation of its birth
    operator: str  # the genetic operator that made it, or "initial", or "seed" if it was typed
    error: float  # as it was at birth. γ, and in some presets the target, may have changed since.
    gamma: float
    parent_error: float  # NaN if it has no parent

    def line_of_descent(self) -> list[Individual]:
        """Return its ancestors and itself, oldest first, without those that only copy a parent."""
        line = []
        individual = self
        while individual.parent is not None:
            if individual.genome != individual.parent.genome:
                line.append(individual)
            individual = individual.parent
        line.append(individual)
        line.reverse()
        return line


class Change(NamedTuple):
    """A change is one line of the difference between two programs' listings."""

    sign: str  # ADDED, REMOVED or UNCHANGED
    number: int  # from 1, in the new listing, or for a removed line in the old one
    line: str


@dataclass(frozen=True, eq=False)
class Ancestor:
    """An ancestor is one step in a line of descent, with its genome decoded into a model."""

    generation: int
    operator: str  # the genetic operator that made it, or "initial", or "seed" if it was typed
    error: float  # at the γ and the target of that generation
    model: Model
    parent: Ancestor | None

    @property
    def changes(self) -> list[Change]:
        """Compare its listing with its parent's.

        No general diff is needed. A genetic operator either leaves every line in its place, or
        replaces one stretch of lines.
        """
        new = self.model.program.listing
        old = self.parent.model.program.listing if self.parent else []
        if len(new) == len(old):
            return _changes_in_place(old, new)
        return _changes_in_one_stretch(old, new)


def _changes_in_place(old: list[str], new: list[str]) -> list[Change]:
    changes = []
    for number, (old_line, new_line) in enumerate(zip(old, new, strict=True), 1):
        if old_line == new_line:
            changes.append(Change(UNCHANGED, number, new_line))
        else:
            changes.append(Change(REMOVED, number, old_line))
            changes.append(Change(ADDED, number, new_line))
    return changes


def _changes_in_one_stretch(old: list[str], new: list[str]) -> list[Change]:
    """Treat everything between the common start and the common end as replaced."""
    head = _count_common_start(old, new)
    tail = _count_common_start(old[head:][::-1], new[head:][::-1])

    def marked(sign: str, listing: list[str], start: int, stop: int) -> list[Change]:
        return [Change(sign, index + 1, listing[index]) for index in range(start, stop)]

    return [
        *marked(UNCHANGED, new, 0, head),
        *marked(REMOVED, old, head, len(old) - tail),
        *marked(ADDED, new, head, len(new) - tail),
        *marked(UNCHANGED, new, len(new) - tail, len(new)),
    ]


def _count_common_start(old: list[str], new: list[str]) -> int:
    count = 0
    for old_line, new_line in zip(old, new, strict=False):
        if old_line != new_line:
            break
        count += 1
    return count
