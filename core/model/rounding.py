"""A formula's numbers, rounded for reading."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.fitting.constants import decade, last_place
from mwm.core.formula.expression import Node, constant, in_order, to_program
from mwm.core.formula.form import Form
from mwm.core.machine.operators import CONSTANT
from mwm.core.problems.problem import Problem

# Rounding may raise the error by this factor.
COST = 1.005
_DIGITS = (4, 5, 6, 8, 11)


def to_digits(graph: Node, digits: int) -> Node:
    made: dict[Node, Node] = {}
    for node in in_order(graph):
        made[node] = Node(node.op, tuple(made[each] for each in node.operands), node.value)
        if node.op == CONSTANT:
            made[node] = constant(float(f"{node.value:.{digits}g}"))
    return made[graph]


def _deserved(equation: Form, errors: Floats) -> Iterator[Node]:
    """Each constant to the first digit of its standard error, and then to more and more."""
    for more in range(4):
        values = []
        for value, error in zip(equation.values[0].tolist(), errors.tolist(), strict=True):
            place = last_place(value, min(error, abs(value))) + 1 - more
            digits = decade(value) - place + 1
            values.append(float(f"{value:.{min(max(digits, 2), _DIGITS[more + 1])}g}"))
        yield replace(equation, values=np.array([values])).in_group()


def rounded(graph: Node, rows: Problem, fitted: tuple[Form, Floats] | None = None) -> Node:
    """As far as does no harm on the rows. `fitted` has its constants' standard errors."""

    def error(each: Node) -> float:
        return rows.error(to_program(each, rows.variables).predict(rows.inputs))

    def tries() -> Iterator[Node]:
        yield from _deserved(*fitted) if fitted else ()
        yield from (to_digits(graph, digits) for digits in _DIGITS)

    allowed = error(graph) * COST
    return next((each for each in tries() if error(each) <= allowed), graph)
