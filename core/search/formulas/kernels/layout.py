"""How terms, sums, chains and working memory are stored for the kernels.

A term is a list of nodes in postfix order, so each operation follows its operands. A node is an
operation or a leaf. A leaf is a monomial: a number times whole powers of inputs. For example,
exp(−0.3·x)/z² is the four nodes `−0.3·x`, `exp`, `z²` and `/`.

A constant inside a term is *free* if it may be tuned. These are the other words:

- A *sum* is some terms, each times a coefficient.
- A *view* is the problem as one run sees it: a sample of the rows, with a transformed target.
- Every sum in a view gets the view's *fixed columns* for nothing: the intercept and, in a view of
  the target's logarithm, the inputs' logarithms.
- A *chain* is one course of simulated annealing. It changes its sum step by step to lower the
  *energy*, which is the logarithm of the loss plus a price for size.
- In a step, a *brood* of new terms is *screened*, or scored as drawn, and a few *finalists* are
  tuned.
- A run's *archive* holds the best sum of each size.
- The *donor* is a sum that holds the terms of a good formula that was found earlier.
"""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from mwm.core.arrays import Row, Struct
from mwm.core.machine.jit import inlined, pointer
from mwm.core.machine.operators import CONSTANT, COPY, OPERATORS

# Kernels allocate nothing, so every list has a fixed capacity.
MAX_FACTORS = 8  # inputs in a leaf
MAX_NODES = 32  # nodes in a term
MAX_TERMS = 24  # terms in a sum
MAX_CONSTANTS = 32  # constants that are tuned together
MAX_FIXED = 16  # fixed columns of a view
MAX_BASIS = MAX_FIXED + MAX_TERMS
FINALISTS = 3  # terms of a brood that are tuned

# The largest power, of either sign, that an input may have in a leaf.
MAX_POWER = 12
# A row of the normal equations has an entry for each constant, and then its right side.
NORMAL_STRIDE = MAX_CONSTANTS + 1

# A leaf borrows the code of an operator that terms have no other use for.
LEAF = COPY
# These two tables are indexed by a node's `op`.
ARITY = np.array(
    [0 if op in (LEAF, CONSTANT) else operator.arity for op, operator in enumerate(OPERATORS)]
)
PERIODIC = np.array([operator.periodic for operator in OPERATORS])

# A node's small integers are widened with this before they are passed on. Numba would otherwise
# compile the function that receives them once more for each type of integer.
as_int = cast(Callable[[int], int], np.int64)

