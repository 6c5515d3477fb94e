"""Least squares: a model's coefficients at once, and its inner constants by Levenberg-Marquardt.

Rows are kept multiplied by the roots of their weights. BASIS holds the fixed columns and then the
terms, made orthonormal, so a further term is scored by a few dot products. TARGET has had the fixed
columns taken out.
"""

import math

from mwm.core.arrays import LANES, Row, Struct
from mwm.core.machine.jit import copy, helper, inlined, pointer
from mwm.core.machine.lanes import rowwise, summed
from mwm.core.search.formulas.kernels.layout import (
    BASIS,
    COLUMN,
    MAX_CONSTANTS,
    RESIDUAL,
    SLOPES,
    TARGET,
    WEIGHT,
    Workspace,
    row,
)
from mwm.core.search.formulas.kernels.odds import DEPENDENT, FLOOR, MOST_EXPONENT
from mwm.core.search.formulas.kernels.terms import check, column, times

_dot = summed(lambda a, b: a * b)
_take = rowwise(lambda a, b, amount: b.muladd(amount, a))
difference = rowwise(lambda a, b, weight, factor: (a - b) * weight * factor)
_STRIDE = MAX_CONSTANTS + 1


@helper
def dot(width: int, a: Row, b: Row) -> float:
    return float(_dot(width, (a, b)))


@helper
def _project_out(work: Workspace, values: Row, first: int, last: int, amounts: Row) -> float:
    """Remove some basis rows from a column. Gives its square that is left."""
    for i in range(first, last):
        amount = dot(work.width, row(work, BASIS + i), values)
        _take(values, work.width, (values, row(work, BASIS + i), -amount))
        amounts[i] += amount
    return dot(work.width, values, values)


@helper
def _weighted(work: Workspace, term: Struct, out: Row) -> float:
    """Write the term as a weighted column of a moderate size. Gives its square."""
    raw, weights = column(work, term), row(work, WEIGHT)
    spread, size = 0.0, 1e-300
    for i in range(LANES):
        spread += abs(raw[i] - raw[0])
        size += abs(raw[i] * weights[i])
    term.offset = raw[0] if spread < 1e-3 * abs(raw[0]) else 0.0
    term.scale = 1.0 / size if size > 1e-299 else 1.0
    difference(out, work.width, (raw, term.offset, weights, term.scale))
    return dot(work.width, out, out)


@helper
def solve(work: Workspace, model: Struct, first: int) -> bool:
    """Fit the coefficients. The basis of the terms before `first` is that of the last call."""
    rules, fixed = work.rules, work.rules.fixed
    triangle, solution = rules.triangle, pointer(rules.solution, 0)
    for j in range(first, model.count):
        term, out, amounts = model.terms[j], row(work, BASIS + fixed + j), pointer(triangle[j], 0)
        whole = _weighted(work, term, out)
        for i in range(fixed + j):
            amounts[i] = 0.0
        left = _project_out(work, out, 0, fixed + j, amounts)
        if left < 1e-4 * whole:
            left = _project_out(work, out, 0, fixed + j, amounts)
        # Nor may a constant hide a term's variation in its last digits.
        hidden = (1e-12 if term.constants else 1e-26) * (term.offset != 0.0)
        if not left > DEPENDENT * whole + hidden + 1e-280 or left == math.inf:
            return False
        amounts[fixed + j] = math.sqrt(left)
        times(out, work.width, (out, 1.0 / amounts[fixed + j]))

    residual = row(work, RESIDUAL)
    copy(residual, row(work, TARGET), work.width)
    for j in range(model.count):
        solution[fixed + j] = 0.0
    model.loss = max(_project_out(work, residual, fixed, fixed + model.count, solution), FLOOR)
    model.size, model.parameters = 0, model.count
    for j in range(model.count - 1, -1, -1):
        for later in range(j + 1, model.count):
            solution[fixed + j] -= triangle[later, fixed + j] * solution[fixed + later]
        solution[fixed + j] /= triangle[j, fixed + j]
        term = model.terms[j]
        term.coefficient = solution[fixed + j] * term.scale
        if term.logged and abs(term.coefficient) > MOST_EXPONENT:
            return False
        model.size += term.size
        model.parameters += term.constants
    return True


