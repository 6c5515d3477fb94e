"""A view is the problem as one run sees it: a weighted least-squares fit of a sum of terms.

The target y is divided by a *factor*, which is a formula that is thought to multiply the whole law,
and by a unit that brings it near 1. A transform g is then applied, so the run fits
g(y / (unit·factor)) on a sample of the rows. The weights make least squares in the view agree, to
first order, with the loss on the target itself.

Every sum in a view gets some *fixed columns* for nothing. They are the intercept and, in a view
of the logarithm, the logarithms of the inputs, which make a power law.

A run's *chains* anneal sums of terms in its view. The *donor* is a good earlier formula that they
may start from and borrow parts of. The *file* is the matrix that holds the view's data for the
kernels, with their working memory.
"""

import math
from enum import Enum
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from mwm.core.arrays import Array, Floats, aligned, padded
from mwm.core.formula.algebra import NO_VALUE_ERRORS, as_product, normal_form
from mwm.core.formula.expression import Node, constant
from mwm.core.formula.sums import Call, Factor, Input, Sum
from mwm.core.machine.evaluator import pad
from mwm.core.machine.operators import DIV, EXP
from mwm.core.noise.losses import loss_named
from mwm.core.search.formulas.conversions import DonorTerm, fill_sum
from mwm.core.search.formulas.evidence import Evidence
from mwm.core.search.formulas.kernels import layout
from mwm.core.search.formulas.transforms import IDENTITY, LOGARITHM, TRANSFORMS
from mwm.core.search.formulas.tree import Tree

# A view is given up if its transform suits less than this share of its rows.
_LEAST_USABLE_SHARE = 0.7
# Where the targets cross 0, this share of their usual size is added to each, so that no row gets
# all the weight under noise that grows with the target.
_SIZE_FLOOR_SHARE = 0.1
# Noise swamps a target that is smaller than this many typical residuals. A prediction then stands
# in for the target.
_SWAMPED_RESIDUALS = 8
# It does not if the prediction is smaller than this share of that limit.
_LEAST_PREDICTION_SHARE = 1e-4
# An input is in the power law only if its logarithm varies by more than this.
_LEAST_LOG_RANGE = 1e-6
# The view must have this many rows for each input in the power law.
_ROWS_A_POWER = 3
# A direction among the fixed columns that is weaker than this share of the strongest is rounding.
_RANK_TOLERANCE = 1e-9


class Variety(Enum):
    """A variety is what sets a view apart besides its transform."""

    PLAIN = "plain"
    GUARDED = "guarded"  # Its terms must be proved free of poles.
    FACTORED = "factored"  # Its target is divided by a factor.


class ViewKind(NamedTuple):
    transform: str  # a key of TRANSFORMS
    variety: Variety


class Plan(Struct, frozen=True, kw_only=True):
    """A plan is all that a view is made from, so a checkpoint keeps it in the view's place."""

    kind: ViewKind
    palette: str  # a key of PALETTES, which limits the functions and constants of new terms
    loss: str
    rows: int  # how many are sampled
    seed: int  # of the random numbers that draw that sample
    columns: tuple[int, ...]  # the inputs that terms may use
    factor: Node | None
    reference: Node  # the best formula at the time, whose residuals set the weights
    donor: Node  # the formula that chains may start from and borrow parts of
    seeded_share: float  # the share of chains that start from the donor
    size_cap: int  # the most operations in a sum
    last_generation: int  # in which the run has this view


def _terms_of_logarithm(form: Sum) -> list[DonorTerm]:
    """Return the terms of a formula's logarithm, but for those that the fixed columns cover."""
    terms = []
    for base, _ in as_product(form).factors:
        if isinstance(base, Call) and base.op == EXP:
            (exponent,) = base.arguments
            terms += [DonorTerm(term.factors, logged=False) for term in exponent.terms]
        elif not isinstance(base, Input):
            terms.append(DonorTerm((Factor(base, 1.0),), logged=True))
    return terms


