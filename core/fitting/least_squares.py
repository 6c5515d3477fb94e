"""Levenberg-Marquardt for many blocks of rows at once, each with parameter values of its own.

A *block* is one group of a table, or a copy of all rows for one of many sets of starting values.
SciPy's solver would take the blocks one at a time. Linear parameters are solved for after every
step, which is the variable projection of Golub and Pereyra (1973).

*Slopes* are the derivatives by the parameters, and *squares* are sums of squared residuals. A
block's *triangle* is the R of the QR decomposition of its slopes and residuals. Triangles are kept
as [column, block, row], and the residuals are their last column.

Throughout, `values` is [block, parameter], and `shared` marks parameters that all blocks share.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.triangles import RESIDUALS, invertible, joined, sums_of_squares, triangles
from mwm.core.formula.derivatives import Slopes
from mwm.core.noise.kinds import Noise
from mwm.core.problems.problem import Problem

# The damping falls by the factor after a good step, and rises by it after a bad one.
_FIRST_DAMPING = 1e-3
_DAMPING_FACTOR = 10
_LEAST_DAMPING = 1e-12
# A block that needs more damping than this has no step left that helps.
_MOST_DAMPING = 1e8


class Minima(NamedTuple):
    values: Floats
    squares: Floats  # each block's sum of squared residuals


class Position(NamedTuple):
    """These are values together with the triangles of the slopes and residuals there."""

    values: Floats
    triangles: Floats

    @property
    def squares(self) -> Floats:
        return sums_of_squares(self.triangles)


class _Step(NamedTuple):
    values: Floats
    saving: Floats  # by how much each block's squares should fall


def on_noise_scale(slopes: Floats, predictions: Floats, noise: Noise) -> None:
    """Turn the slopes of the predictions into those of the noise's residuals, in place."""
    if not noise.is_additive:
        slopes *= noise.slope(predictions)


