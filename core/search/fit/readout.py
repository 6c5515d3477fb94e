"""Least squares: a model's coefficients at once, and its inner constants by Levenberg-Marquardt.

Rows are kept multiplied by the roots of their weights. BASIS holds the intercept and then the
terms, made orthonormal, so a further term is scored by a few dot products.
"""

import math
from collections.abc import Callable

from mwm.core.arrays import Row, Struct
from mwm.core.machine.jit import helper, inlined, pointer
from mwm.core.machine.lanes import Lanes, rowwise, summed, summed_switch, switch
from mwm.core.machine.losses import LOSSES, Loss
from mwm.core.machine.operators import CONSTANT
from mwm.core.search.fit.layout import (
    BASIS,
    COLUMN,
    MAX_CONSTANTS,
    RESIDUAL,
    SHARE,
    SLOPES,
    SPARE,
    TARGET,
    WEIGHT,
    Bench,
    row,
)
from mwm.core.search.fit.terms import check, values

_dot = summed(lambda a, b: a * b)
_take = rowwise(lambda a, b, amount: b.muladd(amount, a))
_times = rowwise(lambda a, b: a * b)
_difference = rowwise(lambda a, b, weight, factor: (a - b) * factor * weight)
_ratio = rowwise(lambda residual, weight: residual / (weight + 1e-300))
_root = rowwise(lambda share: share.call("sqrt"))


def _penalty(loss: Loss) -> Callable[[Lanes, Lanes, Lanes, Lanes], Lanes]:
    """A row's part of the loss. The kernels' errors and targets are in the problem's unit."""

    def penalty(error: Lanes, target: Lanes, share: Lanes, unit: Lanes) -> Lanes:
        size = loss.size(error * unit, target * unit) / unit
        return (size * size if loss.power == 2 else size) * share

    return penalty


def _weight(loss: Loss) -> Callable[..., Lanes]:
    """The factor that makes a row's squared error its part of the loss."""

    def weight(error: Lanes, target: Lanes, share: Lanes, unit: Lanes, least: Lanes) -> Lanes:
        error = (error < 0).pick(error - least, error + least)
        return _penalty(loss)(error, target, share, unit).call("sqrt") / abs(error)

    return weight


_total = summed_switch([(_penalty(loss), False) for loss in LOSSES])
_reweighted = switch([_weight(loss) for loss in LOSSES])

# A term adds nothing when less than this share of its square lies outside the others' span.
_DEPENDENT = 1e-14
# A term's span is seldom more than this many of its standard deviations.
_USUAL_SPAN = 20.0


@helper
def _project_out(bench: Bench, column: Row, count: int, amounts: Row) -> float:
    """Remove the first `count` basis rows from a column. Gives its square that is left."""
    for i in range(count):
        amount = _dot(bench.width, (row(bench, BASIS + i), column))
        _take(column, bench.width, (column, row(bench, BASIS + i), -amount))
        amounts[i] += amount
    left: float = _dot(bench.width, (column, column))
    return left


@helper
def solve(bench: Bench, model: Struct, first: int) -> bool:
    """Fit the coefficients. The basis of the terms before `first` is that of the last call."""
    space, width, weights = bench.space, bench.width, row(bench, WEIGHT)
    triangle, solution, size = space.triangle, space.solution, model.count + 1
    for j in range(first + 1 if first else 0, size):
        column, amounts = row(bench, BASIS + j), pointer(triangle[j], 0)
        if j == 0:
            total = math.sqrt(_dot(width, (weights, weights)))
            _times(column, width, (weights, space.with_intercept / total))
            amounts[0] = total
            continue
        term = model.terms[j - 1]
        raw = values(bench, term, model.gamma)
        # Taking a typical value off first keeps the digits of a column such as a timestamp.
        offset = raw[0] * space.with_intercept
        _difference(column, width, (raw, offset, weights, term.scale))
        for i in range(j):
            amounts[i] = 0.0
        amounts[0] = offset * term.scale * triangle[0, 0]
        whole = _dot(width, (column, column))
        term.unseen = max(term.span - _USUAL_SPAN * math.sqrt(whole) / term.scale, 0.0)
        left = _project_out(bench, column, j, amounts)
        if left < 1e-4 * whole:
            left = _project_out(bench, column, j, amounts)
        # Nor may a constant bury a term's variation in its last digits.
        buried = (1e-12 if term.constants else 1e-26) * amounts[0] * amounts[0]
        if not left > _DEPENDENT * whole + buried + 1e-280:
            return False
        amounts[j] = math.sqrt(left)
        _times(column, width, (column, 1.0 / amounts[j]))

    residual = row(bench, RESIDUAL)
    _times(residual, width, (row(bench, TARGET), weights))
    for i in range(size):
        solution[i] = 0.0
    model.squares = model.loss = _project_out(bench, residual, size, pointer(solution, 0))
    if space.reweighted:
        _ratio(row(bench, SPARE), width, (residual, weights))
        model.loss = loss_of(bench, row(bench, SPARE), row(bench, SHARE))
    model.size, model.parameters, reach = 0, size, 0.0
    for j in range(size - 1, -1, -1):
        for later in range(j + 1, size):
            solution[j] -= triangle[later, j] * solution[later]
        solution[j] /= triangle[j, j]
        if j:
            term = model.terms[j - 1]
            term.coefficient = solution[j] * term.scale
            reach += abs(term.coefficient) * term.unseen / space.target_span
            model.size += term.size
            model.parameters += term.constants
    model.intercept = solution[0] * space.with_intercept
    # A near-pole in a corner that no row visits would ruin the first prediction made there. It
    # is a handicap and no ban, since a true law of several inputs can soar in corners too.
    model.risk = 1.0 + min(0.002 * reach * reach, 1.0)
    model.loss = max(model.loss * model.risk, space.floor)
    return bool(model.loss < math.inf)


