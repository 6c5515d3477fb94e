"""The description length: the one principle by which a fit chooses a formula and a kind of noise.

Imagine sending the targets to someone who has the inputs. The message states a formula, a kind of
noise, and the residuals under that noise. The best explanation makes the shortest message. Lengths
are in nats, so a message that is one nat shorter is e times as probable.

The *misfit* is the part of the length that the noise and the residuals take. It is the negative log
likelihood of the rows, plus the price of the kind of noise. Terms that are the same for every
formula are left out, so only differences between lengths have a meaning. A *miss* is a row's
absolute residual. A *trimmed* loss leaves gross outliers out. Infinite nats rule a formula out.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.noise import outliers
from mwm.core.noise.kinds import PROPORTIONAL, Noise
from mwm.core.noise.losses import AUTO, Loss, loss_named, losses_to_try
from mwm.core.problems.problem import EXACT, Problem

# Formulas whose descriptions differ by fewer nats than this cannot be told apart.
RIVALRY = 3.0
# A formula is exact if its relative error is under this.
EXACT_ERROR = 1e-11
# A fitted number costs ½ log n nats for n rows, and this much more.
_PARAMETER_SURCHARGE = 0.4
# Each row of an exact formula saves this many nats, which is more than any residuals could.
_EXACT_GAIN = 80.0
# The square of a larger miss could overflow.
_LARGEST_MISS = 1e150
# A smaller spread is only the rounding of floats. Logarithms and roots lose a few more digits.
_LEAST_ADDITIVE_SPREAD = 1e-15
_LEAST_OTHER_SPREAD = 1e-12
# With fewer different targets than this share of the rows, the ties show a rounded target.
_TIED_SHARE = 0.8
# Targets are tested for having this many significant digits, if there are enough rows to tell.
_ROUNDED_DIGITS = range(2, 10)
_FEWEST_TO_SHOW_ROUNDING = 11
# Residuals are only the targets' rounding up to this many times its variance.
_ROUNDING_VARIANCES = 1.5
# Rounding is uniform, which takes this many nats a row less than Gaussian noise of its variance.
_UNIFORM_SAVING = 0.18

# These are the rows that a formula has a value for: a mask, or a slice if that is all of them.
Rows = Array | slice


class Misfit(NamedTuple):
    error: float  # in the loss's own measure
    nats: float


class Rating(NamedTuple):
    """A rating says how well some predictions match the rows, under one loss."""

    error: float
    misfit: float
    is_exact: bool


def parameter_cost(rows: float) -> float:
    """Give the nats that it takes to state one fitted number as closely as the rows fix it."""
    return 0.5 * math.log(rows) + _PARAMETER_SURCHARGE


def _without_gaps(problem: Problem) -> Floats:
    """Give the inputs with the median in each gap. No formula is scored on such a value."""
    inputs = problem.inputs.copy()
    for index, gaps in problem.gaps.items():
        inputs[index, gaps] = 1.0 if gaps.all() else np.median(inputs[index, ~gaps])
    return inputs


def _rounding_deviations(targets: Floats) -> Floats | None:
    """If all targets have a few significant digits, give the deviation of each one's rounding."""
    if not targets.all() or len(targets) < _FEWEST_TO_SHOW_ROUNDING:
        return None
    decades = 10.0 ** np.floor(np.log10(np.abs(targets)))
    for digits in _ROUNDED_DIGITS:
        in_last_places = targets / decades * 10.0 ** (digits - 1)
        if np.abs(in_last_places - np.round(in_last_places)).max() < 1e-5:
            last_place = decades / 10.0 ** (digits - 1)
            return np.asarray(last_place / math.sqrt(12))
    return None


def _resolution(targets: Floats) -> float:
    """If ties show that the targets go in steps, give half a step. Smaller noise cannot be seen."""
    steps = np.diff(np.unique(targets))
    return float(steps.min()) / 2 if 0 < len(steps) < _TIED_SHARE * len(targets) else 0.0


