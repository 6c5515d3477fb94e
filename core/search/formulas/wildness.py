"""What a formula pays for behaving wildly where new rows are likely.

A formula can match every row and still be useless between them or just beyond them. So it is also
evaluated at *probes*, which are made-up rows in those places. It pays, in nats, for three faults:

- It *soars*: at some probes it is far outside the range of the targets, or has no value.
- It has a *pole*: a divisor changes its sign among the probes.
- It has a wave that is too quick for the rows to show.

In a tree, a node with the op COPY is an input, and one with CONSTANT is a number. A *wave* is a
periodic function, such as a sine, and its *angle* is its argument.
"""

import math

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.likelihood import Likelihood
from mwm.core.machine.evaluator import pad
from mwm.core.machine.operators import ABS, ADD, DIV, MUL, OPERATORS, POW, SQRT, SQUARE, SUB
from mwm.core.search.formulas.tree import Tree, TreeNode

# An input's range is widened at each end by the gap to the value that is this many places further
# in.
_TAIL_VALUES = 2
# The widening is between these two shares of the range.
_LEAST_WIDENING = 0.05
_MOST_WIDENING = 0.25
# A range stays within this, which keeps it finite.
_LARGEST_BOUND = 1e304

_PROBES = 384
# A probe is a row that is moved at most this share of the way to another row.
_LONGEST_MOVE = 0.6
# Half of the probes then get one input at an end of its range, and some of those get a second.
_PROBES_AT_AN_END = _PROBES // 2
_PROBES_AT_TWO_ENDS = _PROBES // 6

# A formula's *severity* is 1 for each pole, plus its soaring. It is counted up to this.
_MOST_SEVERITY = 2.0
# A unit of severity costs this many nats.
SEVERITY_COST = 4.0
# It also costs this for each row, times the share of the targets' deviation that is unexplained.
_SEVERITY_COST_A_ROW = 1.0
# A value soars if it is outside the targets' range by more than this share of that range.
_TAME_MARGIN = 0.4
# A probe's soaring is on a logarithmic scale, and is counted up to this.
_MOST_SOARING = 3
# A formula's soaring is this times the mean over the probes.
_SOARING_WEIGHT = 20

# A wave needs this many different points in each period.
POINTS_A_PERIOD = 4
# A wave with fewer points pays this for each row.
_QUICK_WAVE_COST_A_ROW = 2.0
# A wave that starts more periods from the origin than it spans, and more than this many, needs a
# phase. Otherwise its frequency would stand in for one, as in sin(k·year).
_FAR_PERIODS = 3
_NO_PHASE_COST = 12.0


def _widened_range(column: Floats) -> tuple[float, float]:
    """Return an input's range, widened by more where its tail is thin, but never across zero."""
    values = np.unique(column)
    inward = min(_TAIL_VALUES, len(values) - 1)
    low, near_low, near_high, high = values[[0, inward, -1 - inward, -1]].tolist()
    span = high - low

    def widening(gap: float) -> float:
        return float(min(max(gap, _LEAST_WIDENING * span), _MOST_WIDENING * span))

    floor = low / 2 if low >= 0 else -_LARGEST_BOUND
    ceiling = high / 2 if high <= 0 else _LARGEST_BOUND
    widened_low = max(low - widening(near_low - low), floor)
    widened_high = min(high + widening(high - near_high), ceiling)
    return widened_low, widened_high


def _probe_points(inputs: Floats, ranges: Floats) -> Floats:
    """Return the inputs of the probes. They are the same on every call."""
    random = np.random.RandomState(0)  # NumPy never changes this generator's stream.
    input_count, row_count = inputs.shape
    starts = inputs[:, random.randint(row_count, size=_PROBES)]
    goals = inputs[:, random.randint(row_count, size=_PROBES)]
    points = starts + (goals - starts) * random.uniform(0, _LONGEST_MOVE, starts.shape)
    for count in (_PROBES_AT_AN_END, _PROBES_AT_TWO_ENDS):
        columns = random.randint(input_count, size=count)
        ends = random.randint(2, size=count)
        points[columns, np.arange(count)] = ranges[columns, ends]
    return np.asarray(points)


