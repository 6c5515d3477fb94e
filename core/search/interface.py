"""What an algorithm must provide. This file stays free of Numba, so that start-up is quick."""

from __future__ import annotations

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from enum import Flag, auto
from typing import (
    TYPE_CHECKING,
    Annotated,
    ClassVar,
    Generic,
    Literal,
    NamedTuple,
    Self,
    TypeVar,
    cast,
)

import numpy as np
from msgspec import Meta, Struct

from mwm.core.arrays import Array, Floats, aligned
from mwm.core.errors import UserError, unknown

if TYPE_CHECKING:
    from mwm.core.machine.equation import Equation
    from mwm.core.machine.evaluator import Programs
    from mwm.core.machine.program import Program
    from mwm.core.problems.problem import Problem

Share = Annotated[float, Meta(ge=0, le=1)]
Rate = Annotated[float, Meta(ge=1e-15, le=1e3)]
Functions = Annotated[tuple[str, ...], Meta(min_length=1, max_length=64)]
Population = Annotated[int, Meta(ge=2, le=10_000_000)]
Tournament = Annotated[int, Meta(ge=1, le=1000)]
MOST_GENERATIONS = 1_000_000_000
Generations = Annotated[int, Meta(ge=1, le=MOST_GENERATIONS)]

# The fewest rows that a fit takes, and the most that the papers' algorithms do.
FEWEST_ROWS, MOST_ROWS = 3, 100_000

# Formulas whose descriptions differ by fewer nats cannot be told apart.
RIVALRY = 3.0
# A formula is exact if its relative error is under this.
EXACT_ERROR = 1e-11

# What a run reports each generation: the columns of the log. Records hold these rows as they are,
# so a new column goes at the end.
FIGURES = np.dtype(
    [
        ("evaluations", "<i8"),
        ("gamma", "<f8"),
        ("best", "<f8"),
        ("median", "<f8"),
        ("mean_length", "<f8"),
        ("solved_after", "<i8"),  # evaluations when it became solved, or 0 if it is not
        ("best_length", "<i4"),
        ("improved", "?"),
        ("solved", "?"),
    ]
)
_RUN = np.dtype(
    [
        *FIGURES.descr,
        ("stale", "?"),  # γ or the target has changed since the population was scored
        ("new_champion", "?"),  # in this generation
        ("stream", "<u8"),
        ("stalled", "<i8"),
    ]
)
# Two cache lines each, or threads would fight over their neighbours' random streams.
RUN = np.dtype({"names": _RUN.names, "formats": [f[1] for f in _RUN.descr], "itemsize": 128})  # type: ignore[call-overload]


# How a member of a population came about. Only an observed search keeps these.
BIRTH = np.dtype(
    [(name, "i4") for name in ("member", "parent", "operator", "length")]
    + [("error", "f8"), ("parent_error", "f8")]
)
# In place of an operator: the member is its parent, which has moved.
SURVIVOR = -1


class Members(NamedTuple):
    genomes: list[bytes]
    errors: Floats
    lengths: Array


class Trait(Flag):
    """What a search has. Panes, keys, the footer, the help and the report follow from it."""

    NONE = 0
    # Its runs share nothing, so they are a sample for statistics and can go in batches.
    INDEPENDENT_RUNS = auto()
    # It keeps the best formula of each size, and recommends one.
    FRONT = auto()
    # It has the settings `umda` and `umda_rate`, and gives `probabilities` for its `genes`.
    UMDA = auto()
    # Its runs are populations, which can be observed, and which a fork can take a different way.
    POPULATION = auto()
    GAMMA = auto()
    # It takes a typed program into its runs.
    SEEDS = auto()
    # It takes rows with gaps. Any other search gets only the complete rows.
    GAPS = auto()
    # Its programs are graphs, with a line for each node.
    GRAPH = auto()