class View:
    """This is a plan made ready for the kernels. It is a ValueError if too few rows are of use."""

    rows: Array  # which of the problem's rows it has
    unit: float
    targets: Floats  # after the transform
    weights: Floats  # the roots of the rows' weights
    power_law_columns: list[int]  # the inputs whose logarithms are fixed columns
    fixed_count: int  # how many of the fixed columns are independent
    fixed_solver: Floats  # the matrix that gives their coefficients for a weighted target

    def __init__(self, plan: Plan, evidence: Evidence) -> None:
        self.plan = plan
        self.evidence = evidence
        self.transform = TRANSFORMS[plan.kind.transform]
        self.is_logarithmic = plan.kind.transform == LOGARITHM
        self.factor = plan.factor or constant(1)
        self.factor_tree = Tree(self.factor)

        reference = Tree(plan.reference)
        predictions = evidence.values(reference)
        weights = self._loss_weights(reference, predictions)
        shuffled = np.random.default_rng(plan.seed).permutation(np.flatnonzero(weights))
        sample = shuffled[: plan.rows]
        self._transform_target(sample, weights[sample], predictions[sample])

        self.inputs = pad(evidence.inputs[:, self.rows])
        self.ranges = evidence.probes.ranges[list(plan.columns)]
        self.file = self._new_file()
        self._project_out(self._fixed_columns())

    def _loss_weights(self, reference: Tree, predictions: Floats) -> Floats:
        """Return the root of each row's weight under the loss. It is 0 where an input has a gap."""
        evidence = self.evidence
        problem = evidence.problem
        weights = evidence.weights(reference, self.plan.loss, predictions)[: evidence.count]
        if problem.gaps:
            usual_weight = np.median(weights[weights > 0])
            weights = np.where(problem.present(reference.used), weights, usual_weight)
            weights *= problem.present(self.plan.columns)
        return weights

    def _per_spread_of_noise(self, weights: Floats, y: Floats) -> Floats:
        """Divide the weights by the noise's spread at each target, if that depends on it."""
        noise = loss_named(self.plan.loss).noise
        if noise.is_additive:
            return weights
        sizes = np.abs(y)
        if y.min() <= 0 <= y.max():
            sizes += _SIZE_FLOOR_SHARE * np.median(sizes)
        return np.asarray(weights / noise.spread(sizes))

    def _anchors(self, y: Floats, predictions: Floats) -> Floats:
        """Return the value at which the transform is linearised for each row.

        That is usually the target. But the transform of a target that noise swamps is meaningless,
        so half of the views take the best formula's prediction there.
        """
        plan = self.plan
        is_additive = loss_named(plan.loss).noise.is_additive
        if not is_additive or plan.kind.transform == IDENTITY or plan.seed % 2 == 0:
            return y
        limit = _SWAMPED_RESIDUALS * np.median(np.abs(y - predictions))
        is_swamped = np.abs(y) < limit
        has_prediction = np.abs(predictions) > _LEAST_PREDICTION_SHARE * limit
        return np.where(is_swamped & has_prediction, predictions, y)

    def _unit_of(self, ratios: Floats) -> float:
        """Return the usual size of the ratios, with their sign if the transform would lose it."""
        if self.transform.angles:
            return 1.0
        unit = float(np.median(np.abs(ratios)))
        if not 0 < unit < math.inf:
            unit = self.evidence.unit
        if self.transform.loses_sign and np.median(ratios) < 0:
            return -unit
        return unit

    def _transform_target(self, sample: Array, weights: Floats, predictions: Floats) -> None:
        """Set the view's unit, and its rows with their targets and the roots of their weights."""
        evidence = self.evidence
        y = evidence.targets[sample]
        weights = self._per_spread_of_noise(weights, y)
        anchors = self._anchors(y, predictions)
        inputs = pad(evidence.inputs[:, sample])
        factors = self.factor_tree.values(inputs, evidence.scratch)[: len(sample)]
        self.unit = self._unit_of(anchors / factors)

        ratios = anchors / factors / self.unit
        slopes = self.transform.slope(ratios) / (factors * self.unit)
        targets = self.transform.of_values(ratios) + slopes * (y - anchors)
        view_weights = weights / np.abs(slopes)
        usable = np.isfinite(targets) & np.isfinite(view_weights) & (view_weights > 0)
        if self.transform.loses_sign:
            usable &= ratios > 0
        if np.count_nonzero(usable) < max(_LEAST_USABLE_SHARE * len(sample), 2):
            raise ValueError("too few rows")

        scale = _norm((y * weights)[usable])  # So predicting 0 everywhere has a loss of 1.
        self.rows = sample[usable]
        self.targets = targets[usable]
        self.weights = view_weights[usable] / scale
        self._untransformed_weights = weights[usable] / scale

    def _new_file(self) -> Floats:
        """Return the kernels' file (see `kernels/layout.py`), with the inputs and the weights."""
        inputs = self.inputs[list(self.plan.columns)]
        first_reciprocal = layout.INPUTS + len(inputs)
        file = aligned((first_reciprocal + len(inputs), padded(len(self.rows))))
        file[layout.INPUTS : first_reciprocal] = inputs
        file[first_reciprocal:] = 1 / inputs
        file[layout.WEIGHT, : len(self.rows)] = self.weights
        return file

    def _fixed_columns(self) -> Floats:
        """Return the weighted fixed columns, and note which inputs are in the power law."""
        count = len(self.rows)
        columns = list(self.plan.columns)
        logs = np.log(np.abs(self.inputs[columns][:, :count]))
        is_suited = np.isfinite(logs).all(axis=1) & (np.ptp(logs, axis=1) > _LEAST_LOG_RANGE)
        most = min(layout.MAX_FIXED - 1, count // _ROWS_A_POWER) if self.is_logarithmic else 0
        places = np.flatnonzero(is_suited)[:most]
        self.power_law_columns = [columns[place] for place in places]
        centred_logs = logs[places] - logs[places].mean(axis=1)[:, None]
        return np.asarray(np.vstack([np.ones(count), centred_logs]) * self.weights)

    def _project_out(self, fixed_columns: Floats) -> None:
        """Write a basis of the fixed columns to the file, and what they leave of the target."""
        basis, strengths, axes = np.linalg.svd(fixed_columns.T, full_matrices=False)
        is_kept = strengths > _RANK_TOLERANCE * strengths[0]
        basis = basis[:, is_kept]
        self.fixed_count = int(is_kept.sum())
        self.fixed_solver = axes[is_kept].T / strengths[is_kept] @ basis.T
        target = self.targets * self.weights
        for _ in range(2):  # The second pass removes the rounding of the first.
            target = target - basis @ (basis.T @ target)
        if not np.isfinite(target).all():
            raise ValueError("the target overflows")
        count = len(self.rows)
        self.file[layout.BASIS : layout.BASIS + self.fixed_count, :count] = basis.T
        self.file[layout.TARGET, :count] = target

    def predictions(self, tree: Tree) -> Floats:
        """Return a formula's values at the view's rows."""
        return tree.values(self.inputs, self.evidence.scratch)[: len(self.rows)]

    def loss_of(self, tree: Tree) -> float:
        """Return the loss of a formula for the target, on the scale of the chains' losses."""
        misses = self.predictions(tree) - self.evidence.targets[self.rows]
        misses *= self._untransformed_weights
        return float(np.nan_to_num(misses @ misses, nan=math.inf))

    def fill_donor(self, donor: Array) -> None:
        """Fill a sum with the terms that the plan's donor formula has in this view."""
        try:
            terms = self._donor_terms()
        except NO_VALUE_ERRORS:
            terms = []
        fill_sum(donor, terms, self.plan.columns)

    def _donor_terms(self) -> list[DonorTerm]:
        form = normal_form(Node(DIV, (self.plan.donor, self.factor)), self.evidence.never_negative)
        if self.is_logarithmic:
            return _terms_of_logarithm(form)
        transformed = self.transform.of_form(form)
        return [DonorTerm(term.factors, logged=False) for term in transformed.terms]


def _norm(values: Floats) -> float:
    """Return a vector's length, without overflow in its squares. It is never 0."""
    largest = np.abs(values).max() + 1e-300
    relative_norm = math.sqrt(float(np.sum((values / largest) ** 2)))
    return float(largest * (relative_norm or 1.0))
