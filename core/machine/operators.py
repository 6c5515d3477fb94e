"""The one table of operators. The evaluator, the pole check, the parser and the exporters read it.

An operator is a function of up to two operands, which are called a and b. Its code is its position
in `OPERATORS`. Records store these codes, so a new operator goes at the end.

An operator's bounds are its rule of interval arithmetic. Given an interval for a and one for b,
they return an interval that holds every result. The search for formulas uses them to find poles,
which are inputs at which a formula is infinite or undefined.

Settings are checked against this table at start-up, so this module must not load Numba.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from mwm.core.machine import elementary

if TYPE_CHECKING:
    from mwm.core.machine.lanes import Lanes

# Protected division returns its numerator when the divisor is below this, as in the papers.
PROTECTION = 1e-6

# These are the levels of precedence in a written formula. A higher level binds more tightly.
SUM = 0
PRODUCT = 1
POWER = 2
ATOM = 3  # a name, a number or a call, which never needs brackets

Interval = tuple[float, float]  # the low end and the high end
Bounds = Callable[[float, float, float, float], Interval]  # from a_low, a_high, b_low and b_high
# Bounds return this if the result may be infinite or undefined.
UNBOUNDED = (math.nan, math.nan)
# Further from zero a wave is rounding noise, which no exported formula would repeat.
_LARGEST_ANGLE = 1e6


@dataclass(frozen=True, eq=False)
class Operator:
    """An operator says how it is computed, how it is bounded and how it is written."""

    name: str
    arity: int
    # This computes it on vectors. It is always given both a and b, and ignores what it lacks.
    compute: Callable[[Lanes, Lanes], Lanes]
    # The search for formulas can use only the operators that have bounds.
    bounds: Bounds | None = None
    # A listing writes this between the operands. Without it, the operator is called by its name.
    sign: str = ""
    # A formula writes an operator as a call if this is ATOM, even if it has a sign.
    precedence: int = ATOM
    # If NumPy or C has no function of this name, exports define one by these expressions in a, b.
    python: str = ""
    c: str = ""
    periodic: bool = False  # This is true of sin and cos.


# Numba compiles each of the following bounds by itself, so they cannot call one another.


def _sum_bounds(a_low: float, a_high: float, b_low: float, b_high: float) -> Interval:
    return a_low + b_low, a_high + b_high


def _difference_bounds(a_low: float, a_high: float, b_low: float, b_high: float) -> Interval:
    return a_low - b_high, a_high - b_low


def _product_bounds(a_low: float, a_high: float, b_low: float, b_high: float) -> Interval:
    low = min(a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high)
    high = max(a_low * b_low, a_low * b_high, a_high * b_low, a_high * b_high)
    return low, high


def _quotient_bounds(a_low: float, a_high: float, b_low: float, b_high: float) -> Interval:
    if b_low <= 0.0 <= b_high:
        return UNBOUNDED
    low = min(a_low / b_low, a_low / b_high, a_high / b_low, a_high / b_high)
    high = max(a_low / b_low, a_low / b_high, a_high / b_low, a_high / b_high)
    return low, high


def _power_bounds(a_low: float, a_high: float, b_low: float, b_high: float) -> Interval:
    if a_low < 0.0 or (a_low == 0.0 and b_low <= 0.0):
        return UNBOUNDED
    low = min(a_low**b_low, a_low**b_high, a_high**b_low, a_high**b_high)
    high = max(a_low**b_low, a_low**b_high, a_high**b_low, a_high**b_high)
    return low, high


def _max_bounds(a_low: float, a_high: float, b_low: float, b_high: float) -> Interval:
    return max(a_low, b_low), max(a_high, b_high)


def _sqrt_bounds(a_low: float, a_high: float, b_low: float, b_high: float) -> Interval:
    if a_low >= 0.0:
        return math.sqrt(a_low), math.sqrt(a_high)
    return UNBOUNDED


def _exp_bounds(a_low: float, a_high: float, b_low: float, b_high: float) -> Interval:
    return math.exp(a_low), math.exp(a_high)


def _log_bounds(a_low: float, a_high: float, b_low: float, b_high: float) -> Interval:
    if a_low > 0.0:
        return math.log(a_low), math.log(a_high)
    return UNBOUNDED


def _magnitude_bounds(power: int) -> Bounds:
    """Make the bounds of |a|**power."""

    def bounds(a_low: float, a_high: float, b_low: float, b_high: float) -> Interval:
        nearest_to_zero = max(a_low, -a_high, 0.0)
        furthest_from_zero = max(-a_low, a_high)
        return nearest_to_zero**power, furthest_from_zero**power

    return bounds


def _sine_bounds(phase: float) -> Bounds:
    """Make the bounds of sin(a + phase)."""

    def bounds(a_low: float, a_high: float, b_low: float, b_high: float) -> Interval:
        if max(-a_low, a_high) > _LARGEST_ANGLE:
            return UNBOUNDED
        # A sine has its crest a quarter of the way through each turn, and its trough at three.
        turns_low = (a_low + phase) / math.tau
        turns_high = (a_high + phase) / math.tau
        has_trough = math.floor(turns_low - 0.75) < math.floor(turns_high - 0.75)
        has_crest = math.floor(turns_low - 0.25) < math.floor(turns_high - 0.25)
        if has_trough and has_crest:
            return -1.0, 1.0
        ends = math.sin(a_low + phase), math.sin(a_high + phase)
        low = -1.0 if has_trough else min(ends)
        high = 1.0 if has_crest else max(ends)
        return low, high

    return bounds


def _monotone_bounds(function: Callable[[float], float], limit: float = math.inf) -> Bounds:
    """Make the bounds of a function that only rises or only falls, and needs |a| ≤ limit."""

    def bounds(a_low: float, a_high: float, b_low: float, b_high: float) -> Interval:
        if max(-a_low, a_high) > limit:
            return UNBOUNDED
        at_low = function(a_low)
        at_high = function(a_high)
        return min(at_low, at_high), max(at_low, at_high)

    return bounds


def _maximum(a: Lanes, b: Lanes) -> Lanes:
    """Return the larger operand, or NaN if either is NaN."""
    # If neither is larger, they are equal or one is NaN. This sum is right in both cases.
    tie = a + (b - a)
    b_or_tie = (a < b).pick(b, tie)
    return (a > b).pick(a, b_or_tie)


def _from_library(name: str, bounds: Bounds, python: str) -> Operator:
    """Make an operator that calls the C library's function of the same name."""
    return Operator(name, 1, lambda a, b: a.library(name), bounds, python=python)


