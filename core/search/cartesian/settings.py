"""The settings of a Cartesian arm. The defaults are the paper's, with crossover and no UMDA.

This file must not load Numba, since every command reads the settings when it starts.
"""

import logging
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, structs

from mwm.core.search.evolution import EvolutionSettings
from mwm.core.search.settings import Population, Rate, Share, Tournament, Trait

_log = logging.getLogger(__name__)


class CartesianSettings(EvolutionSettings, frozen=True, kw_only=True, tag="cartesian"):
    """These are the settings of an arm of Cartesian GP."""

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
    # A node can read this many of the nodes just before it, or by default all of them.
    levels_back: Annotated[int, Meta(ge=1, le=2000)] | None = None
    # This is the λ of a (1+λ) strategy, in which the best member has λ mutated offspring.
    offspring: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    # The population is bred this many times in each generation that is reported.
    rounds: Annotated[int, Meta(ge=1, le=100_000)] = 1
    population: Population = 50
    elites: Annotated[int, Meta(ge=0, le=1000)] = 2  # how many of the fittest survive unchanged
    tournament: Tournament = 20  # how many members are drawn to select a parent
    crossover_rate: Share = 0.75  # the chance for each pair of offspring
    mutation_rate: Share = 0.2  # the chance for each gene
    # The UMDA always counts the parents' choices. If it guides, genes are decoded by what it has
    # learned. If it is alone, offspring are sampled from it, without crossover and mutation.
    umda: Literal["observe", "guide", "alone"] = "observe"
    umda_rate: Rate = 1e-7

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.offspring:
            self._impose_one_plus_lambda(self.offspring)
        if self.elites >= self.population:
            raise ValueError("elites must be fewer than population")

    def _impose_one_plus_lambda(self, offspring: int) -> None:
        """Set what a (1+λ) strategy implies, and warn if the user has asked for something else."""
        if self.selection != "tournament":
            raise ValueError("with offspring the best is the parent, so there is no selection")
        defaults = CartesianSettings(name=self.name)
        implied = {
            "population": 1 + offspring,
            "elites": 1,
            "crossover_rate": 0.0,
            "tournament": defaults.tournament,  # No tournament is held.
        }
        for key, value in implied.items():
            if getattr(self, key) not in (value, getattr(defaults, key)):
                _log.warning("'%s' ignores %s, since it has offspring.", self.name, key)
            structs.force_setattr(self, key, value)

    @property
    def traits(self) -> Trait:
        return super().traits | Trait.GAMMA | Trait.GRAPH

    @property
    def spending(self) -> tuple[int, int]:
        """Give the evaluations of the first generation and of each later one. Elites cost none."""
        return self.population, self.rounds * (self.population - self.elites)

    @property
    def caption(self) -> str:
        return f"Cartesian (1+{self.offspring})" if self.offspring else "Cartesian"
