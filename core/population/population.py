"""One run's population in one generation, with the ancestors of its members.

An `Observer` makes it, and the monitor, the API and the exports read it. A member is known either
by its index in the population, from 0, or by its rank, from 1 for the lowest error. Wherever a
rank may be None, that stands for the run's best program.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.machine import evaluator
from mwm.core.model.lookup import model_at
from mwm.core.model.model import Model
from mwm.core.population.individuals import Ancestor, Individual
from mwm.core.population.offspring import Outcomes, outcomes_by_operator
from mwm.core.problems.problem import EXACT, SAMPLE_ROWS
from mwm.core.search.algorithms import search_of
from mwm.core.search.results import Candidate
from mwm.core.search.settings import ArmSettings

# Two outputs count as the same if they differ by less than about this share.
_OUTPUT_RESOLUTION = 1e-9
# Genomes are decoded and run in batches of about this many bytes, which bounds the memory needed.
_BATCH_BYTES = 1 << 16


class LoggedFigures(NamedTuple):
    """These are the figures of a run by which a population is checked against the record."""

    best: float
    median: float
    evaluations: int


class _Phenotypes(NamedTuple):
    """The phenotypes are what is learnt of each member by decoding and running it."""

    effective_lengths: Array
    behaviours: Array  # a number from 1, which members share if their outputs are the same


@dataclass(frozen=True, eq=False, repr=False)
class Population:
    """A population has a run's members. `individuals`, `errors` and `lengths` are in one order."""

    setup: Setup
    arm: ArmSettings
    run: int  # from 1
    generation: int
    gamma: float
    figures: LoggedFigures
    individuals: tuple[Individual, ...]
    errors: Floats  # at the present γ and target, which may not be those of a member's birth
    lengths: Array
    best: Individual  # the run's champion, which a small population may have lost
    births: tuple[Array, ...]  # an array of BIRTH for each recent generation

    def __repr__(self) -> str:
        return f"<Population of {self.arm.name}, run {self.run}, generation {self.generation}>"

    def check(self, figures: Array) -> None:
        """Raise a UserError unless this run agrees with its row of the recorded `figures`."""
        recorded = figures[list(LoggedFigures._fields)][self.run - 1].tolist()
        if recorded != self.figures:
            raise UserError(
                f"Run {self.run} of '{self.arm.name}' does not come out as it was recorded, so its "
                "population cannot be shown. Was it made on another kind of processor?"
            )

    @cached_property
    def ranking(self) -> Array:
        """Return the members' indices by error. A tie goes to `best`, and then to the shorter."""
        is_not_best = np.array([member.genome != self.best.genome for member in self.individuals])
        return np.lexsort((self.lengths, is_not_best, self.errors))  # The last key comes first.

    @property
    def effective_lengths(self) -> Array:
        """Return each member's length without its dead code."""
        return self._phenotypes.effective_lengths

    @property
    def behaviours(self) -> int:
        """Count the different outputs that the members give on the training points."""
        return int(self._phenotypes.behaviours.max())

    @cached_property
    def _phenotypes(self) -> _Phenotypes:
        """Run each distinct genome once, on a sample of the training points."""
        problem = self.setup.problem(self.arm, self.generation).thinned(SAMPLE_ROWS)
        member_genomes = [member.genome for member in self.individuals]
        genomes = list(dict.fromkeys(member_genomes))
        batch_size = max(_BATCH_BYTES // max(map(len, genomes)), 1)

        effective_lengths = []
        fingerprints: list[bytes] = []
        for start in range(0, len(genomes), batch_size):
            batch = genomes[start : start + batch_size]
            programs = search_of(self.arm).programs(self.arm, problem, batch, self.gamma)
            effective_lengths.append(evaluator.effective_lengths(programs))
            fingerprints += _fingerprints(evaluator.run(programs, problem.inputs), problem.unit)

        genome_of_member = _number_distinct(member_genomes)
        behaviours = _number_distinct(fingerprints) + 1
        return _Phenotypes(
            effective_lengths=np.concatenate(effective_lengths)[genome_of_member],
            behaviours=behaviours[genome_of_member],
        )

    @cached_property
    def operators(self) -> dict[str, Outcomes]:
        """Return by name how each genetic operator has done in the recent generations."""
        if not self.births:
            return {}
        # An error below the share EXACT of the problem's unit is only rounding.
        rounding_error = EXACT * self.setup.problem(self.arm).unit
        names = search_of(self.arm).operators
        return outcomes_by_operator(np.concatenate(self.births), names, rounding_error)

    def table(self) -> dict[str, list[Any]]:
        """Return the members as columns, in the order of their ranks."""
        order = self.ranking
        members = [self.individuals[index] for index in order.tolist()]
        count = len(members)
        return {
            "arm": [self.arm.name] * count,
            "run": [self.run] * count,
            "generation": [self.generation] * count,
            "rank": list(range(1, count + 1)),
            "error": self.errors[order].tolist(),
            "length": self.lengths[order].tolist(),
            "effective_length": self.effective_lengths[order].tolist(),
            "operator": [member.operator for member in members],
            "born": [member.born for member in members],
            "parent_error": [
                None if math.isnan(member.parent_error) else member.parent_error
                for member in members
            ],
            "behaviour": self._phenotypes.behaviours[order].tolist(),
        }

    def _index_at(self, rank: int) -> int:
        if rank not in range(1, len(self.individuals) + 1):
            raise UserError(f"The ranks are 1 to {len(self.individuals):,}, not {rank!r}.")
        return int(self.ranking[int(rank) - 1])

    def _individual_at(self, rank: int | None) -> Individual:
        return self.best if rank is None else self.individuals[self._index_at(rank)]

    def candidate(self, rank: int | None = None) -> Candidate:
        """Return a member in the form in which a search reports its programs."""
        genome = self._individual_at(rank).genome
        if rank is None:
            index = self._index_at(1)
            error = self.figures.best
        else:
            index = self._index_at(rank)
            error = float(self.errors[index])
        return Candidate(genome, self.gamma, error, run=self.run - 1, size=int(self.lengths[index]))

    def model(self, rank: int | None = None) -> Model:
        """Return a member's program, or the run's best."""
        return model_at(self.setup, self.arm, self.candidate(rank), self.generation)

    def line_of_descent(self, rank: int | None = None) -> list[Individual]:
        """Return a member's line of descent, oldest first, without decoding any genome."""
        return self._individual_at(rank).line_of_descent()

    def ancestor(self, individual: Individual, parent: Ancestor | None) -> Ancestor:
        """Decode an individual as it was in the generation of its birth."""
        candidate = Candidate(
            individual.genome, individual.gamma, individual.error, run=self.run - 1, size=0
        )
        model = model_at(self.setup, self.arm, candidate, individual.born)
        return Ancestor(individual.born, individual.operator, individual.error, model, parent)

    def ancestry(self, rank: int | None = None) -> list[Ancestor]:
        """Return each step that led to a member, or to the run's best, oldest first."""
        ancestors = []
        parent = None
        for individual in self.line_of_descent(rank):
            parent = self.ancestor(individual, parent)
            ancestors.append(parent)
        return ancestors


def _fingerprints(outputs: Floats, unit: float) -> list[bytes]:
    """Return bytes for each program's row of outputs, which are equal where the outputs are."""
    with np.errstate(all="ignore"):
        # After arcsinh, rounding is absolute for small outputs and relative for large ones.
        rounded = np.rint(np.arcsinh(outputs / unit) / _OUTPUT_RESOLUTION)
        rounded += 0.0  # this turns −0 into 0, whose bytes differ
        return [bytes(row) for row in np.nan_to_num(rounded, nan=np.inf)]


def _number_distinct(values: list[bytes]) -> Array:
    """Give each value a number from 0, in order of first appearance. Equal values share one."""
    numbers: dict[bytes, int] = {}
    return np.array([numbers.setdefault(value, len(numbers)) for value in values])