# Kernels rely on the order of the first five: they test `op <= MUL` and `op <= PDIV`.
OPERATORS = (
    Operator("copy", 1, lambda a, b: a),
    Operator("add", 2, lambda a, b: a + b, _sum_bounds, sign="+", precedence=SUM),
    Operator("sub", 2, lambda a, b: a - b, _difference_bounds, sign="-", precedence=SUM),
    Operator("mul", 2, lambda a, b: a * b, _product_bounds, sign="*", precedence=PRODUCT),
    # This is protected division.
    Operator(
        "pdiv",
        2,
        lambda a, b: (abs(b) < PROTECTION).pick(a, a / b),
        sign="%",
        python=f"np.where(np.abs(b) < {PROTECTION}, a, np.divide(a, b))",
        c=f"fabs(b) < {PROTECTION} ? a : a / b",
    ),
    # This is protected division as the paper words it: any negative divisor gives a too.
    Operator(
        "pdiv_literal",
        2,
        lambda a, b: (b < PROTECTION).pick(a, a / b),
        sign="%",
        python=f"np.where(b < {PROTECTION}, a, np.divide(a, b))",
        c=f"b < {PROTECTION} ? a : a / b",
    ),
    # The evaluator takes a constant's value from its instruction, so `compute` is a placeholder.
    Operator("constant", 0, lambda a, b: a),
    Operator("div", 2, lambda a, b: a / b, _quotient_bounds, sign="/", precedence=PRODUCT),
    Operator("square", 1, lambda a, b: a * a, _magnitude_bounds(2), precedence=POWER, c="a * a"),
    Operator("sqrt", 1, lambda a, b: a.call("sqrt"), _sqrt_bounds),
    Operator("exp", 1, lambda a, b: elementary.exp(a), _exp_bounds),
    Operator("log", 1, lambda a, b: elementary.log(a), _log_bounds),
    Operator("sin", 1, lambda a, b: elementary.sin(a), _sine_bounds(0.0), periodic=True),
    Operator("cos", 1, lambda a, b: elementary.cos(a), _sine_bounds(math.pi / 2), periodic=True),
    Operator("abs", 1, lambda a, b: abs(a), _magnitude_bounds(1)),
    Operator("pow", 2, lambda a, b: a.call("pow", b), _power_bounds, sign="**", precedence=POWER),
    Operator("tanh", 1, lambda a, b: elementary.tanh(a), _monotone_bounds(math.tanh)),
    _from_library(
        "erf", _monotone_bounds(math.erf), python="np.vectorize(math.erf, otypes=[float])(a)"
    ),
    _from_library("asin", _monotone_bounds(math.asin, limit=1.0), python="np.arcsin(a)"),
    _from_library("acos", _monotone_bounds(math.acos, limit=1.0), python="np.arccos(a)"),
    _from_library("atan", _monotone_bounds(math.atan), python="np.arctan(a)"),
    Operator(
        "max", 2, _maximum, _max_bounds, python="np.maximum(a, b)", c="a < b || b != b ? b : a"
    ),
    # This is the analytic quotient of Ni, Drieberg and Rockett (2013), which has no pole.
    Operator(
        "smooth_div",
        2,
        lambda a, b: a / (1 + b * b).call("sqrt"),
        python="a / np.sqrt(1 + b * b)",
        c="a / sqrt(1 + b * b)",
    ),
)

