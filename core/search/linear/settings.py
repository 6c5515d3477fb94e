"""The settings of an arm of linear GP, in which a program is a list of instructions on registers.

The defaults are those of Table 1 in the paper, which is McPhee and Poli, "Memory with Memory: Soft
Assignment in Genetic Programming" (2008). Each gene is one instruction of the arm's instruction
set. The paper's sets F1 to F4 read one input, and the general set reads any number. A blend is the
rule by which an assignment mixes the new value with the register's old one.

This file must not load Numba, since every command reads the settings when it starts.
"""

import logging
from typing import Annotated, ClassVar, Literal, Self

from msgspec import Meta, structs

from mwm.core.errors import unknown
from mwm.core.problems.problem import Problem
from mwm.core.search.evolution import EvolutionSettings
from mwm.core.search.settings import Population, Rate, Share, Spending, Tournament, Trait

Length = Annotated[int, Meta(ge=1, le=20_000)]
Number = Annotated[float, Meta(ge=-1e300, le=1e300)]
Constants = Annotated[tuple[Number, ...], Meta(max_length=1000)]

# These are the built-in ways to mix a new value with an old one, which `registers.py` explains.
BLENDS = ("linear", "evolved", "average", "saturating")
# The paper's programs have this many registers.
PAPER_REGISTERS = 6
# By default the general set has a register for each input, from PAPER_REGISTERS up to this many.
_MOST_DEFAULT_REGISTERS = 32
_GENERAL_SET_KEYS = ("functions", "registers", "constants")

_log = logging.getLogger(__name__)


class LinearSettings(EvolutionSettings, frozen=True, kw_only=True, tag="linear"):
    """These are the settings of an arm of linear GP."""

    # The user or a preset's schedule may change these settings while the arm runs.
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
    # Prompts use this word for a typed program, such as `R2 := X; R1 := R1 * R2`.
    notation: ClassVar[str] = "listing"

    # F1 to F4 are the paper's sets. Only the general set uses `registers` and `constants`.
    instructions: Literal["F1", "F2", "F3", "F4", "general"] = "F2"
    registers: Annotated[int, Meta(ge=1, le=1000)] | None = None
    constants: Constants = (-1.0, 0.1, 0.5, 1.0, 2.0, 3.0, 5.0, 10.0)

    population: Population = 1000
    initial_length: Length = 50  # the longest program of the first generation
    max_length: Length = 500

    crossover_rate: Share = 0.9  # the other offspring come from mutation
    homologous_share: Share = 0.5  # the share of crossovers that keep the parent's length
    point_share: Share = 0.5  # the share of mutations that change single genes, and not the tail
    point_mutations: Annotated[float, Meta(ge=0, le=20_000)] = 1.0  # genes changed, on average
    mutation_length: Length = 500  # the longest new tail
    tournament: Tournament = 2  # how many members are drawn to select a parent
    replacement_tournament: Tournament = 2  # how many are drawn to select the one that is replaced

    register_start: Annotated[float, Meta(ge=-1e6, le=1e6)] = 0.0  # unless it starts as an input
    blend: str = "linear"  # one of BLENDS, or a formula
    window: Annotated[int, Meta(ge=2, le=16)] = 3  # how many values the blend `average` takes

    # The UMDA always counts instructions. If it guides, mutation draws from what it has learned.
    umda: Literal["observe", "guide"] = "observe"
    # This is the weight of one counted program, where the even probabilities at the start weigh 1.
    umda_rate: Rate = 1e-3
    # In each generation the UMDA counts this share of the population, from the least error up.
    umda_share: Annotated[float, Meta(gt=0, le=1)] = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.initial_length > self.max_length:
            raise ValueError("initial_length is above max_length")
        if self.blend.lower() in BLENDS:
            structs.force_setattr(self, "blend", self.blend.lower())
        else:
            self._check_blend_formula()
        if self.blend == "evolved" and (self.gamma != 1 or self.gamma_schedule != "fixed"):
            raise ValueError(
                "with blend 'evolved' each instruction has its own γ; leave gamma at 1"
            )

    def _check_blend_formula(self) -> None:
        # The only single word that is a valid formula is `new`. Any other is a misspelt blend.
        if self.blend.isalpha() and self.blend != "new":
            raise unknown("blend, which is no formula either:", self.blend, BLENDS)
        from mwm.core.formula.definitions import blend  # This is late because it loads Numba.

        blend(self.blend, self.gamma, self.definitions)

    @property
    def traits(self) -> Trait:
        traits = super().traits | Trait.SEEDS
        if self.blend == "evolved":  # Each gene has its own γ, so the arm has none to steer.
            return traits
        return traits | Trait.GAMMA

    def suited_to(self, problem: Problem) -> Self:
        """Take the general set if the problem has several inputs, which no paper's set can read.

        Warn of whatever the user has set that therefore has no effect.
        """
        inputs = len(problem.inputs)
        defaults = LinearSettings(name=self.name)
        if inputs <= 1 and self.instructions != "general":
            for key in _GENERAL_SET_KEYS:
                if getattr(self, key) != getattr(defaults, key):
                    _log.warning(
                        "'%s' ignores %s, unless it has instructions = general.", self.name, key
                    )
            return self
        if self.instructions not in ("general", defaults.instructions):
            _log.warning(
                "%s reads one input, so '%s' has the general set.", self.instructions, self.name
            )
        default_registers = min(max(inputs, PAPER_REGISTERS), _MOST_DEFAULT_REGISTERS)
        registers = self.registers or default_registers
        return structs.replace(self, instructions="general", registers=registers)

    @property
    def example(self) -> str:
        if self.instructions == "general":
            return "R1 := R1 * VARIABLE; R1 := R1 + R1"
        return "R2 := X; R1 := R1 * R2"

    @property
    def spending(self) -> Spending:
        """Return how many programs a run scores in a generation."""
        return Spending(first_generation=self.population, later_generation=self.population)

    @property
    def caption(self) -> str:
        return f"linear {self.instructions}"

    def gamma_text(self) -> str:
        return "γ evolved" if self.blend == "evolved" else super().gamma_text()
