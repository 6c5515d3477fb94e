"""How a formula behaves where new rows are likely: between the given ones, and just beyond."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.machine.operators import ADD, DIV, MUL, OPERATORS, SUB
from mwm.core.search.formulas import tuning
from mwm.core.search.formulas.tree import Tree

if TYPE_CHECKING:
    from mwm.core.search.formulas.evidence import Evidence

PROBES = 384


def ranges(inputs: Floats) -> Floats:
    """Each input's range, widened by more where its tail is thin, but never across zero."""
    result = np.empty((len(inputs), 2))
    for bounds, column in zip(result, inputs, strict=True):
        values = np.unique(column)
        inner = min(2, len(values) - 1)
        low, near_low, near_high, high = values[[0, inner, -1 - inner, -1]].tolist()
        span = high - low
        below, above = (
            min(max(gap, 0.05 * span), 0.25 * span) for gap in (near_low - low, high - near_high)
        )
        bounds[0] = max(low - below, low / 2 if low >= 0 else -1e304)
        bounds[1] = min(high + above, high / 2 if high <= 0 else 1e304)
    return result


def probes(inputs: Floats, bounds: Floats) -> Floats:
    """Rows moved part of the way to others. In half of them an input or two is then at an end."""
    random = np.random.RandomState(0)  # NumPy never changes this generator's stream
    own, other = (inputs[:, random.randint(inputs.shape[1], size=PROBES)] for _ in range(2))
    points = own + (other - own) * random.uniform(0, 0.6, own.shape)
    for some in (np.arange(PROBES // 2), np.arange(PROBES // 6)):
        columns, ends = (
            random.randint(len(inputs), size=len(some)),
            random.randint(2, size=len(some)),
        )
        points[columns, some] = bounds[columns, ends]
    return np.asarray(points)


def wildness(
    evidence: Evidence, tree: Tree, misfit: float, outliers: Array | tuple[()] = ()
) -> float:
    """The cost of soaring, of poles and of waves, between the rows and just beyond them."""
    y = evidence.problem.targets / evidence.unit
    low, high = float(y.min()), float(y.max())
    values = tree.values(evidence.probes, evidence.file) / evidence.unit
    beyond = np.maximum(low - values, values - high) / (high - low + 1e-12) - 0.4
    share, nats = 0.0, 0.0
    if not beyond.max() <= 0:
        share = 20 * float(np.fmin(np.log1p(np.maximum(beyond, 0)), 3).mean())
    for op, a, b, *_ in tree.rows:
        if op == DIV:
            for factor in tree.factors(int(b)):
                divisors = tree.values(evidence.probes, evidence.file, factor)
                if divisors.min() <= 0 <= divisors.max():
                    share += 1
                    own = tree.values(evidence.inputs, evidence.file, factor)[: evidence.count]
                    if np.abs(own).argmin() in outliers:  # the pole's fault, not the row's
                        return math.inf
                    break
        elif OPERATORS[int(op)].periodic:
            angles = tree.values(evidence.inputs, evidence.file, int(a))
            periods = float(np.ptp(angles)) / math.tau
            far = np.abs(angles).min() / math.tau > max(periods, 3)
            nats += tuning.NO_PHASE_COST * (
                far
                and tree.ops[int(a)] == MUL
                and tree.ops[int(tree.rows[int(a)][2])] not in (ADD, SUB)
            )
            points = min(
                math.prod(evidence.levels[i] for i in tree.inputs_below(int(a))), evidence.count
            )
            if not periods * tuning.POINTS_A_PERIOD < points - 2:
                nats += 2.0 * evidence.count
            nats += math.log1p(periods) if periods < math.inf else 0.0
    return nats + min(share, 2.0) * (
        tuning.WILD_COST + tuning.WILD_COST_A_ROW * evidence.count * evidence.unexplained(misfit)
    )
