"""Compile a formula that is written in NumPy into a kernel.

`Lanes` stands for a vector of floats in a kernel that is being compiled, and arithmetic on it emits
vector instructions. `_Traced` wraps `Lanes` so that NumPy's functions accept it as an array. NumPy
hands each call back to it, and it emits the machine's own operator of that name. So the formulas of
`core/noise/` are written once, and serve both NumPy code and kernels.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from mwm.core.machine.lanes import Lanes
from mwm.core.machine.operators import OPCODES, OPERATORS

# These functions of NumPy are operators of the machine under another name.
_OPERATOR_NAMES = {
    "subtract": "sub",
    "multiply": "mul",
    "divide": "div",
    "absolute": "abs",
    "power": "pow",
    "maximum": "max",
}
# These are no operators of the machine.
_OTHER_FUNCTIONS: dict[str, Callable[..., Lanes]] = {
    "negative": lambda a: 0 - a,
    "less": lambda a, b: a < b,
    "greater": lambda a, b: a > b,
    "where": lambda mask, then, otherwise: mask.pick(then, otherwise),
    "ones_like": lambda a: a.wrap(a.lift(1.0)),
}


class _Traced(NDArrayOperatorsMixin):
    """NumPy calls the two `__array_` methods in place of its own functions, such as `np.log`."""

    def __init__(self, lanes: Lanes) -> None:
        self.lanes = lanes

    def __array_ufunc__(self, function: np.ufunc, method: str, *operands: Any) -> _Traced:
        return self._apply(function.__name__, operands)

    def __array_function__(self, function: Any, types: Any, operands: Any, options: Any) -> _Traced:
        return self._apply(function.__name__, operands)

    def _as_lanes(self, operand: _Traced | float) -> Lanes:
        """Unwrap a traced operand, or put a plain number into every lane."""
        if isinstance(operand, _Traced):
            return operand.lanes
        return self.lanes.wrap(self.lanes.lift(operand))

    def _apply(self, name: str, operands: tuple[_Traced | float, ...]) -> _Traced:
        lanes = [self._as_lanes(operand) for operand in operands]
        if name in _OTHER_FUNCTIONS:
            return _Traced(_OTHER_FUNCTIONS[name](*lanes))
        op = OPCODES.get(_OPERATOR_NAMES.get(name, name))
        if op is None:
            raise TypeError(f"No kernel can be made from numpy.{name}.")
        # An operator always takes two operands, and one of arity 1 ignores the second.
        return _Traced(OPERATORS[op].compute(lanes[0], lanes[-1]))


def on_lanes(formula: Callable[..., Any]) -> Callable[..., Lanes]:
    """Turn a function of NumPy arrays into the same function of `Lanes`."""

    def traced(*operands: Lanes) -> Lanes:
        result: _Traced = formula(*map(_Traced, operands))
        return result.lanes

    return traced
