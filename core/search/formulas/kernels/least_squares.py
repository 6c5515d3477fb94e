"""Linear least squares: the coefficients of a sum of terms, and the screening of a further term.

To *screen* a term is to work out the loss that the sum would have with it. A term's values at the
data points are its *column*. Columns are multiplied by the square roots of the points' weights, so
that a plain dot product is a weighted one. A column's *square* is its dot product with itself.
Columns are stored as the rows of a matrix, the *file*.

A *view* is the problem as one run sees it: a sample of the rows, with a transformed target. Every
sum in a view gets the view's *fixed columns* for nothing: the intercept and, in a view of the
target's logarithm, the inputs' logarithms. A *logged* term is log|u|, where u is what its nodes
compute.

The coefficients come from a QR factorisation by Gram-Schmidt. The file's BASIS rows hold Q: the
fixed columns and then the sum's terms, made orthonormal. `rules.triangle` holds R. Both stay in the
workspace after `solve`, and so does the residual. That is why a further term can be screened with a
few dot products, and added without touching the terms before it.
"""

import math

from mwm.core.arrays import LANES, Row, Struct
from mwm.core.machine.jit import copy, helper, inlined, pointer
from mwm.core.machine.lanes import rowwise, summed
from mwm.core.search.formulas.kernels.layout import (
    BASIS,
    COLUMN,
    RESIDUAL,
    TARGET,
    WEIGHT,
    Workspace,
    row,
)
from mwm.core.search.formulas.kernels.terms import evaluate_term, multiply_rows

# A term adds nothing when less than this share of its square lies outside the others' span.
_DEPENDENT_SHARE = 1e-14
# A column that keeps less than this share of its square has lost digits, and is projected again.
_REPROJECT_SHARE = 1e-4
# A column whose first values differ by less than this share of them has its offset taken off.
_NEARLY_CONSTANT = 1e-3
# Such a column must keep this much of its square, or its variation lies in its last digits. More is
# asked of a term with free constants, which could otherwise be tuned to fit the rounding.
_LEAST_VARIATION = 1e-26
_LEAST_TUNABLE_VARIATION = 1e-12
# A loss this small is rounding.
_LEAST_LOSS = 1e-25
# Screening subtracts from the present loss, so a result under this share of that is rounding.
_LEAST_SCREENED_SHARE = 1e-12
# A logged term's coefficient is an exponent in the formula. A larger exponent than this only
# imitates an exponential.
_LARGEST_EXPONENT = 6.5
# This is added to a divisor that might be 0.
_TINY = 1e-300
# A column's magnitude, or its square, that is under these limits is close to underflow.
_LEAST_MAGNITUDE = 1e-299
_LEAST_SQUARE = 1e-280

_sum_of_products = summed(lambda a, b: a * b)
# Each of these is called as f(out, width, (operands...)), and writes its result to the row `out`.
_add_multiple = rowwise(lambda a, b, multiple: b.muladd(multiple, a))
weighted_difference = rowwise(lambda a, b, weight, factor: (a - b) * weight * factor)


@helper
def dot(width: int, a: Row, b: Row) -> float:
    """Return the dot product of two rows."""
    return float(_sum_of_products(width, (a, b)))


@helper
def project_out(work: Workspace, column: Row, first: int, end: int, coordinates: Row) -> float:
    """Remove a column's parts along the basis rows `first:end`, and return the square of the rest.

    The size of each part is added to its place in `coordinates`.
    """
    for i in range(first, end):
        direction = row(work, BASIS + i)
        coordinate = dot(work.width, direction, column)
        _add_multiple(column, work.width, (column, direction, -coordinate))
        coordinates[i] += coordinate
    return dot(work.width, column, column)


@helper
def _write_column(work: Workspace, term: Struct, out: Row) -> float:
    """Write a term's weighted column to `out` at a moderate size, and return its square.

    The term's `offset` and `scale` are chosen here, from the first few data points.
    """
    values = evaluate_term(work, term)
    weights = row(work, WEIGHT)
    spread = 0.0
    magnitude = _TINY
    for i in range(LANES):
        spread += abs(values[i] - values[0])
        magnitude += abs(values[i] * weights[i])
    term.offset = values[0] if spread < _NEARLY_CONSTANT * abs(values[0]) else 0.0
    term.scale = 1.0 / magnitude if magnitude > _LEAST_MAGNITUDE else 1.0
    weighted_difference(out, work.width, (values, term.offset, weights, term.scale))
    return dot(work.width, out, out)


