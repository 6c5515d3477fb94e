"""One run's population in one generation, with the ancestors of its members."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.machine import evaluator
from mwm.core.model.model import Model
from mwm.core.problems.problem import EXACT, SAMPLE_ROWS
from mwm.core.search.algorithms import search_of
from mwm.core.search.results import Candidate
from mwm.core.search.settings import ArmSettings

# Its genome and its parent; the generation, operator, error and γ of its birth; the parent's error.
# A plain tuple, since a run makes a thousand in a millisecond.
Individual = tuple[bytes, Any, int, str, float, float, float]
# Errors are equal, and outputs the same, if they differ by less than about this share.
SAME = 1e-9
_AT_ONCE = 1 << 16


class Outcomes(NamedTuple):
    """What became of one operator's offspring, each against its parent."""

    offspring: int
    better: float
    equal: float
    worse: float
    # The median change in the error, as a share of the parent's: of the better, and of the worse.
    gain: float
    loss: float
    changes: Floats  # every one that is not equal


class Change(NamedTuple):
    sign: str  # + for a new line, - for one that is gone, or a space
    number: int  # in the new listing, or for one that is gone in the old
    line: str


@dataclass(frozen=True, eq=False)
class Ancestor:
    generation: int
    operator: str
    error: float  # at the γ and the target of that generation
    model: Model
    parent: Ancestor | None

    @property
    def changes(self) -> list[Change]:
        """Its listing beside its parent's. An operator keeps lines in their places, or one end."""
        new, old = (
            self.model.program.listing,
            self.parent.model.program.listing if self.parent else [],
        )
        if len(new) == len(old):
            return [
                each
                for n, (a, b) in enumerate(zip(old, new, strict=True), 1)
                for each in (
                    [Change(" ", n, b)] if a == b else [Change("-", n, a), Change("+", n, b)]
                )
            ]
        most = min(len(new), len(old))
        head = next((i for i in range(most) if new[i] != old[i]), most)
        tail = next((i for i in range(most - head) if new[-1 - i] != old[-1 - i]), most - head)
        parts = (
            (" ", new, range(head)),
            ("-", old, range(head, len(old) - tail)),
            ("+", new, range(head, len(new) - tail)),
            (" ", new, range(len(new) - tail, len(new))),
        )
        return [Change(sign, i + 1, lines[i]) for sign, lines, places in parts for i in places]