@helper
def screen(work: Workspace, model: Struct, term: Struct) -> float:
    """The loss if the term joined a model that was just solved."""
    width, out = work.width, row(work, COLUMN)
    left = whole = _weighted(work, term, out)
    if not whole < math.inf:
        return math.inf
    for i in range(work.rules.fixed + model.count):
        left -= dot(width, row(work, BASIS + i), out) ** 2
    if not left > DEPENDENT * whole + 1e-280:
        return math.inf
    explained = dot(width, row(work, RESIDUAL), out) ** 2 / left
    return float(max(model.loss - explained, 1e-12 * model.loss))


@helper
def damped_step(normal: Row, count: int, stride: int, damping: float, reduced: Row) -> None:
    """Solve the normal equations. Their right side, and then the step, is each row's last entry."""
    last = stride - 1
    copy(reduced, normal, count * stride)
    for i in range(count):
        reduced[i * stride + i] = normal[i * stride + i] * (1.0 + damping) + 1e-300
    for i in range(count):
        pivot = pointer(reduced, i * stride)
        for j in range(count):
            other = pointer(reduced, j * stride)
            factor = other[i] / pivot[i] if j != i else 0.0
            for k in range(i, count):
                other[k] -= factor * pivot[k]
            other[last] -= factor * pivot[last]
    for i in range(count):
        reduced[i * stride + last] /= reduced[i * stride + i]


@inlined
def _linearise(work: Workspace, model: Struct, first: int) -> int:
    """The normal equations of the constants, by variable projection. Gives how many there are."""
    rules, width, count = work.rules, work.width, 0
    base, normal = row(work, COLUMN), pointer(rules.normal, 0)
    for j in range(first, model.count):
        term = model.terms[j]
        if term.constants:
            copy(base, column(work, term), width)
        for i in range(term.length):
            node = term.nodes[i]
            if not node.free or count == MAX_CONSTANTS:
                continue
            # A term is so short that a finite difference costs no more than a derivative.
            value, slope = node.value, row(work, SLOPES + count)
            rules.before[count], nudge = value, 3e-8 * value if value else 1e-8
            node.value = value + nudge
            moved, node.value = column(work, term), value
            difference(slope, width, (moved, base, row(work, WEIGHT), term.coefficient / nudge))
            whole, spare = dot(width, slope, slope), pointer(rules.solution, 0)
            if _project_out(work, slope, 0, rules.fixed + model.count, spare) < 1e-13 * whole:
                times(slope, width, (slope, 0.0))  # the coefficients undo this constant
            for other in range(count + 1):
                product = dot(width, slope, row(work, SLOPES + other))
                normal[count * _STRIDE + other] = normal[other * _STRIDE + count] = product
            normal[count * _STRIDE + MAX_CONSTANTS] = dot(width, slope, row(work, RESIDUAL))
            count += 1
    return count


@helper
def _move(work: Workspace, model: Struct, first: int, count: int, damping: float) -> bool:
    """Take the damped Gauss-Newton step from the saved constants. Infinite damping goes back."""
    steps, done, valid = pointer(work.rules.reduced, 0), 0, True
    damped_step(pointer(work.rules.normal, 0), count, _STRIDE, min(damping, 1e9), steps)
    for j in range(first, model.count):
        term = model.terms[j]
        for i in range(term.length):
            if term.nodes[i].free and done < count:
                change = steps[done * _STRIDE + MAX_CONSTANTS] if damping < math.inf else 0.0
                before = work.rules.before[done]
                most = 30.0 * abs(before) if before else 1.0  # or it runs off along a flat valley
                term.nodes[i].value = before + min(max(change, -most), most)
                done += 1
        if term.constants and work.rules.guarded:
            valid &= check(work, term)
    return valid and solve(work, model, first)


@helper
def tune(work: Workspace, model: Struct, first: int, rounds: int) -> None:
    """Improve the constants from term `first` on, in a model that was just solved.

    Goes on past `rounds` while the error is collapsing, which is how the right form shows.
    """
    damping = 1e-4
    for turn in range(rounds + 40):
        count, loss = _linearise(work, model, first), model.loss
        if count == 0:
            return
        tries = 0
        while not (_move(work, model, first, count, damping) and model.loss < loss):
            damping, tries = max(damping * 20.0, 0.1), tries + 1
            if tries == 3:
                _move(work, model, first, count, math.inf)
                return
        damping *= 0.1
        if model.loss > loss * (0.995 if turn + 1 < rounds else 0.8):
            return
