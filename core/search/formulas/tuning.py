"""The formula search's tuning numbers, outside its kernels. benchmarks/laws.py judges them."""

from typing import NamedTuple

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
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
    TANH,
)

# What the parts of a formula cost, in nats. A free constant costs ½ log n, and an input log d more.
OPERATOR_COSTS = {
    ADD: 1.5,
    SUB: 1.5,
    MUL: 1.5,
    DIV: 1.9,
    SQUARE: 1.8,
    SQRT: 2.0,
    POW: 2.0,
    EXP: 2.5,
    LOG: 2.5,
    SIN: 4.5,
    COS: 4.5,
    TANH: 4.5,
    MAX: 4.5,
    ABS: 3.5,
}
VARIABLE_EXPONENT_COST = 5.5
OTHER_OPERATOR_COST, COEFFICIENT_COST, INPUT_COST, SIMPLE_NUMBER_COST = 6.0, 0.6, 1.0, 0.4
UNIT_SHIFT_COST = 0.6  # for 1 ± u
# A constant also pays this share of the further digits that it needs.
PRECISION_SHARE = 0.5
# x + 1, exp(x) and a term without a coefficient are right only in lucky units, and cost this more.
COINCIDENCE_COST = 1.5
# An exponent pays a nat for each unit beyond this.
USUAL_EXPONENT = 3
# A constant pays this for each power of ten beyond those that units explain.
USUAL_DECADES, DECADE_COST = 25, 0.1
# A wave far from the origin needs a phase, since otherwise its frequency would stand in for one.
NO_PHASE_COST = 12.0
# Whoever looks for a formula expects some dependence, so a mere constant costs this much more.
NO_DEPENDENCE_COST = 4.0
# A plane with shrunken coefficients is one choice, and not one for each of its operations.
PLANE_COST = 5.0
# A formula that soars or has no value just beyond the rows costs this, and the second for each row
# and each unit of unexplained deviation.
WILD_COST, WILD_COST_A_ROW = 4.0, 1.0
EXACT_WILD_FACTOR = 5
# A wave needs this many different points to a period.
POINTS_A_PERIOD = 4
MOST_RIVALS = 4
# A larger formula is left off the front if it is longer by this, and the second for each row.
SHOWN_EXCESS, SHOWN_EXCESS_A_ROW = 25.0, 0.1
# An exact formula with more constants ends the search only if its error is under this.
FEW_CONSTANTS, ROUNDING = 5, 5e-15

# The rows that a formula is pruned on, and that chains start on.
WORKING_ROWS, FEWEST_SAMPLED = 2048, 96
# The most inputs that one view has.
MOST_INPUTS = 40
# The work of a chain in a generation, in steps times rows.
CHAIN_WORK = 20_000
# The work of judging in a generation, for each run, in about microseconds.
JUDGING_WORK = 2000
# The same for pruning one formula, and the factors of noise at which a good one is pruned again.
PRUNING_WORK, CRUDER = 15_000, (6, 60, 1000)
# Formulas with fewer operations are tried again with outliers left out.
SMALL = 8
# A larger formula is rewritten only if it stays the best for a while.
MOST_REWRITTEN = 16
# How often a run takes up the kind of view that gave the best formula, and how often it seeds its
# chains with that formula there and elsewhere.
EXPLOIT, SEEDED_EXPLOITING, SEEDED_EXPLORING = 0.2, 0.5, 0.15
# The odds of each kind of view: its transform, and whether it is guarded or has a factor taken out.
VIEW_ODDS = {
    ("log", ""): 30,
    ("identity", "guarded"): 14,
    ("identity", ""): 12,
    ("identity", "factor"): 14,
    ("reciprocal", ""): 4,
    ("reciprocal", "factor"): 8,
    ("square", ""): 5,
    ("square", "factor"): 4,
    ("reciprocal square", ""): 1.5,
    ("reciprocal square", "factor"): 2,
    ("root", "factor"): 1,
    ("sine", ""): 4,
    ("cosine", ""): 4,
}
# The odds of each function in a new term. ADD stands for an offset, DIV for its reciprocal, and MUL
# for a peak or a step.
FUNCTION_ODDS = {
    ADD: 20, DIV: 8, MUL: 6, SQUARE: 10, SQRT: 8, EXP: 14, LOG: 6, SIN: 8, COS: 8, POW: 5,
    TANH: 2.5, MAX: 1.5, ABS: 0.7, ERF: 0.4, ASIN: 0.3, ACOS: 0.1, ATAN: 0.4,
}  # fmt: skip
OTHER_FUNCTION_ODDS = 3


class Palette(NamedTuple):
    """What a view's terms are made of. A search among fewer things is much quicker."""

    odds: float
    functions: tuple[int, ...] | None  # None is all
    leafy: float
    max_constants: int


PALETTES = {
    "all": Palette(3, None, 0.1, 99),
    "few constants": Palette(2, None, 0.2, 2),
    "monomials": Palette(1.5, (ADD, DIV, SQUARE, SQRT), 0.9, 1),
    "algebraic": Palette(2, (ADD, DIV, SQUARE, SQRT), 0.3, 2),
    "growth": Palette(1.5, (ADD, DIV, SQUARE, EXP, LOG, TANH), 0.3, 2),
    "waves": Palette(2, (ADD, DIV, SQUARE, SIN, COS), 0.25, 1),
}
