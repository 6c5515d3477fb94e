"""A model is a program together with its problem. It is what the Python interface hands to users.

It gives the program's one size, error and text, wherever they are shown, and it predicts.
`lookup.py` makes models from an experiment's results. docs/python.md describes the public names.

A *gap* is a missing input, which is NaN. A *spike* is a place between the rows where the model's
curve leaves the range of the data. An *outlier* is a row that a robust loss leaves out.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.errors import UserError, unknown
from mwm.core.fitting.constants import LEVEL, Constant
from mwm.core.fitting.likelihood import EXACT_ERROR
from mwm.core.fitting.result import FitResult
from mwm.core.formula.expression import from_program
from mwm.core.formula.printer import MOST_INLINE_OPERATIONS
from mwm.core.inspect.spikes import Scan, Spike, scan, scan_groups
from mwm.core.inspect.stepper import Step, steps
from mwm.core.machine.evaluator import score
from mwm.core.machine.program import Program
from mwm.core.model.text import ModelText
from mwm.core.problems.points import Points, inputs_for
from mwm.core.problems.problem import Problem
from mwm.core.search.results import Candidate

# An exact formula's constants are fitted, so on test points its error may be this many times
# the error that counts as exact on the training rows.
_TEST_SLACK = 100


class TestScore(NamedTuple):
    """This is how a model does on the test points."""

    rows: int  # how many of them could be scored
    error: float | None  # None if there are none
    is_solved: bool


class _Score(NamedTuple):
    error: float
    r_squared: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A model has a formula, errors on its own rows and on others, and predictions for new rows."""

    program: Program
    problem: Problem  # under the loss that `error` is in
    candidate: Candidate | None = None  # as its search reported it. A typed formula has none.
    test: Problem | None = None  # the test points
    fit: FitResult | None = None  # None unless its constants were fitted
    cross_validated: float | None = None  # its error in cross-validation, if there were folds

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is cached, some of which cannot be pickled."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def __repr__(self) -> str:
        return self.readable

    # What it is

    @property
    def variables(self) -> tuple[str, ...]:
        return self.problem.variables

    @property
    def gamma(self) -> float:
        """Give the γ of its soft assignments."""
        return self.candidate.gamma if self.candidate else 1.0

    @property
    def stated(self) -> int:
        """Tell which of the user's own models it is, counted from 1, or else give 0."""
        return self.candidate.stated if self.candidate else 0

    @cached_property
    def text(self) -> ModelText:
        return ModelText(self.program, self.problem, self.fit)

    @property
    def formula(self) -> str:
        """Write it with every digit, in Python's notation."""
        return self.text.exact().text()

    @property
    def readable(self) -> str:
        """Write it as an equation for people, with its numbers rounded or named."""
        formula = self.text.readable
        return formula._replace(result=f"{self.problem.target} = {formula.result}").text()

    @property
    def named(self) -> str:
        """Write it with the names of its `constants` in place of their values."""
        return self.text.named

    @cached_property
    def operations(self) -> int:
        return self.text.exact().operations

    @property
    def constants(self) -> list[Constant]:
        """List its fitted constants. One that the groups differ in stands once for each."""
        return self.fit.constants if self.fit else []

    def _group_number(self, label: Any) -> int:
        """Give the index of the group with this label, which is read as `predict` would read it."""
        groups = self.problem.groups
        for index in groups.inputs:  # there is one such input with `--by`, and none without
            number = inputs_for(self.problem, [index], {groups.title: label})[index].item()
            if not math.isnan(number):
                return int(number)
        raise unknown("group", str(label), filter(None, groups.labels))

    def sympy(self, named: bool = False, group: Any = None) -> Any:
        """Return the formula as a SymPy expression, with the values of the group labelled `group`.

        With `named` all constants are symbols. So are those that differ by group, if none is given.
        """
        from mwm.core.formula.symbolic import expression  # SymPy is slow to load

        if self.text.exact().steps:  # only a longer formula is written in several steps
            raise UserError(
                f"SymPy is given formulas of at most {MOST_INLINE_OPERATIONS} operations."
            )
        if self.fit is None:
            return expression(from_program(self.program), self.variables)
        form = self.fit.form
        values = form.values[0 if group is None else self._group_number(group)].tolist()
        constants = []
        for name, value, varies in zip(form.names, values, form.varying, strict=True):
            is_symbol = named or (varies and group is None)
            constants.append(name if is_symbol else value)
        return expression(form.graph, [*self.variables, *constants])

    # How well it does on its own rows

    @property
    def rows(self) -> Problem:
        """Give the problem's rows that have every input that the program reads."""
        return (
            self.problem.without_gaps_in(self.program.used) if self.problem.gaps else self.problem
        )

    @property
    def loss(self) -> str:
        """Name the loss that `error` is in."""
        return self.problem.loss

    @cached_property
    def _score(self) -> _Score:
        rows = self.rows
        if not rows.row_count:
            return _Score(math.inf, None)
        predictions = self.program.predict(rows.inputs)
        is_out = rows.outliers(predictions)
        kept = rows.rows(~is_out) if is_out.any() else rows
        return _Score(rows.error(predictions), kept.r_squared(predictions[~is_out]))

    @property
    def error(self) -> float:
        """Give the error on `rows`. It is infinite if no row has all the inputs that are read."""
        return self._score.error

    @property
    def r_squared(self) -> float | None:
        """Give R² on `rows` without the outliers, or None where it is undefined."""
        return self._score.r_squared

    @cached_property
    def outliers(self) -> list[int]:
        """List the lines of the table, or the indices of the rows, that the loss leaves out."""
        if not self.problem.measure.trimmed:
            return []
        rows = self.rows
        lines = np.arange(rows.row_count) if rows.lines is None else rows.lines
        is_out = rows.outliers(self.program.predict(rows.inputs))
        return [int(line) for line in lines[is_out]]

    # How well it does elsewhere

    @cached_property
    def tested(self) -> TestScore:
        """Score it on those test points that have every input that the program reads."""
        rows = self.test.testing(self.problem, self.program.used) if self.test else None
        if rows is None or not rows.row_count:
            return TestScore(rows=0, error=None, is_solved=False)
        (error,), (is_solved,) = score(self.program.predict(rows.inputs)[None], rows.goal)
        if self.fit and error < _TEST_SLACK * EXACT_ERROR * rows.measure.unit(rows.unit):
            is_solved = True
        return TestScore(rows.row_count, float(error), bool(is_solved))

    @property
    def test_error(self) -> float | None:
        return self.tested.error

    @property
    def held_out_error(self) -> float | None:
        """Give the error on rows that took no part in the search or the choice, if any."""
        if self.cross_validated is not None:
            return self.cross_validated
        if self.test_error is not None:
            return self.test_error
        # The search holds out some rows of a large table. A formula from release 0.1 has no `fit`,
        # and its held-out rows do not count, since they took part in choosing it.
        return self.candidate.held_out if self.candidate and self.fit else None

    @cached_property
    def scan(self) -> Scan:
        """Look between the rows for spikes. With one input, even a constant's curve is wanted."""
        along = [0] if len(self.variables) == 1 else self.program.used
        # A program has a `lookup` if its constants differ by group, and then a curve for each.
        scanner = scan_groups if self.program.lookup else scan
        return scanner(self.program.predict, self.rows, along)

    @property
    def spikes(self) -> list[Spike]:
        """List where it leaves the range of the data between the rows, the worst first."""
        return self.scan.spikes

    @property
    def warnings(self) -> list[str]:
        return [self.scan.warning] if self.spikes else []

    # What it says of new rows

    def _inputs(self, table: Any) -> Floats:
        return inputs_for(self.problem, self.program.used, table)

    def _has_gap(self, inputs: Floats) -> Array:
        return np.asarray(np.isnan(inputs[self.program.used]).any(axis=0))

    def predict(self, table: Any) -> Floats:
        """Predict for an array with a column for each variable, or for columns by name.

        A row gets NaN if it lacks an input that is read, or needs a constant that is undetermined.
        """
        inputs = self._inputs(table)
        predictions = self.program.predict(inputs)
        predictions[self._has_gap(inputs)] = np.nan
        if self.fit:
            predictions[~self.fit.determines(inputs)] = np.nan
        return predictions

    def outside(self, table: Any) -> Array:
        """Mark the rows, given as to `predict`, that have an input beyond the data's range."""
        used = self.program.used
        inputs = self._inputs(table)[used]
        lows, highs = self.problem.ranges[:, used, None]
        return np.asarray(((inputs < lows) | (inputs > highs)).any(axis=0))

    def _new_weights(self, given: Any, count: int) -> Floats:
        """Give new rows' weights on the scale of the problem's own. They may come as sigmas."""
        if np.shape(given) not in ((), (count,)):
            raise UserError("Give one weight, or one for each row.")
        values = np.broadcast_to(np.asarray(given, float), count)
        if self.problem.sigmas is None:
            return values
        sigmas = np.where(values > 0, values, np.nan)
        # Weights go as 1/σ², so any one row gives the scale.
        return np.asarray(self.problem.weights[0] * (self.problem.sigmas[0] / sigmas) ** 2)

    def interval(self, table: Any, level: float = LEVEL, weights: Any = None) -> dict[str, Floats]:
        """For rows given as to `predict`, give an interval for the curve, and one for a new row.

        `weights` are the new rows' own, or their standard deviations if the fit had `sigma`.
        """
        if not 0 < level < 1:
            raise UserError(
                f"An interval's level lies between 0 and 1, such as 0.95, and not at {level:g}."
            )
        if self.fit is None:
            raise UserError("Only a fit has intervals, since only its constants are fitted.")
        inputs = self._inputs(table)
        if weights is not None:
            weights = self._new_weights(weights, inputs.shape[1])
        bands = self.fit.uncertainty.bands(inputs, level, weights)
        has_gap = self._has_gap(inputs)
        return {name: np.where(has_gap, np.nan, ends) for name, ends in bands._asdict().items()}

    def steps(self, point: Any) -> list[Step]:
        """Show each line's effect at one point: a number, a row, or its inputs by name."""
        is_table = hasattr(point, "keys") or isinstance(point, Points)
        inputs = self._inputs(point if is_table else np.reshape(point, (1, -1)))
        return steps(self.program, inputs[:, 0])
