"""Fit one form to several groups of rows, and find out which parameters the groups differ in.

A fit is *pooled* if the groups share every parameter, and *apart* if they share none. With one
group the two are the same. A *start* is a first value for a parameter. *Twins* are different values
that give the same curve, as w and −w do in exp(−(x/w)²). *Squares* are sums of squared residuals.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array
from mwm.core.fitting.fitter import Fitter, Refined
from mwm.core.fitting.starts import best_values, is_clearly_better
from mwm.core.fitting.twins import plainest_twin
from mwm.core.formula.form import Form
from mwm.core.noise.kinds import ADDITIVE
from mwm.core.problems.problem import Problem

# Groups differ in a parameter if an F test says so at this level.
_SIGNIFICANCE = 0.01
# An F test needs this many degrees of freedom.
_FEWEST_SPARE_ROWS = 2
# At most this many groups get a search for starts of their own.
_MOST_SEARCHED = 40
# The searches end early when this many in succession have improved no group.
_MOST_FRUITLESS = 3
# Each of them gets this share of the effort of the search on all rows.
_EFFORT_A_GROUP = 0.5


def fit_apart(fitter: Fitter, start: Form, rows: Problem) -> Refined:
    """Refine every parameter for each group by itself."""
    apart = fitter.for_groups(rows, start.values, varying=rows.groups.are_named)
    return fitter.refine(apart, rows)


def _with_better_starts(fitter: Fitter, best: Refined, rows: Problem) -> Refined:
    """Search for starts in the worst fitted groups. Each start is tried on every group."""
    groups = rows.groups
    waiting = groups.sizes > fitter.slopes.count
    weighted_squares = rows.shares * (rows.targets / rows.unit) ** 2
    target_squares = np.bincount(groups.of_row, weighted_squares, groups.count)
    fruitless = 0
    for _ in range(_MOST_SEARCHED):
        if fruitless == _MOST_FRUITLESS or not waiting.any():
            break
        unexplained = best.group_squares / (target_squares + 1e-300)
        worst = int(np.where(waiting, unexplained, -1).argmax())
        waiting[worst] = False
        its_rows = rows.in_group(worst).under(ADDITIVE.name)
        start = best_values(fitter.slopes, its_rows, fitter.starts, _EFFORT_A_GROUP)
        trial = fitter.refine(fitter.for_groups(rows, start, varying=True), rows)
        gains = is_clearly_better(trial.group_squares, best.group_squares)
        values = np.where(gains[:, None], trial.form.values, best.form.values)
        squares = np.where(gains, trial.group_squares, best.group_squares)
        best = Refined(replace(best.form, values=values), squares)
        fruitless = 0 if gains.any() else fruitless + 1
    return best


def search_apart(fitter: Fitter, pooled: Form, rows: Problem) -> Form:
    """Fit each group by itself, from the pooled values and from starts of its own."""
    if not rows.groups.are_named:
        return pooled
    best = fit_apart(fitter, pooled, rows)
    if not fitter.slopes.linear.all():
        best = _with_better_starts(fitter, best, rows)
    # Groups compare only if the same curve has the same signs and phases in each of them.
    values = best.form.values.copy()
    has_other_signs = ((values < 0) != (pooled.values < 0)).any(axis=1)
    may_be_twin = has_other_signs | fitter.slopes.has_wave
    has_rows_to_spare = rows.groups.sizes > fitter.slopes.count
    has_start = np.isfinite(fitter.starts)
    for group in np.flatnonzero(may_be_twin & has_rows_to_spare).tolist():
        values[group] = plainest_twin(fitter.slopes, rows.in_group(group), values[group], has_start)
    return replace(best.form, values=values)


def fit_varying(fitter: Fitter, start: Form, rows: Problem, varying: Array) -> Refined:
    """Refine with only these parameters differing. The others start at the groups' median."""
    medians = np.sort(start.values, axis=0)[len(start.values) // 2]
    values = np.where(varying, start.values, medians)
    return fitter.refine(fitter.for_groups(rows, values, varying), rows)


class _Test(NamedTuple):
    """This is the result of an F test of whether the groups differ in one parameter."""

    p: float  # the chance of so large a difference between groups that do not differ
    switched: Form  # the fit with that parameter shared if it varied, and varying if it was shared


class _SharingTests:
    """This tests whether groups differ in a parameter. It caches each fit that it makes."""

    def __init__(self, fitter: Fitter, pooled: Form, rows: Problem) -> None:
        self._fitter = fitter
        self._pooled = pooled
        self._rows = rows
        self._fits: dict[bytes, Refined] = {}
        # A parameter that varies takes this many more fitted numbers than one that is shared.
        self.extra_numbers = int(np.count_nonzero(rows.groups.sizes)) - 1

    def spare_rows(self, varying: Array) -> int:
        """Count the degrees of freedom that are left if these parameters vary."""
        return self._rows.row_count - len(varying) - self.extra_numbers * int(varying.sum())

    def fit(self, start: Form, varying: Array) -> Refined:
        """Fit with these parameters varying, unless that has been done already."""
        key = varying.tobytes()
        if key not in self._fits:
            starts = [start]
            shares_more = varying.sum() < start.varying.sum()
            if shares_more and start is not self._pooled:  # the groups' median may be a poor start
                starts.append(self._pooled)
            fits = [fit_varying(self._fitter, form, self._rows, varying) for form in starts]
            self._fits[key] = min(fits, key=lambda fit: fit.squares)
        return self._fits[key]

    def test(self, form: Form, parameter: int) -> _Test:
        """Compare the fits with and without the parameter varying. The others stay as in `form`."""
        from scipy.special import fdtrc  # SciPy is slow to load

        varying = form.varying.copy()
        varying[parameter] = not varying[parameter]
        if self.spare_rows(varying) < _FEWEST_SPARE_ROWS:
            return _Test(1.0, form)
        switched = self.fit(form, varying)
        present = self.fit(form, form.varying)
        richer, poorer = (switched, present) if varying[parameter] else (present, switched)
        freedom = self.spare_rows(richer.form.varying)
        gain_per_number = max(poorer.squares - richer.squares, 0) / self.extra_numbers
        variance = (richer.squares + 1e-26) / freedom  # an exact fit has only rounding left
        p = fdtrc(self.extra_numbers, freedom, gain_per_number / variance)
        return _Test(float(np.nan_to_num(p)), switched.form)

    def next_choice(self, form: Form) -> Form:
        """Make one change that the tests call for, or return the form as it is.

        A varying parameter that does not differ significantly becomes shared. If there is none, a
        shared parameter that does differ begins to vary.
        """
        to_share = [self.test(form, index) for index in np.flatnonzero(form.varying).tolist()]
        weakest = max(to_share, key=lambda test: test.p, default=None)
        if weakest and weakest.p >= _SIGNIFICANCE:
            return weakest.switched
        to_vary = [self.test(form, index) for index in np.flatnonzero(~form.varying).tolist()]
        strongest = min(to_vary, key=lambda test: test.p, default=None)
        if strongest and strongest.p < _SIGNIFICANCE:
            return strongest.switched
        return form


def choose_sharing(fitter: Fitter, pooled: Form, apart: Form, rows: Problem) -> Form:
    """Let the groups differ in just those parameters for which F tests show that they do."""
    tests = _SharingTests(fitter, pooled, rows)
    start = apart if tests.spare_rows(apart.varying) >= _FEWEST_SPARE_ROWS else pooled
    form = tests.fit(start, start.varying).form
    seen = set()  # the steps end when a choice repeats, so they cannot go round in a circle
    while tests.extra_numbers and form.varying.tobytes() not in seen:
        seen.add(form.varying.tobytes())
        form = tests.next_choice(form)
    return form
