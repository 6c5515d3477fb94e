"""What an algorithm must provide. This file stays free of Numba, so that start-up is quick."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import (
    TYPE_CHECKING,
    ClassVar,
    Generic,
    NamedTuple,
    TypeVar,
    cast,
)

import numpy as np

from mwm.core.arrays import Array, Floats, aligned
from mwm.core.errors import UserError
from mwm.core.search.results import BIRTH, RUN, Candidate, Members
from mwm.core.search.settings import ArmSettings

if TYPE_CHECKING:
    from mwm.core.fitting.result import FitResult
    from mwm.core.formula.form import Form
    from mwm.core.machine.evaluator import Programs
    from mwm.core.machine.program import Program
    from mwm.core.problems.problem import Problem


class Gene(NamedTuple):
    """One distribution of a UMDA."""

    name: str
    choices: tuple[str, ...]


T = TypeVar("T")
S = TypeVar("S", bound=ArmSettings)


class Search(ABC, Generic[S]):
    """The runs of one arm. Each generation calls `prepare`, then its result on every thread."""

    stops_when_solved: ClassVar[bool] = False
    # Raise this when `state` changes its meaning. A checkpoint of another revision is not loaded.
    revision: ClassVar[int] = 1
    # With Trait.POPULATION: the names of its genetic operators, and whether an offspring can be a
    # parent in the generation of its birth.
    operators: ClassVar[tuple[str, ...]] = ()
    steady_state: ClassVar[bool] = False

    def __init__(self, settings: S, problem: Problem, streams: Array) -> None:
        self.settings, self.problem = settings, problem
        self.runs = aligned((len(streams),), RUN)
        self.runs["stream"] = streams
        # Everything that a checkpoint needs; the rest can be derived.
        self.state: dict[str, Array] = {"runs": self.runs}
        # If this is off, a generation does no more than score a stale population again.
        self.breeding = True
        # A search whose runs spend at different rates must itself keep each within this.
        self.budget: int | None = None
        # Its kernels fill these in for a single run, once `observe` has made room.
        self.observed = np.zeros(0, BIRTH)
        self._scratch_of_thread = threading.local()

    def scratch(self, make: Callable[[], T]) -> T:
        """Working memory, made once for each thread."""
        if not hasattr(self._scratch_of_thread, "value"):
            self._scratch_of_thread.value = make()
        return cast(T, self._scratch_of_thread.value)

    def advance(self, run: int, generation: int) -> None:
        """Take one run through a generation, and fill in its FIGURES and `new_champion`."""
        raise NotImplementedError

    def prepare(self, generation: int) -> Callable[[Array], None]:
        """A job that advances runs until the shared counter that it is given has none left.

        A search with kernels gives its own job, and needs no `advance`.
        """
        waiting = iter(range(len(self.runs) if generation and self.breeding else 0))

        def job(_: Array) -> None:
            for run in waiting:
                self.advance(run, generation)
                self.runs["stale"][run] = False

        return job

    @abstractmethod
    def champion(self, run: int) -> bytes:
        """The genome of the run's best program."""

    def warm_up(self) -> None:
        """Call every kernel with nothing to do."""
        self.prepare(0)(np.array([len(self.runs)]))
        self.probabilities()

    def get_ready(self, generation: int) -> None:
        """Do what a generation needs and what must not count as search time, such as compiling."""

    def conclude(self) -> tuple[Candidate, tuple[Candidate, ...]] | None:
        """After the threads: a recommended program and its front, if the algorithm keeps one."""
        return None

    def probabilities(self) -> Floats | None:
        """The UMDA's mean over the runs, a row for each gene."""
        return None

    def observe(self) -> None:
        """With Trait.POPULATION and one run, before `prepare`: note each birth from now on."""
        raise NotImplementedError

    def births(self) -> tuple[Array, list[bytes]]:
        """Those of the last generation that was bred, in order, and their genomes."""
        raise NotImplementedError

    def population(self) -> Members:
        """Of the first run."""
        raise NotImplementedError

    def inject(self, text: str) -> None:
        """Put a program that the user typed into every run."""
        raise UserError(f"A {self.settings.algorithm} arm cannot be seeded.")

    def pin(self, models: Sequence[Form], shared: Sequence[str] | None) -> None:
        """With Trait.MODELS: take the user's models, and the constants that groups share."""

    def start_from(self, front: tuple[Candidate, ...]) -> None:
        """With Trait.FRONT: take up an earlier search's formulas, before the first generation."""

    def dump(self) -> bytes:
        """What a checkpoint needs besides the arrays of `state`."""
        return b""

    def restore(self, notes: bytes) -> None:
        """Take up what `dump` gave."""

    @classmethod
    @abstractmethod
    def footprint(cls, settings: S, problem: Problem) -> int:
        """Bytes for each run. Refuses a problem that the algorithm cannot take."""

    @classmethod
    @abstractmethod
    def program(cls, settings: S, problem: Problem, genome: bytes, gamma: float) -> Program: ...

    @classmethod
    def fit_result(cls, problem: Problem, candidate: Candidate) -> FitResult | None:
        """If the candidate's constants were fitted, give what that fit has learned."""
        return None

    @classmethod
    def programs(
        cls, settings: S, problem: Problem, genomes: Sequence[bytes], gamma: float
    ) -> Programs:
        """Many at once, only to be run. A search with many runs should do this faster."""
        from mwm.core.machine.program import together

        return together([cls.program(settings, problem, each, gamma) for each in genomes])

    @classmethod
    def takes_as_seed(cls, text: str) -> bool:
        """With Trait.SEEDS: whether a typed program is in the notation that `inject` reads."""
        return True

    @classmethod
    def typed(cls, settings: S, problem: Problem, text: str) -> Program:
        """The program that a user typed."""
        from mwm.core.formula.expression import to_program
        from mwm.core.formula.parser import parse

        return to_program(
            parse(text, problem.variables, settings.defined if settings else None),
            problem.variables,
        )

    @classmethod
    def genes(cls, settings: S, problem: Problem, numbers: int) -> list[Gene]:
        """Those whose probabilities a snapshot has, in so many `numbers`."""
        return []

    @classmethod
    def choices(cls, settings: S, problem: Problem, genome: bytes, gamma: float) -> dict[int, int]:
        """For each gene that is active in a program, its choice."""
        return {}
