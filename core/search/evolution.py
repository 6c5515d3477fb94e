"""The settings that linear and Cartesian arms share."""

import re
from typing import Annotated, Literal

from msgspec import Meta

from mwm.core.errors import UserError
from mwm.core.machine.operators import DIVISIONS, OPCODES, ORDINARY
from mwm.core.problems.problem import Problem
from mwm.core.search.settings import MOST_ROWS, ArmSettings, Functions, Trait, check_functions
from mwm.core.tables.names import is_plain

_FUNCTIONS = (*ORDINARY, "pdiv", "pdiv_literal", "smooth_div")
_TAKEN = {*OPCODES, "a", "b", "new", "old", "gamma", "math", "soft_assign"}
# As registers, nodes and the steps of a long formula are called.
_NUMBERED = re.compile(r"[Rnt]_*\d+")


class EvolutionSettings(ArmSettings, frozen=True, kw_only=True):
    functions: Functions = ("add", "sub", "mul", "pdiv")
    division: Literal["absolute", "literal", "smooth"] = "absolute"
    # The preset's [define], so that an arm can be read without it.
    definitions: Annotated[tuple[tuple[str, str], ...], Meta(max_length=64)] = ()
    selection: Literal["tournament", "lexicase"] = "tournament"
    parsimony: Annotated[float, Meta(ge=0, le=1e300)] = 0.0
    linear_scaling: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, _ in self.definitions:
            if not is_plain(name) or name in _TAKEN or len(name) > 40 or _NUMBERED.fullmatch(name):
                raise UserError(f"'{name[:40]}' under [define] is taken, or is no plain name.")
        check_functions(self.functions, (*self.defined, *_FUNCTIONS))

    @property
    def defined(self) -> dict[str, int]:
        if not self.definitions:
            return {}
        from mwm.core.formula.definitions import defined  # it loads Numba

        return defined(self.definitions)

    @property
    def opcodes(self) -> list[int]:
        """Of `functions`."""
        codes = OPCODES | {"pdiv": DIVISIONS[self.division]} | self.defined
        return [codes[name] for name in self.functions]

    @property
    def traits(self) -> Trait:
        return Trait.INDEPENDENT_RUNS | Trait.POPULATION | Trait.UMDA

    def check(self, problem: Problem) -> None:
        """These algorithms score every candidate on every row."""
        if problem.measure.trimmed:
            raise UserError(
                f"Only a fit can leave outliers out, as the loss '{problem.loss}' does."
            )
        if len(problem.targets) > MOST_ROWS:
            raise UserError(
                f"Linear and Cartesian GP take at most {MOST_ROWS:,} rows, and this problem has "
                f"{len(problem.targets):,}. The fit preset has no such limit."
            )
        if both := self.defined.keys() & set(problem.variables):
            raise UserError(f"'{min(both)}' under [define] is the name of a variable too.")
