"""The settings of an arm that looks for a formula."""

from typing import Annotated, ClassVar

from msgspec import Meta

from mwm.core.machine.operators import ORDINARY
from mwm.core.search.settings import ArmSettings, Functions, Trait, check_functions


class FitSettings(ArmSettings, frozen=True, kw_only=True, tag="fit"):
    steerable: ClassVar[tuple[str, ...]] = ("gamma", "brood")

    functions: Functions = (
        *("add", "sub", "mul", "div", "square", "sqrt", "pow", "exp", "log"),
        *("sin", "cos", "tanh", "erf", "asin", "acos", "atan", "abs", "max"),
    )
    max_operations: Annotated[int, Meta(ge=2, le=150)] = 50
    population: Annotated[int, Meta(ge=1, le=1000)] = 2
    brood: Annotated[int, Meta(ge=1, le=1000)] = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        check_functions(self.functions, ORDINARY)

    @property
    def example(self) -> str:
        return "a*VARIABLE/(K + VARIABLE)"

    @property
    def traits(self) -> Trait:
        # Soft fits are worse, so γ is put forward only once someone has chosen it.
        soft = self.gamma < 1 or self.gamma_schedule != "fixed"
        always = Trait.FRONT | Trait.MODELS | Trait.SEEDS | Trait.GAPS
        return always | Trait.GAMMA if soft else always
