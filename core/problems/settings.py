"""This module defines the settings that say what is to be fitted: a preset's `[problem]` table."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from mwm.core.problems.problem import LossName

# A fit takes at most this many of the user's own models.
MOST_MODELS = 20
# The upper bound refuses infinity.
Tolerance = Annotated[float, Meta(ge=0, le=1e308)]


class ProblemSettings(Struct, frozen=True, kw_only=True):
    """The problem is a table (`data`), a sampled `formula`, or else the named `target`."""

    # This is a named target, or with `data` the column to predict.
    target: str | None = None
    loss: LossName | None = None
    # A run is solved when its error is below `solved_below`, or every miss within `solved_within`.
    solved_below: Tolerance | None = None
    solved_within: Tolerance | None = None

    # These give a table's file, and name the columns that are no ordinary inputs.
    data: str | None = None
    ignore: tuple[str, ...] = ()
    weights: str | None = None
    sigma: str | None = None  # the targets' standard deviations
    by: str | None = None  # the labels of the groups
    # These settle what a table may leave open: its sheet, decimal sign and order of dates.
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = None

    # The user's own formulas have their constants fitted. All groups share those in `shared`.
    model: Annotated[tuple[str, ...], Meta(max_length=MOST_MODELS)] = ()
    shared: tuple[str, ...] | None = None

    # Test rows are scored and never searched. They are a file of their own, or a share of `data`.
    test: str | None = None
    test_sheet: str | None = None
    test_share: Annotated[float, Meta(ge=0, le=0.9)] | None = None

    # A formula is sampled at U[low,high,count] or E[low,high,step] for each variable.
    formula: str | None = None
    variables: dict[str, str] = {}
    test_variables: dict[str, str] = {}

    # Random noise of this standard deviation is added to the targets. Every `period` generations
    # it is drawn anew, and the next of the named targets in `then` takes over.
    noise: Tolerance = 0.0
    then: Annotated[tuple[str, ...], Meta(max_length=1000)] = ()
    period: Annotated[int, Meta(ge=1, le=1_000_000_000)] | None = None

    def __post_init__(self) -> None:
        """Refuse settings that contradict each other, or that lack another one."""
        if self.data and self.formula:
            raise ValueError("give data or a formula, not both")
        if self.sigma and self.weights:
            raise ValueError("give sigma or weights, not both")
        if self.formula and not self.variables:
            raise ValueError('a formula needs variables, such as { x = "U[-1,1,20]" }')
        if self.test_share and self.test:
            raise ValueError("give test or test_share, not both")
        tests_the_formula = self.formula and self.test_variables.keys() == self.variables.keys()
        if self.test_variables and not tests_the_formula:
            raise ValueError("test_variables needs a formula, and the names of its variables")
        if self.then and not self.period:
            raise ValueError("then needs a period")
        if self.then and (self.data or self.formula):
            raise ValueError("then works only with named targets")
