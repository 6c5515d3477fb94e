"""Standard errors, intervals and bands, from the slopes at the fitted values.

All of it assumes that the form is right, and that rows err independently. A covariance is kept as
its *root*: a matrix for each group, which times its own transpose is the covariance of that group's
parameters. A root keeps twice as many digits as the covariance would.

*Slopes* are the derivatives by the parameters, and the *curve* is the form's predictions. A *band*
is an interval around the curve at each point. A change of the values is *idle* if it leaves the
curve as it is at every row, as doubling a and halving b does in a·b·x. A parameter that an idle
change moves is *undetermined*, and its standard error is infinite.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, stdtrit

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.constants import LEVEL
from mwm.core.fitting.fitter import Fitter
from mwm.core.fitting.growing_noise import GrowingNoise, growing_noise
from mwm.core.fitting.least_squares import Blocks, on_noise_scale
from mwm.core.fitting.likelihood import EXACT_ERROR
from mwm.core.fitting.triangles import RESIDUALS, invertible, joined, triangles
from mwm.core.formula.form import Form
from mwm.core.problems.problem import Problem

# The measurement errors of `--sigma` are taken at their word unless χ² is less likely than this.
_DOUBTED_P = 0.01
# Two parameters stand in for each other past this correlation, if neither is sure of its sign.
_CORRELATED = 0.95
# With this many degrees of freedom Student's t is the normal distribution.
_ENDLESS_FREEDOM = 1e9
# It takes this many degrees of freedom to see whether the noise grows.
_FREEDOM_TO_SEE_GROWTH = 3
# Half of Gaussian noise lies within this many standard deviations.
_MEDIAN_DEVIATIONS = 0.6745
# Least absolute errors make less use of the rows than least squares, and err by this factor more.
_ABSOLUTE_LOSS_WASTE = math.sqrt(math.pi / 2)
# A parameter whose share in an idle change is smaller than this is in it only through rounding.
_IDLE_SHARE = 1e-6
# An idle change leaves a new point's prediction alone if its effects cancel to within this share.
_IDLE_EFFECT = 1e-4


class ChiSquared(NamedTuple):
    value: float
    degrees_of_freedom: int
    p: float


class Bands(NamedTuple):
    """The true curve lies from `low` to `high`, and a new measurement between the `new` ends."""

    low: Floats
    high: Floats
    new_low: Floats
    new_high: Floats


class _Inversion(NamedTuple):
    """This is what the slopes at the rows say of each group's parameters."""

    unit_roots: Floats  # the covariance roots, if the residuals had a spread of 1
    idle_changes: Floats  # [group, parameter, change]; the columns that are no change are 0
    undetermined: Array  # [group, parameter]: whether an idle change moves it
    rank: int  # how many numbers the rows fix


class _AtPoints(NamedTuple):
    curve: Floats
    slopes: Floats
    groups: Array
    is_fixed: Array  # whether all values that fit as well give the same curve there


def _invert(factors: Floats, is_varying: Array) -> _Inversion:
    """Invert the R of the QR decomposition of each group's slopes, as `triangles` gives it."""
    varying = np.flatnonzero(is_varying)
    shared = np.flatnonzero(~is_varying)
    matrices, dependent = invertible(joined(factors, varying, shared))
    inverses = np.linalg.inv(matrices)
    form_order = np.argsort([*varying, *shared])
    # A parameter is dependent if its slopes are a combination of the earlier parameters' slopes.
    # Its column of the inverse is then an idle change.
    is_idle_column = dependent[:, None]
    strengths = np.linalg.norm(matrices * ~dependent[..., None], axis=1) + 1e-300
    is_moved = np.abs(inverses) * strengths[..., None] > _IDLE_SHARE * strengths[:, None]
    is_moved |= np.eye(len(form_order), dtype=bool)
    is_in_idle_change = is_moved & is_idle_column
    rank = (~dependent[:, : len(varying)]).sum() + (~dependent[0, len(varying) :]).sum()
    return _Inversion(
        unit_roots=(inverses * ~is_idle_column)[:, form_order],
        idle_changes=(inverses * is_in_idle_change)[:, form_order],
        undetermined=is_in_idle_change.any(axis=2)[:, form_order],
        rank=int(rank),
    )


def _by_group(groups: Array) -> Iterator[tuple[int, Array]]:
    """Yield each group that occurs, with the positions at which it does."""
    if not len(groups):
        return
    order = np.argsort(groups, kind="stable")
    for positions in np.split(order, np.flatnonzero(np.diff(groups[order])) + 1):
        yield int(groups[positions[0]]), positions


