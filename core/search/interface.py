"""`Search` is the class that an algorithm implements.

An *arm* is one algorithm with one choice of settings, and one `Search` object holds all of its
runs. A *genome* is a program as bytes, in any encoding that the algorithm likes. A run's *champion*
is the genome of its best program. A run is *stale* if γ or the target has changed since its
programs were scored. To *seed* a run is to put a program that the user has typed into it.

The smallest algorithm, such as tests/extension/climber.py, does five things:

1. Its `__init__` makes its arrays, and enters them in `state`.
2. `advance` takes one run through one generation.
3. `champion` gives a run's best genome.
4. `program` turns a genome into a program.
5. `footprint` says how much memory a run takes.

That is enough for it to be watched, recorded, resumed and exported. Every other method is optional.
Most belong to a `Trait`, and are called only if the arm's settings declare that trait.

This file must not import Numba, so that start-up is quick.
"""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, ClassVar, Generic, NamedTuple, TypeVar, cast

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

T = TypeVar("T")
S = TypeVar("S", bound=ArmSettings)


class Gene(NamedTuple):
    """A gene is a part of a genome for which a UMDA learns the probability of each choice."""

    name: str
    choices: tuple[str, ...]


class Search(ABC, Generic[S]):
    """A search holds the runs of one arm, and takes them through the generations.

    In each generation the experiment calls `get_ready` and `prepare`. It then runs the job that
    `prepare` has returned on all of its threads at once. When they are done it calls `conclude`,
    reads the figures in `runs`, and asks for each `champion` that is new.

    The class methods need no runs, so they also serve a record that is only being read.
    """

    # If this is true, a run rests once it is solved, and the arm stops when all of them are.
    stops_when_solved: ClassVar[bool] = False
    # Raise this when `state` or `dump` changes its meaning. A checkpoint of another revision is
    # not loaded.
    revision: ClassVar[int] = 1
    # With Trait.POPULATION, these are the names of the genetic operators that births refer to.
    operators: ClassVar[tuple[str, ...]] = ()
    # With Trait.POPULATION, this tells whether an offspring can be a parent in its own generation.
    steady_state: ClassVar[bool] = False

    def __init__(self, settings: S, problem: Problem, streams: Array) -> None:
        """Make one run for each of `streams`, which are the seeds of the runs' random numbers."""
        # The arm replaces these two when the user steers it, or when the target moves.
        self.settings = settings
        self.problem = problem
        # Each run has a row of RUN, in which the search reports its figures.
        self.runs = aligned((len(streams),), RUN)
        self.runs["stream"] = streams
        # A checkpoint or a fork copies these arrays, and fills them again in place.
        self.state: dict[str, Array] = {"runs": self.runs}
        # While this is false, a generation breeds nothing. It only scores stale runs again.
        self.breeding = True
        # The budget is the most evaluations for one run. The arm ends when every run has reached
        # it, so a search whose runs evaluate at different rates must itself stop the faster runs.
        self.budget: int | None = None
        # The kernels note here how each offspring was bred, once `observe` has made room.
        self.observed = np.zeros(0, BIRTH)
        self._scratch_of_thread = threading.local()

    @classmethod
    @abstractmethod
    def footprint(cls, settings: S, problem: Problem) -> int:
        """Return the bytes that one run takes. Raise a UserError for a problem it cannot take."""

    # Running a generation

    def advance(self, run: int, generation: int) -> None:
        """Take one run through a generation. Fill in its figures and `new_champion` in `runs`.

        Other threads advance other runs meanwhile. Generations count from 1.
        """
        raise NotImplementedError

    def prepare(self, generation: int) -> Callable[[Array], None]:
        """Return the job that every thread runs in this generation.

        The job here calls `advance` for each run. A search with kernels returns its own job
        instead, and needs no `advance`. Such a job gets a counter that the threads share, and takes
        the numbers of runs from it with `jit.claim` until none is left.
        """
        has_work = generation > 0 and self.breeding  # Only `warm_up` asks for generation 0.
        # The threads share this iterator, so each run goes to exactly one of them.
        waiting_runs = iter(range(len(self.runs) if has_work else 0))

        def job(counter: Array) -> None:
            for run in waiting_runs:
                self.advance(run, generation)
                self.runs["stale"][run] = False

        return job

    def scratch(self, make: Callable[[], T]) -> T:
        """Return the calling thread's working memory, which `make` creates on its first call."""
        if not hasattr(self._scratch_of_thread, "value"):
            self._scratch_of_thread.value = make()
        return cast(T, self._scratch_of_thread.value)

    def conclude(self) -> tuple[Candidate, tuple[Candidate, ...]] | None:
        """Finish a generation, after all threads are done.

        With Trait.FRONT, return the recommended formula and the whole front, which includes it.
        """
        return None

    @abstractmethod
    def champion(self, run: int) -> bytes:
        """Return the genome of a run's best program."""

    # Keeping compilation out of the search's time

    def warm_up(self) -> None:
        """Call every kernel with nothing to do, so that it is compiled before the search starts."""
        job = self.prepare(generation=0)
        exhausted_counter = np.array([len(self.runs)])
        job(exhausted_counter)
        self.probabilities()

    def get_ready(self, generation: int) -> None:
        """Do what a generation needs and what must not count as search time, such as compiling."""

    # Saving what is not an array of `state`

    def dump(self) -> bytes:
        """Return whatever a checkpoint or a fork needs besides the arrays of `state`."""
        return b""

    def restore(self, notes: bytes) -> None:
        """Take up what `dump` has returned. The arrays of `state` are already filled in."""

    # Reading genomes and typed programs

    @classmethod
    @abstractmethod
    def program(cls, settings: S, problem: Problem, genome: bytes, gamma: float) -> Program:
        """Return the program of a genome. Records keep genomes, so old ones must stay readable."""

    @classmethod
    def programs(
        cls, settings: S, problem: Problem, genomes: Sequence[bytes], gamma: float
    ) -> Programs:
        """Return the code of many genomes as one batch, which can be run but not shown.

        A search with many runs should override this with something faster.
        """
        from mwm.core.machine.program import batch_of

        return batch_of([cls.program(settings, problem, genome, gamma) for genome in genomes])

    @classmethod
    def typed(cls, settings: S, problem: Problem, text: str) -> Program:
        """Return the program that a user has typed. By default the text is read as a formula."""
        from mwm.core.formula.expression import to_program
        from mwm.core.formula.parser import parse

        defined_functions = settings.defined if settings else None
        formula = parse(text, problem.variables, defined_functions)
        return to_program(formula, problem.variables)

    # With Trait.SEEDS

    def inject(self, text: str) -> None:
        """Put a program that the user has typed into every run, or raise a UserError."""
        raise UserError(f"A {self.settings.algorithm} arm cannot be seeded.")

    @classmethod
    def takes_as_seed(cls, text: str) -> bool:
        """Tell whether a typed program is in the notation that `inject` reads."""
        return True

    # With Trait.POPULATION. A run is observed by working it out again in a search of its own.

    def observe(self) -> None:
        """Note every birth of the only run from now on. This is called before `prepare`."""
        raise NotImplementedError

    def births(self) -> tuple[Array, list[bytes]]:
        """Return the rows of BIRTH of the last generation that bred, and the offspring's genomes.

        Both are in the order of birth.
        """
        raise NotImplementedError

    def population(self) -> Members:
        """Return the present members of the first run's population."""
        raise NotImplementedError

    # With Trait.UMDA

    def probabilities(self) -> Floats | None:
        """Return the probability of each choice, averaged over the runs, with a row for each gene.

        A search without a UMDA is asked too, and returns None.
        """
        return None

    @classmethod
    def genes(cls, settings: S, problem: Problem, numbers: int) -> list[Gene]:
        """Return the genes that the rows of `probabilities` stand for.

        `numbers` is how many probabilities the snapshot at hand holds in all.
        """
        return []

    @classmethod
    def choices(cls, settings: S, problem: Problem, genome: bytes, gamma: float) -> dict[int, int]:
        """Return the choices that a genome makes in the genes that affect its output.

        A key is an index into `genes`, and its value is an index into that gene's `choices`.
        """
        return {}

    # With Trait.MODELS

    def take_models(self, models: Sequence[Form], shared: Sequence[str] | None) -> None:
        """Take the user's models, to fit them and keep them on the front.

        `shared` names the constants that all groups of rows share, if the user has said so. Any
        other search is called too, without models.
        """

    @classmethod
    def fit_result(cls, problem: Problem, candidate: Candidate) -> FitResult | None:
        """Return what the fit of a candidate's constants has learned, or None if it had none."""
        return None

    # With Trait.FRONT

    def start_from(self, front: tuple[Candidate, ...]) -> None:
        """Take up the formulas of an earlier search, before the first generation of this one."""
