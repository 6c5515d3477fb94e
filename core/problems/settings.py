"""The `[problem]` table of a preset."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from mwm.core.problems.problem import LossName

MOST_MODELS = 20
Tolerance = Annotated[float, Meta(ge=0, le=1e308)]


class ProblemSettings(Struct, frozen=True, kw_only=True):
    # A named target, or with `data` the column to predict.
    target: str | None = None
    loss: LossName | None = None
    solved_below: Tolerance | None = None
    solved_within: Tolerance | None = None

    # A table.
    data: str | None = None
    ignore: tuple[str, ...] = ()
    weights: str | None = None
    sigma: str | None = None
    by: str | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = None

    # The user's own formulas, whose constants are fitted, and with `by` those that groups share.
    model: Annotated[tuple[str, ...], Meta(max_length=MOST_MODELS)] = ()
    shared: tuple[str, ...] | None = None

    # Rows that are scored and never searched: a table of their own, or a share of `data`.
    test: str | None = None
    test_sheet: str | None = None
    test_share: Annotated[float, Meta(ge=0, le=0.9)] | None = None

    # A formula, sampled at U[low,high,count] or E[low,high,step] for each variable.
    formula: str | None = None
    variables: dict[str, str] = {}
    test_variables: dict[str, str] = {}

    # Every `period` generations the noise is drawn anew and the next of `then` takes over.
    noise: Tolerance = 0.0
    then: Annotated[tuple[str, ...], Meta(max_length=1000)] = ()
    period: Annotated[int, Meta(ge=1, le=1_000_000_000)] | None = None

    def __post_init__(self) -> None:
        if self.data and self.formula:
            raise ValueError("give data or a formula, not both")
        if self.sigma and self.weights:
            raise ValueError("give sigma or weights, not both")
        if self.formula and not self.variables:
            raise ValueError('a formula needs variables, such as { x = "U[-1,1,20]" }')
        if self.test_share and self.test:
            raise ValueError("give test or test_share, not both")
        if self.test_variables and (
            not self.formula or self.test_variables.keys() != self.variables.keys()
        ):
            raise ValueError("test_variables needs a formula, and the names of its variables")
        if self.then and not self.period:
            raise ValueError("then needs a period")
        if self.then and (self.data or self.formula):
            raise ValueError("then works only with named targets")
