"""A formula's derivatives by its parameters, as further programs for the register machine.

A *slope* is the value of such a derivative at one point. Where a rule divides by zero, as that of
abs does at 0, the slope is NaN or infinite, and the solver takes it as 0.
"""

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
from mwm.core.formula.form import Form
from mwm.core.formula.parser import parse
from mwm.core.machine import evaluator
from mwm.core.machine.operators import ADD, COPY, MUL, operator_of
from mwm.core.machine.program import Program, batch_of

# Each operator's derivative by each of its operands a and b, where r is the operator's own result.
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
    # This is 1 for the larger operand and 0 for the other. At a tie it is 0 for both.
    "max": ("(r - b)/(abs(a - b) + 1e-300)", "(r - a)/(abs(a - b) + 1e-300)"),
}
_RULE_VARIABLES = ("a", "b", "r")


def _central_difference(op: int, operand: int) -> Node:
    """Estimate an operator's derivative by one operand, from its values on either side."""
    arguments = ", ".join(_RULE_VARIABLES[: operator_of(op).arity])
    moved = _RULE_VARIABLES[operand]
    ahead = arguments.replace(moved, f"{moved} + h")
    behind = arguments.replace(moved, f"{moved} - h")
    text = f"h = 1e-6*abs({moved}) + 1e-12; (f({ahead}) - f({behind}))/(2*h)"
    return parse(text, _RULE_VARIABLES, {"f": op})


@cache
def _rule(op: int, operand: int) -> Node:
    """Give an operator's derivative by one operand. An operator without a rule gets an estimate."""
    name = operator_of(op).name
    if name not in _RULES:
        return _central_difference(op, operand)
    return parse(_RULES[name][operand], _RULE_VARIABLES)


def derivative(graph: Node, by: int) -> Node:
    """Differentiate by the variable numbered `by`, with the chain rule from the leaves upwards."""
    slopes: dict[Node, Node] = {}  # each node's derivative, unless that is 0
    for node in in_order(graph):
        if node.op == COPY and node.value == by:
            slopes[node] = constant(1)
        for place, operand in enumerate(node.operands):
            if operand not in slopes:
                continue
            a_b_and_r = dict(enumerate([node.operands[0], node.operands[-1], node]))
            outer = substituted(_rule(node.op, place), a_b_and_r)
            term = apply(MUL, outer, slopes[operand])
            slopes[node] = apply(ADD, slopes[node], term) if node in slopes else term
    return slopes.get(graph, constant(0))


class Slopes:
    """This computes a form's values together with its slopes by each of its parameters.

    It works on *points*: arrays with a row for each input that the form uses, and then a row for
    each parameter. So every column can have parameter values of its own, and one call serves many
    groups or many starts. The variables of `graph` are numbered like those rows.
    """

    def __init__(self, form: Form) -> None:
        self.used = form.used  # the indices of the problem's inputs that the form reads
        self.count = len(form.names)  # of the parameters
        self.bounds = form.bounds
        kept = [*self.used, *range(form.inputs, form.inputs + self.count)]
        self.graph = substituted(form.graph, {old: variable(new) for new, old in enumerate(kept)})
        self.has_wave = any(operator_of(node.op).periodic for node in in_order(self.graph))
        self.parameter_rows = range(len(self.used), len(kept))
        self._derivatives = [derivative(self.graph, row) for row in self.parameter_rows]
        graphs = [*self._derivatives, self.graph]
        self._programs = batch_of([self.program_of(graph) for graph in graphs])

    def program_of(self, part: Node) -> Program:
        """Compile `graph`, or a part of it, to run on points."""
        return to_program(part, [""] * self.parameter_rows.stop)

    def points(self, inputs: Floats, values: Floats) -> Floats:
        """Make points from all of a problem's inputs and one value for each parameter."""
        repeated = np.repeat(values[:, None], inputs.shape[1], axis=1)
        return np.concatenate([inputs[self.used], repeated])

    @cached_property
    def linear(self) -> Array:
        """Mark parameters that are linear together, so that one step solves for them all.

        In a·exp(k·x) + c those are a and c. In a·b·x it is only a, which comes first.
        """
        chosen: set[int] = set()
        for row, slope in zip(self.parameter_rows, self._derivatives, strict=True):
            if not inputs_in(slope) & {*chosen, row}:
                chosen.add(row)
        return np.array([row in chosen for row in self.parameter_rows], bool)

    def __call__(self, points: Floats) -> Floats:
        """Give a row of slopes for each parameter, and as the last row the form's values."""
        return evaluator.run(self._programs, points)
