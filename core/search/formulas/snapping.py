"""Choose the constants of a formula that the rows cannot tell from a simpler value.

To *snap* a constant is to fix it at 0, at ±1, at a whole or half exponent, or at the size of
another constant. That saves its cost, and raises the misfit. Refitting to try each snap would be
slow. So the constants are taken to be jointly Gaussian, with the covariance of the last fit. That
predicts the rise in the misfit and where the other constants go. `pruning.py` checks the outcome.

A tree's *constants* are the numbers that a fit may move. The *misfit* is the part of the
description length that the residuals take, and a constant's *cost* is the nats that it takes to
write it down.
"""

import math
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.fitting.likelihood import parameter_cost
from mwm.core.search.formulas.evidence import Assessed, digit_costs
from mwm.core.search.formulas.tree import Tree

# A snap saves the constant's own cost, changed by the nats below. An exponent of 0 or ±1 also saves
# the operation of its power, and a coefficient of 0 saves its whole term.
_VANISHING_POWER_SAVING = 2.5
_VANISHING_TERM_SAVING = 3
_HALF_EXPONENT_COST = 0.5
_SHARING_COST = 1
# A coefficient may snap to ±1 from between these two magnitudes.
_LEAST_NEAR_ONE = 0.7
_MOST_NEAR_ONE = 1.4
# A constant may snap to the magnitude of another that is within this share of its own.
_SHARING_TOLERANCE = 0.2
# Exponents get this head start in nats. Until one is fixed, its coefficient is all but unknown.
_EXPONENT_PRIORITY = 100.0
# A factor is scaled by at most e to this power, which keeps it finite.
_LARGEST_LOG_STEP = 200


class Snap(NamedTuple):
    """A snap sets one constant to `value`, or to `value` times another constant, its `twin`."""

    constant: int  # its index among the tree's constants
    value: float
    saving: float  # in nats, before the rise in the misfit
    twin: int | None = None


class Snapped(NamedTuple):
    """These are all the constants of a tree after some snaps."""

    constants: Floats
    snaps: list[Snap]


def _exponent_snaps(index: int, value: float, cost: float) -> Iterator[Snap]:
    whole = round(value)
    saving = cost + _VANISHING_POWER_SAVING if abs(whole) <= 1 else cost
    yield Snap(index, float(whole), saving)
    yield Snap(index, math.floor(value) + 0.5, cost - _HALF_EXPONENT_COST)


def _possible_snaps(tree: Tree, costs: list[float]) -> Iterator[Snap]:
    """Yield every snap that is worth a look. `costs` has the nats of each constant."""
    values = tree.constants.tolist()
    is_exponent = [tree.is_exponent(node) for node in tree.free_nodes]
    scopes = [tree.sharing_scope(node) for node in tree.free_nodes]
    for index, node in enumerate(tree.free_nodes):
        value = values[index]
        cost = costs[index]
        if is_exponent[index]:
            yield from _exponent_snaps(index, value, cost)
        else:
            if tree.is_addend(node):
                yield Snap(index, 0.0, cost + _VANISHING_TERM_SAVING)
            if _LEAST_NEAR_ONE < abs(value) < _MOST_NEAR_ONE:
                yield Snap(index, math.copysign(1, value), cost)
        for twin in range(index):
            may_share = is_exponent[twin] == is_exponent[index] and scopes[twin] is scopes[index]
            if may_share and math.isclose(
                abs(value), abs(values[twin]), rel_tol=_SHARING_TOLERANCE
            ):
                sign = math.copysign(1, value * values[twin])
                yield Snap(index, sign, cost - _SHARING_COST, twin)


def _covariance(normal: Floats, variance: float) -> Floats:
    """Return the covariance of the constants, each in units of its own size."""
    norms = np.sqrt(normal.diagonal()) + 1e-150
    scales = np.outer(norms, norms)
    inverse = np.linalg.inv(normal / scales + 1e-13 * np.eye(len(norms)))
    return np.asarray(inverse / scales * variance)


