"""The settings of a linear arm. The defaults are the paper's Table 1."""

import logging
from typing import Annotated, ClassVar, Literal, Self

from msgspec import Meta, structs

from mwm.core.errors import unknown
from mwm.core.problems.problem import Problem
from mwm.core.search.evolution import EvolutionSettings
from mwm.core.search.settings import Population, Rate, Share, Tournament, Trait

Length = Annotated[int, Meta(ge=1, le=20_000)]
Number = Annotated[float, Meta(ge=-1e300, le=1e300)]
BLENDS = ("linear", "evolved", "average", "saturating")
_log = logging.getLogger(__name__)


class LinearSettings(EvolutionSettings, frozen=True, kw_only=True, tag="linear"):
    steerable: ClassVar[tuple[str, ...]] = (
        "gamma",
        "crossover_rate",
        "homologous_share",
        "point_share",
        "point_mutations",
        "tournament",
        "parsimony",
        "umda",
        "umda_rate",
    )
    notation: ClassVar[str] = "listing"

    instructions: Literal["F1", "F2", "F3", "F4", "general"] = "F2"
    registers: Annotated[int, Meta(ge=1, le=1000)] | None = None
    constants: Annotated[tuple[Number, ...], Meta(max_length=1000)] = (
        -1.0,
        0.1,
        0.5,
        1.0,
        2.0,
        3.0,
        5.0,
        10.0,
    )
    population: Population = 1000
    initial_length: Length = 50
    max_length: Length = 500
    crossover_rate: Share = 0.9
    homologous_share: Share = 0.5
    point_share: Share = 0.5
    point_mutations: Annotated[float, Meta(ge=0, le=20_000)] = 1.0
    mutation_length: Length = 500
    tournament: Tournament = 2
    replacement_tournament: Tournament = 2
    register_start: Annotated[float, Meta(ge=-1e6, le=1e6)] = 0.0
    blend: str = "linear"  # one of BLENDS, or a formula
    window: Annotated[int, Meta(ge=2, le=16)] = 3
    umda: Literal["observe", "guide"] = "observe"
    umda_rate: Rate = 1e-3
    umda_share: Annotated[float, Meta(gt=0, le=1)] = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.initial_length > self.max_length:
            raise ValueError("initial_length is above max_length")
        if self.blend.lower() in BLENDS:
            structs.force_setattr(self, "blend", self.blend.lower())
        elif self.blend.isalpha() and self.blend != "new":
            raise unknown("blend, which is no formula either:", self.blend, BLENDS)
        else:
            from mwm.core.formula.definitions import blend  # it loads Numba

            blend(self.blend, self.gamma, self.definitions)
        if self.blend == "evolved" and (self.gamma != 1 or self.gamma_schedule != "fixed"):
            raise ValueError(
                "with blend 'evolved' each instruction has its own γ; leave gamma at 1"
            )

    @property
    def traits(self) -> Trait:
        traits = super().traits | Trait.SEEDS
        return traits if self.blend == "evolved" else traits | Trait.GAMMA

    def suited_to(self, problem: Problem) -> Self:
        """The paper's instruction sets read one input."""
        inputs, usual = len(problem.inputs), LinearSettings(name=self.name)
        if inputs > 1 and self.instructions not in ("general", usual.instructions):
            _log.warning(
                "%s reads one input, so '%s' has the general set.", self.instructions, self.name
            )
        if self.instructions == "general" or inputs > 1:
            registers = self.registers or min(max(inputs, 6), 32)
            return structs.replace(self, instructions="general", registers=registers)
        for key in ("functions", "registers", "constants"):
            if getattr(self, key) != getattr(usual, key):
                _log.warning(
                    "'%s' ignores %s, unless it has instructions = general.", self.name, key
                )
        return self

    @property
    def example(self) -> str:
        general = self.instructions == "general"
        return "R1 := R1 * VARIABLE; R1 := R1 + R1" if general else "R2 := X; R1 := R1 * R2"

    @property
    def spending(self) -> tuple[int, int]:
        return self.population, self.population

    @property
    def caption(self) -> str:
        return f"linear {self.instructions}"

    def gamma_text(self) -> str:
        return "γ evolved" if self.blend == "evolved" else super().gamma_text()
