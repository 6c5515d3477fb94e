"""The kinds of noise: the ways in which a measurement can scatter around its true value.

A *miss* is a target less its prediction. Each kind measures a miss on a scale of its own, on which
the noise is as large in one row as in any other. A miss on that scale is a *residual*. Fitting
under a kind of noise is least squares on its residuals.

The formulas here are plain NumPy, and the kernels are compiled from the same lines (see
`machine/numpy_lanes.py`). So `residual` and `spread` may use arithmetic, comparisons, `np.where`
and the functions that the machine has. To add a kind of noise, write a class and name it in
`NOISES`.
"""

import math
from abc import ABC, abstractmethod
from typing import ClassVar, NamedTuple

import numpy as np

from mwm.core.arrays import Floats

# Adding this keeps a logarithm finite, and changes no other number.
_TINY = 1e-300


class Robust(NamedTuple):
    """This describes the variant of a noise's loss that leaves gross outliers out."""

    name: str
    cost: float  # the nats that a fit pays for choosing it


class PlottedResiduals(NamedTuple):
    values: Floats
    label: str


class Noise(ABC):
    """A kind of noise. It needs the first six attributes and the three abstract methods."""

    name: ClassVar[str]  # of the loss that fits under it
    title: ClassVar[str]  # of that loss's error
    description: ClassVar[str]  # it completes "The noise is ..."
    grows_with: ClassVar[str]  # it completes "The noise seems to grow with ..."
    residual_label: ClassVar[str]  # of the axis in a plot of residuals
    # A fit that chooses this noise pays this many nats, so an unusual noise needs more evidence.
    cost: ClassVar[float]

    robust: ClassVar[Robust | None] = None
    is_additive: ClassVar[bool] = False  # whether a residual is the plain difference
    is_relative: ClassVar[bool] = False  # whether it compares by ratio, and so has no unit

    @abstractmethod
    def residual(self, target: Floats, prediction: Floats) -> Floats:
        """Measure how far the target lies above the prediction, on the noise's own scale."""

    @abstractmethod
    def spread(self, value: Floats) -> Floats:
        """Give the change of a value that makes a residual of 1, to first order."""

    @abstractmethod
    def inverse(self, prediction: Floats, residual: Floats) -> Floats:
        """Give the target that has this residual. Bands around a curve come from it."""

    def slope(self, prediction: Floats) -> Floats:
        """Give how fast the residual falls as the prediction rises, or 0 where that is infinite."""
        spread = self.spread(prediction)
        return np.where(np.abs(spread) > _TINY, 1 / spread, 0.0)

    def likelihood(self, targets: Floats, unit: float) -> Floats:
        """Give the nats that each row adds to the negative log likelihood of the residuals.

        A residual fixes the target less closely where the spread is wide. With this term, the
        likelihoods of all kinds of noise are those of the targets themselves, and so they compare.
        """
        spreads = self.spread(targets) / self.spread(np.array(unit))
        return np.log(np.maximum(np.abs(spreads), _TINY))

    def size(self, miss: Floats, target: Floats) -> Floats:
        """Give the absolute residual of a prediction that falls short of its target by `miss`."""
        return np.abs(self.residual(target, target - miss))

    def unit(self, target_unit: float) -> float:
        """Give the unit of the residuals of targets that have this unit."""
        return float(target_unit / self.spread(np.array(target_unit)))

    def refusal(self, targets: Floats) -> str:
        """If these targets have no residuals, complete "A target ...". Otherwise give ""."""
        return ""

    def suits(self, targets: Floats) -> bool:
        """Tell whether a fit should try this noise when the user has named none."""
        return not self.refusal(targets)

    def is_typical_of(self, targets: Floats) -> bool:
        """Tell whether the targets look like measurements that usually have this noise."""
        return True

    def for_testing(self, targets: Floats) -> Floats:
        """Give test targets as they are scored, with NaN for one that cannot be."""
        return targets

    def describe_size(self, error: float) -> str:
        """Say how large the noise is, given the RMS of the residuals."""
        return f"about {error:.3g}"

    def for_plotting(self, residuals: Floats, error: float) -> PlottedResiduals:
        """Give the residuals in the unit that a plot shows, given their RMS `error`."""
        return PlottedResiduals(residuals, self.residual_label)