def _as_equations(snaps: list[Snap], sizes: Floats) -> tuple[Floats, Floats]:
    """Return the two sides of `contrasts @ constants = goals`, which has a row for each snap.

    The constants are in units of their `sizes`.
    """
    contrasts = np.zeros((len(snaps), len(sizes)))
    goals = np.zeros(len(snaps))
    for row, snap in enumerate(snaps):
        contrasts[row, snap.constant] = 1.0
        if snap.twin is None:
            goals[row] = snap.value / sizes[snap.constant]
        else:
            contrasts[row, snap.twin] = -snap.value * sizes[snap.twin] / sizes[snap.constant]
    return contrasts, goals


def _take_greedily(tree: Tree, snaps: list[Snap], covariance: Floats, most: int) -> Snapped:
    """Take the snap that pays best, condition the Gaussian on it, and go on while any pays."""
    sizes = np.abs(tree.constants)
    means = np.sign(tree.constants)
    contrasts, goals = _as_equations(snaps, sizes)
    savings = np.array([snap.saving for snap in snaps])
    snapped_constants = np.array([snap.constant for snap in snaps])
    is_exponent = np.array([tree.is_exponent(node) for node in tree.free_nodes])
    priorities = np.where(is_exponent[snapped_constants], _EXPONENT_PRIORITY, 0.0)
    is_open = np.ones(len(snaps), bool)
    taken: list[Snap] = []
    while is_open.any() and len(taken) < most:
        responses = contrasts @ covariance  # how each constant varies with each contrast
        variances = (responses * contrasts).sum(axis=1)
        gaps = contrasts @ means - goals
        misfit_rises = gaps**2 / variances / 2
        pays = is_open & (variances > 0) & (savings - misfit_rises > 0)
        best = int(np.argmax(np.where(pays, priorities - misfit_rises + savings, -np.inf)))
        if not pays[best]:
            break
        means = means - responses[best] * gaps[best] / variances[best]
        covariance = covariance - np.outer(responses[best], responses[best]) / variances[best]
        taken.append(snaps[best])
        is_open &= snapped_constants != snaps[best].constant
    return Snapped(means * sizes, taken)


def _with_factors_scaled(tree: Tree, moved: Floats) -> Floats:
    """Redo the move of each factor in its logarithm. The valley of c·x^p is straight in log c."""
    before = tree.constants
    log_steps = np.clip(moved / before - 1, -_LARGEST_LOG_STEP, _LARGEST_LOG_STEP)
    is_factor = [tree.is_factor(node) for node in tree.free_nodes]
    return np.where(is_factor, before * np.exp(log_steps), moved)


def snap_constants(
    formula: Assessed, rows: int, most: int, barred: Collection[Snap] = ()
) -> Snapped:
    """Return a formula's constants after up to `most` snaps that are predicted to pay."""
    tree = formula.tree
    normal = formula.normal
    if normal is None or not tree.free_nodes or not np.isfinite(normal).all():
        return Snapped(tree.constants, [])
    covariance = _covariance(normal, formula.variance)
    costs = parameter_cost(rows) + digit_costs(normal, formula.variance, rows)
    snaps = [snap for snap in _possible_snaps(tree, costs.tolist()) if snap not in barred]
    if not snaps:
        return Snapped(tree.constants, [])

    constants, taken = _take_greedily(tree, snaps, covariance, most)
    if any(tree.is_exponent(tree.free_nodes[snap.constant]) for snap in taken):
        constants = _with_factors_scaled(tree, constants)
    # The simplifier needs exact values. A twin has a lower index, so it has its own by then.
    for snap in sorted(taken, key=lambda snap: snap.constant):
        unit = 1.0 if snap.twin is None else constants[snap.twin]
        constants[snap.constant] = snap.value * unit
    return Snapped(constants, taken)
