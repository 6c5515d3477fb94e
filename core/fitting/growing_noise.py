"""Find out whether the noise of a least-squares fit grows with the value.

A stated model keeps to least squares unless the rows clearly object. Its intervals must still be
right when they object only a little, so they allow for the growth that is found here. The test
weights each row by the noise at the *curve*, which is the form's predictions. It does not take
logarithms, so it also works where a target is 0.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.fitting.fitter import Fitter
from mwm.core.formula.form import Form
from mwm.core.noise.kinds import NOISES, Noise
from mwm.core.problems.problem import Problem

# A noise pays this many nats if the targets are not typical of it, as fractions are not of counts.
_UNTYPICAL_COST = 4.0
# If a growing noise saves this many nats, intervals cover both it and even noise.
_POSSIBLE_NATS = 0.5
# If it saves this many, intervals are those of the growing noise alone.
_LIKELY_NATS = 2.5
# This many rows are enough to decide by, and few enough for the monitor to wait for.
_MOST_ROWS = 2000
# A form with very many fitted numbers gets more rows: this many for each number.
_ROWS_A_FITTED_NUMBER = 5
# The weights are taken from the curve, and the curve is refitted with them, this many times.
_REWEIGHTINGS = 3
_TOLERANCE = 1e-4
# Each refit takes at most this many steps. On many rows the values move little, and get fewer.
_STEPS = 10
_STEPS_ON_MANY_ROWS = 2
_MANY_ROWS = 500
# The growth cannot matter unless the curve spans more than this factor.
_LEAST_SPAN = 1.5


class GrowingNoise(NamedTuple):
    """This says how large the noise is at each value of the curve."""

    kind: Noise
    floor: float  # smaller values are as noisy as this one
    scale: float = 1.0  # the factor on the kind's spread, for a row that has all the weight
    is_likely: bool = False  # whether it is clearly better than even noise, and not only possible

    def at(self, values: Floats) -> Floats:
        """Give the standard deviation at these values."""
        return self.scale * self.kind.spread(np.maximum(np.abs(values), self.floor))


class _WeightedFit(NamedTuple):
    curve: Floats
    precision_cost: float  # the nats that it takes to state the parameters


def _weighted_fit(fitter: Fitter, form: Form, rows: Problem, noise: GrowingNoise) -> _WeightedFit:
    """Refit the form with each row weighted by the noise at the curve."""
    steps = _STEPS if rows.row_count < _MANY_ROWS else _STEPS_ON_MANY_ROWS
    curve = fitter.predictions(form, rows)
    for _ in range(_REWEIGHTINGS):
        deviations = noise.at(curve)
        weighted = replace(rows, weights=rows.shares * (deviations.min() / deviations) ** 2)
        form = fitter.refine(form, weighted, steps, _TOLERANCE).form
        curve = fitter.predictions(form, rows)
    return _WeightedFit(curve, fitter.precision_cost(form, weighted))


def growing_noise(fitter: Fitter, form: Form, rows: Problem, freedom: int) -> GrowingNoise | None:
    """Give the growing noise that suits a fit with these degrees of freedom best, if any does."""
    row_count = rows.row_count
    sample = rows.sample(max(_MOST_ROWS, _ROWS_A_FITTED_NUMBER * form.fitted_count))
    targets = sample.targets
    plain_curve = fitter.predictions(form, sample)
    floor = float(np.abs(targets[targets != 0]).min(initial=np.inf)) / 2
    if not np.abs(plain_curve).max() > _LEAST_SPAN * max(np.abs(plain_curve).min(), floor):
        return None
    plain_error = sample.error(plain_curve)
    plain_cost = fitter.precision_cost(form, sample)
    # This turns an RMS over the sample into the unbiased deviation of a row with all the weight.
    sample_freedom = max(len(targets) - row_count + freedom, 1)
    to_deviation = (len(targets) / sample_freedom / row_count) ** 0.5

    best = None
    best_gain = _POSSIBLE_NATS
    for kind in NOISES:
        if kind.is_additive:
            continue
        noise = GrowingNoise(kind, floor)
        curve, cost = _weighted_fit(fitter, form, sample, noise)
        deviations = noise.at(curve)
        error = float(np.sqrt(sample.shares @ ((targets - curve) / deviations) ** 2))
        gain = len(targets) * (np.log(plain_error / error) - np.log(deviations).mean())
        gain -= max(cost - plain_cost, 0)
        if not kind.is_typical_of(targets):
            gain -= _UNTYPICAL_COST
        if gain > best_gain:
            best = GrowingNoise(kind, floor, error * to_deviation, bool(gain > _LIKELY_NATS))
            best_gain = gain
    return best
