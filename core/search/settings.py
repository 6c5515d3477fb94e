"""Every arm has these settings, and says by its traits what its search offers.

An *arm* is one algorithm with one choice of settings. Each algorithm adds its own settings in a
subclass of `ArmSettings`. The library msgspec decodes a preset into these classes, and checks the
ranges that `Meta` gives. A subclass's tag is the name that presets give as `algorithm`.

γ is the weight in a soft assignment, dst := γ·new + (1−γ)·old. With γ = 1 it is an ordinary one.
"""

from __future__ import annotations

import math
from enum import Flag, auto
from typing import TYPE_CHECKING, Annotated, ClassVar, Literal, NamedTuple, Self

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
    # Its runs are populations. Their births can be observed, and a fork can go on from them.
    POPULATION = auto()
    # Its γ is worth showing to the user, who can change it.
    GAMMA = auto()
    # It can be seeded, which puts a program that the user has typed into each run.
    SEEDS = auto()
    # It takes rows with missing values. Any other search gets only the complete rows.
    GAPS = auto()
    # Its programs are graphs, with a line for each node.
    GRAPH = auto()
    # It fits the constants of a model that the user states or types.
    MODELS = auto()


class LineKinds(NamedTuple):
    """These are the words with which the monitor labels the lines of a program's listing."""

    soft: str  # for a line that blends its new value with an old one
    hard: str  # for a line that overwrites its register
    dead: str  # for a line that the result does not depend on


class Spending(NamedTuple):
    """This is how many programs one run scores in a generation. Each is one evaluation."""

    first_generation: int
    later_generation: int


class ArmSettings(Struct, frozen=True, kw_only=True, tag_field="algorithm"):
    """Arms of every algorithm have these settings. A subclass overrides the methods that differ."""

    # The user or a preset's schedule may change these settings while the arm runs.
    steerable: ClassVar[tuple[str, ...]] = ("gamma",)
    line_kinds: ClassVar[LineKinds] = LineKinds(soft="soft", hard="HARD", dead="dead")
    # Prompts use this word for a typed program of the arm: "formula" or "listing".
    notation: ClassVar[str] = "formula"

    name: Annotated[str, Meta(min_length=1, max_length=100)]
    # An arm may have a named target of its own, in place of the experiment's.
    target: str | None = None
    # In cross-validation, the arm never sees the fold with this number, from 1. Otherwise it is 0.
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
    def spending(self) -> Spending | None:
        """Return what a run spends in a generation, or None if that varies."""
        return None

    def spent_runs(self, figures: Array, budget: int | None) -> Array:
        """Tell for each run whether it is spent: another generation could take it past the budget.

        `figures` has a row for each run. Runs that share one result are all spent once any is.
        """
        generation_cost = self.spending.later_generation if self.spending else 1
        last_affordable_start = max((budget or math.inf) - generation_cost, 0)
        is_spent = np.asarray(figures["evaluations"] > last_affordable_start)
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
    # Its programs are formulas, so a listing's lines get no labels.
    line_kinds: ClassVar[LineKinds] = LineKinds(soft="", hard="", dead="")

    def gamma_text(self) -> str:
        return ""


def check_functions(functions: tuple[str, ...], valid: tuple[str, ...]) -> None:
    """Raise a UserError for the first name in `functions` that is not in `valid`."""
    for name in functions:
        if name not in valid:
            raise unknown("function", name, valid)
