"""Whether the noise of a least-squares fit grows with the value."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.fitting.fitter import Fitter
from mwm.core.formula.form import Equation
from mwm.core.problems.problem import Problem

# What it costs, in nats, that noise grows as that of counts where the targets are no counts.
_NO_COUNTS = 4.0
# A growth must save so many nats to be allowed for, and so many to be believed.
_POSSIBLE, _LIKELY = 0.5, 2.5
# So many rows are enough to judge by, and few enough for the monitor to wait for.
_ROWS = 2000


class Noise(NamedTuple):
    growth: float
    spread: float  # of a row that has all the weight, at a value of 1
    floor: float  # smaller values are as noisy as this one
    likely: bool

    def at(self, values: Floats) -> Floats:
        return np.asarray(self.spread * np.maximum(np.abs(values), self.floor) ** self.growth)


def growing_noise(fitter: Fitter, equation: Equation, rows: Problem, freedom: int) -> Noise | None:
    """By fits with weights from the curve, which unlike logarithms can take a count of 0."""
    every, rows = len(rows.targets), rows.sample(max(_ROWS, 5 * equation.count))
    rounds = 10 if len(rows.targets) < _ROWS / 4 else 2  # many rows leave little to move
    y, usual = rows.targets, fitter.predictions(equation, rows)
    floor = float(np.abs(y[y != 0]).min(initial=np.inf)) / 2
    if not np.abs(usual).max() > 1.5 * max(np.abs(usual).min(), floor):  # too even to matter
        return None
    best, found, even = _POSSIBLE, None, rows.error(usual)
    precision = fitter.precision(equation, rows)
    for growth, cost in ((1.0, 0.0), (0.5, _NO_COUNTS * bool(np.any(y % 1)))):
        fit, curve = equation, usual
        for _ in range(3):
            sizes = Noise(growth, 1.0, floor, False).at(curve)
            weighted = replace(rows, weights=rows.shares * (sizes.min() / sizes) ** 2)
            curve = fitter.predictions(fit := fitter.settled(fit, weighted, rounds, 1e-4)[0], rows)
        sizes = Noise(growth, 1.0, floor, False).at(curve)
        spread = float(np.sqrt(rows.shares @ ((y - curve) / sizes) ** 2))
        gain = len(y) * (np.log(even / spread) - np.log(sizes).mean()) - cost
        gain -= max(fitter.precision(fit, weighted) - precision, 0)
        if gain > best:
            spread *= (len(y) / max(len(y) - every + freedom, 1) / every) ** 0.5
            best, found = gain, Noise(growth, spread, floor, bool(gain > _LIKELY))
    return found
