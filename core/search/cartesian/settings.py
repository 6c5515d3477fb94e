"""The settings of a Cartesian arm. The defaults are the paper's, with crossover and no UMDA."""

import logging
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, structs

from mwm.core.search.evolution import EvolutionSettings
from mwm.core.search.settings import Population, Rate, Share, Tournament, Trait

_log = logging.getLogger(__name__)


class CartesianSettings(EvolutionSettings, frozen=True, kw_only=True, tag="cartesian"):
    steerable: ClassVar[tuple[str, ...]] = (
        "gamma",
        "crossover_rate",
        "mutation_rate",
        "tournament",
        "parsimony",
        "umda",
        "umda_rate",
    )
    line_kinds: ClassVar[tuple[str, str, str]] = ("soft", "active", "inactive")

    nodes: Annotated[int, Meta(ge=1, le=2000)] = 10
    levels_back: Annotated[int, Meta(ge=1, le=2000)] | None = None
    # The λ of a (1+λ) strategy, and how many times a generation is bred before it is reported.
    offspring: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    rounds: Annotated[int, Meta(ge=1, le=100_000)] = 1
    population: Population = 50
    elites: Annotated[int, Meta(ge=0, le=1000)] = 2
    tournament: Tournament = 20
    crossover_rate: Share = 0.75
    mutation_rate: Share = 0.2
    umda: Literal["observe", "guide", "alone"] = "observe"
    umda_rate: Rate = 1e-7

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.offspring:
            if self.selection != "tournament":
                raise ValueError("with offspring the best is the parent, so there is no selection")
            usual = CartesianSettings(name=self.name)
            own = {"population": 1 + self.offspring, "elites": 1, "crossover_rate": 0.0}
            for key, value in (own | {"tournament": usual.tournament}).items():
                if getattr(self, key) not in (value, getattr(usual, key)):
                    _log.warning("'%s' ignores %s, since it has offspring.", self.name, key)
                structs.force_setattr(self, key, value)
        if self.elites >= self.population:
            raise ValueError("elites must be fewer than population")

    @property
    def traits(self) -> Trait:
        return super().traits | Trait.GAMMA | Trait.GRAPH

    @property
    def spending(self) -> tuple[int, int]:
        return self.population, self.rounds * (self.population - self.elites)

    @property
    def caption(self) -> str:
        return f"Cartesian (1+{self.offspring})" if self.offspring else "Cartesian"
