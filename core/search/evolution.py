"""The settings that linear and Cartesian arms share.

They say which functions a program may use, and how parents are selected. Besides the built-in
functions there are defined ones, which a preset gives as formulas in its section [define].
"""

import re
from typing import Annotated, Literal

from msgspec import Meta

from mwm.core.errors import UserError
from mwm.core.machine.operators import DIVISIONS, OPCODES, ORDINARY
from mwm.core.problems.problem import Problem
from mwm.core.search.settings import MOST_ROWS, ArmSettings, Functions, Trait, check_functions
from mwm.core.tables.names import is_plain

_BUILT_IN_FUNCTIONS = (*ORDINARY, "pdiv", "pdiv_literal", "smooth_div")
# A defined function cannot have a name that definitions, blends or exported code already use.
_RESERVED_NAMES = {*OPCODES, "a", "b", "new", "old", "gamma", "math", "soft_assign"}
# Nor can it be named like a register (R1), a node (n1) or a step of a long formula (t1).
_NUMBERED_NAME = re.compile(r"[Rnt]_*\d+")
_LONGEST_NAME = 40


def _check_defined_name(name: str) -> None:
    is_taken = name in _RESERVED_NAMES or _NUMBERED_NAME.fullmatch(name)
    if is_taken or not is_plain(name) or len(name) > _LONGEST_NAME:
        raise UserError(f"'{name[:_LONGEST_NAME]}' under [define] is taken, or is no plain name.")


class EvolutionSettings(ArmSettings, frozen=True, kw_only=True):
    """These settings belong to every arm that evolves a population of programs."""

    functions: Functions = ("add", "sub", "mul", "pdiv")
    # This chooses how `pdiv`, the protected division, avoids dividing by 0. "absolute" gives a
    # where |b| is tiny, "literal" also where b is negative, and "smooth" is a / sqrt(1 + b²).
    division: Literal["absolute", "literal", "smooth"] = "absolute"
    # These pairs of a name and a formula copy the preset's [define], so that an arm can be read
    # without its preset.
    definitions: Annotated[tuple[tuple[str, str], ...], Meta(max_length=64)] = ()
    # A tournament compares errors. Lexicase selection compares members one row at a time.
    selection: Literal["tournament", "lexicase"] = "tournament"
    # In a tournament, each instruction or active node adds this much to a program's error.
    parsimony: Annotated[float, Meta(ge=0, le=1e300)] = 0.0
    # If this is on, a program is scored after its output is scaled and shifted to the targets.
    linear_scaling: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, _formula in self.definitions:
            _check_defined_name(name)
        check_functions(self.functions, (*self.defined, *_BUILT_IN_FUNCTIONS))

    @property
    def defined(self) -> dict[str, int]:
        """Give the operator code of each defined function, by its name."""
        if not self.definitions:
            return {}
        from mwm.core.formula.definitions import defined  # This is late because it loads Numba.

        return defined(self.definitions)

    @property
    def opcodes(self) -> list[int]:
        """Give the operator code of each of `functions`, in their order."""
        code_of = OPCODES | {"pdiv": DIVISIONS[self.division]} | self.defined
        return [code_of[name] for name in self.functions]

    @property
    def traits(self) -> Trait:
        """Say that its runs are independent populations, each with a UMDA."""
        return Trait.INDEPENDENT_RUNS | Trait.POPULATION | Trait.UMDA

    def check(self, problem: Problem) -> None:
        """Refuse a problem that this arm cannot take.

        These algorithms score every candidate on every row, so they can neither leave outliers out
        nor afford a very large table.
        """
        if problem.measure.trimmed:  # The problem's loss ignores the rows with gross errors.
            raise UserError(
                f"Only a fit can leave outliers out, as the loss '{problem.loss}' does."
            )
        if problem.row_count > MOST_ROWS:
            raise UserError(
                f"Linear and Cartesian GP take at most {MOST_ROWS:,} rows, and this problem has "
                f"{problem.row_count:,}. The fit preset has no such limit."
            )
        clashes = self.defined.keys() & set(problem.variables)
        if clashes:
            raise UserError(f"'{min(clashes)}' under [define] is the name of a variable too.")