class ArmSettings(Struct, frozen=True, kw_only=True, tag_field="algorithm"):
    """The settings that arms of every algorithm have."""

    # Settings that may change while the arm runs.
    steerable: ClassVar[tuple[str, ...]] = ("gamma",)
    # What a listing calls its soft, hard and dead lines.
    line_kinds: ClassVar[tuple[str, str, str]] = ("soft", "HARD", "dead")
    notation: ClassVar[str] = "formula"

    name: Annotated[str, Meta(min_length=1, max_length=100)]
    target: str | None = None
    fold: Annotated[int, Meta(ge=0, le=100)] = (
        0  # if not 0, the part of the rows that it never sees
    )
    gamma: Share = 1.0
    gamma_schedule: Literal["fixed", "rising", "adaptive"] = "fixed"
    gamma_ramp: Generations = 40
    gamma_patience: Generations = 3
    gamma_step: Share = 0.1
    gamma_floor: Share = 0.5

    def __post_init__(self) -> None:
        if not self.name.isprintable():
            raise ValueError("a name may hold only printable characters")

    @property
    def algorithm(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def traits(self) -> Trait:
        return Trait.INDEPENDENT_RUNS

    @property
    def example(self) -> str:
        """A program as a user would type it. VARIABLE stands for the first input."""
        return "2*VARIABLE^2 + 1"

    @property
    def defined(self) -> dict[str, int]:
        """The codes of the functions that the preset defines."""
        return {}

    def suited_to(self, problem: Problem) -> Self:
        """With whatever was left open, or cannot be, on this problem."""
        return self

    def value_of(self, key: str) -> float | str | None:
        """A setting, as a table has it."""
        value = getattr(self, key, None)
        return " ".join(map(str, value)) if isinstance(value, tuple) else value

    def has(self, trait: Trait) -> bool:
        return trait in self.traits

    @property
    def spending(self) -> tuple[int, int] | None:
        """A run's evaluations in its first generation and in each later one, if they are fixed."""
        return None

    def spent_runs(self, figures: Array, budget: int | None) -> Array:
        """Those that another generation could take past the budget. A front's stop together."""
        more = self.spending[1] if self.spending else 1
        spent = figures["evaluations"] > max((budget or math.inf) - more, 0)
        return np.asarray(spent if self.has(Trait.INDEPENDENT_RUNS) else spent | spent.any())

    def has_spent(self, figures: Array, budget: int | None) -> bool:
        """Whether the budget has ended every run that is not solved."""
        if budget is None:
            return False
        spent = self.spent_runs(figures, budget)
        return bool(spent.any() and (spent | figures["solved"]).all())

    @property
    def caption(self) -> str:
        return self.algorithm

    def gamma_text(self) -> str:
        return (
            f"γ {self.gamma:.3g}"
            + {"fixed": "", "rising": "↗1", "adaptive": "±"}[self.gamma_schedule]
        )


class LoggedSettings(ArmSettings, frozen=True, kw_only=True, tag="logged"):
    steerable: ClassVar[tuple[str, ...]] = ()
    line_kinds: ClassVar[tuple[str, str, str]] = ("", "", "")

    def gamma_text(self) -> str:
        return ""


def check_functions(functions: tuple[str, ...], valid: tuple[str, ...]) -> None:
    for name in functions:
        if name not in valid:
            raise unknown("function", name, valid)


class Candidate(Struct, frozen=True, array_like=True):
    """A program that a run found. Records keep it, so its search must always read its genome."""

    genome: bytes
    gamma: float
    error: float
    run: int
    size: int
    held_out: float | None = None
    # If its search chooses among losses: the one that it is fitted under, and its description
    # length in nats. All errors on a front are in the loss of the recommended formula.
    loss: str | None = None
    length: float | None = None
    shrunk: bool = False  # its coefficients are those of ridge regression
    stated: int = 0  # for a user's own model, which one it is, from 1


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

    def pin(self, models: Sequence[str], shared: Sequence[str] | None) -> None:
        """With Trait.FRONT: the user's own models, and the constants that their groups share."""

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
    def equation(cls, problem: Problem, genome: bytes) -> Equation | None:
        """If the program's constants were fitted: the formula with those named."""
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
        from mwm.core.machine.expression import to_program
        from mwm.core.machine.parser import parse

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