# An operation uses only `op`. A leaf is `value` times each of `inputs` to its power in `powers`.
NODE = np.dtype(
    [
        ("value", "<f8"),
        ("op", "u1"),
        ("free", "u1"),  # whether `value` may be tuned
        ("count", "u1"),  # how many of `inputs` and `powers` are in use
        ("inputs", "u1", (MAX_FACTORS,)),  # places among the view's inputs
        ("powers", "i1", (MAX_FACTORS,)),
    ],
    align=True,
)
TERM = np.dtype(
    [
        ("length", "<i8"),  # how many of `nodes` are in use
        ("logged", "<i8"),  # whether the term is log|u|, where u is what its nodes compute
        ("size", "<i8"),  # its operations, with its coefficient and its plus sign
        ("constants", "<i8"),  # how many of its leaves are free
        ("scale", "<f8"),  # brings its values near 1, so that their squares are in range
        ("offset", "<f8"),  # is subtracted first, which keeps the digits of a column of timestamps
        ("coefficient", "<f8"),
        ("nodes", NODE, (MAX_NODES,)),
    ]
)
TERM_SUM = np.dtype(
    [
        ("count", "<i8"),  # how many of `terms` are in use
        ("size", "<i8"),  # its terms' sizes, added up
        ("parameters", "<i8"),  # its terms' coefficients and free constants
        ("loss", "<f8"),  # the weighted mean square error
        ("fresh", "<i8"),  # in an archive: whether the judge has yet to look at it
        ("terms", TERM, (MAX_TERMS,)),
    ]
)
CHAIN = np.dtype(
    [
        ("term_sum", TERM_SUM),
        ("age", "<i8"),  # the steps that it has taken since it started
        ("life", "<i8"),  # the age at which it starts afresh
        ("cap", "<i8"),  # the largest size that its sum may have
        ("temperature", "<f8"),  # the higher it is, the more often a worse sum is accepted
        ("parsimony", "<f8"),  # the energy that one operation costs
    ]
)
# One run's settings for its present view, and then its working memory.
RULES = np.dtype(
    [
        ("inputs", "i8"),  # how many inputs the view has
        ("fixed", "i8"),  # how many fixed columns the view has
        ("logs", "i8"),  # whether terms may be logged, as they may in a view of the logarithm
        ("guarded", "i8"),  # whether terms must be proved free of poles
        ("monomials", "i8"),  # whether a leaf may have several inputs and powers
        ("gamma", "f8"),  # below 1, an operation is soft: it gives γ·op(a, b) + (1 − γ)·a
        ("steps", "i8"),  # how many steps a chain takes in a generation
        ("brood", "i8"),  # how many terms are made in a step
        ("cap", "i8"),  # the largest cap that a chain may have
        ("max_parameters", "i8"),  # the most coefficients and free constants in a sum
        ("max_constants", "i8"),  # the most free constants in a sum
        ("leaf_share", "f8"),  # the share of new terms that are one leaf, or mutated at a leaf
        ("patience", "f8"),  # a chain's mean life, in steps for each operation of its cap
        ("least_parsimony", "f8"),  # the lowest that a chain's parsimony may fall
        ("seeded", "f8"),  # the share of chains that start from the donor
        ("max_phase", "f8"),  # a wave that turns by more radians across the rows only fits noise
        ("allowed", "i8", (len(OPERATORS),)),  # whether each operator may be used
        ("cumulative_odds", "f8", (len(OPERATORS),)),  # of drawing an operator or an earlier one
        ("donor", TERM_SUM),
        # Working memory for going through a term's nodes, with an entry for each pending operand.
        ("stack", "i8", (MAX_NODES,)),
        ("lows", "f8", (MAX_NODES,)),
        ("highs", "f8", (MAX_NODES,)),
        # Working memory for the coefficients.
        ("triangle", "f8", (MAX_TERMS, MAX_BASIS)),  # each term's coordinates in the basis
        ("solution", "f8", (MAX_BASIS,)),
        # Working memory for tuning the constants.
        ("normal", "f8", (MAX_CONSTANTS * NORMAL_STRIDE,)),  # the normal equations
        ("reduced", "f8", (MAX_CONSTANTS * NORMAL_STRIDE,)),  # the same, once they are solved
        ("saved_constants", "f8", (MAX_CONSTANTS,)),
        # Working memory for a step.
        ("spare_term", TERM),
        ("candidate", TERM),  # the member of the brood that is being made and screened
        ("finalists", TERM, (FINALISTS,)),
        ("finalist_energies", "f8", (FINALISTS,)),  # infinite where there is no finalist
        ("trial", TERM_SUM),  # the sum that the step proposes
        ("winner", TERM_SUM),  # the trial sum with the best finalist so far
    ]
)

# A view's *file* is a matrix of numbers, like a processor's register file. Each of its rows is a
# vector with one entry for each of the view's data points. These are the numbers of its rows.
TARGET = 0  # the weighted target, less what the fixed columns explain
WEIGHT = 1  # the square roots of the points' weights
RESIDUAL = 2  # what the sum that was solved last leaves of the target
COLUMN = 3  # the term that is being screened or differentiated
SPARE = 4  # the result of a soft operation before it is blended
BASIS = 5  # from here: the fixed columns and then the sum's terms, made orthonormal
SLOPES = BASIS + MAX_BASIS  # from here: the sum's derivative by each constant
STACK = SLOPES + MAX_CONSTANTS  # from here: the pending operands while a term is computed
INPUTS = STACK + MAX_NODES // 2 + 1  # from here: the inputs, and then their reciprocals


class Workspace(NamedTuple):
    """A workspace is all that one run's kernels read and write for its present view."""

    file: Row
    width: int  # the length of a row of the file, which is padded to whole vectors
    ranges: Row  # the lowest and the highest value of each input, in turn
    rules: Struct


@inlined
def row(work: Workspace, number: int) -> Row:
    """Return a pointer to a row of the file."""
    return pointer(work.file, number * work.width)
