"""The random choices that the moves on terms are made from.

The files of moves name their probabilities in two ways. A name that ends in CHANCE is the
probability of one event. Names that end in BELOW or ABOVE divide a single draw from [0, 1) among
several choices, and the first choice whose bound the draw meets is made. So with bounds of 0.25 and
0.7 below, the first choice is made 25% of the time and the second 45%.

A *move* is a random edit of a term, and `run` holds the random stream that it draws from. A *view*
is the problem as one run sees it: a sample of the rows, with a transformed target. A term is stored
in postfix order, so a subexpression is a stretch of its nodes.

A new constant must suit the values that it acts on: exp(c·x) needs a small c if x is in thousands.
So a move first takes a sample of those values.
"""

import math
from typing import NamedTuple

from mwm.core.arrays import LANES, Struct
from mwm.core.machine.jit import helper, pointer
from mwm.core.search.formulas.kernels.layout import MAX_NODES, RESIDUAL, Workspace, row
from mwm.core.search.formulas.kernels.terms import evaluate_nodes
from mwm.core.search.random_streams import draw_below, uniform


class LogRange(NamedTuple):
    """A log range holds the magnitudes from e to the power `low` to e to the power `high`."""

    low: float
    high: float


class Sample(NamedTuple):
    """A sample describes the values of a subexpression at a few data points."""

    value: float  # at whichever of these points the sum of terms has its largest residual
    low: float  # the least of the values
    high: float  # the greatest of the values


# The next two functions only wrap inlined ones, so that the moves' many draws share their code.
@helper
def draw(run: Struct) -> float:
    """Return a random number in [0, 1)."""
    return uniform(run)


@helper
def draw_index(run: Struct, count: int) -> int:
    """Return a random whole number in [0, count)."""
    return draw_below(run, count)


@helper
def draw_signed(run: Struct, magnitudes: LogRange) -> float:
    """Return a number of either sign, whose magnitude is drawn evenly on a logarithmic scale."""
    magnitude = math.exp(magnitudes.low + (magnitudes.high - magnitudes.low) * draw(run))
    return magnitude if draw(run) < 0.5 else -magnitude


@helper
def draw_operator(run: Struct, work: Workspace) -> int:
    """Return the code of an operator, drawn with the probabilities that the view gives them."""
    cumulative_odds = work.rules.cumulative_odds
    choice = draw(run)
    op = 0
    while op + 1 < len(cumulative_odds) and cumulative_odds[op] <= choice:
        op += 1
    return op


@helper
def draw_sample(run: Struct, work: Workspace, term: Struct, first: int, end: int) -> Sample:
    """Return a sample of the subexpression `nodes[first:end]`, at LANES consecutive points."""
    if end > MAX_NODES:  # The term is too long and will be thrown away, so any sample will do.
        return Sample(1.0, 0.0, 1.0)
    first_point = LANES * draw_index(run, work.width // LANES)
    values = evaluate_nodes(work, term, first, end, first_point, LANES)
    residuals = pointer(row(work, RESIDUAL), first_point)
    worst = 0
    low = high = values[0]
    for i in range(LANES):
        if abs(residuals[i]) > abs(residuals[worst]):
            worst = i
        low = min(low, values[i])
        high = max(high, values[i])
    return Sample(values[worst], low, high)
