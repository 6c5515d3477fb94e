"""The settings of an arm of Cartesian GP, in which a program is a row of connected nodes.

The defaults are those of Clegg, "Combining Cartesian Genetic Programming with an Estimation of
Distribution Algorithm" (2008), for its runs with crossover and without the UMDA.

Each node has genes that choose its function and its two inputs. A gene is a real number in [0, 1),
and each of its choices owns a part of that interval. The UMDA counts how often parents make each
choice, and turns the counts into probabilities, which can set the sizes of those parts.

This file must not load Numba, since every command reads the settings when it starts.
"""

import logging
from typing import Annotated, ClassVar, Literal

from msgspec import Meta, structs

from mwm.core.search.evolution import EvolutionSettings
from mwm.core.search.settings import LineKinds, Population, Rate, Share, Spending, Tournament, Trait

_log = logging.getLogger(__name__)


class CartesianSettings(EvolutionSettings, frozen=True, kw_only=True, tag="cartesian"):
    """These are the settings of an arm of Cartesian GP."""

    # The user or a preset's schedule may change these settings while the arm runs.
    steerable: ClassVar[tuple[str, ...]] = (
        "gamma",
        "crossover_rate",
        "mutation_rate",
        "tournament",
        "parsimony",
        "umda",
        "umda_rate",
    )
    # A listing labels its lines in the words of Cartesian GP, where a dead node is "inactive".
    line_kinds: ClassVar[LineKinds] = LineKinds(soft="soft", hard="active", dead="inactive")

    nodes: Annotated[int, Meta(ge=1, le=2000)] = 10
    # A node can read this many of the nodes just before it, or by default all of them.
    levels_back: Annotated[int, Meta(ge=1, le=2000)] | None = None
    # If this is set, it is the λ of a (1+λ) strategy. The best member is then the only parent. It
    # survives, and the rest of the next population are λ mutated copies of it.
    offspring: Annotated[int, Meta(ge=1, le=100_000)] | None = None
    # The population is bred this many times in each generation that is reported.
    rounds: Annotated[int, Meta(ge=1, le=100_000)] = 1
    population: Population = 50
    elites: Annotated[int, Meta(ge=0, le=1000)] = 2  # how many of the fittest survive unchanged
    tournament: Tournament = 20  # how many members are drawn to select a parent
    crossover_rate: Share = 0.75  # the chance for each pair of offspring
    mutation_rate: Share = 0.2  # the chance for each gene

    # The UMDA always counts. This setting says what its probabilities are used for:
    # - "observe": They are only shown. All choices of a gene have equal parts of [0, 1).
    # - "guide": Offspring are bred as usual, but a choice's part is as large as its probability.
    # - "alone": Each offspring is drawn from the probabilities, without crossover and mutation.
    umda: Literal["observe", "guide", "alone"] = "observe"
    # This is the weight of one counted parent, where the even probabilities at the start weigh 1.
    # At the paper's 1e-7, the 24,000 parents of 500 generations move 0.24% of the probability.
    umda_rate: Rate = 1e-7

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.offspring:
            self._impose_one_plus_lambda(self.offspring)
        if self.elites >= self.population:
            raise ValueError("elites must be fewer than population")

    def _impose_one_plus_lambda(self, offspring: int) -> None:
        """Set what a (1+λ) strategy implies, and warn if the user has asked for something else."""
        # The strategy selects nothing. "tournament" passes only because it is the default value,
        # while any other value shows that the user expects a selection.
        if self.selection != "tournament":
            raise ValueError("with offspring the best is the parent, so there is no selection")
        defaults = CartesianSettings(name=self.name)
        implied = {
            "population": 1 + offspring,
            "elites": 1,
            "crossover_rate": 0.0,
            "tournament": defaults.tournament,  # It is unused, so any other value gets a warning.
        }
        for key, value in implied.items():
            if getattr(self, key) not in (value, getattr(defaults, key)):
                _log.warning("'%s' ignores %s, since it has offspring.", self.name, key)
            structs.force_setattr(self, key, value)  # The struct is frozen.

    @property
    def traits(self) -> Trait:
        """Add that the user can change its γ, and that its programs can be drawn as graphs."""
        return super().traits | Trait.GAMMA | Trait.GRAPH

    @property
    def spending(self) -> Spending:
        """Return how many programs a run scores in a generation. Elites keep their scores."""
        offspring = self.rounds * (self.population - self.elites)
        return Spending(first_generation=self.population, later_generation=offspring)

    @property
    def caption(self) -> str:
        return f"Cartesian (1+{self.offspring})" if self.offspring else "Cartesian"
