"""The settings of a linear arm. The defaults are the paper's Table 1."""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta

from mwm.core.search.interface import (
    ArmSettings,
    Division,
    Population,
    Rate,
    Share,
    Tournament,
    Trait,
)

Length = Annotated[int, Meta(ge=1, le=20_000)]


class LinearSettings(ArmSettings, frozen=True, kw_only=True, tag="linear"):
    steerable: ClassVar[tuple[str, ...]] = (
        "gamma",
        "crossover_rate",
        "homologous_share",
        "point_share",
        "point_mutations",
        "tournament",
        "umda",
        "umda_rate",
    )
    example: ClassVar[str] = "R2 := X; R1 := R1 * R2"
    notation: ClassVar[str] = "listing"

    instructions: Literal["F1", "F2", "F3", "F4"] = "F2"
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
    division: Division = "absolute"
    register_start: Annotated[float, Meta(ge=-1e6, le=1e6)] = 0.0
    blend: Literal["linear", "evolved", "average", "saturating"] = "linear"
    window: Annotated[int, Meta(ge=2, le=16)] = 3
    umda: Literal["observe", "guide"] = "observe"
    umda_rate: Rate = 1e-3
    umda_share: Annotated[float, Meta(gt=0, le=1)] = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.initial_length > self.max_length:
            raise ValueError("initial_length is above max_length")
        if self.blend == "evolved" and (self.gamma != 1 or self.gamma_schedule != "fixed"):
            raise ValueError(
                "with blend 'evolved' each instruction has its own γ; leave gamma at 1"
            )

    @property
    def traits(self) -> Trait:
        traits = Trait.INDEPENDENT_RUNS | Trait.POPULATION | Trait.UMDA | Trait.SEEDS
        return traits if self.blend == "evolved" else traits | Trait.GAMMA

    @property
    def spending(self) -> tuple[int, int]:
        return self.population, self.population

    @property
    def caption(self) -> str:
        return f"linear {self.instructions}"

    def gamma_text(self) -> str:
        return "γ evolved" if self.blend == "evolved" else super().gamma_text()
