"""The settings of a Cartesian arm. The defaults are the paper's, with crossover and no UMDA."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from mwm.core.machine.operators import ORDINARY
from mwm.core.search.interface import (
    ArmSettings,
    Division,
    Functions,
    Population,
    Rate,
    Share,
    Tournament,
    Trait,
    check_functions,
)


class CartesianSettings(ArmSettings, frozen=True, kw_only=True, tag="cartesian"):
    steerable: ClassVar[tuple[str, ...]] = (
        "gamma",
        "crossover_rate",
        "mutation_rate",
        "tournament",
        "umda",
        "umda_rate",
    )
    line_kinds: ClassVar[tuple[str, str, str]] = ("soft", "active", "inactive")

    nodes: Annotated[int, Meta(ge=1, le=2000)] = 10
    functions: Functions = ("add", "sub", "mul", "pdiv")
    division: Division = "absolute"
    population: Population = 50
    elites: Annotated[int, Meta(ge=0, le=1000)] = 2
    tournament: Tournament = 20
    crossover_rate: Share = 0.75
    mutation_rate: Share = 0.2
    umda: Literal["observe", "guide", "alone"] = "observe"
    umda_rate: Rate = 1e-7

    def __post_init__(self) -> None:
        super().__post_init__()
        check_functions(self.functions, (*ORDINARY, "pdiv", "pdiv_literal", "smooth_div"))
        if self.elites >= self.population:
            raise ValueError("elites must be fewer than population")

    @property
    def traits(self) -> Trait:
        return Trait.INDEPENDENT_RUNS | Trait.POPULATION | Trait.UMDA | Trait.GAMMA | Trait.GRAPH

    @property
    def spending(self) -> tuple[int, int]:
        return self.population, self.population - self.elites

    @property
    def caption(self) -> str:
        return "Cartesian"