def _exactness_scales(sizes: Floats) -> Floats:
    """Give the size that each row's miss is compared with, to tell whether a formula is exact.

    That is the target's own size plus the lower quartile of all sizes, since a target may be 0.
    """
    least = 1e-300 if sizes.all() else 1e-3 * sizes.max() + 1e-300
    return sizes + max(float(np.quantile(sizes, 0.25)), least)


class Likelihood:
    """This rates any predictions for one problem's rows, under each loss that it may have."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.count = problem.row_count
        self.unit = problem.unit  # about the size of the largest target
        self.losses = losses_to_try(problem.loss, problem.targets)  # the first is the default
        self.roots = np.sqrt(problem.shares * self.count)  # of the weights, whose mean is 1
        self.filled_inputs = _without_gaps(problem)
        # `levels` counts the different values of each input, and `distinct` the different points.
        self.levels = [len(np.unique(values)) for values in self.filled_inputs]
        self.distinct = self.count
        if max(self.levels) < self.count:
            self.distinct = np.unique(self.filled_inputs, axis=1).shape[1]
        # Those who fit count their work here, in about microseconds. A search goes by this count
        # and never by the clock, so that one seed gives one history.
        self.work = 0.0

        self._exactness_scales = _exactness_scales(np.abs(problem.targets) / self.unit)
        self._resolution = _resolution(problem.targets / self.unit)
        self._rounding = _rounding_deviations(problem.targets) if problem.loss == AUTO else None
        self._row_nats: dict[Noise, Floats] = {}
        # The null rate is the nats that a row costs without a formula. A row with a gap in one of
        # a formula's inputs costs that much. `misfit` reads the rate, so it needs a first value.
        self.null_rate = 0.0
        self.null_rate = self._rate_without_formula()

    def _rate_without_formula(self) -> float:
        """Give the nats for each row if the only prediction is the targets' mean."""
        targets = self.problem.targets
        mean = np.full(self.count, float(np.sum(self.problem.shares * targets)))
        rate = self.misfit(mean, self.losses[0], slice(None)).nats / self.count
        if PROPORTIONAL.name not in self.losses:
            return rate
        # Targets that span decades are cheaper to state by their logarithms and their signs.
        logs = self._nats_of_rows(PROPORTIONAL)
        sign = math.log(2) if targets.min() < 0 < targets.max() else 0.0
        return min(rate, float(math.log(logs.std() + 1e-12) + logs.mean() + sign))

    def _nats_of_rows(self, noise: Noise) -> Floats:
        """Give what each row costs under this noise, apart from its residual."""
        if noise not in self._row_nats:
            self._row_nats[noise] = noise.likelihood(self.problem.targets, self.unit)
        return self._row_nats[noise]

    @cached_property
    def _range_parts(self) -> Array:
        return outliers.range_parts(self.filled_inputs)

    @property
    def chooses_noise(self) -> bool:
        return len(self.losses) > 1

    def rows_with(self, inputs: list[int]) -> Rows:
        """Give the rows that have no gap in these inputs."""
        return self.problem.present(inputs) if self.problem.gaps else slice(None)

    def misses(self, predictions: Floats, loss: Loss) -> Floats:
        """Give each row's weighted miss, without a unit."""
        targets = self.problem.targets
        factors = self.roots ** (2 / loss.power) / loss.unit(self.unit)
        return np.asarray(loss.size(targets - predictions, targets) * factors)

    def _outlier_nats(self, misses: Floats, is_out: Array, rows: Rows) -> float:
        """Give the nats to say which rows are outliers, and how far out they are.

        Unless the user asked for a trimmed loss, the outliers must look like *mishaps*, such as
        typing errors, and not like a part of the curve that the formula misses.
        """
        far = misses[is_out]
        if self.chooses_noise:
            row_numbers = np.arange(self.count)[rows]
            are_mishaps = (
                outliers.stand_apart(len(far), misses[~is_out])
                and outliers.are_scattered(row_numbers[is_out], self._range_parts)
                # If all other targets are equal, the outliers are all that there is to see.
                and np.ptp(self.problem.targets[row_numbers[~is_out]]) > 0
            )
            if not are_mishaps:
                return math.inf
        which = 1 + math.log(len(misses) / len(far))
        how_far = 0.5 * math.log(far @ far / len(far))
        return len(far) * (which + how_far)

    def misfit(self, predictions: Floats, loss_name: str, rows: Rows) -> Misfit:
        """Give the error on these rows, and the nats that their noise and residuals take."""
        loss = loss_named(loss_name)
        misses = self.misses(predictions, loss)[rows]
        roots = self.roots[rows]
        if not len(misses) or not misses.max() < _LARGEST_MISS:
            return Misfit(math.inf, math.inf)

        unexplained_rows = self.count - len(misses)
        nats = unexplained_rows * self.null_rate + (loss.cost or 0.0)
        nats += float(self._nats_of_rows(loss.noise)[rows].sum())
        least_spread = _LEAST_ADDITIVE_SPREAD if loss.noise.is_additive else _LEAST_OTHER_SPREAD
        if loss.trimmed:
            is_out = outliers.outlying(misses, EXACT)
            if is_out.any():
                nats += self._outlier_nats(misses, is_out, rows)
                misses = misses[~is_out]
                roots = roots[~is_out]
                if loss.noise.is_additive:
                    least_spread = max(least_spread, self._resolution)

        total = float(misses @ misses if loss.power == 2 else misses.sum())
        spread = (total / len(misses)) ** (1 / loss.power)
        nats += len(misses) * math.log(max(spread, least_spread))
        # A summed loss scales the weights back to those that were given. Others take the mean.
        weight = 1 / self.problem.weights.mean() if loss.summed else float(roots @ roots)
        error = (total / weight) ** (1 / loss.power) * loss.unit(self.unit)
        return Misfit(float(error), float(nats))

    def _misfit_as_rounding(self, differences: Floats, loss_name: str) -> float:
        """Give the misfit if the residuals are only the targets' rounding, and else infinity."""
        if self._rounding is None or self.problem.gaps or loss_named(loss_name).trimmed:
            return math.inf
        ratios = differences / self._rounding
        if not ratios @ ratios < _ROUNDING_VARIANCES * self.count:
            return math.inf
        return float(np.log(self._rounding / self.unit).sum()) - _UNIFORM_SAVING * self.count

    def rate(self, predictions: Floats, loss_name: str, rows: Rows, fitted_count: int) -> Rating:
        """Rate the predictions of a formula that has `fitted_count` fitted numbers."""
        error, misfit = self.misfit(predictions, loss_name, rows)
        differences = predictions - self.problem.targets
        relative = (differences / self.unit / self._exactness_scales)[rows]
        points = min(len(relative), self.distinct)
        # With a number for nearly every point, any formula is exact. So an exact one may have a
        # number for at most half of the points, but a line through three points is exact too.
        has_points_to_spare = fitted_count <= max(points // 2, min(2, points - 1), 1)
        if has_points_to_spare and relative @ relative < len(relative) * EXACT_ERROR**2:
            exact_misfit = self.count * self.null_rate - _EXACT_GAIN * len(relative)
            return Rating(error, exact_misfit, is_exact=True)
        misfit = min(misfit, self._misfit_as_rounding(differences, loss_name))
        return Rating(error, misfit, is_exact=False)

    def length(
        self, rating: Rating, cost: float, rows: Rows, fitted_count: int, is_stated: bool = False
    ) -> float:
        """Give the description length of a formula that takes `cost` nats to state.

        With few rows to spare, a fit follows their noise more than the likelihood knows, so the
        cost grows. A found formula may not use up more than two thirds of the points.
        """
        if rating.is_exact:
            return rating.misfit + cost
        count = len(self.roots[rows])
        if not is_stated and fitted_count > max(2, 2 * min(count, self.distinct) // 3):
            return math.inf
        crowding = count / max(count - fitted_count - 0.5, 0.5)
        length = rating.misfit + cost * crowding
        return length if length < math.inf else math.inf  # also for NaN

    def unexplained(self, misfit: float) -> float:
        """Give the share of the targets' deviation that is left in residuals of this misfit."""
        return math.exp(min(misfit / self.count - self.null_rate, 0))