@helper
def screen(bench: Bench, model: Struct, term: Struct) -> float:
    """The squares left if the term joined a model that was just solved."""
    width, column, raw = bench.width, row(bench, COLUMN), values(bench, term, model.gamma)
    _difference(column, width, (raw, raw[0], row(bench, WEIGHT), term.scale))
    left = whole = _dot(width, (column, column))
    for i in range(model.count + 1):
        left -= _dot(width, (row(bench, BASIS + i), column)) ** 2
    if not left > _DEPENDENT * whole + 1e-280:
        return math.inf
    explained = _dot(width, (row(bench, RESIDUAL), column)) ** 2 / left
    return float(max(model.squares - explained, 1e-12 * model.squares))


@inlined
def _linearise(bench: Bench, model: Struct, first: int) -> int:
    """The normal equations of the constants, by variable projection. Gives how many there are."""
    space, width, count = bench.space, bench.width, 0
    base, spare = row(bench, COLUMN), pointer(space.projections, 0)
    for j in range(first, model.count):
        term = model.terms[j]
        if term.constants:
            _times(base, width, (values(bench, term, model.gamma), 1.0))
        for i in range(term.length):
            node = term.nodes[i]
            if node.op != CONSTANT or count == MAX_CONSTANTS:
                continue
            # A term is so short that a finite difference costs no more than a derivative.
            value, slope = node.value, row(bench, SLOPES + count)
            space.before[count], nudge = value, 3e-8 * value if value else 1e-8
            node.value = value + nudge
            moved, node.value = values(bench, term, model.gamma), value
            _difference(slope, width, (moved, base, row(bench, WEIGHT), term.coefficient / nudge))
            whole = _dot(width, (slope, slope))
            if _project_out(bench, slope, model.count + 1, spare) < 1e-13 * whole:
                _times(slope, width, (slope, 0.0))  # the readout undoes this constant
            for other in range(count + 1):
                product = _dot(width, (slope, row(bench, SLOPES + other)))
                space.normal[count, other] = space.normal[other, count] = product
            space.normal[count, MAX_CONSTANTS] = _dot(width, (slope, row(bench, RESIDUAL)))
            count += 1
    return count


@helper
def _move(bench: Bench, model: Struct, first: int, count: int, damping: float) -> bool:
    """Take the damped Gauss-Newton step from the saved constants. Infinite damping goes back."""
    normal, reduced, last = bench.space.normal, bench.space.reduced, MAX_CONSTANTS
    for i in range(count):
        for j in range(count):
            reduced[i, j] = normal[i, j]
        reduced[i, i], reduced[i, last] = normal[i, i] * (1.0 + damping) + 1e-300, normal[i, last]
    for i in range(count):
        for j in range(count):
            factor = reduced[j, i] / reduced[i, i] if j != i else 0.0
            for k in range(i, count):
                reduced[j, k] -= factor * reduced[i, k]
            reduced[j, last] -= factor * reduced[i, last]
    done, valid = 0, True
    for j in range(first, model.count):
        term = model.terms[j]
        for i in range(term.length):
            if term.nodes[i].op == CONSTANT and done < count:
                change = reduced[done, last] / reduced[done, done] if damping < math.inf else 0.0
                before = bench.space.before[done]
                most = 30.0 * abs(before) + 1e-3  # along a flat valley it would run off to 1e100
                term.nodes[i].value = before + min(max(change, -most), most)
                done += 1
        if term.constants:
            valid &= check(bench, term, model.gamma)
    return valid and solve(bench, model, first)


@helper
def tune(bench: Bench, model: Struct, first: int, rounds: int) -> None:
    """Improve the constants from term `first` on, in a model that was just solved.

    Goes on past `rounds` while the error is collapsing, which is how an exact formula shows.
    """
    damping = 1e-4
    for turn in range(rounds + 40):
        count, squares = _linearise(bench, model, first), model.squares
        if count == 0:
            return
        tries = 0
        while not (_move(bench, model, first, count, damping) and model.squares < squares):
            damping, tries = max(damping * 50.0, 0.02), tries + 1
            if tries == 3:
                _move(bench, model, first, count, math.inf)
                return
        damping *= 0.1
        if model.squares > squares * (0.998 if turn + 1 < rounds else 0.6):
            return


@helper
def errors(bench: Bench, model: Struct) -> Row:
    """The model's unweighted error at each row."""
    width, error = bench.width, row(bench, COLUMN)
    _difference(error, width, (row(bench, TARGET), model.intercept, 1.0, 1.0))
    for j in range(model.count):
        term = model.terms[j]
        _take(error, width, (error, values(bench, term, model.gamma), -term.coefficient))
    return error


@helper
def loss_of(bench: Bench, error: Row, shares: Row) -> float:
    space = bench.space
    total = _total(space.loss, bench.width, (error, row(bench, TARGET), shares, space.unit))
    return float(max(total**space.exponent, space.floor))


@helper
def weigh(bench: Bench, model: Struct, smoothing: float) -> None:
    """Set the weights. They make least squares a step towards the minimum of another loss."""
    space, weights, shares = bench.space, row(bench, WEIGHT), row(bench, SHARE)
    if space.reweighted and smoothing < math.inf:
        error = errors(bench, model)
        typical = math.sqrt(loss_of(bench, error, shares))
        operands = (error, row(bench, TARGET), shares, space.unit, smoothing * typical)
        _reweighted(space.loss, weights, bench.width, operands)
        _times(weights, bench.width, (weights, typical ** (1.0 - 1.0 / space.exponent)))
    else:
        _root(weights, bench.width, (shares,))
