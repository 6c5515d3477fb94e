"""A problem: points, the values wanted at them, and how error is counted."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.machine.losses import LOSS_CODES, LOSSES, Loss

if TYPE_CHECKING:
    from mwm.core.machine.evaluator import Goal

    LossName = str
else:
    LossName = Literal[*LOSS_CODES]

# How many rows are drawn in a plot, and how many are enough to tell how much something matters.
SHOWN_ROWS, SAMPLE_ROWS = 2000, 256


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    variables: tuple[str, ...]
    target: str
    inputs: Floats  # a row for each variable
    targets: Floats
    weights: Floats
    loss: LossName
    solved_below: float = 0.0
    solved_within: float = 0.0
    # For a table, the heading of each variable's column.
    headings: tuple[str, ...] = ()
    # What was read from a table and what was left out, as sentences.
    notes: tuple[str, ...] = ()

    @property
    def measure(self) -> Loss:
        return LOSSES[LOSS_CODES[self.loss]]

    def thinned(self, rows: int) -> Problem:
        """An even sample of a large problem, for what is only looked at."""
        if len(self.targets) <= rows:
            return self
        some = np.linspace(0, len(self.targets) - 1, rows).astype(int)
        parts = {name: getattr(self, name)[..., some] for name in ("inputs", "targets", "weights")}
        return replace(self, **parts)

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

        squared = self.measure.power == 2
        weights = self.weights if self.measure.summed else self.shares
        weights = pad(np.sqrt(weights) / self.unit if squared else weights)
        weights[len(self.targets) :] = 0.0
        rules = self.solved_below, self.solved_within
        return Goal(pad(self.targets), weights, LOSS_CODES[self.loss], squared, self.unit, *rules)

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
