"""Turn a formula's graph into a SymPy expression.

The expression is built node by node, and not from text. SymPy's own parser would take a variable
that is called `N`, `E` or `gamma` for one of its own objects.
"""

from collections.abc import Callable, Sequence
from typing import Any

import sympy
from sympy.core.parameters import distribute

from mwm.core.formula.definitions import body_of
from mwm.core.formula.expression import Node, in_order
from mwm.core.machine.operators import CONSTANT, COPY, PROTECTION, Operator, operator_of

# SymPy has no type annotations, so this name only tells the reader what is meant.
Expression = Any

# Whole and half numbers up to this size become exact, so that `x**0.5` is a square root.
_LARGEST_EXACT = 1e6
# This many significant digits tell any two float64 numbers apart.
_FLOAT_DIGITS = 17

# These are the operators that are not simply SymPy's function of the same name.
_TRANSLATIONS: dict[str, Callable[..., Expression]] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    # Protected division gives its numerator where the divisor is tiny. The literal kind also
    # does so where the divisor is negative.
    "pdiv": lambda a, b: sympy.Piecewise((a, abs(b) < PROTECTION), (a / b, True)),
    "pdiv_literal": lambda a, b: sympy.Piecewise((a, b < PROTECTION), (a / b, True)),
    "smooth_div": lambda a, b: a / sympy.sqrt(1 + b**2),
    "square": lambda a: a**2,
    "pow": lambda a, b: a**b,
    # SymPy would split exp(2000 − x) into factors, and exp(2000) overflows.
    "exp": lambda a: sympy.exp(a, evaluate=False),
    "abs": sympy.Abs,
    "max": sympy.Max,
}


@distribute(False)  # type: ignore[untyped-decorator]
def expression(graph: Node, variables: Sequence[Any]) -> Expression:
    """Return a graph as a SymPy expression, in which no product is multiplied out.

    `variables` has what stands for each of the graph's inputs: a name, a float or an expression.
    """
    expressions: dict[Node, Expression] = {}
    for node in in_order(graph):  # Operands come before the node that uses them.
        if node.op == COPY:  # This leaf is an input, and its value is the input's index.
            expressions[node] = _convert_leaf(variables[int(node.value)])
        elif node.op == CONSTANT:
            expressions[node] = _convert_leaf(node.value)
        else:
            operands = [expressions[operand] for operand in node.operands]
            expressions[node] = _apply(operator_of(node.op), operands)
    return expressions[graph]


def _convert_leaf(leaf: str | float | Expression) -> Expression:
    if isinstance(leaf, str):
        return sympy.Symbol(leaf)
    if isinstance(leaf, float):
        return _convert_number(leaf)
    return leaf


def _convert_number(value: float) -> Expression:
    if value % 0.5 == 0 and abs(value) <= _LARGEST_EXACT:
        return sympy.Rational(int(2 * value), 2)
    if value == float(sympy.pi):
        return sympy.pi
    return sympy.Float(repr(value), _FLOAT_DIGITS)


def _apply(operator: Operator, operands: Sequence[Expression]) -> Expression:
    """Apply an operator. One that a preset has defined is replaced by its formula."""
    if body := body_of(operator):
        return expression(body, operands)
    if operator.name in _TRANSLATIONS:
        function = _TRANSLATIONS[operator.name]
    elif hasattr(sympy.functions, operator.name):
        function = getattr(sympy.functions, operator.name)
    else:
        function = sympy.Function(operator.name)  # SymPy knows nothing of it but its name
    return function(*operands)
