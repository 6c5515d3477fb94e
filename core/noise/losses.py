"""The one table of losses. A loss turns the rows' misses into a single error.

An error is (Σ weight · size^power)^(1/power), where `size` says how much one row's miss counts.
Each kind of noise brings its own losses. The evaluator, the fit, the settings and all labels read
them here.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from mwm.core.arrays import Floats
from mwm.core.noise.kinds import ADDITIVE, NOISES, Noise

# Under this loss a fit chooses the kind of noise itself. For any other search it is `squared`.
AUTO = "auto"


@dataclass(frozen=True)
class Loss:
    """A loss has a `name` in the settings, and a `title` by which its error is shown."""

    name: str
    title: str
    # `size(miss, target)` says how much a row counts. A miss is the target less the prediction.
    size: Callable[[Floats, Floats], Floats] = ADDITIVE.size
    power: Literal[1, 2] = 1
    noise: Noise = ADDITIVE
    # Whether the rows' weights stay as they are given, which makes the error a sum and not a mean.
    summed: bool = False
    # A *trimmed* loss leaves gross outliers out. It names here the loss that would count them, as
    # `robust` names `squared`. For any other loss this is empty.
    untrimmed: str = ""
    # The nats that a fit pays for choosing this loss, or None if it never chooses it.
    cost: float | None = None

    @property
    def trimmed(self) -> bool:
        """Tell whether gross outliers are left out, which only a fit can do."""
        return bool(self.untrimmed)

    @property
    def is_least_squares(self) -> bool:
        """Tell whether it is the sum of the squares of its noise's residuals, on all rows."""
        return self.size == self.noise.size and self.power == 2 and not self.trimmed

    def unit(self, target_unit: float) -> float:
        """Give the unit of the error, for targets that have this unit."""
        return self.noise.unit(target_unit)

    def term(self, prediction: Floats, target: Floats, factor: Floats) -> Floats:
        """Give a row's part of the sum. `factor` is weight^(1/power), so squares stay in range."""
        weighted = self.size(target - prediction, target) * factor
        return weighted * weighted if self.power == 2 else weighted


def _losses_of_noises() -> Iterator[Loss]:
    """Yield each noise's least-squares loss, and its trimmed variant if it has one."""
    for noise in NOISES:
        loss = Loss(noise.name, noise.title, noise.size, power=2, noise=noise, cost=noise.cost)
        yield loss
        if robust := noise.robust:
            title = f"{noise.title} without outliers"
            yield replace(
                loss, name=robust.name, title=title, untrimmed=loss.name, cost=robust.cost
            )


LOSSES = (
    Loss("sum", "sum of absolute errors", summed=True),
    Loss("absolute", "mean absolute error"),
    *_losses_of_noises(),
    Loss(AUTO, ADDITIVE.title, power=2),
)

# Kernels know a loss by its position in the table.
LOSS_CODES = {loss.name: code for code, loss in enumerate(LOSSES)}


def loss_named(name: str) -> Loss:
    return LOSSES[LOSS_CODES[name]]


def losses_to_try(name: str, targets: Floats) -> list[str]:
    """List the losses that a fit chooses among under this setting, the cheapest first."""
    if name != AUTO:
        return [name]
    suitable = [loss for loss in LOSSES if loss.cost is not None and loss.noise.suits(targets)]
    return [loss.name for loss in sorted(suitable, key=lambda loss: loss.cost or 0.0)]
