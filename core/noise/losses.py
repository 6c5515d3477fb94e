"""The one table of losses. The evaluator, the formula search, the settings and all labels read it.

An error is (Σ weight · size(residual, target)^power)^(1/power), with weights that add up to 1.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from mwm.core.machine import elementary

if TYPE_CHECKING:
    from mwm.core.machine.lanes import Lanes

# In a relative error, the wrong sign counts as a further factor of e to this power.
WRONG_SIGN = 10


def magnitude(residual: Lanes, target: Lanes) -> Lanes:
    return abs(residual)


def log_ratio(ratio: Lanes) -> Lanes:
    """Of a prediction to its target."""
    size = elementary.log(abs(ratio) + 1e-300)
    return (ratio < 0).pick((size < 0).pick(size - WRONG_SIGN, size + WRONG_SIGN), size)


def _relative(residual: Lanes, target: Lanes) -> Lanes:
    return abs(log_ratio(1 - residual / target))


def root_difference(target: Lanes, prediction: Lanes) -> Lanes:
    """About (target − prediction)/√target. A negative prediction gets a negative root."""
    root = abs(prediction).call("sqrt")
    return 2 * (target.call("sqrt") - (prediction < 0).pick(0 - root, root))


def _counting(residual: Lanes, target: Lanes) -> Lanes:
    return abs(root_difference(target, target - residual))


@dataclass(frozen=True)
class Loss:
    name: str
    title: str
    # How much a row's miss counts. The residual is the target less the prediction.
    size: Callable[[Lanes, Lanes], Lanes] = magnitude
    power: Literal[1, 2] = 1
    # Whether the rows' weights stay as they are given, which makes it a sum and not a mean.
    summed: bool = False
    # If gross outliers are left out, which only a fit can do: the loss that would count them.
    untrimmed: str = ""

    @property
    def trimmed(self) -> bool:
        return bool(self.untrimmed)

    @property
    def is_relative(self) -> bool:
        return self.size is _relative

    @property
    def growth(self) -> float:
        """The power of the value that its noise grows with."""
        return 1.0 if self.is_relative else 0.5 if self.size is _counting else 0.0

    def unit(self, of_target: float) -> float:
        return float(of_target ** (1 - self.growth))

    @property
    def is_least_squares(self) -> bool:
        """In the target, its root or its logarithm."""
        return self.size in (magnitude, _counting, _relative) and self.power == 2

    def term(self, residual: Lanes, target: Lanes, factor: Lanes) -> Lanes:
        """A row's part of the sum. `factor` is weight^(1/power), which keeps squares in range."""
        weighted = self.size(residual, target) * factor
        return weighted * weighted if self.power == 2 else weighted


LOSSES = (
    Loss("sum", "sum of absolute errors", summed=True),
    Loss("absolute", "mean absolute error"),
    Loss("squared", "RMS error", power=2),
    Loss("relative", "RMS relative error", _relative, power=2),
    Loss("robust", "RMS error without outliers", power=2, untrimmed="squared"),
    Loss(
        "robust-relative", "RMS relative error without outliers", _relative, 2, untrimmed="relative"
    ),
    Loss("counting", "RMS error over the root of the value", _counting, power=2),
    # A fit chooses among the five above. For any other search it is `squared`.
    Loss("auto", "RMS error", power=2),
)

LOSS_CODES = {loss.name: code for code, loss in enumerate(LOSSES)}
