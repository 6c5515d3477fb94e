"""Fit a form to a problem: its parameters, its kind of noise, and what its groups share.

A fit finds values for each group, chooses a loss, and tests which parameters the groups share.

A stated model is treated as its user expects: it needs no starts, keeps to least squares unless the
rows clearly object, and is polished to the last digit. A form that the search has found comes with
good values, and is one of hundreds, so it gets only a quick fit.

A *start* is a first value for a parameter. Groups are *pooled* if they share every parameter, and
*apart* if each has its own. The *usual* loss is the one that the user named, or else least squares.
The *misfit* is the part of the description length that the noise and the residuals take.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mwm.core.fitting import groups
from mwm.core.fitting.fitter import Fitter
from mwm.core.fitting.likelihood import Likelihood, Rating, parameter_cost
from mwm.core.fitting.result import FitResult
from mwm.core.formula.form import Form
from mwm.core.noise.kinds import PROPORTIONAL
from mwm.core.noise.losses import loss_named
from mwm.core.problems.problem import FITTED_ROWS, Problem

# A stated model leaves least squares only for a noise that saves enough nats both in all and for
# each row. So the evidence must be strong, and the gain large enough to matter.
_DECISIVE_NATS = 10.0
_MATERIAL_NATS_A_ROW = 0.2
# It takes this many more rows than fitted numbers to tell one noise from another.
_FEWEST_SPARE_ROWS = 3
# Targets that span more than this factor get a second search for starts, which sees the small ones.
_WIDE_RANGE = 30
# The second search wins if its description is shorter by this many nats.
_LEAST_GAIN = 0.01
# The last refinement of a stated model goes on until little but rounding is left to gain.
_POLISHING_ROUNDS = 200
_POLISHING_TOLERANCE = 1e-14


class Described(NamedTuple):
    """This is a form at its fitted values, with its description length under one loss."""

    form: Form
    rating: Rating
    length: float


def describe(
    likelihood: Likelihood, form: Form, loss: str, formula_cost: float | None = None
) -> Described:
    """Work out a fitted form's description length.

    `formula_cost` is what the search charges for a formula and one group's values. Without it, the
    form pays only for its parameters, as a stated model does, which was not chosen among many. If
    it is exact, the rows fix its parameters fully, and it pays nothing. The work is added to the
    likelihood's.
    """
    rows = likelihood.rows_with(form.used)
    predictions = form.program().predict(likelihood.problem.inputs)
    rating = likelihood.rate(predictions, loss, rows, form.fitted_count)
    if formula_cost is None:
        cost_of_each = 0.0 if rating.is_exact else parameter_cost(likelihood.count)
        formula_cost = cost_of_each * len(form.names)
    # The further groups' values are fixed by fewer rows, so they need fewer digits.
    further_values = form.fitted_count - len(form.names)
    rows_a_group = likelihood.count / len(form.values)  # `values` has a row for each group.
    groups_cost = further_values * parameter_cost(rows_a_group)
    cost = formula_cost + groups_cost
    length = likelihood.length(rating, cost, rows, form.fitted_count, form.is_stated)
    likelihood.work += 500 + likelihood.count / 15  # in microseconds, from timings
    return Described(form, rating, length)


class _Fitting:
    """This has the steps that the fits of stated and of found forms share."""

    def __init__(self, form: Form, problem: Problem, likelihood: Likelihood) -> None:
        self.fitter = Fitter(form)
        self.problem = problem
        self.likelihood = likelihood
        self.usual_loss = likelihood.losses[0]
        self.all_rows = problem.without_gaps_in(form.used)
        self.rows = self.all_rows.sample_with_ends(FITTED_ROWS, form.used)

    def under_each_loss(self, start: Form) -> dict[str, Described]:
        """Refine the form under each loss that the problem allows."""
        fits = {}
        for loss in self.likelihood.losses:
            refined = self.fitter.refine(start, self.rows.under(loss))
            fits[loss] = describe(self.likelihood, refined.form, loss)
        return fits

    def _hurdle(self, loss_name: str) -> float:
        """Give the nats of misfit that a loss must save to take the usual one's place."""
        return 0.0

    def choose_loss(self, fits: dict[str, Described]) -> str:
        """Choose the loss that saves the most misfit over the usual one, after its hurdle.

        A loss also pays for any further digits that the parameters need under it.
        """
        usual = fits[self.usual_loss]
        spare_rows = self.rows.row_count - usual.form.fitted_count
        if len(fits) == 1 or usual.rating.is_exact or spare_rows < _FEWEST_SPARE_ROWS:
            return self.usual_loss
        usual_cost = self.fitter.precision_cost(usual.form, self.rows.under(self.usual_loss))
        gains = {self.usual_loss: 0.0}
        for loss in self.likelihood.losses[1:]:
            gain = usual.rating.misfit - fits[loss].rating.misfit - self._hurdle(loss)
            if gain > 0:
                cost = self.fitter.precision_cost(fits[loss].form, self.rows.under(loss))
                gains[loss] = gain - max(cost - usual_cost, 0.0)
        return max(gains, key=lambda loss: gains[loss])


