"""The transforms that a view can apply to the target.

A *view* is the problem as one run sees it. The run fits g(y) with a sum of terms, where y is the
target and g is the view's transform. So the reciprocal finds 1/(a + b·x), the square finds √(x² +
z²), and the logarithm finds any product.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.formula.algebra import as_product, call, raised
from mwm.core.formula.expression import Node, constant
from mwm.core.formula.sums import Call, Sum
from mwm.core.machine.operators import ACOS, ASIN, COS, DIV, EXP, MUL, POW, SIN, SQRT, SQUARE

OnValues = Callable[[Floats], Floats]


class Transform(NamedTuple):
    """A transform is a function g, with all that is needed to go into its view and back."""

    of_values: OnValues  # gives g(y)
    slope: OnValues  # gives g′(y)
    of_form: Callable[[Sum], Sum]  # applies g to a formula in normal form
    inverse: Callable[[Node], Node]  # turns a formula for g(y) into one for y
    needs: tuple[int, ...]  # the operators that such a formula has
    loses_sign: bool = False  # if so, only the rows whose target has the usual sign are of use
    angles: tuple[float, float] | None = None  # the range that y must be in, if it is an angle


def _power(exponent: float, needs: tuple[int, ...]) -> Transform:
    loses_sign = exponent % 2 != 1

    def of_values(values: Floats) -> Floats:
        bases = np.abs(values) if loses_sign else values
        return np.asarray(bases**exponent)

    def slope(values: Floats) -> Floats:
        if exponent == 1:
            return np.ones(len(values))
        return np.asarray(exponent * of_values(values) / values)

    def of_form(form: Sum) -> Sum:
        return raised(form, exponent)

    def inverse(formula: Node) -> Node:
        return Node(POW, (formula, constant(1 / exponent)))

    return Transform(of_values, slope, of_form, inverse, needs, loses_sign)


def _wave(
    op: int, inverse_op: int, of_values: OnValues, slope: OnValues, angles: tuple[float, float]
) -> Transform:
    def of_form(form: Sum) -> Sum:
        """The sine of a multiple of asin(u) is taken to be u, and likewise for the cosine."""
        factors = as_product(form).factors
        if len(factors) == 1:
            ((base, power),) = factors
            if isinstance(base, Call) and base.op == inverse_op and power == 1:
                return base.arguments[0]
        return call(op, form)

    def inverse(formula: Node) -> Node:
        return Node(inverse_op, (formula,))

    return Transform(of_values, slope, of_form, inverse, needs=(inverse_op,), angles=angles)


IDENTITY = "identity"
LOGARITHM = "log"

TRANSFORMS = {
    IDENTITY: _power(1, needs=()),
    "reciprocal": _power(-1, needs=(DIV,)),
    "square": _power(2, needs=(SQRT,)),
    "reciprocal square": _power(-2, needs=(SQRT, DIV)),
    "root": _power(0.5, needs=(SQUARE,)),
    "sine": _wave(SIN, ASIN, np.sin, np.cos, angles=(-math.pi / 2, math.pi / 2)),
    "cosine": _wave(COS, ACOS, np.cos, lambda values: -np.sin(values), angles=(0, math.pi)),
    LOGARITHM: Transform(
        of_values=lambda values: np.log(np.abs(values)),
        slope=np.reciprocal,
        of_form=lambda form: form,  # The view itself takes a product apart into its logarithms.
        inverse=lambda formula: Node(EXP, (formula,)),
        needs=(MUL, DIV),
    ),
}
