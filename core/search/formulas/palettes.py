"""What the terms of a view are made of.

A *view* is the problem as one run sees it: a sample of the rows, with a transformed target. The run
anneals sums of terms in it. A search among fewer things is much quicker. So each view has a
*palette*, which may leave out some functions and limit the constants. Odds are relative: they need
not add up to anything.
"""

from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.machine.operators import (
    ABS,
    ACOS,
    ADD,
    ASIN,
    ATAN,
    COS,
    DIV,
    ERF,
    EXP,
    LOG,
    MAX,
    MUL,
    OPERATORS,
    POW,
    SIN,
    SQRT,
    SQUARE,
    TANH,
)

# These are the odds that a term is wrapped in each function.
_FUNCTION_ODDS = {
    ADD: 20,  # stands for an offset
    DIV: 8,  # stands for the reciprocal of an offset term
    MUL: 6,  # stands for a peak or a step
    SQUARE: 10,
    SQRT: 8,
    EXP: 14,
    LOG: 6,
    SIN: 8,
    COS: 8,
    POW: 5,
    TANH: 2.5,
    MAX: 1.5,
    ABS: 0.7,
    ERF: 0.4,
    ASIN: 0.3,
    ACOS: 0.1,
    ATAN: 0.4,
}
# Any other function that follows MAX in the table of operators has these odds. An earlier operator
# that is not listed above, such as SUB, is never drawn.
_OTHER_FUNCTION_ODDS = 3

_EVERY_FUNCTION = tuple(range(len(OPERATORS)))
_ALGEBRAIC = (ADD, DIV, SQUARE, SQRT)
_GROWTH = (ADD, DIV, SQUARE, EXP, LOG, TANH)
_WAVES = (ADD, DIV, SQUARE, SIN, COS)


class Palette(NamedTuple):
    """A palette limits the terms that a run invents in its view."""

    functions: tuple[int, ...]
    odds: float  # of being chosen for a view
    leaf_share: float  # the share of new terms that are a bare product of inputs
    max_constants: int  # the most constants inside the terms of a sum

    def cumulative_odds(self, allowed: set[int]) -> Floats:
        """Return, for each operator, the probability of drawing it or an earlier one."""
        odds = np.zeros(len(OPERATORS))
        for op in allowed.intersection(self.functions):
            other_odds = _OTHER_FUNCTION_ODDS if op > MAX else 0
            odds[op] = _FUNCTION_ODDS.get(op, other_odds)
        return np.asarray(np.cumsum(odds) / odds.sum())


FULL_PALETTE = "all"
MONOMIALS = "monomials"

PALETTES = {
    FULL_PALETTE: Palette(_EVERY_FUNCTION, odds=3, leaf_share=0.1, max_constants=99),
    "few constants": Palette(_EVERY_FUNCTION, odds=2, leaf_share=0.2, max_constants=2),
    MONOMIALS: Palette(_ALGEBRAIC, odds=1.5, leaf_share=0.9, max_constants=1),
    "algebraic": Palette(_ALGEBRAIC, odds=2, leaf_share=0.3, max_constants=2),
    "growth": Palette(_GROWTH, odds=1.5, leaf_share=0.3, max_constants=2),
    "waves": Palette(_WAVES, odds=2, leaf_share=0.25, max_constants=1),
}
