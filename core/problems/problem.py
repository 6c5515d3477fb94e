"""A problem: points, the values wanted at them, and how error is counted."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from mwm.core.arrays import Floats

if TYPE_CHECKING:
    from mwm.core.machine.evaluator import Goal

Loss = Literal["sum", "absolute", "squared"]
LOSS_NAMES = {
    "sum": "sum of absolute errors",
    "absolute": "mean absolute error",
    "squared": "RMS error",
}


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    variables: tuple[str, ...]
    target: str
    inputs: Floats  # a row for each variable
    targets: Floats
    weights: Floats
    loss: Loss
    solved_below: float = 0.0
    solved_within: float = 0.0
    # For a table, the heading of each variable's column.
    headings: tuple[str, ...] = ()
    # What was read from a table and what was left out, as sentences.
    notes: tuple[str, ...] = ()

    @cached_property
    def unit(self) -> float:
        """A power of two near the largest target. Dividing by it keeps squares in range."""
        exponent = int(np.frexp(np.abs(self.targets).max())[1])
        return float(np.ldexp(1.0, min(max(exponent, -1000), 1000)))

    @cached_property
    def shares(self) -> Floats:
        weights = self.weights / self.weights.max()
        return np.asarray(weights / weights.sum())

    @cached_property
    def goal(self) -> Goal:
        from mwm.core.machine.evaluator import Goal, pad

        squared = self.loss == "squared"
        weights = self.weights if self.loss == "sum" else self.shares
        weights = pad(np.sqrt(weights) / self.unit if squared else weights)
        weights[len(self.targets) :] = 0.0
        return Goal(
            pad(self.targets), weights, squared, self.unit, self.solved_below, self.solved_within
        )

    def error(self, predictions: Floats) -> float:
        from mwm.core.machine.evaluator import score

        return score(predictions, self.goal)

    def r_squared(self, predictions: Floats) -> float | None:
        """None where it is undefined: for a constant target."""
        if self.targets.min() == self.targets.max():
            return None
        y = self.targets / self.unit
        with np.errstate(all="ignore"):
            residual = np.sum(self.shares * (y - predictions / self.unit) ** 2)
        return float(1 - residual / np.sum(self.shares * (y - np.sum(self.shares * y)) ** 2))
