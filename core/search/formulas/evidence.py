"""Fit the search's formulas to the rows, and give each its description length.

The *misfit* is the part of that length that the noise and the residuals take, and
`fitting/likelihood.py` works it out. This file adds what a formula pays for having been picked from
countless others: for its operations, for the digits of its numbers, and for *wildness*, which is
soaring or having a pole between the rows or just beyond them.

A number is *free* if a fit may move it. A formula is *exact* if it matches every row but for
rounding. An array is *padded* if its last row is repeated to fill whole vectors, as kernels need,
and `count` is the number of real rows. `work` counts the effort so far, in about microseconds, by
estimates that come from timings.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.fit import describe
from mwm.core.fitting.likelihood import Likelihood, Rows
from mwm.core.fitting.reweighting import FIRST_SMOOTHING, reweightings, weight_factors
from mwm.core.formula.form import Form
from mwm.core.machine.evaluator import pad
from mwm.core.noise.kinds import NOISES
from mwm.core.noise.losses import loss_named
from mwm.core.problems.problem import Problem
from mwm.core.search.formulas.costs import tree_cost
from mwm.core.search.formulas.kernels.refit import refit
from mwm.core.search.formulas.tree import Tree, TreeNode, new_scratch
from mwm.core.search.formulas.wildness import Probes

# A fit to a finer tolerance than this is meant to be final, and is reweighted thoroughly.
_FINAL_TOLERANCE = 1e-8
# A loss other than least squares is fitted in several turns, each with new weights. The rounds that
# a turn may take are divided by this.
_ROUNDS_DIVISOR = 3
# A formula without an input costs this more, since whoever looks for one expects some dependence.
_NO_DEPENDENCE_COST = 4.0
# An exact formula pays this many times as much for wildness.
_EXACT_WILD_FACTOR = 5
# A number pays this share of the nats of the further digits that it needs.
_PRECISION_SHARE = 0.5
# Those digits count up to this many nats.
_MOST_DIGIT_NATS = 40
# The wildness of a form with groups is the mean over at most this many of them.
_MOST_PROBED_GROUPS = 12
_WORK_A_PROBED_GROUP = 150
# A row stands alone if its leverage is above this, and if without it the prediction there would be
# in doubt by more than `_LONE_DOUBT` times its height.
_LONE_LEVERAGE = 0.9
_LONE_DOUBT = 0.3
# A finite difference moves a number by this share of itself.
_SLOPE_STEP = 1e-7


@dataclass(eq=False)
class Assessed:
    """This is a formula with its numbers fitted under one loss, and its description length."""

    tree: Tree
    loss: str
    error: float  # in the loss's own measure
    misfit: float  # the part of the length that the noise and the residuals take
    length: float
    exact: bool
    shrunk: bool = False  # its numbers are deliberately not those of least squares
    predictions: Floats | None = None
    # These are the normal equations of its free numbers, each in units of its own size, and the
    # variance of a residual. Together they say how closely the rows fix those numbers.
    normal: Floats | None = None
    variance: float = 0.0
    # A stated model has a form, and so has a formula with groups. The tree then has the values of
    # the group that is nearest to the middle.
    form: Form | None = None

    @property
    def size(self) -> int:
        return self.tree.size


def digit_costs(normal: Floats, variance: float, rows: int) -> Floats:
    """Give the further nats of each number that needs many digits, as in 1000.1·x − 1000·z."""
    digit_nats = 0.5 * np.log(np.fmax(normal.diagonal() / variance / 3 / rows, 1))
    return np.asarray(_PRECISION_SHARE * np.minimum(digit_nats, _MOST_DIGIT_NATS))


def _work_of_round(tree: Tree, rows: int) -> float:
    """Estimate the work of one round of fitting a tree."""
    numbers = len(tree.free)
    return rows * (3 * len(tree.nodes) + numbers * (8 + numbers / 2)) / 3000


def _work_of_assessing(tree: Tree, rows: int) -> float:
    """Estimate the work of assessing a tree, apart from fitting it."""
    return 250 + 15 * len(tree.nodes) + rows / 15


class Evidence(Likelihood):
    """This is a problem's likelihood, with its rows laid out for the search's kernels."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.inputs = pad(self.filled_inputs)
        self.targets = pad(problem.targets)
        # This says for each input whether it is at least 0 in every row.
        self.never_negative: list[bool] = (self.filled_inputs.min(axis=1) >= 0).tolist()
        self.scratch = new_scratch()
        self.probes = Probes(self, self.inputs, self.scratch)
        # A formula with a shorter description than this is also checked for lone rows. The judge
        # sets it, so that only the formulas that could be the best take that work.
        self.close_look_below = -math.inf
        self._without_gaps_in = lru_cache(16)(problem.without_gaps_in)

    def values(self, tree: Tree, part: TreeNode | None = None) -> Floats:
        """Evaluate a tree, or a part of it, at every row. The result is padded."""
        return tree.values(self.inputs, self.scratch, part)

    def _predictions(self, tree: Tree) -> Floats:
        return self.values(tree)[: self.count]

    def cost(self, tree: Tree, exact: bool = False) -> float:
        """Give the nats of a formula's operations, inputs and numbers."""
        return tree_cost(tree, self.count, len(self.levels), exact)

    def wildness(self, tree: Tree, misfit: float, outliers: Array | tuple[()] = ()) -> float:
        """Give the nats that a formula with this misfit pays for behaving wildly near the rows."""
        return self.probes.wildness(tree, self.unexplained(misfit), outliers)

    def _problem_of(self, tree: Tree, loss: str) -> Problem:
        """Give the rows that the tree has a value for, as a problem under this loss."""
        with_gaps = frozenset(self.problem.gaps.keys() & tree.used)
        return self._without_gaps_in(with_gaps).under(loss)

    def _kernel_weights(self, rows: Rows, factors: Floats, loss: str) -> Floats:
        """Give the root of each row's weight, padded, with 0 for rows that take no part."""
        weights = np.zeros(len(self.targets))
        weights[: self.count][rows] = self.roots[rows] * factors
        return weights / loss_named(loss).unit(self.unit)

    def weights(self, tree: Tree, loss: str, predictions: Floats) -> Floats:
        """Give the roots of weights that make least squares like the loss, near the tree."""
        rows = self.rows_with(tree.used)
        present = predictions[: self.count][rows]
        factors = weight_factors(self._problem_of(tree, loss), present, FIRST_SMOOTHING)
        return self._kernel_weights(rows, factors, loss)

    def best_loss(self, assessed: Assessed) -> str:
        """Find the loss that suits a formula's residuals as they are."""
        if assessed.exact:
            return self.losses[0]
        if assessed.predictions is None:
            return assessed.loss
        rows = self.rows_with(assessed.tree.used)
        misfits = {}
        for loss in self.losses:
            if loss == assessed.loss:
                misfits[loss] = assessed.misfit
            else:
                misfits[loss] = self.misfit(assessed.predictions, loss, rows).nats
        return min(misfits, key=lambda loss: misfits[loss])

    def _refit(self, tree: Tree, loss_name: str, rounds: int, tolerance: float) -> Floats:
        """Fit the tree's free numbers in place, and give their last normal equations."""
        count = len(tree.free)
        if not (count and rounds):
            return np.zeros((count, count))
        loss = loss_named(loss_name)
        rows = self.rows_with(tree.used)
        rounds_a_turn = rounds if loss.is_least_squares else math.ceil(rounds / _ROUNDS_DIVISOR)
        work_a_round = _work_of_round(tree, self.count)
        normal = np.zeros((count, count + 1))  # the last column is the right-hand side
        solver_memory = np.zeros((2, count, count + 1))
        turns = reweightings(
            self._problem_of(tree, loss_name),
            predict=lambda: self._predictions(tree)[rows],
            thorough=tolerance <= _FINAL_TOLERANCE,
        )
        for factors in turns:
            rounds_taken = refit(
                tree.code,
                tree.free,
                self.inputs,
                self.targets,
                self._kernel_weights(rows, factors, loss_name),
                NOISES.index(loss.noise),
                not loss.noise.is_additive,
                rounds_a_turn,
                tolerance,
                self.scratch,
                normal,
                solver_memory,
            )
            self.work += rounds_taken * work_a_round
        return normal[:, :count]

    def _variance(self, error: float, loss_name: str) -> float:
        """Give the variance of a residual, on the scale of the normal equations."""
        loss = loss_named(loss_name)
        spread = error / loss.unit(self.unit)
        return max(spread, 1e-10) ** 2 if error < math.inf and loss.power == 2 else spread

    def _outliers(self, tree: Tree, loss: str, predictions: Floats) -> Array:
        """List the rows that the search, and not the user's loss, has chosen to leave out."""
        if not (self.chooses_noise and loss_named(loss).trimmed):
            return np.arange(0)
        rows = np.arange(self.count)[self.rows_with(tree.used)]
        return np.asarray(rows[self._problem_of(tree, loss).outliers(predictions[rows])])

    def assess(self, tree: Tree, loss: str, rounds: int = 12, tolerance: float = 1e-5) -> Assessed:
        """Fit the tree's free numbers in place, in at most `rounds` rounds, and describe it."""
        normal = self._refit(tree, loss, rounds, tolerance)
        self.work += _work_of_assessing(tree, self.count)
        if not np.isfinite(tree.constants).all():  # a number that no longer matters may run off
            return Assessed(tree, loss, math.inf, math.inf, math.inf, exact=False)
        predictions = self._predictions(tree)
        rows = self.rows_with(tree.used)
        rating = self.rate(predictions, loss, rows, len(tree.free))
        error, misfit, exact = rating
        variance = self._variance(error, loss)

        cost = self.cost(tree, exact)
        if not exact:
            cost += float(digit_costs(normal, variance, self.count).sum())
            if not tree.used:
                cost += _NO_DEPENDENCE_COST
        length = self.length(rating, cost, rows, len(tree.free))
        if misfit < math.inf:
            wild = self.wildness(tree, misfit, self._outliers(tree, loss, predictions))
            # Of two exact forms, one with a removable pole is the worse, even if it is shorter.
            length += _EXACT_WILD_FACTOR * wild if exact else wild

        assessed = Assessed(tree, loss, error, misfit, float(length), exact)
        assessed.predictions = predictions
        assessed.normal = normal
        assessed.variance = variance
        can_have_spikes = not exact and 2 <= len(tree.free) <= self.count // 3
        if length < self.close_look_below and can_have_spikes:
            assessed.length += self._cost_of_lone_rows(assessed, predictions)
        return assessed

    def _lone_rows(self, assessed: Assessed, predictions: Floats) -> Array:
        """Mark the rows whose prediction no other row bears out, as at the tip of a spike."""
        tree = assessed.tree
        noise = loss_named(assessed.loss).noise
        weights = self.weights(tree, assessed.loss, predictions)[: self.count]
        weights *= np.abs(noise.slope(predictions))
        changes = []
        for place in tree.free.tolist():
            value = tree.code["value"][place]
            tree.code["value"][place] = value * (1 + _SLOPE_STEP)
            changes.append(self._predictions(tree) - predictions)
            tree.code["value"][place] = value
        slopes = np.nan_to_num(np.array(changes) * weights, posinf=0, neginf=0)
        slopes /= np.linalg.norm(slopes, axis=1, keepdims=True) + 1e-300
        normal = slopes @ slopes.T + 1e-12 * np.eye(len(slopes))
        leverages = (slopes * np.linalg.solve(normal, slopes)).sum(axis=0)
        doubts = np.sqrt(assessed.variance * leverages / np.maximum(1 - leverages, 1e-12))
        ground = 0.0 if noise.is_relative else np.median(self.problem.targets)
        heights = weights * np.abs(predictions - ground)
        return np.asarray((leverages > _LONE_LEVERAGE) & (doubts > _LONE_DOUBT * heights))

    def _cost_of_lone_rows(self, assessed: Assessed, predictions: Floats) -> float:
        """Take back what a formula has gained by reaching for rows that stand alone."""
        is_lone = self._lone_rows(assessed, predictions)
        if not is_lone.any():
            return 0.0
        flattened = np.where(is_lone, np.median(self.problem.targets), predictions)
        misfit = self.misfit(flattened, assessed.loss, self.rows_with(assessed.tree.used))
        return max(misfit.nats - assessed.misfit, 0.0)

    def cost_in_groups(self, tree: Tree) -> float:
        """Give the nats of a formula for groups. It cannot choose the input that numbers them."""
        return tree_cost(tree, self.count, len(self.levels) - len(self.problem.groups.inputs))

    def _mean_wildness(self, form: Form, misfit: float) -> float:
        groups = len(form.values)
        probed = range(0, groups, math.ceil(groups / _MOST_PROBED_GROUPS))
        self.work += _WORK_A_PROBED_GROUP * len(probed)
        return float(np.mean([self.wildness(Tree(form.in_group(g)), misfit) for g in probed]))

    def assess_form(self, form: Form, loss: str) -> Assessed:
        """Describe a form at the values that it has. A stated model pays only for its values."""
        tree = Tree(form.in_group(form.usual_group))
        formula_cost = None if form.is_stated else self.cost_in_groups(tree)
        described = describe(self, form, loss, formula_cost)
        error, misfit, exact = described.rating
        length = described.length
        if not form.is_stated and misfit < math.inf:
            length += self._mean_wildness(form, misfit)
        return Assessed(tree, loss, error, misfit, length, exact, form=form)
