"""The one table of operators. The evaluator, the pole check, the parser and the exporters read it.

Records store an operator as its position here, so new ones go at the end.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mwm.core.machine import elementary

if TYPE_CHECKING:
    from mwm.core.formula.expression import Node
    from mwm.core.machine.lanes import Lanes

PROTECTION = 1e-6
SUM, PRODUCT, POWER, ATOM = range(4)

Bounds = Callable[[float, float, float, float], tuple[float, float]]
UNBOUNDED = (math.nan, math.nan)


@dataclass(frozen=True)
class Operator:
    name: str
    arity: int
    compute: Callable[[Lanes, Lanes], Lanes]
    # The range of results for operands in [a, b] and [c, d]; `fit` can use only operators with one.
    bounds: Bounds | None = None
    # Binary operators are written with a sign, the others as calls of their name.
    sign: str = ""
    precedence: int = ATOM
    # Bodies in a and b, for operators that Python and C do not have.
    python: str = ""
    c: str = ""
    periodic: bool = False
    # Of one that a preset defines: its formula, with a and b as the inputs.
    body: Node | None = None


def _product(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    return min(a * c, a * d, b * c, b * d), max(a * c, a * d, b * c, b * d)


def _quotient(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    if c <= 0.0 <= d:
        return UNBOUNDED
    return min(a / c, a / d, b / c, b / d), max(a / c, a / d, b / c, b / d)


def _magnitude(power: int) -> Bounds:
    return lambda a, b, c, d: (max(a, -b, 0.0) ** power, max(-a, b) ** power)


def _wave(phase: float) -> Bounds:
    def bounds(a: float, b: float, c: float, d: float) -> tuple[float, float]:
        # Far from zero a wave is rounding noise, which no exported formula would repeat.
        if max(-a, b) > 1e6:
            return UNBOUNDED
        first, last = (a + phase) / math.tau, (b + phase) / math.tau
        trough = math.floor(first - 0.75) < math.floor(last - 0.75)
        crest = math.floor(first - 0.25) < math.floor(last - 0.25)
        if trough and crest:
            return -1.0, 1.0
        ends = math.sin(a + phase), math.sin(b + phase)
        return -1.0 if trough else min(ends), 1.0 if crest else max(ends)

    return bounds


def _raised(a: float, b: float, c: float, d: float) -> tuple[float, float]:
    if a < 0.0 or (a == 0.0 and c <= 0.0):
        return UNBOUNDED
    return min(a**c, a**d, b**c, b**d), max(a**c, a**d, b**c, b**d)


def _monotone(function: Callable[[float], float], domain: float = math.inf) -> Bounds:
    def bounds(a: float, b: float, c: float, d: float) -> tuple[float, float]:
        if max(-a, b) > domain:
            return UNBOUNDED
        return min(function(a), function(b)), max(function(a), function(b))

    return bounds


def _from_library(name: str, bounds: Bounds, python: str) -> Operator:
    return Operator(name, 1, lambda a, b: a.library(name), bounds, python=python)


OPERATORS = (
    Operator("copy", 1, lambda a, b: a),
    Operator("add", 2, lambda a, b: a + b, lambda a, b, c, d: (a + c, b + d), "+", SUM),
    Operator("sub", 2, lambda a, b: a - b, lambda a, b, c, d: (a - d, b - c), "-", SUM),
    Operator("mul", 2, lambda a, b: a * b, _product, "*", PRODUCT),
    Operator(
        "pdiv",
        2,
        lambda a, b: (abs(b) < PROTECTION).pick(a, a / b),
        sign="%",
        python=f"np.where(np.abs(b) < {PROTECTION}, a, np.divide(a, b))",
        c=f"fabs(b) < {PROTECTION} ? a : a / b",
    ),
    Operator(
        "pdiv_literal",
        2,
        lambda a, b: (b < PROTECTION).pick(a, a / b),
        sign="%",
        python=f"np.where(b < {PROTECTION}, a, np.divide(a, b))",
        c=f"b < {PROTECTION} ? a : a / b",
    ),
    Operator("constant", 0, lambda a, b: a),
    Operator("div", 2, lambda a, b: a / b, _quotient, "/", PRODUCT),
    Operator("square", 1, lambda a, b: a * a, _magnitude(2), precedence=POWER, c="a * a"),
    Operator(
        "sqrt",
        1,
        lambda a, b: a.call("sqrt"),
        lambda a, b, c, d: (math.sqrt(a), math.sqrt(b)) if a >= 0.0 else UNBOUNDED,
    ),
    Operator(
        "exp", 1, lambda a, b: elementary.exp(a), lambda a, b, c, d: (math.exp(a), math.exp(b))
    ),
    Operator(
        "log",
        1,
        lambda a, b: elementary.log(a),
        lambda a, b, c, d: (math.log(a), math.log(b)) if a > 0.0 else UNBOUNDED,
    ),
    Operator("sin", 1, lambda a, b: elementary.sin(a), _wave(0.0), periodic=True),
    Operator("cos", 1, lambda a, b: elementary.cos(a), _wave(math.pi / 2), periodic=True),
    Operator("abs", 1, lambda a, b: abs(a), _magnitude(1)),
    Operator("pow", 2, lambda a, b: a.call("pow", b), _raised, "**", POWER),
    Operator("tanh", 1, lambda a, b: elementary.tanh(a), _monotone(math.tanh)),
    _from_library("erf", _monotone(math.erf), "np.vectorize(math.erf, otypes=[float])(a)"),
    _from_library("asin", _monotone(math.asin, 1.0), "np.arcsin(a)"),
    _from_library("acos", _monotone(math.acos, 1.0), "np.arccos(a)"),
    _from_library("atan", _monotone(math.atan), "np.arctan(a)"),
    Operator(
        "max",
        2,
        lambda a, b: (a > b).pick(a, (a < b).pick(b, a + (b - a))),  # NaN if either is
        lambda a, b, c, d: (max(a, c), max(b, d)),
        python="np.maximum(a, b)",
        c="a < b || b != b ? b : a",
    ),
    # The analytic quotient of Ni, Drieberg and Rockett (2013), which has no pole.
    Operator(
        "smooth_div",
        2,
        lambda a, b: a / (1 + b * b).call("sqrt"),
        python="a / np.sqrt(1 + b * b)",
        c="a / sqrt(1 + b * b)",
    ),
)

OPCODES = {operator.name: code for code, operator in enumerate(OPERATORS)}
COPY, ADD, SUB, MUL, PDIV, PDIV_LITERAL, CONSTANT, DIV, SQUARE, SQRT, EXP, LOG = range(12)
SIN, COS, ABS, POW, TANH, ERF, ASIN, ACOS, ATAN, MAX = range(12, 22)
# What `%` means under each value of the setting `division`.
DIVISIONS = {"absolute": PDIV, "literal": PDIV_LITERAL, "smooth": OPCODES["smooth_div"]}

# The operators that a search for formulas may use, with `div` for the ordinary division.
ORDINARY = tuple(operator.name for operator in OPERATORS if operator.bounds)

# Those that presets define. Their codes hold only in this process, so no record keeps one.
FIRST_DEFINED = 256
DEFINED: dict[int, Operator] = {}


def operator_of(op: int) -> Operator:
    return OPERATORS[op] if op < FIRST_DEFINED else DEFINED[op]
