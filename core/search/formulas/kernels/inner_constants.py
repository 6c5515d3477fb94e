"""Tuning the free constants inside a sum's terms, by Levenberg-Marquardt.

A sum is some terms, each times a coefficient. A constant is a number inside a term, such as the
−0.3 of exp(−0.3·x), and it is *free* if it may be tuned. The *loss* is the sum's weighted mean
square error. `row` gives a named row of working memory, with an entry for each data point.

The coefficients are not among the unknowns, since `solve` finds them anew after every step. This is
called variable projection. A constant's *slope* is the derivative of the sum by that constant,
less whatever part of it a change of the coefficients could imitate.

Constants are numbered in the order of their terms and nodes. At most MAX_CONSTANTS are tuned.
"""

import math

from mwm.core.arrays import Struct
from mwm.core.machine.jit import copy, helper, inlined, pointer
from mwm.core.search.formulas.kernels.layout import (
    COLUMN,
    MAX_CONSTANTS,
    NORMAL_STRIDE,
    RESIDUAL,
    SLOPES,
    WEIGHT,
    Workspace,
    row,
)
from mwm.core.search.formulas.kernels.least_squares import (
    damped_step,
    dot,
    project_out,
    solve,
    weighted_difference,
)
from mwm.core.search.formulas.kernels.terms import evaluate_term, measure_and_check, multiply_rows

# Tuning has a few ordinary rounds, each of which must bring the loss down to `_ORDINARY_PROGRESS`
# times what it was. It goes on past them only while the loss is collapsing, which is how the right
# form shows itself.
_ORDINARY_ROUNDS = 3
_ORDINARY_PROGRESS = 0.995
_EXTRA_ROUNDS = 40
_COLLAPSING_PROGRESS = 0.8

# The damping shortens a step. It falls after a step that lowers the loss, and otherwise rises.
_FIRST_DAMPING = 1e-4
_DAMPING_FALL = 0.1
_DAMPING_RISE = 20.0
_LEAST_DAMPING_AFTER_FAILURE = 0.1
_LARGEST_DAMPING = 1e9
# Tuning ends after this many failures in a row.
_MOST_FAILURES = 3

# A finite difference moves a constant by this share of itself, or by `_NUDGE_FROM_ZERO` if it is 0.
# Both are near the square root of a float's precision, where such a difference is most accurate.
_RELATIVE_NUDGE = 3e-8
_NUDGE_FROM_ZERO = 1e-8
# The coefficients undo a constant if less than this share of its derivative's square is left.
_REDUNDANT_SHARE = 1e-13
# A step moves a constant by at most this many times its size, or it runs off along a flat valley.
_LONGEST_STEP = 30.0

# The place of the right side in a row of the normal equations.
_RIGHT_SIDE = NORMAL_STRIDE - 1


@inlined
def _add_equation(work: Workspace, term_sum: Struct, number: int) -> None:
    """Turn a constant's derivative into its slope, and add that to the normal equations."""
    width = work.width
    slope = row(work, SLOPES + number)
    square = dot(width, slope, slope)
    unused_coordinates = pointer(work.rules.solution, 0)
    remainder = project_out(work, slope, 0, work.rules.fixed + term_sum.count, unused_coordinates)
    if remainder < _REDUNDANT_SHARE * square:
        multiply_rows(slope, width, (slope, 0.0))

    normal = pointer(work.rules.normal, 0)
    for other in range(number + 1):
        product = dot(width, slope, row(work, SLOPES + other))
        normal[number * NORMAL_STRIDE + other] = product
        normal[other * NORMAL_STRIDE + number] = product
    normal[number * NORMAL_STRIDE + _RIGHT_SIDE] = dot(width, slope, row(work, RESIDUAL))


@inlined
def _linearise(work: Workspace, term_sum: Struct, first: int) -> int:
    """Save the constants from term `first` on, set up their normal equations, and count them."""
    unmoved = row(work, COLUMN)
    weights = row(work, WEIGHT)
    count = 0
    for j in range(first, term_sum.count):
        term = term_sum.terms[j]
        if term.constants:
            copy(unmoved, evaluate_term(work, term), work.width)
        for i in range(term.length):
            node = term.nodes[i]
            if not node.free or count == MAX_CONSTANTS:
                continue
            value = node.value
            work.rules.saved_constants[count] = value

            # A term is so short that a finite difference costs no more than a derivative.
            nudge = _RELATIVE_NUDGE * value if value else _NUDGE_FROM_ZERO
            node.value = value + nudge
            moved = evaluate_term(work, term)
            node.value = value
            derivative = row(work, SLOPES + count)
            factor = term.coefficient / nudge
            weighted_difference(derivative, work.width, (moved, unmoved, weights, factor))

            _add_equation(work, term_sum, count)
            count += 1
    return count


@helper
def _take_step(work: Workspace, term_sum: Struct, first: int, count: int, damping: float) -> bool:
    """Move the constants a step from their saved values, and return whether the sum solves.

    Infinite damping means no step at all, which puts the saved values back.
    """
    rules = work.rules
    reduced = pointer(rules.reduced, 0)
    normal = pointer(rules.normal, 0)
    damped_step(normal, count, NORMAL_STRIDE, min(damping, _LARGEST_DAMPING), reduced)
    number = 0
    is_allowed = True
    for j in range(first, term_sum.count):
        term = term_sum.terms[j]
        for i in range(term.length):
            if term.nodes[i].free and number < count:
                step = reduced[number * NORMAL_STRIDE + _RIGHT_SIDE] if damping < math.inf else 0.0
                saved = rules.saved_constants[number]
                longest = _LONGEST_STEP * abs(saved) if saved else 1.0
                term.nodes[i].value = saved + min(max(step, -longest), longest)
                number += 1
        # A guarded run allows no pole within the inputs' ranges, and the step may have made one.
        if term.constants and rules.guarded and not measure_and_check(work, term):
            is_allowed = False
    return is_allowed and solve(work, term_sum, first)


@helper
def tune(work: Workspace, term_sum: Struct, first: int) -> None:
    """Improve the constants from term `first` on, in the sum that was solved last."""
    damping = _FIRST_DAMPING
    for round_number in range(1, _ORDINARY_ROUNDS + _EXTRA_ROUNDS + 1):
        count = _linearise(work, term_sum, first)
        if count == 0:
            return
        loss_before = term_sum.loss
        failures = 0
        while not (
            _take_step(work, term_sum, first, count, damping) and term_sum.loss < loss_before
        ):
            damping = max(damping * _DAMPING_RISE, _LEAST_DAMPING_AFTER_FAILURE)
            failures += 1
            if failures == _MOST_FAILURES:
                _take_step(work, term_sum, first, count, math.inf)
                return
        damping *= _DAMPING_FALL
        progress = _ORDINARY_PROGRESS if round_number < _ORDINARY_ROUNDS else _COLLAPSING_PROGRESS
        if term_sum.loss > loss_before * progress:
            return
