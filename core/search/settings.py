"""The settings that every arm has, and the traits by which a search says what it offers."""

from __future__ import annotations

import math
from enum import Flag, auto
from typing import (
    TYPE_CHECKING,
    Annotated,
    ClassVar,
    Literal,
    Self,
)

import numpy as np
from msgspec import Meta, Struct

from mwm.core.arrays import Array
from mwm.core.errors import unknown

if TYPE_CHECKING:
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
    # It fits the constants of a model that the user states or types.
    MODELS = auto()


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
