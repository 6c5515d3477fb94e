"""How models and working memory are laid out for the kernels.

A model is a linear combination of some fixed columns and of terms. A term is postfix code for a
stack of rows, whose leaves are monomials. An operation is soft if γ is below 1.
"""

from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Row, Struct
from mwm.core.machine.jit import inlined, pointer
from mwm.core.machine.operators import CONSTANT, COPY, OPERATORS

MAX_NODES, MAX_TERMS, MAX_CONSTANTS, MAX_FIXED, MAX_FACTORS = 32, 24, 32, 16, 8
MAX_BASIS = MAX_FIXED + MAX_TERMS
LEAF = COPY
ARITY = np.array([0 if op in (COPY, CONSTANT) else each.arity for op, each in enumerate(OPERATORS)])
PERIODIC = np.array([operator.periodic for operator in OPERATORS])

# A leaf is value · Π input^power. Its value is 1 unless it is free to be tuned.
NODE = np.dtype(
    [
        ("value", "<f8"),
        ("op", "u1"),
        ("free", "u1"),
        ("count", "u1"),
        ("inputs", "u1", (MAX_FACTORS,)),
        ("powers", "i1", (MAX_FACTORS,)),
    ],
    align=True,
)
TERM = np.dtype(
    [
        ("length", "<i8"),
        ("logged", "<i8"),  # the term is log|nodes|
        ("size", "<i8"),  # operations, with its coefficient and its plus sign
        ("constants", "<i8"),
        ("scale", "<f8"),  # brings its values near 1, so that their squares are in range
        ("offset", "<f8"),  # taken off first, which keeps the digits of a column of timestamps
        ("coefficient", "<f8"),
        ("nodes", NODE, (MAX_NODES,)),
    ]
)
MODEL = np.dtype(
    [
        ("count", "<i8"),
        ("size", "<i8"),
        ("parameters", "<i8"),
        ("loss", "<f8"),  # the weighted mean square error
        ("fresh", "<i8"),  # it has yet to be looked at outside the kernels
        ("terms", TERM, (MAX_TERMS,)),
    ]
)
CHAIN = np.dtype(
    [
        ("model", MODEL),
        ("age", "<i8"),
        ("life", "<i8"),
        ("cap", "<i8"),
        ("temperature", "<f8"),
        ("parsimony", "<f8"),
    ]
)
RULES = np.dtype(
    [
        ("inputs", "i8"),
        ("fixed", "i8"),  # how many rows of the basis are given. The first is the intercept.
        ("logs", "i8"),  # whether terms may be logged
        ("guarded", "i8"),  # whether terms must be proved free of poles
        ("monomials", "i8"),  # whether a leaf may be more than one input
        ("gamma", "f8"),
        ("steps", "i8"),
        ("brood", "i8"),
        ("cap", "i8"),
        ("max_parameters", "i8"),
        ("max_constants", "i8"),  # inside the terms
        ("leafy", "f8"),  # the share of new terms that are a monomial, or differ in only one
        ("patience", "f8"),  # a chain's life, in steps for each operation that it may have
        ("least_parsimony", "f8"),
        ("seeded", "f8"),  # the share of chains that start from the donor
        ("max_phase", "f8"),  # a wave that turns faster than the rows can show only fits noise
        ("allowed", "i8", (len(OPERATORS),)),
        ("ladder", "f8", (len(OPERATORS),)),  # cumulative odds of each function
        ("donor", MODEL),
        # Working memory.
        ("sources", "i8", (MAX_NODES,)),
        ("lows", "f8", (MAX_NODES,)),
        ("highs", "f8", (MAX_NODES,)),
        ("triangle", "f8", (MAX_TERMS, MAX_BASIS)),
        ("solution", "f8", (MAX_BASIS,)),
        ("normal", "f8", (MAX_CONSTANTS * (MAX_CONSTANTS + 1),)),
        ("reduced", "f8", (MAX_CONSTANTS * (MAX_CONSTANTS + 1),)),
        ("before", "f8", (MAX_CONSTANTS,)),
        ("piece", TERM),
        ("candidate", TERM),
        ("finalists", TERM, (3,)),
        ("scores", "f8", (3,)),
        ("trial", MODEL),
        ("winner", MODEL),
    ]
)

# The rows of a file. The inputs follow these, and then their reciprocals.
TARGET, WEIGHT, RESIDUAL, COLUMN, SPARE, BASIS = range(6)
SLOPES = BASIS + MAX_BASIS
STACK = SLOPES + MAX_CONSTANTS
INPUTS = STACK + MAX_NODES // 2 + 1


class Workspace(NamedTuple):
    file: Row
    width: int
    ranges: Row  # low and high for each input
    rules: Struct


@inlined
def row(work: Workspace, number: int) -> Row:
    return pointer(work.file, number * work.width)