class Blocks:
    """This holds the rows of all blocks, and minimises each block's squares.

    `order` lists the row numbers of each block in turn, and `sizes` says how many each block has.
    """

    def __init__(self, slopes: Slopes, rows: Problem, order: Array, sizes: Array) -> None:
        self.slopes = slopes
        self.noise = rows.measure.noise
        self.order = order
        self.sizes = sizes
        self.ends = np.cumsum(sizes)
        self.targets = rows.targets[order]
        self.weight_roots = np.sqrt(rows.shares)[order] / self.noise.unit(rows.unit)
        self.held = np.zeros((len(sizes), slopes.count), bool)  # parameters that must not move
        self.work = 0.0  # done so far, in about microseconds
        self._points = np.empty((len(slopes.used) + slopes.count, len(order)))
        self._points[: len(slopes.used)] = rows.inputs[slopes.used][:, order]

    @classmethod
    def copies(cls, slopes: Slopes, rows: Problem, count: int) -> Blocks:
        """Make `count` blocks that each have all the rows."""
        size = rows.row_count
        return cls(slopes, rows, np.tile(np.arange(size), count), np.full(count, size))

    @classmethod
    def groups(cls, slopes: Slopes, rows: Problem) -> Blocks:
        """Make a block for each of the problem's groups."""
        order = np.argsort(rows.groups.of_row, kind="stable")
        return cls(slopes, rows, order, rows.groups.sizes)

    def _evaluate(self, values: Floats) -> Floats:
        """Give an array with each parameter's slopes, and last the predictions, at every row."""
        self._points[len(self.slopes.used) :] = np.repeat(values.T, self.sizes, axis=1)
        self.work += 120 + self._points.size * (self.slopes.count + 8) / 600  # from timings
        return self.slopes(self._points)

    def predictions(self, values: Floats) -> Floats:
        """Predict each row, in the problem's order. Every row must be in just one block."""
        predictions = np.empty(len(self.order))
        predictions[self.order] = self._evaluate(values)[-1]
        return predictions

    def columns(self, values: Floats) -> Floats:
        """Give the weighted slopes by each parameter, and last the weighted residuals."""
        columns = self._evaluate(values)
        predictions = columns[-1]
        on_noise_scale(columns[:-1], predictions, self.noise)
        columns[RESIDUALS] = self.noise.residual(self.targets, predictions)
        columns *= self.weight_roots
        columns[:, self.weight_roots == 0] = 0.0  # a row without weight may have no value
        return columns

    def at(self, values: Floats) -> Position:
        """Decompose each block's slopes and residuals at these values."""
        return Position(values, triangles(self.columns(values), self.ends))

    def _without_held(self, position: Position, shared: Array) -> Floats:
        """Give the triangles with zeros for parameters that are held, or that press on a bound."""
        factors = position.triangles
        held = self.held
        low, high = self.slopes.bounds
        if np.isfinite(low).any() or np.isfinite(high).any():
            # The pull is positive where a larger value would lower the squares.
            pull = (factors[:RESIDUALS] * factors[RESIDUALS]).sum(axis=2).T
            pull = np.where(shared, pull.sum(axis=0), pull)
            presses_down = (position.values <= low) & (pull < 0)
            presses_up = (position.values >= high) & (pull > 0)
            held = held | presses_down | presses_up
        if not held.any():
            return factors
        is_kept = np.ones((len(factors), len(held)), bool)
        is_kept[:RESIDUALS] = ~held.T
        return np.asarray(factors * is_kept[..., None])

    def _step(
        self, position: Position, moving: Array, shared: Array, damping: Floats | None = None
    ) -> _Step:
        """Take one Gauss-Newton step in the `moving` parameters."""
        varying_indices = np.flatnonzero(moving & ~shared)
        shared_indices = np.flatnonzero(moving & shared)
        factors = self._without_held(position, shared)
        matrices = joined(factors, varying_indices, shared_indices, damping)
        explained = np.nan_to_num(matrices[:, :RESIDUALS, RESIDUALS:])
        changes = np.linalg.solve(invertible(matrices).matrices, explained).squeeze(axis=2)
        values = position.values.copy()
        values[:, [*varying_indices, *shared_indices]] += changes
        values[:, shared_indices] = values[0, shared_indices]  # equal, despite rounding
        return _Step(values.clip(*self.slopes.bounds), np.square(explained).sum(axis=(1, 2)))

    @property
    def _projected(self) -> Array:
        """Mark the parameters that the residuals are linear in. Only additive noise has any."""
        return self.slopes.linear & self.noise.is_additive

    def with_best_linear(self, values: Floats, shared: Array | None = None) -> Position:
        """Solve for the linear parameters, and keep the others as they are."""
        position = self.at(values)
        if not self._projected.any():
            return position
        if shared is None:
            shared = np.zeros(self.slopes.count, bool)
        return self.at(self._step(position, self._projected, shared).values)

    def minimise(
        self, values: Floats, rounds: int, tolerance: float = 1e-7, shared: Array | None = None
    ) -> Minima:
        """Descend to the nearest minima, until no step saves `tolerance` times the squares."""
        every = np.ones(self.slopes.count, bool)
        if shared is None:
            shared = ~every
        move_together = shared.any()

        def pooled(per_block: Floats) -> Floats:
            """Give each block the total if they share a parameter, since they then step as one."""
            return np.full(len(per_block), per_block.sum()) if move_together else per_block

        position = self.with_best_linear(values, shared)
        if not self.slopes.count:
            return Minima(position.values, position.squares)
        damping = np.full(len(values), _FIRST_DAMPING)
        is_damped = ~self._projected
        for _ in range(rounds):
            squares = pooled(position.squares)
            step = self._step(position, every, shared, damping[:, None] * is_damped)
            is_stuck = (damping > _MOST_DAMPING) | (squares == math.inf)
            negligible = tolerance * squares
            if (is_stuck | (pooled(step.saving) <= negligible)).all():
                # Heavy damping also makes a step small, so the plain step has the last word.
                plain_step = self._step(position, every, shared)
                if (is_stuck | (pooled(plain_step.saving) <= negligible)).all():
                    break
            trial = self.with_best_linear(step.values, shared)
            is_better = (pooled(trial.squares) < squares) & np.isfinite(trial.values).all(axis=1)
            position = Position(
                np.where(is_better[:, None], trial.values, position.values),
                np.where(is_better[:, None], trial.triangles, position.triangles),
            )
            ceiling = _DAMPING_FACTOR * _MOST_DAMPING  # a block that reaches it is stuck
            raised = (damping * _DAMPING_FACTOR).clip(_LEAST_DAMPING, ceiling)
            damping = np.where(is_better, damping / _DAMPING_FACTOR, raised)
        return Minima(position.values, position.squares)