@inlined
def _orthonormalise(work: Workspace, term: Struct, index: int, square: float) -> bool:
    """Make the basis row of a sum's term orthonormal to the rows before it.

    The row holds the term's column, whose square is given. Return False if it adds nothing to them.
    """
    place = work.rules.fixed + index
    column = row(work, BASIS + place)
    coordinates = pointer(work.rules.triangle[index], 0)
    for i in range(place):
        coordinates[i] = 0.0
    remainder = project_out(work, column, 0, place, coordinates)
    if remainder < _REPROJECT_SHARE * square:
        remainder = project_out(work, column, 0, place, coordinates)

    needed = _DEPENDENT_SHARE * square
    if term.offset != 0.0:
        needed += _LEAST_TUNABLE_VARIATION if term.constants else _LEAST_VARIATION
    if not needed + _LEAST_SQUARE < remainder < math.inf:  # NaN fails this test too.
        return False
    coordinates[place] = math.sqrt(remainder)
    multiply_rows(column, work.width, (column, 1.0 / coordinates[place]))
    return True


@helper
def solve(work: Workspace, term_sum: Struct, first: int) -> bool:
    """Fit a sum's coefficients, and fill in its `loss`, `size` and `parameters`.

    The terms before `first` must be those of the last call, whose basis rows are used again. Return
    False if a term is not finite, adds nothing to the others, or needs too large an exponent.
    """
    fixed = work.rules.fixed
    for j in range(first, term_sum.count):
        square = _write_column(work, term_sum.terms[j], row(work, BASIS + fixed + j))
        if not _orthonormalise(work, term_sum.terms[j], j, square):
            return False

    # Projecting the target gives its coordinates in the basis, and leaves the residual.
    solution = pointer(work.rules.solution, 0)
    for j in range(term_sum.count):
        solution[fixed + j] = 0.0
    residual = row(work, RESIDUAL)
    copy(residual, row(work, TARGET), work.width)
    loss = project_out(work, residual, fixed, fixed + term_sum.count, solution)
    term_sum.loss = max(loss, _LEAST_LOSS)

    # Back substitution turns those coordinates into the terms' coefficients.
    triangle = work.rules.triangle
    term_sum.size = 0
    term_sum.parameters = term_sum.count
    for j in range(term_sum.count - 1, -1, -1):
        place = fixed + j
        for later in range(j + 1, term_sum.count):
            solution[place] -= triangle[later, place] * solution[fixed + later]
        solution[place] /= triangle[j, place]
        term = term_sum.terms[j]
        term.coefficient = solution[place] * term.scale
        if term.logged and abs(term.coefficient) > _LARGEST_EXPONENT:
            return False
        term_sum.size += term.size
        term_sum.parameters += term.constants
    return True


@helper
def screen(work: Workspace, term_sum: Struct, term: Struct) -> float:
    """Return the loss that the sum which was solved last would have with one more term.

    The result is infinite if the term is not finite or adds nothing to the sum.
    """
    column = row(work, COLUMN)
    square = _write_column(work, term, column)
    if not square < math.inf:
        return math.inf
    # Only the part of the column that lies outside the basis can explain any of the residual.
    remainder = square
    for i in range(work.rules.fixed + term_sum.count):
        remainder -= dot(work.width, row(work, BASIS + i), column) ** 2
    if not remainder > _DEPENDENT_SHARE * square + _LEAST_SQUARE:
        return math.inf
    explained = dot(work.width, row(work, RESIDUAL), column) ** 2 / remainder
    return float(max(term_sum.loss - explained, _LEAST_SCREENED_SHARE * term_sum.loss))


@helper
def damped_step(normal: Row, count: int, stride: int, damping: float, reduced: Row) -> None:
    """Solve `count` normal equations for a Levenberg-Marquardt step, by Gauss-Jordan elimination.

    `normal` is a matrix with rows of `stride` entries, and a row's last entry is its right side.
    Its diagonal counts 1 + `damping` times. The work is done in `reduced`, which has the same
    shape, and which ends with the step in the last entry of each row.
    """
    right_side = stride - 1
    copy(reduced, normal, count * stride)
    for i in range(count):
        reduced[i * stride + i] = normal[i * stride + i] * (1.0 + damping) + _TINY
    for i in range(count):
        pivot_row = pointer(reduced, i * stride)
        for j in range(count):
            other_row = pointer(reduced, j * stride)
            factor = other_row[i] / pivot_row[i] if j != i else 0.0
            for k in range(i, count):
                other_row[k] -= factor * pivot_row[k]
            other_row[right_side] -= factor * pivot_row[right_side]
    for i in range(count):
        reduced[i * stride + right_side] /= reduced[i * stride + i]
