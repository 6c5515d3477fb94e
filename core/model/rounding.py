"""Round a formula's numbers for reading, as far as that does no harm on the rows.

Ever finer roundings are tried, and the first that keeps the error is taken. Only what is shown is
rounded: predictions and exports keep every digit.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mwm.core.fitting.constants import decade, last_place
from mwm.core.fitting.result import FitResult
from mwm.core.formula.expression import Node, constant, in_order, replaced, to_program
from mwm.core.machine.operators import CONSTANT
from mwm.core.problems.problem import Problem

# Rounding may raise the error by this factor.
COST = 1.005
# These are the numbers of significant digits that are tried for all numbers alike.
_DIGITS = (4, 5, 6, 8, 11)
# Fitted numbers are first rounded by their standard errors. They get at least the first number of
# significant digits, and the tuple gives the most that they get in each try.
_FEWEST_DIGITS = 2
_MOST_DIGITS_BY_ERROR = (5, 6, 8, 11)


def _to_digits(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}")


def to_digits(graph: Node, digits: int) -> Node:
    """Round every number of a graph to a number of significant digits."""
    numbers = (node for node in in_order(graph) if node.op == CONSTANT)
    return replaced(graph, {node: constant(_to_digits(node.value, digits)) for node in numbers})


def _by_standard_errors(fit: FitResult) -> Iterator[Node]:
    """Round each value at the first digit of its standard error, and then ever further after it.

    So 3.14159 ± 0.02 becomes 3.14, then 3.142, and so on.
    """
    # Only a fit whose groups share everything is rounded, so the first group stands for all.
    values = fit.form.values[0].tolist()
    errors = fit.uncertainty.errors[0].tolist()
    for further_digits, most_digits in enumerate(_MOST_DIGITS_BY_ERROR):
        short_values = []
        for value, error in zip(values, errors, strict=True):
            # Places are powers of ten, and `last_place` is that of the error's second digit.
            place_of_error = last_place(value, min(error, abs(value))) + 1
            digits = decade(value) - place_of_error + 1 + further_digits
            short_values.append(_to_digits(value, min(max(digits, _FEWEST_DIGITS), most_digits)))
        yield replace(fit.form, values=np.array([short_values])).in_group()


def _roundings(graph: Node, fit: FitResult | None) -> Iterator[Node]:
    if fit:
        yield from _by_standard_errors(fit)
    for digits in _DIGITS:
        yield to_digits(graph, digits)


def rounded(graph: Node, rows: Problem, fit: FitResult | None = None) -> Node:
    """Round the graph. If its numbers were fitted, `fit` says how many digits each deserves."""

    def error_of(version: Node) -> float:
        return rows.error(to_program(version, rows.variables).predict(rows.inputs))

    allowed = error_of(graph) * COST
    harmless = (version for version in _roundings(graph, fit) if error_of(version) <= allowed)
    return next(harmless, graph)
