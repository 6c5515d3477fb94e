"""The settings of an arm that looks for a formula. Importing them does not load Numba."""

from typing import Annotated, ClassVar

from msgspec import Meta

from mwm.core.machine.operators import ORDINARY
from mwm.core.search.settings import ArmSettings, Functions, Trait, check_functions

_ARITHMETIC = ("add", "sub", "mul", "div", "square", "sqrt", "pow")
_FUNCTIONS = ("exp", "log", "sin", "cos", "tanh", "erf", "asin", "acos", "atan", "abs", "max")


class FitSettings(ArmSettings, frozen=True, kw_only=True, tag="fit"):
    """These are the settings of the formula search, besides those that every arm has."""

    # The user may change these settings while the search runs.
    steerable: ClassVar[tuple[str, ...]] = ("gamma", "brood")

    # A formula may use these functions, and have this many operations.
    functions: Functions = _ARITHMETIC + _FUNCTIONS
    max_operations: Annotated[int, Meta(ge=2, le=150)] = 50
    # A run anneals this many sums of terms side by side.
    population: Annotated[int, Meta(ge=1, le=1000)] = 2
    # Each step of the annealing tries this many new terms.
    brood: Annotated[int, Meta(ge=1, le=1000)] = 32

    def __post_init__(self) -> None:
        super().__post_init__()
        check_functions(self.functions, ORDINARY)

    @property
    def example(self) -> str:
        """Return a model as a user would type it. VARIABLE stands for the first input."""
        return "a*VARIABLE/(K + VARIABLE)"

    @property
    def traits(self) -> Trait:
        traits = Trait.FRONT | Trait.MODELS | Trait.SEEDS | Trait.GAPS
        # Soft fits are worse, so γ is put forward only once someone has chosen it.
        if self.gamma < 1 or self.gamma_schedule != "fixed":
            traits |= Trait.GAMMA
        return traits