class Additive(Noise):
    """The noise is equally large at every value. This gives ordinary least squares."""

    name = "squared"
    title = "RMS error"
    description = "additive"
    grows_with = "nothing"
    residual_label = "residual"
    cost = 0.0
    robust = Robust("robust", cost=3.0)
    is_additive = True

    def residual(self, target: Floats, prediction: Floats) -> Floats:
        return target - prediction

    def spread(self, value: Floats) -> Floats:
        return np.ones_like(value)

    def inverse(self, prediction: Floats, residual: Floats) -> Floats:
        return prediction + residual

    def size(self, miss: Floats, target: Floats) -> Floats:
        return np.abs(miss)


class Proportional(Noise):
    """The noise is a share of the value. This gives least squares on logarithms."""

    name = "relative"
    title = "RMS relative error"
    description = "in proportion to the value"
    grows_with = "the value"
    residual_label = "log ratio"
    cost = 2.0
    robust = Robust("robust-relative", cost=6.0)
    is_relative = True

    # A prediction of the wrong sign counts as off by a further factor of e to this power.
    WRONG_SIGN = 10
    # A small error reads well as a percentage, and a larger one as a factor. These are the limits.
    PERCENT_UP_TO = 0.25
    FACTOR_UP_TO = 100

    def _log(self, ratio: Floats) -> Floats:
        """Give log |ratio|, moved further from 0 by the penalty if the ratio is negative."""
        log = np.log(np.abs(ratio) + _TINY)
        penalised = np.where(log < 0, log - self.WRONG_SIGN, log + self.WRONG_SIGN)
        return np.where(ratio < 0, penalised, log)

    def residual(self, target: Floats, prediction: Floats) -> Floats:
        return -self._log(prediction / target)

    def spread(self, value: Floats) -> Floats:
        return value

    def inverse(self, prediction: Floats, residual: Floats) -> Floats:
        return prediction * np.exp(residual)

    def size(self, miss: Floats, target: Floats) -> Floats:
        # Recorded histories replay only if the ratio is rounded in just this way.
        return np.abs(self._log(1 - miss / target))

    def refusal(self, targets: Floats) -> str:
        return "" if targets.all() else "is 0, which has no relative error"

    def for_testing(self, targets: Floats) -> Floats:
        return np.where(targets == 0, np.nan, targets)

    def describe_size(self, error: float) -> str:
        if self.PERCENT_UP_TO < error < self.FACTOR_UP_TO:
            return f"about a factor of {math.exp(error):.2g}"
        return f"about {100 * error:.2g}%"

    def for_plotting(self, residuals: Floats, error: float) -> PlottedResiduals:
        if error < self.PERCENT_UP_TO:
            return PlottedResiduals(100 * residuals, "residual (%)")
        return super().for_plotting(residuals, error)


class Counting(Noise):
    """The noise grows with the root of the value. This gives least squares on square roots."""

    name = "counting"
    title = "RMS error over the root of the value"
    description = "like that of counts, growing with the root of the value"
    grows_with = "the root of the value"
    residual_label = "residual / √value"
    cost = 7.0

    def residual(self, target: Floats, prediction: Floats) -> Floats:
        """Give about (target − prediction)/√target. A negative prediction has a negative root."""
        root = self.spread(prediction)
        signed_root = np.where(prediction < 0, -root, root)
        difference: Floats = np.sqrt(target) - signed_root
        return 2 * difference

    def spread(self, value: Floats) -> Floats:
        return np.sqrt(np.abs(value))

    def inverse(self, prediction: Floats, residual: Floats) -> Floats:
        root = np.maximum(np.sqrt(prediction) + residual / 2, 0)
        return np.asarray(root**2)

    def unit(self, target_unit: float) -> float:
        return math.sqrt(target_unit)

    def refusal(self, targets: Floats) -> str:
        return "is negative, which no count is" if targets.min() < 0 else ""

    def suits(self, targets: Floats) -> bool:
        """Rule out targets of 0, near which a root does not even the noise out."""
        return bool(targets.min() > 0)

    def is_typical_of(self, targets: Floats) -> bool:
        """Counts are whole numbers."""
        return not np.any(targets % 1)

    def for_testing(self, targets: Floats) -> Floats:
        """A negative target has no root. It is scored as 0, the nearest that has one."""
        return np.maximum(targets, 0)

    def describe_size(self, error: float) -> str:
        return f"about {error:.3g} times that root"


ADDITIVE = Additive()
PROPORTIONAL = Proportional()

NOISES: tuple[Noise, ...] = (
    ADDITIVE,
    PROPORTIONAL,
    Counting(),
)
