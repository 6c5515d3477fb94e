"""Fit an equation to a problem: under its loss, and sharing what the groups do not differ in."""

import math
from dataclasses import replace

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.least_squares import Blocks, joined, squares
from mwm.core.fitting.starts import best_constants, canonical, is_better
from mwm.core.formula.derivatives import Slopes
from mwm.core.formula.form import Equation
from mwm.core.problems.problem import Problem

# Groups differ in a constant if an F test says so at this level.
LEVEL = 0.01
# The most groups that get a search of their own.
_MOST_SEARCHED = 40


class Fitter:
    """For one form. The rows must have all of its inputs."""

    def __init__(self, equation: Equation) -> None:
        self.form, self.slopes = equation, Slopes(equation)
        self.work = 0.0  # done so far, in about microseconds

    def for_groups(self, rows: Problem, values: Floats, varying: Array) -> Equation:
        values = np.broadcast_to(values, (len(rows.groups.labels), len(varying))).copy()
        return replace(self.form, values=values, varying=varying, by=rows.by)

    def predictions(self, equation: Equation, rows: Problem) -> Floats:
        return Blocks.groups(self.slopes, rows).predictions(equation.values)

    def settled(
        self, equation: Equation, rows: Problem, rounds: int = 30, tolerance: float = 1e-6
    ) -> tuple[Equation, Floats]:
        """At the nearest minimum of the rows' loss, with each group's squares there."""
        measure, values = rows.measure, equation.values
        turns = 4 if measure.trimmed else 1 if measure.is_least_squares else 30
        shared, blocks = ~equation.varying & (len(values) > 1), Blocks.groups(self.slopes, rows)
        plain = blocks.roots
        for turn in range(turns):
            if turns > 1:  # least squares, with weights that bring it nearer to the loss
                fitted = blocks.predictions(values)
                misses = np.nan_to_num(np.abs(rows.targets - fitted)) / rows.unit
                least = max(0.4**turn, 1e-7) * misses.mean() + 1e-15
                factors = ~rows.outliers(fitted) if measure.trimmed else (misses + least) ** -0.5
                before, blocks.roots = blocks.roots, (plain * factors[blocks.order])
                if turn and np.array_equal(before, blocks.roots):
                    break
            values, sums = blocks.settled(values, shared, rounds, tolerance)
        self.work += blocks.work
        return replace(equation, values=values), sums

    def precision(self, equation: Equation, rows: Problem) -> float:
        """The nats that it takes to state the constants as closely as the rows fix them.

        A loss that weighs a few rows heavily fits those by giving each a constant, and pays here.
        """
        if rows.measure.trimmed:
            rows = rows.rows(~rows.outliers(self.predictions(equation, rows)))
        found, own = Blocks.groups(self.slopes, rows).at(equation.values), equation.varying
        sizes = joined(found, np.flatnonzero(own), np.flatnonzero(~own)).diagonal(0, 1, 2)[:, :-1]
        sizes = np.r_[sizes[:, : own.sum()].ravel(), sizes[0, own.sum() :]]
        spread = np.sqrt(squares(found).sum() / len(rows.targets))
        return float(np.log(sizes[sizes > 0] / spread).sum())

    def pooled(self, rows: Problem) -> Equation:
        """The best constants for all rows together, from the form's own where it has any."""
        (given,), growth = self.form.values, rows.measure.growth
        sizes = np.abs(rows.targets) / rows.unit
        weights = rows.shares / np.maximum(sizes, 1e-6) ** (2 * growth)
        plain = replace(rows, weights=weights, loss="squared")
        values = best_constants(self.slopes, plain, given)
        return self.for_groups(rows, values, np.zeros(len(values), bool))

    def apart(
        self, start: Equation, rows: Problem, search: bool = False
    ) -> tuple[Equation, Floats]:
        """With all constants fitted to each group. With `search`, from further starts too."""
        varying = np.full(len(start.names), rows.groups.are_named)
        best, sums = self.settled(self.for_groups(rows, start.values, varying), rows)
        counts, groups = np.bincount(rows.groups.of_row, minlength=len(sums)), rows.groups.of_row
        waiting, idle = counts > len(varying), 0
        totals = np.bincount(groups, rows.shares * (rows.targets / rows.unit) ** 2, len(sums))
        for _ in range(_MOST_SEARCHED if search and not self.slopes.linear.all() else 0):
            if idle == 3 or not waiting.any():
                break
            worst = int(np.where(waiting, sums / (totals + 1e-300), -1).argmax())
            own = rows.rows(groups == worst).under("squared")
            found = best_constants(self.slopes, own, self.form.values[0], 0.5)
            other, new = self.settled(self.for_groups(rows, found, varying), rows)
            better = is_better(new * 1.001, sums)  # its neighbours may gain too
            best = replace(best, values=np.where(better[:, None], other.values, best.values))
            sums, waiting[worst], idle = (
                np.where(better, new, sums),
                False,
                0 if better.any() else idle + 1,
            )
        # Groups compare only if the same curve has the same signs and phases in each.
        odd = ((best.values < 0) != (start.values < 0)).any(axis=1) | self.slopes.periodic
        for group in np.flatnonzero(odd & (counts > len(varying))) if search else ():
            own, given = rows.rows(groups == group), np.isfinite(self.form.values[0])
            best.values[group] = canonical(self.slopes, own, best.values[group], given)
        return best, sums

    def varied(self, start: Equation, rows: Problem, varying: Array) -> tuple[Equation, float]:
        """With only these constants differing between the groups."""
        middle = np.sort(start.values, axis=0)[len(start.values) // 2]
        found, sums = self.settled(
            self.for_groups(rows, np.where(varying, start.values, middle), varying), rows
        )
        return found, float(sums.sum())

    def sharing(self, pooled: Equation, apart: Equation, rows: Problem) -> Equation:
        """Shares one constant after another while the F test allows, or frees one that it must."""
        from scipy.special import fdtrc  # slow to load

        count, extra = len(rows.targets), len(np.unique(rows.groups.of_row)) - 1
        fits: dict[bytes, tuple[Equation, float]] = {}

        def fit(start: Equation, varying: Array) -> tuple[Equation, float]:
            if (key := varying.tobytes()) not in fits:
                fits[key] = self.varied(start, rows, varying)
                if start is not pooled and varying.sum() < start.varying.sum():
                    other = self.varied(pooled, rows, varying)  # the groups' middle may be no good
                    fits[key] = min(fits[key], other, key=lambda each: each[1])
            return fits[key]

        def spare(varying: Array) -> int:
            return count - len(varying) - extra * int(varying.sum())

        def chance(now: Equation, i: int) -> tuple[float, Equation]:
            """That of the evidence for constant i to differ, and the fit with that changed."""
            changed = now.varying ^ (np.arange(len(now.names)) == i)
            if spare(changed) < 2:
                return 1.0, now
            other = fit(now, changed)
            (rich, less), (_, more) = sorted(
                (fit(now, now.varying), other), key=lambda e: -e[0].count
            )
            ratio = max(more - less, 0) / extra / ((less + 1e-26) / spare(rich.varying))
            return float(np.nan_to_num(fdtrc(extra, spare(rich.varying), ratio))), other[0]

        first = apart if spare(apart.varying) >= 2 else pooled
        now, seen = fit(first, first.varying)[0], set()
        while extra and now.varying.tobytes() not in seen:
            seen.add(now.varying.tobytes())
            for wanted, pick, none in ((True, max, -math.inf), (False, min, math.inf)):
                options = [chance(now, i) for i in np.flatnonzero(now.varying == wanted).tolist()]
                p, other = pick([(none, now), *options], key=lambda each: each[0])
                if (p >= LEVEL) == wanted:
                    now = other
                    break
        return now