@dataclass(frozen=True, eq=False, repr=False)
class Population:
    setup: Setup
    arm: ArmSettings
    run: int  # from 1
    generation: int
    gamma: float
    figures: tuple[float, float, int]  # the log's best, median and evaluations
    individuals: tuple[Individual, ...]
    errors: Floats
    lengths: Array
    best: Individual  # the log's, which a small population may have lost
    births: tuple[Array, ...]  # of recent generations

    def __repr__(self) -> str:
        return f"<Population of {self.arm.name}, run {self.run}, generation {self.generation}>"

    def check(self, figures: Array) -> None:
        """Against the arm's recorded figures."""
        if figures[["best", "median", "evaluations"]][self.run - 1].tolist() != self.figures:
            raise UserError(
                f"Run {self.run} of '{self.arm.name}' does not come out as it was recorded, so its "
                "population cannot be shown. Was it made on another kind of processor?"
            )

    @cached_property
    def ranking(self) -> Array:
        """The members, best first."""
        others = np.array([each[0] != self.best[0] for each in self.individuals])
        return np.lexsort((self.lengths, others, self.errors))

    @cached_property
    def _measures(self) -> tuple[Array, Array]:
        problem = self.setup.problem(self.arm, self.generation).thinned(SAMPLE_ROWS)
        distinct: dict[bytes, int] = {}
        places = [distinct.setdefault(each[0], len(distinct)) for each in self.individuals]
        genomes, effective, outputs = list(distinct), [], list[bytes]()
        count = max(_AT_ONCE // max(map(len, genomes)), 1)
        for first in range(0, len(genomes), count):
            some = genomes[first : first + count]
            programs = search_of(self.arm).programs(self.arm, problem, some, self.gamma)
            effective.append(evaluator.effective_lengths(programs))
            with np.errstate(all="ignore"):
                values = np.arcsinh(evaluator.run(programs, problem.inputs) / problem.unit)
                outputs += map(bytes, np.nan_to_num(np.rint(values / SAME) + 0.0, nan=np.inf))
        kinds: dict[bytes, int] = {}
        behaviours = np.array([kinds.setdefault(each, len(kinds) + 1) for each in outputs])
        return np.concatenate(effective)[places], behaviours[places]

    @property
    def effective_lengths(self) -> Array:
        return self._measures[0]

    @property
    def behaviours(self) -> int:
        """How many different outputs the members give on the training points."""
        return int(self._measures[1].max())

    def table(self) -> dict[str, list[Any]]:
        """As columns, with the best member first."""
        order, count = self.ranking, len(self.individuals)
        _, _, born, operators, _, _, before = zip(
            *(self.individuals[i] for i in order.tolist()), strict=True
        )
        return {
            "arm": [self.arm.name] * count,
            "run": [self.run] * count,
            "generation": [self.generation] * count,
            "rank": list(range(1, count + 1)),
            "error": self.errors[order].tolist(),
            "length": self.lengths[order].tolist(),
            "effective_length": self.effective_lengths[order].tolist(),
            "operator": list(operators),
            "born": list(born),
            "parent_error": [None if each != each else each for each in before],
            "behaviour": self._measures[1][order].tolist(),
        }

    def _individual(self, rank: int | None) -> Individual:
        if rank is not None and rank not in range(1, len(self.individuals) + 1):
            raise UserError(f"The ranks are 1 to {len(self.individuals):,}, not {rank!r}.")
        return self.best if rank is None else self.individuals[int(self.ranking[int(rank) - 1])]

    def candidate(self, rank: int | None = None) -> Candidate:
        genome, member = self._individual(rank)[0], self.ranking[int(rank or 1) - 1]
        error = self.figures[0] if rank is None else float(self.errors[member])
        return Candidate(genome, self.gamma, error, self.run - 1, int(self.lengths[member]))

    def model(self, rank: int | None = None) -> Model:
        """A member's program, or the run's best."""
        return Model.found_by(self.setup, self.arm, self.candidate(rank), self.generation)

    def line_of(self, rank: int | None = None) -> list[Individual]:
        """From the first population to a member, without the copies that changed nothing."""
        line, each = [], self._individual(rank)
        while each:
            line += [each] * (each[1] is None or each[1][0] != each[0])
            each = each[1]
        return line[::-1]

    def ancestor(self, individual: Individual, parent: Ancestor | None) -> Ancestor:
        genome, _, born, operator, error, gamma, _ = individual
        found = Candidate(genome, gamma, error, self.run - 1, 0)
        model = Model.found_by(self.setup, self.arm, found, born)
        return Ancestor(born, operator, error, model, parent)

    def ancestry(self, rank: int | None = None) -> list[Ancestor]:
        """Each step that led to a member, or to the run's best."""
        found: list[Ancestor] = []
        for each in self.line_of(rank):
            found.append(self.ancestor(each, found[-1] if found else None))
        return found

    @cached_property
    def operators(self) -> dict[str, Outcomes]:
        """Over the last generations, which made about 10,000 offspring."""
        if not self.births:
            return {}
        births, found = np.concatenate(self.births), {}
        error, before = births["error"], births["parent_error"]
        floor = EXACT * self.setup.problem(self.arm).unit  # under it all is rounding
        with np.errstate(all="ignore"):
            changes = np.where(np.isinf(before), -1.0, (error - before) / np.maximum(before, floor))
            equal = (error == before) | (np.abs(error - before) < floor) | (np.abs(changes) < SAME)
        for number, name in enumerate(search_of(self.arm).operators):
            if count := np.count_nonzero(own := births["operator"] == number):
                moved = changes[own & ~equal]
                parts = moved[moved < 0], moved[moved > 0]
                better, worse = (len(part) / int(count) for part in parts)
                gain, loss = (
                    float(np.quantile(p, 0.5, method="lower")) if len(p) else math.nan
                    for p in parts
                )
                found[name] = Outcomes(
                    int(count), better, 1 - len(moved) / int(count), worse, gain, loss, moved
                )
        return found