class Uncertainty:
    """This gives the standard errors, intervals and bands of a fitted form.

    `rows` are those that the form was fitted to, without gaps or outliers.

    With `noise_may_grow`, least squares was only the default, and intervals allow for other noise.
    """

    @np.errstate(all="ignore")
    def __init__(self, form: Form, rows: Problem, noise_may_grow: bool = False) -> None:
        self.form = form
        self.rows = rows
        self._noise_may_grow = noise_may_grow
        self._fitter = Fitter(form)
        self.slopes = self._fitter.slopes

        position = Blocks.groups(self.slopes, rows).at(form.values)
        squares = float(position.squares.sum())
        self._inversion = _invert(position.triangles, form.varying)
        self.undetermined = self._inversion.undetermined
        self.freedom = rows.row_count - self._inversion.rank  # the degrees of freedom

        # The spread is the standard deviation of a weighted residual.
        self._spread = math.sqrt(squares / self.freedom) if self.freedom > 0 else math.inf
        self.chi_squared: ChiSquared | None = None
        self.trusts_sigmas = False
        if rows.sigmas is not None:
            self._weigh_sigmas(rows.sigmas, squares)
        waste = 1.0
        if rows.measure.power == 1 and self.freedom > 0:
            self._spread = self._spread_from_median()
            waste = _ABSOLUTE_LOSS_WASTE
        self._roots: Floats = self._inversion.unit_roots * self._spread * waste
        self.errors = self._standard_errors(self._roots)  # [group, parameter]

    def _weigh_sigmas(self, sigmas: Floats, squares: float) -> None:
        """Test the user's measurement errors by χ², and take the spread from them if they pass."""
        # The weights go as 1/σ², so every row gives the same spread.
        stated_spread = float(sigmas[0] * math.sqrt(self.rows.shares[0]) / self.rows.unit)
        value = squares / stated_spread / stated_spread
        p = float(chdtrc(self.freedom, value)) if self.freedom > 0 else 1.0
        self.chi_squared = ChiSquared(value, self.freedom, p)
        self.trusts_sigmas = p >= _DOUBTED_P
        if self.trusts_sigmas:
            self._spread = stated_spread

    def _spread_from_median(self) -> float:
        """Estimate the spread from the median miss, for a fit by least absolute errors.

        Such a fit passes exactly through one row for each parameter, so only the other rows count.
        """
        columns = Blocks.groups(self.slopes, self.rows).columns(self.form.values)
        unmet = np.sort(np.abs(columns[RESIDUALS]))[-self.freedom :]
        return float(np.median(unmet)) / _MEDIAN_DEVIATIONS

    def _standard_errors(self, roots: Floats) -> Floats:
        errors = np.linalg.norm(roots, axis=2)
        return np.where(self.undetermined | np.isnan(errors), math.inf, errors)

    @cached_property
    @np.errstate(all="ignore")
    def growing(self) -> GrowingNoise | None:
        """Give the noise that intervals allow for, if it is not the one that the fit took."""
        can_be_seen = (
            self.freedom >= _FREEDOM_TO_SEE_GROWTH and EXACT_ERROR < self._spread < math.inf
        )
        if not (self._noise_may_grow and can_be_seen):
            return None
        return growing_noise(self._fitter, self.form, self.rows, self.freedom)

    def _sandwich_roots(self, noise: GrowingNoise) -> Floats:
        """Give the roots for a least-squares fit to rows whose noise really is `noise`.

        That is the sandwich estimator. A row's *pull* is how far its noise moves the values, and
        the sandwich's *filling* is the covariance of the sum of those pulls.
        """
        unit_roots = self._inversion.unit_roots
        blocks = Blocks.groups(self.slopes, self.rows)
        pulls = np.nan_to_num(blocks.columns(self.form.values)[:RESIDUALS], posinf=0, neginf=0)
        deviations = noise.at(blocks.predictions(self.form.values)[blocks.order])
        for group, rows in _by_group(self.rows.groups.of_row[blocks.order]):
            pulls[:, rows] = unit_roots[group].T @ pulls[:, rows] * deviations[rows]
        filling_roots = triangles(pulls / self.rows.unit, blocks.ends).transpose(1, 0, 2)
        fillings = filling_roots @ filling_roots.transpose(0, 2, 1)
        shared = slice(int(self.form.varying.sum()), None)  # all groups' rows pull on these
        fillings[:, shared, shared] = fillings[:, shared, shared].sum(axis=0)
        variances, axes = np.linalg.eigh(np.nan_to_num(fillings))
        return np.asarray(unit_roots @ (axes * np.sqrt(np.maximum(variances, 0))[:, None]))

    @cached_property
    @np.errstate(all="ignore")
    def _possible_roots(self) -> list[Floats]:
        """Give the roots for each noise that the rows may have. An interval covers them all."""
        if not self.growing:
            return [self._roots]
        sandwich = self._sandwich_roots(self.growing)
        return [sandwich] if self.growing.is_likely else [sandwich, self._roots]

    def _reach(self, level: float) -> float:
        """Give the half width of an interval, in standard errors."""
        freedom = _ENDLESS_FREEDOM if self.trusts_sigmas else max(self.freedom, 1)
        return float(stdtrit(freedom, (1 + level) / 2))

    @np.errstate(all="ignore")
    def intervals(self, level: float) -> tuple[Floats, Floats]:
        """Give the low and the high end of each value's interval, as [group, parameter]."""
        errors = np.max([self._standard_errors(roots) for roots in self._possible_roots], axis=0)
        half_widths = self._reach(level) * errors
        lows = np.maximum(self.form.values - half_widths, self.form.bounds.low)
        highs = np.minimum(self.form.values + half_widths, self.form.bounds.high)
        return lows, highs

    @np.errstate(all="ignore")
    def inseparable(self) -> Array:
        """Mark, as [group, parameter], the values that the rows fix only together with others."""
        is_vague = self._reach(LEVEL) * self.errors > np.abs(self.form.values)
        directions = self._roots / (np.linalg.norm(self._roots, axis=2, keepdims=True) + 1e-300)
        correlations = np.abs(directions @ directions.transpose(0, 2, 1))
        with_others = correlations - np.eye(len(self.form.names))
        has_vague_partner = ((with_others > _CORRELATED) & is_vague[:, None]).any(axis=2)
        return np.asarray(self.undetermined | (is_vague & has_vague_partner))

    @np.errstate(all="ignore")
    def _at(self, inputs: Floats) -> _AtPoints:
        """Evaluate the curve and its slopes. A point of an unknown group is not fixed."""
        form = self.form
        groups = np.zeros(inputs.shape[1], int)
        is_fixed = np.ones(inputs.shape[1], bool)
        if form.varying.any():
            given_groups = inputs[form.group_input]
            is_fixed = np.isin(given_groups, np.arange(len(form.values)))
            groups = np.where(is_fixed, given_groups, 0).astype(int)
        evaluated = self.slopes(np.r_[inputs[form.used], form.values[groups].T])
        slopes = evaluated[:-1]
        curve = evaluated[-1]
        on_noise_scale(slopes, curve, self.rows.measure.noise)
        slopes = np.where(np.isfinite(slopes), slopes, 0.0)
        if self.undetermined.any():
            for group, points in _by_group(groups):
                idle_changes = self._inversion.idle_changes[group].T
                effects = np.abs(idle_changes @ slopes[:, points])
                effects_if_none_cancelled = np.abs(idle_changes) @ np.abs(slopes[:, points])
                cancels = effects <= _IDLE_EFFECT * effects_if_none_cancelled
                is_fixed[points] &= cancels.all(axis=0)
        return _AtPoints(curve, slopes, groups, is_fixed)

    def fixes(self, inputs: Floats) -> Array:
        """Mark the points at which all values that fit as well give the same prediction."""
        if not self.undetermined.any():
            return np.ones(inputs.shape[1], bool)
        return self._at(inputs).is_fixed

    def _curve_errors(self, points: _AtPoints) -> Floats:
        """Give the curve's standard error at each point, on the noise's own scale."""
        errors = np.empty(len(points.curve))
        for group, positions in _by_group(points.groups):
            slopes = points.slopes[:, positions]
            parts = [roots[group].T @ slopes for roots in self._possible_roots]
            errors[positions] = np.linalg.norm(parts, axis=1).max(axis=0)
        return errors

    def _new_row_deviations(self, curve: Floats, weights: Floats | None) -> Floats:
        """Give the standard deviation of a new measurement at each point of the curve."""
        rows = self.rows
        deviations = np.full(len(curve), self._spread * rows.measure.unit(rows.unit))
        if self.growing:
            grown = self.growing.at(curve)
            deviations = grown if self.growing.is_likely else np.maximum(grown, deviations)
        usual_weight = float(np.median(rows.weights))
        relative_weights = np.ones(len(curve))
        if weights is not None:
            relative_weights = np.where(weights > 0, weights, usual_weight) / usual_weight
        return np.asarray(deviations / np.sqrt(relative_weights * np.median(rows.shares)))

    @np.errstate(all="ignore")
    def bands(self, inputs: Floats, level: float, weights: Floats | None = None) -> Bands:
        """Give the bands at these points. They are NaN where the rows do not fix the curve.

        `weights` are those of new measurements at the points. The default is the median weight.
        """
        points = self._at(inputs)
        curve_errors = self._curve_errors(points)
        new_errors = np.hypot(curve_errors, self._new_row_deviations(points.curve, weights))

        def ends(errors: Floats) -> Floats:
            half_width = self._reach(level) * errors
            residuals = np.array([-half_width, half_width])
            both = self.rows.measure.noise.inverse(points.curve, residuals)
            return np.where(points.is_fixed, np.sort(both, axis=0), np.nan)

        return Bands(*ends(curve_errors), *ends(new_errors))
