"""The steps of which a fit is made: finding values from nothing, and refining them under a loss.

A *start* is a first value for a parameter, and *slopes* are the derivatives by the parameters.
Every `rows` here is a problem without a gap in the form's inputs, under the loss to minimise.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.least_squares import Blocks
from mwm.core.fitting.reweighting import reweightings
from mwm.core.fitting.starts import best_values
from mwm.core.fitting.triangles import RESIDUALS, joined
from mwm.core.formula.derivatives import Slopes
from mwm.core.formula.form import Form
from mwm.core.noise.kinds import ADDITIVE
from mwm.core.problems.problem import Problem

# In the search for starts, a target counts as at least this share of the largest. Otherwise a
# target near 0 would get nearly all the weight under relative noise.
_LEAST_WEIGHED = 1e-6


class Refined(NamedTuple):
    """This is a form at a minimum of its loss."""

    form: Form
    group_squares: Floats  # each group's sum of squared residuals

    @property
    def squares(self) -> float:
        return float(self.group_squares.sum())


class Fitter:
    """A fitter serves one formula, whose slopes it compiles once, at any values."""

    def __init__(self, form: Form) -> None:
        self.form = form
        self.slopes = Slopes(form)
        self.work = 0.0  # done so far, in about microseconds

    @property
    def starts(self) -> Floats:
        """Give the values that the form came with. NaN stands for none."""
        return np.asarray(self.form.values[0])

    def for_groups(self, rows: Problem, values: Floats, varying: Array | bool) -> Form:
        """Return the form with a set of `values` for each group of the rows.

        `varying` marks the parameters that groups may differ in. A single set of values is repeated
        for all groups, and a single mark for all parameters.
        """
        shape = (rows.groups.count, self.slopes.count)
        return replace(
            self.form,
            values=np.broadcast_to(values, shape).copy(),
            varying=np.broadcast_to(varying, self.slopes.count).copy(),
            group_input=next(iter(rows.groups.inputs), None),
        )

    def predictions(self, form: Form, rows: Problem) -> Floats:
        return Blocks.groups(self.slopes, rows).predictions(form.values)

    def refine(
        self, form: Form, rows: Problem, rounds: int = 30, tolerance: float = 1e-6
    ) -> Refined:
        """Move the form's values to the nearest minimum of the rows' loss.

        Each solve ends after `rounds` steps, or once a step saves under `tolerance` of the squares.
        """
        blocks = Blocks.groups(self.slopes, rows)
        plain_roots = blocks.weight_roots
        shared = ~form.varying if len(form.values) > 1 else None
        values = form.values

        def predict() -> Floats:
            return blocks.predictions(values)

        last_factors = np.empty(0)
        for factors in reweightings(rows, predict, thorough=True):
            if np.array_equal(factors, last_factors):  # such as the same outliers again
                break
            last_factors = factors
            blocks.weight_roots = plain_roots * factors[blocks.order]
            values, squares = blocks.minimise(values, rounds, tolerance, shared)
        self.work += blocks.work
        return Refined(replace(form, values=values), squares)

    def from_nothing(self, rows: Problem) -> Form:
        """Find the best values for all groups together. The form's own starts are tried too."""
        # Weighted least squares stands in for the noise, since its linear parameters need no guess.
        noise = rows.measure.noise
        sizes = np.maximum(np.abs(rows.targets), _LEAST_WEIGHED * rows.unit)
        spreads = noise.spread(sizes) / noise.spread(np.array(rows.unit))
        weighted = replace(rows, weights=rows.shares / spreads**2, loss=ADDITIVE.name)
        values = best_values(self.slopes, weighted, self.starts)
        return self.for_groups(rows, values, varying=False)

    def precision_cost(self, form: Form, rows: Problem) -> float:
        """Give the nats that it takes to state the values as closely as the rows fix them.

        A loss that weighs a few rows heavily can fit those by spending a parameter on each. The
        loss pays for that here, because such a parameter needs many digits.
        """
        if rows.measure.trimmed:
            rows = rows.rows(~rows.outliers(self.predictions(form, rows)))
        position = Blocks.groups(self.slopes, rows).at(form.values)
        varying = np.flatnonzero(form.varying)
        matrices = joined(position.triangles, varying, np.flatnonzero(~form.varying))
        # The diagonal of R says how strongly the residuals respond to each parameter.
        diagonals = matrices.diagonal(axis1=1, axis2=2)[:, :RESIDUALS]
        of_each_group = diagonals[:, : len(varying)].ravel()
        of_all_groups = diagonals[0, len(varying) :]  # the shared ones are the same in every group
        strengths = np.r_[of_each_group, of_all_groups]
        spread = np.sqrt(position.squares.sum() / rows.row_count)
        return float(np.log(strengths[strengths > 0] / spread).sum())
