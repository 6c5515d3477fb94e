"""Planes with shrunken coefficients, which do best on small, wide tables.

Their length comes from the marginal likelihood of ridge regression, with the inputs standardised.
"""

import math
from collections.abc import Iterator

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.formula.expression import Node, apply, constant, variable
from mwm.core.machine.operators import ADD, LOG, MUL
from mwm.core.search.formulas import tuning
from mwm.core.search.formulas.evidence import Assessed, Evidence
from mwm.core.search.formulas.pruning import simplified
from mwm.core.search.formulas.wildness import wildness

FEWEST_INPUTS, MOST_INPUTS = 3, 200
_PENALTIES = np.logspace(-4, 4, 41)[:, None]


def _ridge(gram: Floats, moments: Floats, rows: int) -> tuple[float, Floats, Floats, bool]:
    """For a target of variance 1: the length, coefficients, their t², and if they shrank."""
    strengths, axes = np.linalg.eigh(gram)
    strengths, along = np.maximum(strengths, 0), axes.T @ moments
    squares = np.maximum(rows - (along**2 / (strengths + _PENALTIES)).sum(axis=1), 1e-12)
    lengths = rows / 2 * np.log(squares / rows) + np.log1p(strengths / _PENALTIES).sum(axis=1) / 2
    damped = strengths + _PENALTIES[lengths.argmin()]
    coefficients = axes @ (along / damped)
    shrunk = bool((strengths / damped).mean() < 0.95)
    return (
        float(lengths.min()),
        coefficients,
        coefficients**2 / (axes**2 / damped).sum(axis=1),
        shrunk,
    )


def planes(evidence: Evidence, most_operations: int, logs: bool) -> Iterator[Assessed]:
    """From all inputs down to a few. With `logs`, an input with a long tail is taken as its log."""
    count, problem, shares = evidence.count, evidence.problem, evidence.problem.shares
    columns = [
        i for i, levels in enumerate(evidence.levels) if levels > 1 and i not in problem.gaps
    ]
    for title in {problem.titles[i] for i in columns if problem.coding(i)}:
        own = [i for i in columns if problem.titles[i] == title]
        if (problem.inputs[own].sum(axis=0) == 1).all():  # the intercept stands for one label
            columns.remove(own[0])
    y = problem.targets / evidence.unit
    deviation = math.sqrt(shares @ (y - shares @ y) ** 2)
    if (
        not FEWEST_INPUTS <= len(columns) <= MOST_INPUTS
        or not deviation > 1e-14
        or "squared" not in evidence.losses
    ):
        return
    x, nodes = evidence.inputs[columns, :count], [variable(i) for i in columns]
    for i, column in enumerate(x if logs else ()):
        low, middle, high = np.quantile(column, [0, 0.5, 1]).tolist()
        if low > 0 and high - middle > 4 * (middle - low):
            x[i], nodes[i] = np.log(column), Node(LOG, (nodes[i],))
    if logs and all(node.op != LOG for node in nodes):
        return
    means, sizes = x @ shares, np.abs(x).max(axis=1)
    spreads = np.sqrt(((x - means[:, None]) / sizes[:, None]) ** 2 @ shares) * sizes
    z = (x - means[:, None]) / spreads[:, None] * evidence.roots
    gram, moments = z @ z.T, z @ ((y - shares @ y) / deviation * evidence.roots)
    kept, found = list(range(len(columns))), []
    while len(kept) >= FEWEST_INPUTS:
        length, coefficients, merits, shrunk = _ridge(
            gram[np.ix_(kept, kept)], moments[kept], count
        )
        if sum(2 + (nodes[i].op == LOG) for i in kept) <= most_operations:
            length += math.log(math.comb(len(columns), len(kept))) + math.log(len(columns)) * (
                len(kept) < len(columns)
            )
            found.append((length, list(kept), coefficients / spreads[kept] * deviation, shrunk))
        for place in sorted(np.argsort(merits)[: 1 + len(kept) // 30].tolist(), reverse=True):
            del kept[place]
    for length, kept, coefficients, shrunk in sorted(found, key=lambda each: each[0])[:3]:
        formula = constant((shares @ y - coefficients @ means[kept]) * evidence.unit)
        for i, coefficient in zip(kept, coefficients.tolist(), strict=True):
            formula = apply(
                ADD, formula, apply(MUL, constant(coefficient * evidence.unit), nodes[i])
            )
        plane = evidence.assess(simplified(formula, evidence), "squared", 0 if shrunk else 12)
        length += count * math.log(deviation) + 0.5 * math.log(count) + tuning.PLANE_COST
        plane.length = float(
            min(
                length + wildness(evidence, plane.tree, plane.misfit),
                math.inf if shrunk else plane.length,
            )
        )
        plane.shrunk = shrunk
        yield plane
