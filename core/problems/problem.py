"""A problem: points, the values wanted at them, and how error is counted."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.noise.losses import LOSS_CODES, LOSSES, Loss
from mwm.core.noise.outliers import outlying
from mwm.core.problems.coding import Coding
from mwm.core.problems.groups import Groups

if TYPE_CHECKING:
    from mwm.core.machine.evaluator import Goal

    LossName = str
else:
    LossName = Literal[*LOSS_CODES]

# Where no other rule is given, solved means this close at every point, relative to the targets.
EXACT = 1e-12
# How many rows are drawn in a plot, and how many are enough to tell how much something matters.
SHOWN_ROWS, SAMPLE_ROWS = 2000, 256
# The most rows that a search for formulas fits constants to.
FITTED_ROWS = 20_000


def evenly(count: int, some: int) -> Array:
    """One from each stretch, with both ends. A fixed stride could fall in step with the rows."""
    edges = np.linspace(0, count, some + 1).astype(int)
    chosen = edges[:-1] + np.random.RandomState(0).randint(count, size=some) % np.diff(edges)
    return np.asarray(np.r_[0, chosen[1:-1], count - 1])


@dataclass(frozen=True, eq=False)
class Problem:
    name: str
    variables: tuple[str, ...]
    target: str
    inputs: Floats  # a row for each variable, with NaN for a gap
    targets: Floats
    weights: Floats
    loss: LossName
    solved_below: float = 0.0
    solved_within: float = 0.0
    # For a table, the heading of each variable's column.
    headings: tuple[str, ...] = ()
    # What was read from a table and what was left out, as sentences.
    notes: tuple[str, ...] = ()
    # Each row's line in its file, or its index in its array, and the decimal sign of a table.
    lines: Array | None = None
    decimal: str = ""
    # The target's heading, and by name the inputs that come from labels or times.
    heading: str = ""
    codings: dict[str, Coding] = field(default_factory=dict)
    # The headings of the columns that are no inputs, each with the reason.
    left_out: dict[str, str] = field(default_factory=dict)
    # Each row's standard deviation, if it is known, and the heading of those or of the weights.
    sigmas: Array | None = None
    weighted_by: str = ""

    @property
    def measure(self) -> Loss:
        return LOSSES[LOSS_CODES[self.loss]]

    @property
    def titles(self) -> tuple[str, ...]:
        """What a table calls the inputs."""
        return self.headings or self.variables

    @property
    def title(self) -> str:
        return self.heading or self.target

    def coding(self, index: int) -> Coding | None:
        return self.codings.get(self.variables[index])

    def axis(self, index: int) -> str:
        """What a chart calls an input."""
        title, coding = self.titles[index], self.coding(index)
        return f"{title} ({coding.since})" if coding and coding.kind == "time" else title

    @cached_property
    def groups(self) -> Groups:
        for index, name in enumerate(self.variables):
            coding = self.codings.get(name)
            if coding and coding.kind == "group":
                of_row = self.inputs[index].astype(int)
                return Groups(of_row, coding.labels, self.titles[index], inputs=(index,))
        return Groups.one(len(self.targets))

    @property
    def by(self) -> int | None:
        return self.groups.inputs[0] if self.groups.inputs else None

    @cached_property
    def order(self) -> Array:
        """Give the rows in a random order that is the same for all arms. The groups take turns."""
        shuffled = np.random.RandomState(0).permutation(len(self.targets))
        by_group = shuffled[np.argsort(self.groups.of_row[shuffled], kind="stable")]
        groups = self.groups.of_row[by_group]
        turns = np.arange(len(shuffled)) - np.searchsorted(groups, groups)
        return np.asarray(by_group[np.argsort(turns, kind="stable")])

    def sample(self, rows: int) -> Problem:
        return self.rows(self.order[:rows])

    def rows(self, chosen: Array) -> Problem:
        arrays = {f.name: getattr(self, f.name) for f in fields(self)}
        parts = {k: v[..., chosen] for k, v in arrays.items() if isinstance(v, np.ndarray)}
        return replace(self, **{k: np.ascontiguousarray(v) for k, v in parts.items()})  # type: ignore[arg-type]

    def in_fold(self, fold: int, folds: int) -> Array:
        """Which rows are in a fold, counted from 1."""
        if len(self.targets) < max(folds, 6 if folds == 2 else 5):  # a search needs three rows
            raise UserError(f"{len(self.targets)} rows are too few for {folds} folds.")
        random = np.random.RandomState(1)  # NumPy never changes this generator's stream
        return np.asarray(random.permutation(len(self.targets)) % folds == fold - 1)

    def without_fold(self, fold: int, folds: int) -> Problem:
        if (fold, folds) not in self._folds:
            self._folds[fold, folds] = self.rows(~self.in_fold(fold, folds))
        return self._folds[fold, folds]

    @cached_property
    def _folds(self) -> dict[tuple[int, int], Problem]:
        return {}

    def thinned(self, rows: int) -> Problem:
        """An even sample of a large problem, for what is only looked at."""
        if len(self.targets) <= rows:
            return self
        return self.rows(evenly(len(self.targets), rows))

    @cached_property
    def ranges(self) -> Floats:
        """The least of each input, and the greatest."""
        return np.array([np.nanmin(self.inputs, axis=1), np.nanmax(self.inputs, axis=1)])

    @cached_property
    def gaps(self) -> dict[int, Array]:
        """For each input that has gaps, which rows they are in."""
        return {i: gap for i, row in enumerate(self.inputs) if (gap := np.isnan(row)).any()}

    def present(self, inputs: Iterable[int]) -> Array:
        """Which rows have all of these inputs."""
        gaps = [self.gaps[i] for i in inputs if i in self.gaps]
        return np.asarray(~np.any([np.zeros(len(self.targets), bool), *gaps], axis=0))

    def having(self, inputs: Iterable[int]) -> Problem:
        """Only the rows that have all of these inputs."""
        needed = self.gaps.keys() & set(inputs)
        return self.rows(self.present(needed)) if needed else self

    @cached_property
    def complete(self) -> Problem:
        """Only the rows without any gap."""
        if not self.present(self.gaps).any():
            raise UserError(f"No row of {self.name} has a number in every column that is used.")
        return self.having(self.gaps)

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
        unit = self.measure.unit(self.unit)
        weights = pad(np.sqrt(weights) / unit if squared else weights)
        weights[len(self.targets) :] = 0.0
        rules = self.solved_below, self.solved_within
        return Goal(pad(self.targets), weights, LOSS_CODES[self.loss], squared, unit, *rules)

    def outliers(self, predictions: Floats) -> Array:
        """The rows that the loss leaves out."""
        from mwm.core.machine.evaluator import pad, sizes

        if not self.measure.trimmed:
            return np.zeros(len(self.targets), bool)
        with np.errstate(invalid="ignore"):  # the padding has no weight, and may have no value
            misses = sizes(self.goal.loss, pad(predictions), self.goal.targets) * self.goal.weights
        return outlying(misses[: len(self.targets)], EXACT / np.sqrt(len(self.targets)))

    def error(self, predictions: Floats) -> float:
        from mwm.core.machine.evaluator import score

        if np.shape(predictions) != self.targets.shape:  # a constant program gives one number
            predictions = np.broadcast_to(predictions, self.targets.shape)
        goal = self.goal
        if self.measure.trimmed and (left_out := self.outliers(predictions)).any():
            predictions, goal = predictions[~left_out], self.rows(~left_out).goal
        return float(score(predictions[None], goal)[0][0])

    def under(self, loss: str) -> Problem:
        """The same rows with another loss."""
        if loss != self.loss and loss not in self._losses:  # each keeps what it has worked out
            self._losses[loss] = replace(self, loss=loss)
        return self._losses.get(loss, self)

    @cached_property
    def _losses(self) -> dict[str, Problem]:
        return {}

    def testing(self, trained: Problem, used: Iterable[int]) -> Problem:
        """These rows as a test of a program that has these inputs and was fitted to `trained`.

        No row is spared as an outlier, since that would hide the worst predictions. A sum is scaled
        to the rows that were fitted, so that the two read alike.
        """
        rows, measure = self.having(used), trained.measure
        if measure.is_relative:
            rows = rows.rows(rows.targets != 0)
        elif measure.growth:  # it has no root, and is missed by more than 0 would be
            rows = replace(rows, targets=np.maximum(rows.targets, 0))
        weights = rows.weights
        if measure.summed and len(weights):
            weights = weights * (trained.weights.sum() / weights.sum())
        return replace(rows, weights=weights, loss=measure.untrimmed or trained.loss)

    def r_squared(self, predictions: Floats) -> float | None:
        """None where it is undefined: for a constant target."""
        if self.targets.min() == self.targets.max():
            return None
        y = self.targets / self.unit
        with np.errstate(all="ignore"):
            residual = np.sum(self.shares * (y - predictions / self.unit) ** 2)
        return float(1 - residual / np.sum(self.shares * (y - np.sum(self.shares * y)) ** 2))