def _vanishing_parts(node: TreeNode) -> list[TreeNode]:
    """Return the parts whose zeros are a node's zeros.

    These are looked at in its place, because a square hides the change of sign of its base.
    """
    if node.op == MUL:
        left, right = node.operands
        return _vanishing_parts(left) + _vanishing_parts(right)
    if node.op in (DIV, SQUARE, SQRT, POW, ABS):
        return _vanishing_parts(node.operands[0])
    return [node]


def _lacks_phase(angle: TreeNode) -> bool:
    """Tell whether a wave's angle is k·u, and not k·(u − c) or k·u + c."""
    if angle.op != MUL:
        return False
    _, multiplied = angle.operands
    return multiplied.op not in (ADD, SUB)


class Probes:
    """These are the probes of one table, and what else of it is needed to price wildness."""

    def __init__(self, likelihood: Likelihood, padded_inputs: Floats, scratch: Floats) -> None:
        inputs = likelihood.filled_inputs
        # Each input has a row here, with its lowest and its highest likely value.
        self.ranges = np.array([_widened_range(column) for column in inputs]).reshape(-1, 2)
        self._points = pad(_probe_points(inputs, self.ranges))
        self._inputs = padded_inputs
        self._scratch = scratch
        self._row_count = likelihood.count
        self._levels = likelihood.levels
        self._unit = likelihood.unit
        targets = likelihood.problem.targets / likelihood.unit
        self._lowest_target = float(targets.min())
        self._highest_target = float(targets.max())

    def wildness(self, tree: Tree, unexplained: float, outliers: Array | tuple[()] = ()) -> float:
        """Return the nats that a formula pays for soaring, for poles and for waves.

        `unexplained` is the share of the targets' deviation that it leaves. `outliers` are the rows
        that it leaves out. If its own pole makes one of them, the cost is infinite.
        """
        severity = self._soaring(tree)
        wave_nats = 0.0
        for node in tree.nodes:
            if node.op == DIV:
                if divisor := self._divisor_with_pole(tree, node):
                    if self._row_nearest_zero(tree, divisor) in outliers:
                        return math.inf
                    severity += 1
            elif OPERATORS[node.op].periodic:
                for nats in self._wave_costs(tree, node):
                    wave_nats += nats
        price = SEVERITY_COST + _SEVERITY_COST_A_ROW * self._row_count * unexplained
        return wave_nats + min(severity, _MOST_SEVERITY) * price

    def _soaring(self, tree: Tree) -> float:
        """Return how far a formula leaves the targets' range. No value counts as the farthest."""
        low = self._lowest_target
        high = self._highest_target
        values = tree.values(self._points, self._scratch) / self._unit
        excess = np.maximum(low - values, values - high) / (high - low + 1e-12) - _TAME_MARGIN
        if excess.max() <= 0:
            return 0.0
        soaring = np.fmin(np.log1p(np.maximum(excess, 0)), _MOST_SOARING)
        return _SOARING_WEIGHT * float(soaring.mean())

    def _divisor_with_pole(self, tree: Tree, division: TreeNode) -> TreeNode | None:
        """Find a part of a division's denominator that passes through 0 among the probes."""
        _, denominator = division.operands
        for divisor in _vanishing_parts(denominator):
            values = tree.values(self._points, self._scratch, divisor)
            if values.min() <= 0 <= values.max():
                return divisor
        return None

    def _row_nearest_zero(self, tree: Tree, part: TreeNode) -> int:
        values = tree.values(self._inputs, self._scratch, part)[: self._row_count]
        return int(np.abs(values).argmin())

    def _wave_costs(self, tree: Tree, wave: TreeNode) -> list[float]:
        """List what a wave pays for lacking a phase, for being too quick, and for its periods."""
        angle = wave.operands[0]
        angles = tree.values(self._inputs, self._scratch, angle)
        periods = float(np.ptp(angles)) / math.tau
        costs = []
        periods_from_origin = np.abs(angles).min() / math.tau
        if periods_from_origin > max(periods, _FAR_PERIODS) and _lacks_phase(angle):
            costs.append(_NO_PHASE_COST)
        combinations = math.prod(self._levels[column] for column in angle.columns_below())
        distinct_points = min(combinations, self._row_count)
        is_resolved = periods * POINTS_A_PERIOD < distinct_points - 2
        if not is_resolved:
            costs.append(_QUICK_WAVE_COST_A_ROW * self._row_count)
        if periods < math.inf:
            costs.append(math.log1p(periods))
        return costs
