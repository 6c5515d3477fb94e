"""Levenberg-Marquardt for many blocks of rows at once, each with constants of its own.

A block is a group of a table, or a copy of the rows for one of many starts. Linear constants are
solved for after every step, which is the variable projection of Golub and Pereyra (1973).
"""

from __future__ import annotations

import math

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.formula.derivatives import Slopes
from mwm.core.machine.jit import kernel
from mwm.core.noise.losses import WRONG_SIGN
from mwm.core.problems.problem import Problem

# A column that the earlier ones explain up to this share adds nothing to them.
_DEPENDENT = 1e-12
_MOST_DAMPING = 1e8


@kernel
def _gram_schmidt(columns: Floats, ends: Array, out: Floats) -> None:
    last = len(columns) - 1
    for block in range(len(ends)):
        rows = slice(ends[block - 1] if block else 0, ends[block])
        for j in range(last + 1):
            own, size, left = columns[j][rows], 0.0, 0.0
            for n in range(len(own) if j < last else 0):
                own[n] = own[n] if abs(own[n]) < 1e150 else 0.0  # as 0·log 0 is
            for i in range(j):
                if out[i, block, i] > 0:
                    other, along = columns[i][rows], 0.0
                    for n in range(len(own)):
                        along += own[n] * other[n]
                    for n in range(len(own)):
                        own[n] -= along * other[n]
                    out[j, block, i] = along
                    size += along * along
            for n in range(len(own)):
                left += own[n] * own[n]
            if j == last or left > _DEPENDENT**2 * size + 1e-300:
                out[j, block, j] = math.sqrt(left)
                factor = 1 / math.sqrt(left)
                for n in range(len(own)):
                    own[n] *= factor


def triangles(columns: Floats, ends: Array) -> Floats:
    """The R of each block's QR, as [column, block, row]. A dependent column has a row of zeros.

    Normal equations would lose the digits that a polynomial in years needs.
    """
    out = np.zeros((len(columns), len(ends), len(columns)))
    _gram_schmidt(np.ascontiguousarray(columns), ends, out)
    return out


def _again(stacked: Floats) -> Floats:
    count, blocks, rows = stacked.shape
    return triangles(stacked.reshape(count, -1), np.arange(1, blocks + 1) * rows)


def joined(blocks: Floats, own: Array, shared: Array, damping: Floats | None = None) -> Floats:
    """For each block the triangle of these constants and the residuals, as a matrix.

    All blocks have the same rows for the `shared` constants. `damping` is for each block and
    constant, in units of its column.
    """
    chosen = blocks[[*own, *shared, -1]]
    if damping is not None:
        extra, each = np.zeros((len(chosen), len(damping), len(chosen) - 1)), [*own, *shared]
        sizes = np.sqrt(damping[:, each].T * np.square(chosen[:-1]).sum(axis=2))
        extra[range(len(each)), :, range(len(each))] = sizes
        chosen = np.concatenate([chosen, extra], axis=2)
    result, first = _again(chosen), len(own)
    if len(shared):
        rest = result[first:, :, first:]
        result[first:, :, first:] = _again(rest.reshape(len(rest), 1, -1).copy())
    return np.asarray(result.transpose(1, 2, 0))


def invertible(matrices: Floats) -> tuple[Floats, Array]:
    """Without the residuals, and with 1 on the diagonal of a dependent column. Also which are."""
    square, each = np.nan_to_num(matrices[:, :-1, :-1]), range(matrices.shape[1] - 1)
    dependent = square[:, each, each] == 0
    square[:, each, each] += dependent
    return square, dependent


def in_loss(slopes: Floats, growth: float) -> Floats:
    """Makes the slopes those of the logarithm, or of twice the root, if noise grows so."""
    if growth:
        slopes[:-1] /= slopes[-1] if growth == 1 else np.sqrt(np.abs(slopes[-1]))
    return slopes


