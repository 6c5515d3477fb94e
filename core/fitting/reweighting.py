"""Minimise any loss with a solver that knows only least squares.

This is iteratively reweighted least squares. The solver runs for several *turns*. Before each turn
the rows get new weights, under which the squares of the present misses count as much as the loss
would count them. A *miss* is a target less its prediction. A *trimmed* loss leaves outliers out, by
giving them the weight 0. Both the general solver and the formula search's own solver use this loop.
"""

from collections.abc import Callable, Iterator

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.noise.losses import Loss
from mwm.core.problems.problem import Problem

# Outliers are soon found, but other losses are approached only slowly.
_TRIMMED_TURNS = {"rough": 3, "thorough": 4}
_OTHER_TURNS = {"rough": 5, "thorough": 25}
# A miss of 0 would get an infinite weight, so a share of the mean miss is added to each. In turn
# n the share is FIRST_SMOOTHING to the power n, but no less than _LEAST_SMOOTHING.
FIRST_SMOOTHING = 0.3
_LEAST_SMOOTHING = 1e-7


def weight_factors(rows: Problem, predictions: Floats, smoothing: float) -> Floats:
    """Give a factor for the root of each row's weight, which brings least squares near the loss."""
    loss = rows.measure
    if loss.trimmed:
        return np.where(rows.outliers(predictions), 0.0, 1.0)
    if loss.is_least_squares:
        return np.ones(len(predictions))
    misses = np.nan_to_num(rows.targets - predictions)
    least = smoothing * np.abs(misses).mean() + 1e-15 * rows.unit
    misses += np.where(misses < 0, -least, least)
    sizes = loss.size(misses, rows.targets) / rows.unit
    return np.asarray(sizes ** (loss.power / 2) / np.abs(misses / rows.unit))


def _turns(loss: Loss, thorough: bool) -> int:
    turns = _TRIMMED_TURNS if loss.trimmed else _OTHER_TURNS
    return turns["thorough" if thorough else "rough"]


def reweightings(rows: Problem, predict: Callable[[], Floats], thorough: bool) -> Iterator[Floats]:
    """Yield the `weight_factors` of each turn. The caller solves with them before it asks again.

    `predict` gives the predictions for the rows at the caller's present values.
    """
    if rows.measure.is_least_squares:
        yield np.ones(rows.row_count)
        return
    for turn in range(1, _turns(rows.measure, thorough) + 1):
        smoothing = max(FIRST_SMOOTHING**turn, _LEAST_SMOOTHING)
        yield weight_factors(rows, predict(), smoothing)
