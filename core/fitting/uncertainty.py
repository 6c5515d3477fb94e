"""Standard errors, intervals and bands, from the slopes at the fitted constants.

All of it assumes that the formula's form is right, and that rows err independently.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, stdtrit

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.fitter import Fitter
from mwm.core.fitting.growing_noise import Noise, growing_noise
from mwm.core.fitting.least_squares import (
    Blocks,
    in_loss,
    invertible,
    joined,
    squares,
    triangles,
)
from mwm.core.formula.form import Equation
from mwm.core.problems.problem import Problem

# Stated errors are taken at their word unless χ² is less likely than this.
DOUBTED = 0.01
# Two constants stand in for each other past this correlation, if neither is sure of its sign.
_CORRELATED = 0.95


class ChiSquared(NamedTuple):
    value: float
    degrees_of_freedom: int
    p: float


def _by_group(groups: Array) -> Iterator[tuple[int, Array]]:
    order = np.argsort(groups, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1) if len(order) else ():
        yield int(groups[rows[0]]), rows


class Uncertainty:
    """`rows` are those that the equation was fitted to, without gaps or outliers.

    With `open_noise`, least squares was only the default, and the noise may grow with the value.
    """

    @np.errstate(all="ignore")
    def __init__(self, equation: Equation, rows: Problem, open_noise: bool = False) -> None:
        self.equation, self.rows, self.open_noise = equation, rows, open_noise
        self.fitter = Fitter(equation)
        self.slopes = self.fitter.slopes
        own, shared = np.flatnonzero(equation.varying), np.flatnonzero(~equation.varying)
        found = Blocks.groups(self.slopes, rows).at(equation.values)
        matrices, dependent = invertible(joined(found, own, shared))
        inverses, back = np.linalg.inv(matrices), np.argsort([*own, *shared])
        # The inverse's column for a dependent constant is a change that leaves the curve as it is.
        sizes = np.linalg.norm(matrices * ~dependent[..., None], axis=1) + 1e-300
        changes = np.abs(inverses) * sizes[..., None] > 1e-6 * sizes[:, None]
        self.undetermined = (dependent | (changes & dependent[:, None]).any(axis=2))[:, back]
        self._idle = (inverses * (changes | np.eye(len(back), dtype=bool)) * dependent[:, None])[
            :, back
        ]
        self._inverses = (inverses * ~dependent[:, None])[:, back]
        rank = (~dependent[:, : len(own)]).sum() + (~dependent[0, len(own) :]).sum()
        self.freedom, total = len(rows.targets) - int(rank), float(squares(found).sum())
        self.spread = math.sqrt(total / self.freedom) if self.freedom > 0 else math.inf
        self.chi_squared, self.known = None, False
        if rows.sigmas is not None:
            stated = float(rows.sigmas[0] * math.sqrt(rows.shares[0]) / rows.unit)
            value = total / stated / stated
            chance = float(chdtrc(self.freedom, value)) if self.freedom > 0 else 1.0
            self.chi_squared, self.known = (
                ChiSquared(value, self.freedom, chance),
                chance >= DOUBTED,
            )
            self.spread = stated if self.known else self.spread
        waste = 1.0
        if rows.measure.power == 1 and self.freedom > 0:
            # Least absolute errors meet a row for each constant, and make less use of the others.
            misses = np.abs(Blocks.groups(self.slopes, rows).columns(equation.values)[-1])
            middle = float(np.median(np.sort(misses)[-self.freedom :]))
            self.spread, waste = middle / 0.6745, math.sqrt(math.pi / 2)
        # For each group: the covariance of its constants is this times its transpose.
        self.roots: Floats = self._inverses * self.spread * waste
        self.errors = self._errors(self.roots)

    def _errors(self, roots: Floats) -> Floats:
        errors = np.linalg.norm(roots, axis=2)
        return np.where(self.undetermined | np.isnan(errors), math.inf, errors)

    @cached_property
    @np.errstate(all="ignore")
    def growing(self) -> Noise | None:
        """The noise that intervals allow for, if it is not the one that the fit took."""
        if not self.open_noise or self.freedom < 3 or not 1e-11 < self.spread < math.inf:
            return None
        return growing_noise(self.fitter, self.equation, self.rows, self.freedom)

    @cached_property
    @np.errstate(all="ignore")
    def _allowing(self) -> list[Floats]:
        """`roots` for each noise that is in question. For one that grows they are a sandwich."""
        if not self.growing:
            return [self.roots]
        blocks = Blocks.groups(self.slopes, self.rows)
        columns = np.nan_to_num(blocks.columns(self.equation.values)[:-1], posinf=0, neginf=0)
        sizes = self.growing.at(blocks.predictions(self.equation.values)[blocks.order])
        for group, rows in _by_group(self.rows.groups.of_row[blocks.order]):
            columns[:, rows] = self._inverses[group].T @ columns[:, rows] * sizes[rows]
        halves = triangles(columns / self.rows.unit, blocks.ends).transpose(1, 0, 2)
        middles, first = halves @ halves.transpose(0, 2, 1), int(self.equation.varying.sum())
        middles[:, first:, first:] = middles[:, first:, first:].sum(axis=0)
        strengths, axes = np.linalg.eigh(np.nan_to_num(middles))
        roots = self._inverses @ (axes * np.sqrt(np.maximum(strengths, 0))[:, None])
        return [roots] if self.growing.likely else [roots, self.roots]

    def reach(self, level: float) -> float:
        """Of an interval, in standard errors."""
        return float(stdtrit(1e9 if self.known else max(self.freedom, 1), (1 + level) / 2))

    @np.errstate(all="ignore")
    def intervals(self, level: float) -> tuple[Floats, Floats]:
        errors = np.max(list(map(self._errors, self._allowing)), axis=0)
        values, half = self.equation.values, self.reach(level) * errors
        low, high = self.equation.bounds
        return np.maximum(values - half, low), np.minimum(values + half, high)

    @np.errstate(all="ignore")
    def inseparable(self) -> Array:
        """For each group and constant: whether the rows fix it only together with others."""
        vague = self.reach(0.95) * self.errors > np.abs(self.equation.values)
        units = self.roots / (np.linalg.norm(self.roots, axis=2, keepdims=True) + 1e-300)
        close = np.abs(units @ units.transpose(0, 2, 1)) - np.eye(units.shape[1]) > _CORRELATED
        return np.asarray(self.undetermined | (vague & (close & vague[:, None]).any(axis=2)))

    @np.errstate(all="ignore")
    def _at(self, inputs: Floats) -> tuple[Floats, Floats, Array, Array]:
        """The curve and its slopes, each point's group, and whether the rows fix it there."""
        equation, growth = self.equation, self.rows.measure.growth
        given = np.zeros(inputs.shape[1]) if equation.by is None else inputs[equation.by]
        known = np.isin(given, np.arange(len(equation.values))) | ~equation.varying.any()
        groups = np.where(known & equation.varying.any(), given, 0).astype(int)
        points = np.r_[inputs[equation.used], equation.values[groups].T]
        found = in_loss(self.slopes(points), growth)
        slopes = np.where(np.isfinite(found[:-1]), found[:-1], 0.0)
        for group, some in _by_group(groups) if self.undetermined.any() else ():
            idle, own = self._idle[group].T, slopes[:, some]
            known[some] &= (np.abs(idle @ own) <= 1e-4 * (np.abs(idle) @ np.abs(own))).all(axis=0)
        return found[-1], slopes, groups, known

    def fixes(self, inputs: Floats) -> Array:
        """For each point: whether all constants that fit as well give one curve there."""
        return self._at(inputs)[3] if self.undetermined.any() else np.ones(inputs.shape[1], bool)

    @np.errstate(all="ignore")
    def band(self, inputs: Floats, level: float, weights: Floats | None = None) -> Floats:
        """Low and high for the curve, and for a new row. `weights` are on the rows' own scale."""
        rows, growth = self.rows, self.rows.measure.growth
        centre, slopes, groups, known = self._at(inputs)
        curve = np.empty(len(groups))
        for group, some in _by_group(groups):
            parts = [roots[group].T @ slopes[:, some] for roots in self._allowing]
            curve[some] = np.linalg.norm(parts, axis=1).max(axis=0)
        usual = float(np.median(rows.weights))
        weights = np.full(len(groups), usual) if weights is None else weights
        shares = np.where(weights > 0, weights, usual) / usual * np.median(rows.shares)
        noise = np.full(len(groups), self.spread * rows.measure.unit(rows.unit))
        if self.growing:
            noise = np.maximum(self.growing.at(centre), 0 if self.growing.likely else noise)
        halves = self.reach(level) * np.array([curve, np.hypot(curve, noise / np.sqrt(shares))])
        moves = np.stack([-halves, halves], axis=1)
        if growth == 1:
            ends = np.sort(centre * np.exp(moves), axis=1)
        else:
            ends = np.maximum(np.sqrt(centre) + moves / 2, 0) ** 2 if growth else centre + moves
        return np.where(known, ends.reshape(4, -1), np.nan)
