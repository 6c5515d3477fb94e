"""A formula as a SymPy expression. It is built from the graph, so no name is ever misread."""

from collections.abc import Sequence
from typing import Any

import sympy
from sympy.core.parameters import distribute

from mwm.core.formula.expression import Node, in_order
from mwm.core.machine.operators import CONSTANT, COPY, PROTECTION, operator_of

_OPERATIONS: dict[str, Any] = {
    "add": lambda a, b: a + b,
    "sub": lambda a, b: a - b,
    "mul": lambda a, b: a * b,
    "div": lambda a, b: a / b,
    "pdiv": lambda a, b: sympy.Piecewise((a, abs(b) < PROTECTION), (a / b, True)),
    "pdiv_literal": lambda a, b: sympy.Piecewise((a, b < PROTECTION), (a / b, True)),
    "smooth_div": lambda a, b: a / sympy.sqrt(1 + b**2),
    "square": lambda a: a**2,
    "pow": lambda a, b: a**b,
    "exp": lambda a: sympy.exp(a, evaluate=False),  # or e^2000 would be taken out, and overflow
    "abs": sympy.Abs,
    "max": sympy.Max,
}


def _number(value: float) -> Any:
    if value % 0.5 == 0 and abs(value) <= 1e6:
        return sympy.Rational(int(2 * value), 2)
    return sympy.pi if value == float(sympy.pi) else sympy.Float(repr(value), 17)


@distribute(False)  # type: ignore[untyped-decorator]
def expression(graph: Node, variables: Sequence[Any]) -> Any:
    """A variable is a name, a number or an expression."""
    made: dict[Node, Any] = {}
    for node in in_order(graph):
        operator, operands = operator_of(node.op), [made[each] for each in node.operands]
        if node.op in (COPY, CONSTANT):
            given = variables[int(node.value)] if node.op == COPY else node.value
            given = sympy.Symbol(given) if isinstance(given, str) else given
            made[node] = _number(given) if isinstance(given, float) else given
        elif operator.body:
            made[node] = expression(operator.body, operands)
        else:
            own = _OPERATIONS.get(operator.name) or getattr(sympy.functions, operator.name, None)
            made[node] = (own or sympy.Function(operator.name))(*operands)
    return made[graph]
