"""A problem has some points, the values that are wanted at them, and a way to count the error.

A point with its wanted values is a *row*, as in a table. Problems never change. Methods that select
rows or change the loss give a new problem. A *gap* is a missing value of an input, and is NaN. A
program loses only the rows that have a gap in an input that it reads.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError
from mwm.core.noise.losses import LOSS_CODES, Loss, loss_named
from mwm.core.noise.outliers import outlying
from mwm.core.problems.coding import Coding
from mwm.core.problems.groups import Groups
from mwm.core.problems.kinds import KINDS

# At run time these names are literals, so that reading a setting or a record refuses any other.
if TYPE_CHECKING:
    from mwm.core.machine.evaluator import Goal

    LossName = str
    KindName = str
else:
    LossName = Literal[*LOSS_CODES]
    KindName = Literal[*KINDS]

# Where no other rule is given, solved means this close at every point, relative to the targets.
EXACT = 1e-12
# A plot draws at most this many rows.
SHOWN_ROWS = 2000
# This many rows are enough for a rough measure, such as how much a line of a program matters.
SAMPLE_ROWS = 256
# The search for formulas fits its numbers to at most this many rows.
FITTED_ROWS = 20_000
# A fit needs three rows once a fold is left out. That takes 5 rows in all, or 6 with two folds.
_FEWEST_FOR_FOLDS = 5
_FEWEST_FOR_TWO_FOLDS = 6
# The unit's exponent stays within this, so that the unit and its reciprocal are ordinary floats.
_MOST_UNIT_EXPONENT = 1000


def evenly(count: int, wanted: int) -> Array:
    """Pick `wanted` of `count` rows: both ends, and one at random from each stretch between them.

    A fixed stride could fall in step with a pattern in the rows.
    """
    edges = np.linspace(0, count, wanted + 1).astype(int)
    offsets = np.random.RandomState(0).randint(count, size=wanted) % np.diff(edges)
    chosen = edges[:-1] + offsets
    return np.asarray(np.r_[0, chosen[1:-1], count - 1])


@dataclass(frozen=True, eq=False)
class Problem:
    """Records store these fields by name. In every array, the last axis runs over the rows."""

    name: str
    variables: tuple[str, ...]  # the names of the inputs in formulas
    target: str  # the name of the result in formulas
    inputs: Floats  # [variable, row], with NaN for a gap
    targets: Floats
    weights: Floats
    loss: LossName
    # A program solves the problem if its error is below `solved_below`, or if every prediction is
    # within `solved_within` of its target.
    solved_below: float = 0.0
    solved_within: float = 0.0
    kind: KindName = "numbers"

    # The other fields are for a problem that comes from a table.
    headings: tuple[str, ...] = ()  # of each variable's column
    notes: tuple[str, ...] = ()  # sentences on what was read and what was left out
    lines: Array | None = None  # each row's line in its file, or its index in its array
    decimal: str = ""  # the decimal sign of the file
    heading: str = ""  # of the target's column
    # These say, by variable, how labels or times have become numbers.
    codings: dict[str, Coding] = field(default_factory=dict)
    # These are the headings of the columns that are no inputs, each with the reason.
    left_out: dict[str, str] = field(default_factory=dict)
    sigmas: Array | None = None  # each row's standard deviation, if the user gave it
    weighted_by: str = ""  # the heading of the sigmas or of the weights
    # These are the titles of a data frame's columns, in order, without the target and the weights.
    # They are kept only if an array of those columns differs from an array of the variables.
    frame_titles: tuple[str, ...] = ()

    # What things are called

    @property
    def titles(self) -> tuple[str, ...]:
        """Give what the table calls the inputs."""
        return self.headings or self.variables

    @property
    def title(self) -> str:
        """Give what the table calls the target."""
        return self.heading or self.target

    def coding(self, index: int) -> Coding | None:
        return self.codings.get(self.variables[index])

    def axis(self, index: int) -> str:
        """Give what a chart calls an input."""
        coding = self.coding(index)
        if coding and coding.kind == "time":
            return f"{self.titles[index]} ({coding.since})"
        return self.titles[index]

    # What the rows are like

    @property
    def row_count(self) -> int:
        return int(self.targets.shape[-1])

    @cached_property
    def groups(self) -> Groups:
        for index, name in enumerate(self.variables):
            coding = self.codings.get(name)
            if coding and coding.kind == "group":
                of_row = self.inputs[index].astype(int)
                return Groups(of_row, coding.labels, self.titles[index], inputs=(index,))
        return Groups.one(self.row_count)

    @cached_property
    def ranges(self) -> Floats:
        """Give the least value of each input, and below those the greatest."""
        return np.array([np.nanmin(self.inputs, axis=1), np.nanmax(self.inputs, axis=1)])

    @cached_property
    def gaps(self) -> dict[int, Array]:
        """For each input that has gaps, mark the rows that they are in."""
        marks = enumerate(np.isnan(values) for values in self.inputs)
        return {index: is_gap for index, is_gap in marks if is_gap.any()}

    def present(self, inputs: Iterable[int]) -> Array:
        """Mark the rows that have no gap in any of the inputs with these indices."""
        has_all = np.ones(self.row_count, bool)
        for index in self.gaps.keys() & set(inputs):
            has_all &= ~self.gaps[index]
        return has_all

    @cached_property
    def unit(self) -> float:
        """Give a power of two near the largest target. Dividing by it keeps squares in range."""
        _, exponent = np.frexp(np.abs(self.targets).max())
        return float(np.ldexp(1.0, exponent.clip(-_MOST_UNIT_EXPONENT, _MOST_UNIT_EXPONENT)))

    @cached_property
    def shares(self) -> Floats:
        """Give the weights, scaled to add up to 1."""
        weights = self.weights / self.weights.max()  # so that their sum cannot overflow
        return np.asarray(weights / weights.sum())

    @cached_property
    def order(self) -> Array:
        """Give the rows in a random order that is the same for all arms.

        The groups take turns, so that the first rows are a fair sample of every group.
        """
        shuffled = np.random.RandomState(0).permutation(self.row_count)
        if self.groups.count == 1:  # sorting a million rows would take a while, and change nothing
            return shuffled
        by_group = shuffled[np.argsort(self.groups.of_row[shuffled], kind="stable")]
        groups = self.groups.of_row[by_group]
        turns = np.arange(len(shuffled)) - np.searchsorted(groups, groups)
        return np.asarray(by_group[np.argsort(turns, kind="stable")])

    # Some of the rows, as problems of their own

    def rows(self, chosen: Array) -> Problem:
        """Keep the rows that a mask or an array of indices picks."""
        parts: dict[str, Any] = {}
        for name in (each.name for each in fields(self)):
            value = getattr(self, name)
            if isinstance(value, np.ndarray):
                parts[name] = np.ascontiguousarray(value[..., chosen])
        return replace(self, **parts)

    def sample(self, count: int) -> Problem:
        """Keep at most `count` rows, at random."""
        return self.rows(self.order[:count])

    def sample_with_ends(self, count: int, inputs: list[int]) -> Problem:
        """Keep a sample, and the rows in which each of these inputs is least and greatest.

        A formula most often has no value in those rows.
        """
        if self.row_count <= count:
            return self
        values = self.inputs[inputs]
        ends = np.r_[values.argmin(axis=1), values.argmax(axis=1)]
        return self.rows(np.union1d(self.order[:count], ends))

    def thinned(self, count: int) -> Problem:
        """Keep at most `count` rows, evenly and in their order, for what is only looked at."""
        if self.row_count <= count:
            return self
        return self.rows(evenly(self.row_count, count))

    def in_group(self, group: int) -> Problem:
        return self.rows(self.groups.of_row == group)

    def without_gaps_in(self, inputs: Iterable[int]) -> Problem:
        """Keep the rows that have no gap in any of the inputs with these indices.

        Given the inputs that a program reads, these are the rows on which it can be scored. If no
        row is lost, the result is this very problem.
        """
        with_gaps = self.gaps.keys() & set(inputs)
        return self.rows(self.present(with_gaps)) if with_gaps else self

    @cached_property
    def complete(self) -> Problem:
        """Keep the rows without any gap."""
        if not self.present(self.gaps).any():
            raise UserError(f"No row of {self.name} has a number in every column that is used.")
        return self.without_gaps_in(self.gaps)

    def in_fold(self, fold: int, folds: int) -> Array:
        """Mark the rows of one fold of a cross-validation. Folds count from 1."""
        count = self.row_count
        fewest = _FEWEST_FOR_TWO_FOLDS if folds == 2 else _FEWEST_FOR_FOLDS
        if count < max(folds, fewest):
            raise UserError(f"{count} rows are too few for {folds} folds.")
        return np.asarray(KINDS[self.kind].folds(self.targets, folds) == fold)

    @cached_property
    def _variants(self) -> dict[object, Problem]:
        """Cache the problems without a fold or under another loss, with their cached properties."""
        return {}

    def without_fold(self, fold: int, folds: int) -> Problem:
        if (fold, folds) not in self._variants:
            self._variants[fold, folds] = self.rows(~self.in_fold(fold, folds))
        return self._variants[fold, folds]

    def under(self, loss: str) -> Problem:
        """Give the same rows with another loss."""
        if loss == self.loss:
            return self
        if loss not in self._variants:
            self._variants[loss] = replace(self, loss=loss)
        return self._variants[loss]

    def testing(self, trained: Problem, used: Iterable[int]) -> Problem:
        """Make these rows a test of a program that reads these inputs and was fitted to `trained`.

        No row is left out as an outlier, since that would hide the worst predictions. If the loss
        is a sum, the weights are scaled to the total of `trained`, so that the two errors compare.
        """
        loss = trained.measure
        rows = self.without_gaps_in(used)
        targets = loss.noise.for_testing(rows.targets)
        rows = replace(rows, targets=targets, loss=loss.untrimmed or loss.name)
        if np.isnan(targets).any():
            rows = rows.rows(~np.isnan(targets))
        if loss.summed and len(rows.weights):
            return replace(
                rows, weights=rows.weights * (trained.weights.sum() / rows.weights.sum())
            )
        return rows

    # How good some predictions are

    @property
    def measure(self) -> Loss:
        """Give the loss itself, of which `loss` is the name."""
        return loss_named(self.loss)

    @cached_property
    def _term_factors(self) -> Floats:
        """Give the factor on each row's miss in the sum that makes the error."""
        weights = self.weights if self.measure.summed else self.shares
        if self.measure.power == 2:
            return np.asarray(np.sqrt(weights) / self.measure.unit(self.unit))
        return weights

    @cached_property
    def goal(self) -> Goal:
        """Give the targets and the loss as kernels take them."""
        from mwm.core.machine.evaluator import Goal, pad  # Numba is slow to load

        factors = pad(self._term_factors)
        factors[self.row_count :] = 0.0
        return Goal(
            pad(self.targets),
            factors,
            loss=LOSS_CODES[self.loss],
            squared=self.measure.power == 2,
            unit=self.measure.unit(self.unit),
            solved_below=self.solved_below,
            solved_within=self.solved_within,
        )

    def outliers(self, predictions: Floats) -> Array:
        """Mark the rows that the loss leaves out."""
        if not self.measure.trimmed:
            return np.zeros(self.row_count, bool)
        with np.errstate(all="ignore"):
            sizes = self.measure.size(self.targets - predictions, self.targets)
            return outlying(sizes * self._term_factors, EXACT / np.sqrt(self.row_count))

    def error(self, predictions: Floats) -> float:
        from mwm.core.machine.evaluator import score

        if np.shape(predictions) != self.targets.shape:  # a constant program gives one number
            predictions = np.broadcast_to(predictions, self.targets.shape)
        scored = self
        is_out = self.outliers(predictions)
        if is_out.any():
            scored = self.rows(~is_out)
            predictions = predictions[~is_out]
        errors, _ = score(predictions[None], scored.goal)
        return float(errors.item())

    def r_squared(self, predictions: Floats) -> float | None:
        """Give the share of the variance that is explained, or None for a constant target."""
        if self.targets.min() == self.targets.max():
            return None
        targets = self.targets / self.unit
        mean = np.sum(self.shares * targets)
        with np.errstate(all="ignore"):
            unexplained = np.sum(self.shares * (targets - predictions / self.unit) ** 2)
        return float(1 - unexplained / np.sum(self.shares * (targets - mean) ** 2))
