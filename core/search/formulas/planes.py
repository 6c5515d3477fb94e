"""Planes with shrunken coefficients, which do best on tables with few rows and many inputs.

A *plane* is a constant plus a multiple of each input. The judge starts with a few, which come from
ridge regression on standardised inputs. The ridge penalty is the one with the greatest marginal
likelihood, and that likelihood also gives the plane's description length. Inputs are dropped by
backward elimination, the least significant first. A plane is *shrunk* if the penalty has moved its
coefficients well away from those of least squares. The `evidence` holds the rows and assesses
formulas on them.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.formula.expression import Node, apply, constant, variable
from mwm.core.machine.operators import ADD, LOG, MUL
from mwm.core.search.formulas.evidence import Assessed, Evidence
from mwm.core.search.formulas.tree import Tree

# Planes are offered only for a table whose number of usable inputs is in this range.
_FEWEST_INPUTS = 3
_MOST_INPUTS = 200
# A target that deviates less, in its own unit, is constant but for rounding.
_LEAST_DEVIATION = 1e-14
# These ridge penalties are tried. They are a column, so that all are tried at once.
_PENALTIES = np.logspace(-4, 4, 41)[:, None]
# A plane counts as shrunk if on average it keeps less than this share of least squares.
_SHRUNK_BELOW = 0.95
# An input has a long tail if it reaches this many times further above its median than below it.
_LONG_TAIL = 4
# Each step of the elimination drops one input, and further ones: the number that remain divided by
# this.
_INPUTS_A_FURTHER_DROP = 30
_PLANES_OFFERED = 3
# A plane is one choice, which costs these nats, and not one choice for each of its operations.
_PLANE_COST = 5.0


class _Features(NamedTuple):
    """The features are what a plane has a coefficient for: inputs, or their logarithms."""

    formulas: list[Node]
    values: Floats  # a row for each feature


class _Ridge(NamedTuple):
    """This is a ridge regression of a standardised target on some standardised features."""

    kept: list[int]  # which features it has
    length: float
    coefficients: Floats
    significances: Floats  # the square of each coefficient's t statistic, up to a common factor
    shrunk: bool


def _usable_columns(evidence: Evidence) -> list[int]:
    """Return the inputs that vary and have no gaps.

    A column of labels is one input of 0 or 1 for each label. If those add up to 1 in every row,
    they repeat the intercept, so the first is left out.
    """
    problem = evidence.problem
    varying = [column for column, levels in enumerate(evidence.levels) if levels > 1]
    columns = [column for column in varying if column not in problem.gaps]
    coded_titles = {problem.titles[column] for column in columns if problem.coding(column)}
    for title in coded_titles:
        labels = [column for column in columns if problem.titles[column] == title]
        if (problem.inputs[labels].sum(axis=0) == 1).all():
            columns.remove(labels[0])  # The intercept stands for this label.
    return columns


def _has_long_tail(values: Floats) -> bool:
    low, median, high = np.quantile(values, [0, 0.5, 1]).tolist()
    return bool(low > 0 and high - median > _LONG_TAIL * (median - low))


def _features(evidence: Evidence, columns: list[int], with_logs: bool) -> _Features:
    formulas = [variable(column) for column in columns]
    values = evidence.inputs[columns, : evidence.count]
    for place, formula in enumerate(formulas):
        if with_logs and _has_long_tail(values[place]):
            formulas[place] = Node(LOG, (formula,))
            values[place] = np.log(values[place])
    return _Features(formulas, values)


def _ridge(gram: Floats, moments: Floats, kept: list[int], rows: int) -> _Ridge:
    """Regress on the kept features. `gram` is ZᵀZ and `moments` is Zᵀy, for all features Z."""
    eigenvalues, axes = np.linalg.eigh(gram[np.ix_(kept, kept)])
    eigenvalues = np.maximum(eigenvalues, 0)
    projections = axes.T @ moments[kept]
    explained = (projections**2 / (eigenvalues + _PENALTIES)).sum(axis=1)
    squares = np.maximum(rows - explained, 1e-12)
    misfits = rows / 2 * np.log(squares / rows)
    coefficient_costs = np.log1p(eigenvalues / _PENALTIES).sum(axis=1) / 2
    lengths = misfits + coefficient_costs

    damped = eigenvalues + _PENALTIES[lengths.argmin()]
    coefficients = axes @ (projections / damped)
    variances = (axes**2 / damped).sum(axis=1)
    shrunk = bool((eigenvalues / damped).mean() < _SHRUNK_BELOW)
    return _Ridge(kept, float(lengths.min()), coefficients, coefficients**2 / variances, shrunk)


def _cost_of_choosing(kept: int, features: int) -> float:
    """Return the nats that say how many of the features a plane keeps, and which."""
    if kept == features:
        return 0.0
    return math.log(math.comb(features, kept)) + math.log(features)


def _eliminate(gram: Floats, moments: Floats, rows: int) -> Iterator[_Ridge]:
    """Yield regressions on ever fewer features. Each length includes the choice of those."""
    kept = list(range(len(gram)))
    while len(kept) >= _FEWEST_INPUTS:
        ridge = _ridge(gram, moments, kept, rows)
        yield ridge._replace(length=ridge.length + _cost_of_choosing(len(kept), len(gram)))
        drop_count = 1 + len(kept) // _INPUTS_A_FURTHER_DROP
        weakest = np.argsort(ridge.significances)[:drop_count]
        kept = np.delete(kept, weakest).tolist()


class _Regression:
    """This standardises a table for ridge regression, and turns a result back into a formula."""

    def __init__(self, evidence: Evidence, features: _Features) -> None:
        self._evidence = evidence
        self._features = features
        shares = evidence.problem.shares
        targets = evidence.problem.targets / evidence.unit
        self._target_mean = shares @ targets
        self._centred_targets = targets - self._target_mean
        self.deviation = math.sqrt(shares @ self._centred_targets**2)

        self._means = features.values @ shares
        self._centred = features.values - self._means[:, None]
        sizes = np.abs(features.values).max(axis=1)  # Dividing by them keeps the squares in range.
        self._spreads = np.sqrt((self._centred / sizes[:, None]) ** 2 @ shares) * sizes

    def ridges(self) -> Iterator[_Ridge]:
        roots = self._evidence.roots
        features = self._centred / self._spreads[:, None] * roots
        targets = self._centred_targets / self.deviation * roots
        return _eliminate(features @ features.T, features @ targets, self._evidence.count)

    def operations(self, ridge: _Ridge) -> int:
        """Count a product and a sum for each feature, and its logarithm if it has one."""
        ops = [self._features.formulas[feature].op for feature in ridge.kept]
        return 2 * len(ops) + ops.count(LOG)

    def _formula(self, ridge: _Ridge) -> Node:
        unit = self._evidence.unit
        coefficients = ridge.coefficients / self._spreads[ridge.kept] * self.deviation
        intercept = self._target_mean - coefficients @ self._means[ridge.kept]
        formula = constant(intercept * unit)
        for feature, coefficient in zip(ridge.kept, coefficients.tolist(), strict=True):
            term = apply(MUL, constant(coefficient * unit), self._features.formulas[feature])
            formula = apply(ADD, formula, term)
        return formula

    def assess(self, ridge: _Ridge) -> Assessed:
        """Describe a plane. One that hardly shrank is refitted, and may count as any formula."""
        evidence = self._evidence
        tree = Tree.simplified(self._formula(ridge), evidence.never_negative)
        if ridge.shrunk:
            plane = evidence.assess(tree, "squared", rounds=0)
        else:
            plane = evidence.assess(tree, "squared")
        scale_cost = evidence.count * math.log(self.deviation)
        intercept_cost = 0.5 * math.log(evidence.count)
        length = ridge.length + (scale_cost + intercept_cost + _PLANE_COST)
        length += evidence.wildness(tree, plane.misfit)
        plane.length = float(length if ridge.shrunk else min(length, plane.length))
        plane.shrunk = ridge.shrunk
        return plane


def planes(evidence: Evidence, most_operations: int, with_logs: bool) -> Iterator[Assessed]:
    """Yield the best few planes. `with_logs` takes each input with a long tail as its logarithm."""
    columns = _usable_columns(evidence)
    if not _FEWEST_INPUTS <= len(columns) <= _MOST_INPUTS or "squared" not in evidence.losses:
        return
    features = _features(evidence, columns, with_logs)
    if with_logs and all(formula.op != LOG for formula in features.formulas):
        return
    regression = _Regression(evidence, features)
    if not regression.deviation > _LEAST_DEVIATION:
        return
    ridges = [
        ridge for ridge in regression.ridges() if regression.operations(ridge) <= most_operations
    ]
    ridges.sort(key=lambda ridge: ridge.length)
    for ridge in ridges[:_PLANES_OFFERED]:
        yield regression.assess(ridge)