class Blocks:
    """`order` has the rows of each block in turn, and `counts` how many those are."""

    def __init__(self, slopes: Slopes, rows: Problem, order: Array, counts: Array) -> None:
        self.slopes, self.counts, self.ends = slopes, counts, np.cumsum(counts)
        self.growth, self.order = rows.measure.growth, order
        self.targets = rows.targets[order]
        self.roots = np.sqrt(rows.shares)[order] / rows.measure.unit(rows.unit)
        self.points = np.empty((len(slopes.used) + slopes.count, len(order)))
        self.points[: len(slopes.used)] = rows.inputs[slopes.used][:, order]
        self.held = np.zeros((len(counts), slopes.count), bool)  # constants that must not move
        self.work = 0.0  # done so far, in about microseconds

    @classmethod
    def copies(cls, slopes: Slopes, rows: Problem, count: int) -> Blocks:
        size = len(rows.targets)
        order, counts = np.tile(np.arange(size), count), np.full(count, size)
        return cls(slopes, rows, order, counts)

    @classmethod
    def groups(cls, slopes: Slopes, rows: Problem) -> Blocks:
        counts = np.bincount(rows.groups.of_row, minlength=len(rows.groups.labels))
        return cls(slopes, rows, np.argsort(rows.groups.of_row, kind="stable"), counts)

    def _slopes(self, values: Floats) -> Floats:
        self.points[len(self.slopes.used) :] = np.repeat(values.T, self.counts, axis=1)
        self.work += 120 + self.points.size * (self.slopes.count + 8) / 600
        return self.slopes(self.points)

    def predictions(self, values: Floats) -> Floats:
        """For `groups`, in the order of the problem's rows."""
        found = np.empty(len(self.order))
        found[self.order] = self._slopes(values)[-1]
        return found

    def columns(self, values: Floats) -> Floats:
        """The weighted slopes, and last the residuals."""
        out, y = in_loss(self._slopes(values), self.growth), self.targets
        fitted = out[-1]
        if self.growth == 1:
            size = np.log(np.abs(y / fitted))
            out[-1] = size + np.copysign(WRONG_SIGN, size) * (y / fitted < 0)
        elif self.growth:
            out[-1] = 2 * (np.sqrt(y) - np.copysign(np.sqrt(np.abs(fitted)), fitted))
        else:
            out[-1] = y - fitted
        out *= self.roots
        out[:, self.roots == 0] = 0.0
        return out

    def at(self, values: Floats) -> Floats:
        return triangles(self.columns(values), self.ends)

    def _step(
        self, values: Floats, found: Floats, free: Array, shared: Array, damping: Floats | None
    ) -> tuple[Floats, Floats]:
        """Where it leads, and the squares that it should save in each block."""
        (low, high), held = self.slopes.bounds, self.held
        if np.isfinite(self.slopes.bounds).any():  # a constant that presses on its bound stays
            pull = (found[:-1] * found[-1]).sum(axis=2).T
            pull = np.where(shared, pull.sum(axis=0), pull)
            held = held | ((values <= low) & (pull < 0)) | ((values >= high) & (pull > 0))
        if held.any():
            found = found * ~np.r_[held.T, np.zeros((1, len(held)), bool)][..., None]
        own, common = np.flatnonzero(free & ~shared), np.flatnonzero(free & shared)
        matrices = joined(found, own, common, damping)
        explained, moved = np.nan_to_num(matrices[:, :-1, -1:]), values.copy()
        moved[:, [*own, *common]] += np.linalg.solve(invertible(matrices)[0], explained)[..., 0]
        moved[:, common] = moved[0, common]
        return moved.clip(low, high), np.square(explained).sum(axis=(1, 2))

    def projected(self, values: Floats, shared: Array | None = None) -> tuple[Floats, Floats]:
        """With the best linear constants, and the triangles there."""
        found, linear = self.at(values), self.slopes.linear
        if self.growth or not linear.any():
            return values, found
        values = self._step(
            values, found, linear, linear & False if shared is None else shared, None
        )[0]
        return values, self.at(values)

    def settled(
        self, values: Floats, shared: Array | None = None, rounds: int = 60, tolerance: float = 1e-7
    ) -> tuple[Floats, Floats]:
        """The constants of the nearest minimum, and each block's sum of squares there."""
        every = np.ones(self.slopes.count, bool)
        common = ~every if shared is None else shared

        def judged(each: Floats) -> Floats:
            """Blocks that share a constant move together."""
            return np.full(len(each), each.sum()) if common.any() else each

        values, found = self.projected(values, common)
        damping, damped = np.full(len(values), 1e-3), ~self.slopes.linear | bool(self.growth)
        for _ in range(rounds if len(every) else 0):
            before = judged(squares(found))
            moved, gain = self._step(values, found, every, common, damping[:, None] * damped)
            stuck = (damping > _MOST_DAMPING) | (before == math.inf)
            if (stuck | (judged(gain) <= tolerance * before)).all():
                gain = self._step(values, found, every, common, None)[1]
                if (stuck | (judged(gain) <= tolerance * before)).all():
                    break
            moved, trial = self.projected(moved, common)
            better = (judged(squares(trial)) < before) & np.isfinite(moved).all(axis=1)
            values, found = (
                np.where(better[:, None], moved, values),
                np.where(better[:, None], trial, found),
            )
            damping = np.where(better, damping / 10, np.clip(damping * 10, 1e-12, 1e9))
        return values, squares(found)


def squares(found: Floats) -> Floats:
    """Of each block's residuals. Infinite where the formula has no value."""
    total = np.square(found[-1]).sum(axis=1)
    return np.where(total < math.inf, total, math.inf)