OPCODES = {operator.name: code for code, operator in enumerate(OPERATORS)}

COPY = OPCODES["copy"]
ADD = OPCODES["add"]
SUB = OPCODES["sub"]
MUL = OPCODES["mul"]
PDIV = OPCODES["pdiv"]
PDIV_LITERAL = OPCODES["pdiv_literal"]
CONSTANT = OPCODES["constant"]
DIV = OPCODES["div"]
SQUARE = OPCODES["square"]
SQRT = OPCODES["sqrt"]
EXP = OPCODES["exp"]
LOG = OPCODES["log"]
SIN = OPCODES["sin"]
COS = OPCODES["cos"]
ABS = OPCODES["abs"]
POW = OPCODES["pow"]
TANH = OPCODES["tanh"]
ERF = OPCODES["erf"]
ASIN = OPCODES["asin"]
ACOS = OPCODES["acos"]
ATAN = OPCODES["atan"]
MAX = OPCODES["max"]

# This gives the operator that `%` stands for under each value of the setting `division`.
DIVISIONS = {"absolute": PDIV, "literal": PDIV_LITERAL, "smooth": OPCODES["smooth_div"]}

# These are the names of the operators that a search for formulas may use.
ORDINARY = tuple(operator.name for operator in OPERATORS if operator.bounds)

# A preset can define operators of its own, which `formula/definitions.py` enters here by their
# codes. Those start at FIRST_DEFINED and hold only in this process, so no record keeps one.
FIRST_DEFINED = 256
DEFINED: dict[int, Operator] = {}


def operator_of(op: int) -> Operator:
    """Return the operator with this code, whether it is built in or defined by a preset."""
    return OPERATORS[op] if op < FIRST_DEFINED else DEFINED[op]
