"""Every arm has these settings, and says by its traits what its search offers.

An *arm* is one algorithm with one choice of settings. Each algorithm adds its own settings in a
subclass of `ArmSettings`, whose tag is the name that presets give as `algorithm`.

γ is the weight in a soft assignment, dst := γ·new + (1−γ)·old. With γ = 1 it is an ordinary one.
"""

from __future__ import annotations

import math
from enum import Flag, auto
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, Self

import numpy as np
from msgspec import Meta, Struct

from mwm.core.arrays import Array
from mwm.core.errors import unknown

if TYPE_CHECKING:
    from mwm.core.problems.problem import Problem

MOST_GENERATIONS = 1_000_000_000
# A fit needs at least this many rows.
FEWEST_ROWS = 3
# Linear and Cartesian GP score every program on every row, and take at most this many.
MOST_ROWS = 100_000

# These are kinds of setting, each with the range that a preset is checked against.
Share = Annotated[float, Meta(ge=0, le=1)]
Rate = Annotated[float, Meta(ge=1e-15, le=1e3)]
Functions = Annotated[tuple[str, ...], Meta(min_length=1, max_length=64)]
Population = Annotated[int, Meta(ge=2, le=10_000_000)]
Tournament = Annotated[int, Meta(ge=1, le=1000)]
Generations = Annotated[int, Meta(ge=1, le=MOST_GENERATIONS)]

_SCHEDULE_SIGNS = {"fixed": "", "rising": "↗1", "adaptive": "±"}


class Trait(Flag):
    """A trait is something that a search has or can do.

    Panes, keys, the footer, the help and the report ask for traits, and never for an algorithm.
    """

    NONE = 0
    # Its runs share nothing, so they are a sample for statistics and can go in batches.
    INDEPENDENT_RUNS = auto()
    # It keeps a front, which is the best formula of each size, and recommends one of them.
    FRONT = auto()
    # It learns how probable each choice for each gene is, in a univariate marginal distribution
    # algorithm. It has the settings `umda` and `umda_rate`, and gives `genes` and `probabilities`.
    UMDA = auto()
    # Its runs are populations, which can be observed, and which a fork can take a different way.
    POPULATION = auto()
    # Its γ is worth showing to the user, who can change it.
    GAMMA = auto()
    # It takes a typed program into its runs.
    SEEDS = auto()
    # It takes rows with gaps. Any other search gets only the complete rows.
    GAPS = auto()
    # Its programs are graphs, with a line for each node.
    GRAPH = auto()
    # It fits the constants of a model that the user states or types.
    MODELS = auto()


class ArmSettings(Struct, frozen=True, kw_only=True, tag_field="algorithm"):
    """Arms of every algorithm have these settings. A subclass overrides the methods that differ."""

    # These settings may change while the arm runs.
    steerable: ClassVar[tuple[str, ...]] = ("gamma",)
    # A listing uses these words for its soft, hard and dead lines.
    line_kinds: ClassVar[tuple[str, str, str]] = ("soft", "HARD", "dead")
    # This is the word for the way in which a user types one of the arm's programs.
    notation: ClassVar[str] = "formula"

    name: Annotated[str, Meta(min_length=1, max_length=100)]
    # An arm may have a named target of its own, in place of the experiment's.
    target: str | None = None
    # In cross-validation, this is the part of the rows that the arm never sees, from 1. Else 0.
    fold: Annotated[int, Meta(ge=0, le=100)] = 0

    gamma: Share = 1.0
    gamma_schedule: Literal["fixed", "rising", "adaptive"] = "fixed"
    # A rising γ starts at `gamma`, and reaches 1 in this generation.
    gamma_ramp: Generations = 40
    # An adaptive γ falls by a step after `gamma_patience` generations without improvement, and
    # rises by a step with each improvement. It stays between `gamma_floor` and `gamma`.
    gamma_patience: Generations = 3
    gamma_step: Share = 0.1
    gamma_floor: Share = 0.5

    def __post_init__(self) -> None:
        if not self.name.isprintable():
            raise ValueError("a name may hold only printable characters")

    # What the arm is

    @property
    def algorithm(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def traits(self) -> Trait:
        return Trait.INDEPENDENT_RUNS

    def has(self, trait: Trait) -> bool:
        return trait in self.traits

    @property
    def defined(self) -> dict[str, int]:
        """Return the operator code of each function that the preset defines, by its name."""
        return {}

    def suited_to(self, problem: Problem) -> Self:
        """Return a copy in which the settings that depend on the problem are decided."""
        return self

    # Its budget, which is the most evaluations that each run may have

    @property
    def spending(self) -> tuple[int, int] | None:
        """Return a run's evaluations in its first generation and in each later one, if fixed."""
        return None

    def spent_runs(self, figures: Array, budget: int | None) -> Array:
        """Mark the runs that another generation could take past the budget.

        Runs that share one result stop together.
        """
        generation_cost = 1
        if self.spending:
            _, generation_cost = self.spending
        most_to_go_on = max((budget or math.inf) - generation_cost, 0)
        is_spent = np.asarray(figures["evaluations"] > most_to_go_on)
        if self.has(Trait.INDEPENDENT_RUNS):
            return is_spent
        return np.full_like(is_spent, is_spent.any())

    def has_spent(self, figures: Array, budget: int | None) -> bool:
        """Tell whether the budget has ended every run that is not solved."""
        if budget is None:
            return False
        is_spent = self.spent_runs(figures, budget)
        has_ended = is_spent | figures["solved"]
        return bool(is_spent.any() and has_ended.all())

    # How it is shown

    @property
    def caption(self) -> str:
        """Return a word or two that name the algorithm and its variant."""
        return self.algorithm

    @property
    def example(self) -> str:
        """Return a program as a user would type it. VARIABLE stands for the first input."""
        return "2*VARIABLE^2 + 1"

    def gamma_text(self) -> str:
        """Return γ and its schedule as a short label."""
        return f"γ {self.gamma:.3g}{_SCHEDULE_SIGNS[self.gamma_schedule]}"

    def value_of(self, key: str) -> float | str | None:
        """Return a setting as one cell of a table, or None if this algorithm does not have it."""
        value = getattr(self, key, None)
        if isinstance(value, tuple):
            return " ".join(map(str, value))
        return value


class LoggedSettings(ArmSettings, frozen=True, kw_only=True, tag="logged"):
    """A logged arm is evolved by another program, so it cannot be steered and has no γ."""

    steerable: ClassVar[tuple[str, ...]] = ()
    line_kinds: ClassVar[tuple[str, str, str]] = ("", "", "")

    def gamma_text(self) -> str:
        return ""


def check_functions(functions: tuple[str, ...], valid: tuple[str, ...]) -> None:
    """Refuse the first of the functions' names that is not a valid one."""
    for name in functions:
        if name not in valid:
            raise unknown("function", name, valid)
