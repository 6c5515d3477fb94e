"""A formula's derivatives by its constants, as further programs for the register machine."""

from functools import cache, cached_property

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.formula.expression import (
    Node,
    apply,
    constant,
    in_order,
    inputs_in,
    substituted,
    to_program,
    variable,
)
from mwm.core.formula.form import Equation
from mwm.core.formula.parser import parse
from mwm.core.machine import evaluator
from mwm.core.machine.operators import ADD, COPY, MUL, operator_of
from mwm.core.machine.program import together

# By each operand, where r is the operation's own result.
_RULES = {
    "add": ("1", "1"),
    "sub": ("1", "-1"),
    "mul": ("b", "a"),
    "div": ("1/b", "-r/b"),
    "square": ("2*a",),
    "sqrt": ("0.5/r",),
    "exp": ("r",),
    "log": ("1/a",),
    "sin": ("cos(a)",),
    "cos": ("-sin(a)",),
    "abs": ("a/r",),
    "pow": ("b*a^(b - 1)", "r*log(a)"),
    "tanh": ("1 - r^2",),
    "erf": ("2*exp(-a^2)/sqrt(pi)",),
    "asin": ("1/sqrt(1 - a^2)",),
    "acos": ("-1/sqrt(1 - a^2)",),
    "atan": ("1/(1 + a^2)",),
    "max": ("(r - b)/(abs(a - b) + 1e-300)", "(r - a)/(abs(a - b) + 1e-300)"),
}


@cache
def _rule(op: int, operand: int) -> Node:
    """An operator that has none gets a central difference."""
    operator = operator_of(op)
    if operator.name in _RULES:
        return parse(_RULES[operator.name][operand], "abr")
    own, names = "ab"[operand], ", ".join("ab"[: operator.arity])
    ahead, behind = (f"f({names.replace(own, f'{own} {sign} h')})" for sign in "+-")
    return parse(f"h = 1e-6*abs({own}) + 1e-12; ({ahead} - {behind})/(2*h)", "abr", {"f": op})


def derivative(graph: Node, by: int) -> Node:
    slopes: dict[Node, Node] = {}  # only those that are not 0
    for node in in_order(graph):
        if node.op == COPY and node.value == by:
            slopes[node] = constant(1)
        for place, operand in enumerate(node.operands):
            if operand in slopes:
                parts = {0: node.operands[0], 1: node.operands[-1], 2: node}
                term = apply(MUL, substituted(_rule(node.op, place), parts), slopes[operand])
                slopes[node] = apply(ADD, slopes[node], term) if node in slopes else term
    return slopes.get(graph, constant(0))


class Slopes:
    """`graph` has only the inputs that are used, and then the constants."""

    def __init__(self, equation: Equation) -> None:
        self.used, self.count, self.bounds = equation.used, len(equation.names), equation.bounds
        kept = [*self.used, *range(equation.inputs, equation.inputs + self.count)]
        self.graph = substituted(equation.graph, {old: variable(i) for i, old in enumerate(kept)})
        self._graphs = [derivative(self.graph, i) for i in range(len(self.used), len(kept))]
        self.periodic = any(operator_of(node.op).periodic for node in in_order(self.graph))
        names = [""] * len(kept)
        self._programs = together([to_program(g, names) for g in (*self._graphs, self.graph)])

    @cached_property
    def linear(self) -> Array:
        """Constants that are all linear together, so that one step of least squares finds them."""
        chosen: set[int] = set()
        for i, graph in enumerate(self._graphs, len(self.used)):
            if not inputs_in(graph) & {*chosen, i}:
                chosen.add(i)
        return np.array([len(self.used) + i in chosen for i in range(self.count)], bool)

    def __call__(self, points: Floats) -> Floats:
        """A row for each constant, and last the formula's values."""
        return evaluator.run(self._programs, points)
