"""How models and working memory are laid out for the kernels.

A model is intercept + Σ coefficient · term. A term is code for a stack of registers, in postfix
order. Each operation writes over its first operand, softly if γ is below 1.
"""

from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats, Row, Struct
from mwm.core.machine.instructions import INSTRUCTION
from mwm.core.machine.jit import inlined, pointer
from mwm.core.machine.operators import COPY, OPERATORS

MAX_NODES, MAX_TERMS, MAX_CONSTANTS = 40, 24, 32
# As a node, COPY reads the input numbered `value`.
ARITY = np.array([0 if op == COPY else each.arity for op, each in enumerate(OPERATORS)])
PERIODIC = np.array([operator.periodic for operator in OPERATORS])

NODE = np.dtype([("op", "<i8"), ("value", "<f8")])
TERM = np.dtype(
    [
        ("length", "<i8"),
        ("size", "<i8"),  # operations, with its coefficient and its plus sign
        ("constants", "<i8"),
        ("scale", "<f8"),  # brings its values near 1, so that their squares are in range
        ("span", "<f8"),  # of its values over the inputs' ranges
        ("unseen", "<f8"),  # how much of that span lies far beyond what the rows show
        ("coefficient", "<f8"),
        ("nodes", NODE, (MAX_NODES,)),
    ]
)
MODEL = np.dtype(
    [
        ("count", "<i8"),
        ("size", "<i8"),
        ("parameters", "<i8"),
        ("gamma", "<f8"),
        ("intercept", "<f8"),
        ("squares", "<f8"),  # what least squares minimised
        ("loss", "<f8"),  # the square of the error, times `risk`
        ("risk", "<f8"),
        ("held_out", "<f8"),
        ("fresh", "<i8"),
        ("terms", TERM, (MAX_TERMS,)),
    ]
)
# A member of the population: one annealing chain.
WALKER = np.dtype(
    [
        ("model", MODEL),
        ("age", "<i8"),
        ("life", "<i8"),
        ("cap", "<i8"),
        ("temperature", "<f8"),
        ("parsimony", "<f8"),
    ]
)
SPACE = np.dtype(
    [
        ("inputs", "i8"),
        ("loss", "i8"),  # its position in LOSSES
        ("reweighted", "i8"),  # unless the loss is least squares
        ("exponent", "f8"),  # 2 over its power, so that every loss is on the scale of a square
        ("unit", "f8"),
        ("floor", "f8"),  # a loss this small is exact
        ("target_span", "f8"),
        ("max_parameters", "i8"),
        ("max_phase", "f8"),  # a wave that turns faster than the rows can show only fits noise
        ("with_intercept", "i8"),
        ("unary", "i8", (len(OPERATORS),)),
        ("unaries", "i8"),
        ("binary", "i8", (len(OPERATORS),)),
        ("binaries", "i8"),
        ("allowed", "i8", (len(OPERATORS),)),
        ("instruction", INSTRUCTION),
        ("sources", "i8", (MAX_NODES,)),
        ("lows", "f8", (MAX_NODES,)),
        ("highs", "f8", (MAX_NODES,)),
        ("triangle", "f8", (MAX_TERMS + 1, MAX_TERMS + 1)),
        ("projections", "f8", (MAX_TERMS + 1,)),
        ("solution", "f8", (MAX_TERMS + 1,)),
        ("normal", "f8", (MAX_CONSTANTS, MAX_CONSTANTS + 1)),
        ("reduced", "f8", (MAX_CONSTANTS, MAX_CONSTANTS + 1)),
        ("before", "f8", (MAX_CONSTANTS,)),
        ("piece", TERM),
        ("candidate", TERM),
        ("finalists", TERM, (2,)),
        ("trial", MODEL),
        ("winner", MODEL),
    ]
)

# Rows that follow the inputs in the register file.
TARGET, SHARE, WEIGHT, RESIDUAL, COLUMN, SPARE, BASIS = range(7)
SLOPES = BASIS + MAX_TERMS + 1
STACK = SLOPES + MAX_CONSTANTS
OWN_ROWS = STACK + MAX_NODES // 2 + 1


class Bench(NamedTuple):
    """One thread's rows and working memory."""

    file: Row
    own: Row
    width: int
    ranges: Row  # low and high for each input
    space: Struct


@inlined
def rows_of(file: Floats, ranges: Floats) -> tuple[Row, Row, int, Row]:
    """A bench but for its `space`, which Numba cannot return in a tuple."""
    width = file.shape[1]
    own = pointer(file, (len(file) - OWN_ROWS) * width)
    return pointer(file, 0), own, width, pointer(ranges, 0)


@inlined
def row(bench: Bench, number: int) -> Row:
    return pointer(bench.own, number * bench.width)