class _FoundFitting(_Fitting):
    """This fits a form that the search has found, from the values that it came with."""

    def _with_sharing(self, start: Form, loss: str) -> Form:
        """Fit the groups apart from this start, and then let them share what they can."""
        rows = self.rows.under(loss)
        # All groups get the values that the form came with.
        pooled = self.fitter.for_groups(rows, self.fitter.starts, varying=False)
        apart = groups.fit_apart(self.fitter, start, rows).form
        return groups.choose_sharing(self.fitter, pooled, apart, rows)

    def run(self, likely_loss: str) -> FitResult:
        # Least squares is the surest way in, whatever the noise is.
        start = self.fitter.form
        if likely_loss != self.usual_loss:
            start = groups.fit_apart(self.fitter, start, self.rows.under(self.usual_loss)).form
        # Small groups that are fitted apart hide their noise, so sharing comes before its choice.
        fits = self.under_each_loss(self._with_sharing(start, likely_loss))
        loss = self.choose_loss(fits)
        best = fits[loss]
        if loss != likely_loss:  # what the groups share depends on the noise
            best = describe(self.likelihood, self._with_sharing(best.form, loss), loss)
        return FitResult(best.form, self.problem, loss, best.length)


class _StatedFitting(_Fitting):
    """This fits a user's model. `shared` names the parameters that its groups must share."""

    def __init__(
        self, form: Form, problem: Problem, likelihood: Likelihood, shared: Sequence[str] | None
    ) -> None:
        super().__init__(form, problem, likelihood)
        self.shared = shared

    def _hurdle(self, loss_name: str) -> float:
        loss = loss_named(loss_name)
        if not loss.noise.is_typical_of(self.rows.targets):
            return math.inf
        needed = max(_DECISIVE_NATS, _MATERIAL_NATS_A_ROW * self.rows.row_count)
        return needed - (loss.cost or 0.0)  # The misfit includes the loss's own price already.

    def _apart(self, pooled: Form, loss: str) -> Form:
        """Fit each group by itself, except in the parameters that the user has named as shared."""
        rows = self.rows.under(loss)
        apart = groups.search_apart(self.fitter, pooled, rows)
        if self.shared is None:
            return apart
        varying = ~np.isin(apart.names, self.shared)
        return groups.fit_varying(self.fitter, apart, rows, varying).form

    def _with_small_values_in_view(self, fits: dict[str, Described]) -> dict[str, Described]:
        """Search for starts again under relative noise, and keep the better fit for each loss.

        Least squares hardly sees targets that are far smaller than the rest.
        """
        sizes = np.abs(self.rows.targets)
        may_be_proportional = PROPORTIONAL.name in self.likelihood.losses[1:]
        if not (may_be_proportional and sizes.max() > _WIDE_RANGE * sizes.min()):
            return fits
        pooled = self.fitter.from_nothing(self.rows.under(PROPORTIONAL.name))
        best = dict(fits)
        for loss, other in self.under_each_loss(self._apart(pooled, PROPORTIONAL.name)).items():
            if other.length < fits[loss].length - _LEAST_GAIN:
                best[loss] = other
        return best

    def run(self) -> FitResult:
        pooled = self.fitter.from_nothing(self.rows.under(self.usual_loss))
        fits = self.under_each_loss(self._apart(pooled, self.usual_loss))
        fits = self._with_small_values_in_view(fits)
        loss = self.choose_loss(fits)
        form = fits[loss].form
        if self.problem.groups.are_named and self.shared is None:
            form = groups.choose_sharing(self.fitter, pooled, form, self.rows.under(loss))
            fits = self.under_each_loss(form)

        all_rows = self.all_rows.under(loss)  # and not only the sample
        form = self.fitter.refine(form, all_rows, _POLISHING_ROUNDS, _POLISHING_TOLERANCE).form
        # The hurdle may have kept the model under least squares although another noise describes
        # the rows better. A found formula has no such hurdle. So that the two compare fairly, the
        # model's length is its shortest under any loss.
        descriptions = [describe(self.likelihood, form, loss), *fits.values()]
        length = min(description.length for description in descriptions)
        return FitResult(form, self.problem, loss, length)


@np.errstate(all="ignore")
def fit(
    form: Form,
    problem: Problem,
    shared: Sequence[str] | None = None,
    likelihood: Likelihood | None = None,
    likely_loss: str | None = None,
) -> FitResult:
    """Fit the form to the problem.

    For a stated model, `shared` names the parameters that groups share. Otherwise tests find them.
    A caller who makes many fits passes the problem's `likelihood`, which then counts their work.
    For a found form it may also pass the loss that it expects, which is tried first.
    """
    likelihood = likelihood or Likelihood(problem.sample(FITTED_ROWS))
    fitting: _StatedFitting | _FoundFitting
    if form.is_stated:
        fitting = _StatedFitting(form, problem, likelihood, shared)
        result = fitting.run()
    else:
        fitting = _FoundFitting(form, problem, likelihood)
        result = fitting.run(likely_loss or fitting.usual_loss)
    likelihood.work += fitting.fitter.work
    return result
