"""What a fit gives: the form at its fitted values, its noise, and how sure its parameters are."""

from __future__ import annotations

from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.constants import LEVEL, Constant
from mwm.core.formula.form import Form
from mwm.core.machine.program import Program
from mwm.core.noise.kinds import ADDITIVE
from mwm.core.noise.losses import AUTO
from mwm.core.problems.problem import FITTED_ROWS, Problem
from mwm.core.tables.names import variable_names

if TYPE_CHECKING:
    from mwm.core.fitting.uncertainty import Uncertainty


def plain_names(form: Form, problem: Problem) -> tuple[str, ...]:
    """Name a form's inputs and then its parameters, in words that Python, C and LaTeX accept."""
    taken = [problem.target, *problem.variables]
    names = variable_names([*taken, *form.names])
    return (*problem.variables, *names[len(taken) :])


@dataclass(frozen=True, eq=False)
class FitResult:
    """The four fields are all that a fit learns. The rest is worked out when someone asks."""

    form: Form
    problem: Problem  # as it was posed, so its loss may be `auto`
    loss: str  # the name of the loss that the form is fitted under
    length: float  # the description length, in nats

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what is cached, some of which cannot be pickled."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def names(self) -> tuple[str, ...]:
        """Name every variable of the form's graph, as code does: the inputs, then the parameters.

        `form.names` has only the parameters, as the user spelt them. So for `lambda*x` it has
        `lambda`, and this has `x` and then a name for `lambda` that is no keyword of Python.
        """
        return plain_names(self.form, self.problem)

    @cached_property
    def program(self) -> Program:
        return self.form.program(self.names)

    @property
    def goes_by_names(self) -> bool:
        """Tell whether the formula is shown with names for its parameters, and not their values.

        That is so if the user has named them, or if their values differ by group.
        """
        return self.form.is_stated or bool(self.form.varying.any())

    def determines(self, inputs: Floats) -> Array:
        """Mark the points whose prediction does not depend on a value that the rows leave open.

        A group with too few rows has such values, for example. A formula that is shown with plain
        numbers is taken as it stands, and determines every point.
        """
        if not self.goes_by_names:
            return np.ones(inputs.shape[1], bool)
        return self.uncertainty.fixes(inputs)

    @property
    def chose_noise(self) -> bool:
        """Tell whether the kind of noise was left to the fit."""
        return self.problem.loss == AUTO

    @property
    def is_least_squares_by_default(self) -> bool:
        """Tell whether it is least squares only because no other noise was clearly better."""
        return self.chose_noise and self.loss == ADDITIVE.name

    def _fitted_rows(self) -> Problem:
        """Give the rows that the values were fitted to, without gaps and outliers."""
        rows = self.problem.under(self.loss)
        # The search fits only a sample of a large table. A stated model is fitted to all of it.
        if rows.row_count > FITTED_ROWS and not self.form.is_stated:
            rows = rows.sample(FITTED_ROWS)
        rows = rows.without_gaps_in(self.form.used)
        if rows.measure.trimmed:
            return rows.rows(~rows.outliers(self.program.predict(rows.inputs)))
        return rows

    @cached_property
    def uncertainty(self) -> Uncertainty:
        from mwm.core.fitting.uncertainty import Uncertainty  # SciPy is slow to load

        return Uncertainty(self.form, self._fitted_rows(), self.is_least_squares_by_default)

    @cached_property
    def constants(self) -> list[Constant]:
        """List each parameter with its uncertainty, once for each group that differs in it."""
        lows, highs = self.uncertainty.intervals(LEVEL)
        constants = []
        for index, name in enumerate(self.form.names):
            labels = self.problem.groups.labels if self.form.varying[index] else (None,)
            for group, label in enumerate(labels):
                constant = Constant(
                    name,
                    value=float(self.form.values[group, index]),
                    standard_error=float(self.uncertainty.errors[group, index]),
                    low=float(lows[group, index]),
                    high=float(highs[group, index]),
                    group=label,
                )
                constants.append(constant)
        return constants
