"""Evaluate a whole formula on many rows, and fit all its free numbers by Levenberg-Marquardt.

The table's rows are taken a block at a time. The `file` is a matrix of working memory, which has a
row of one block's values for each node of the tree. So the slope, or derivative, by one number
needs only the nodes between that number and the root. A number is *free* if the fit may move it.

This solver uses finite differences and normal equations. It is less exact than the general one in
`core/fitting/`, and on the search's many small trees it is about 17 times as fast.
"""

import math

import numpy as np

from mwm.core.arrays import Array, Floats, Row
from mwm.core.machine.evaluator import fill
from mwm.core.machine.jit import copy, helper, kernel, pointer
from mwm.core.machine.lanes import Lanes, rowwise, switch
from mwm.core.machine.numpy_lanes import on_lanes
from mwm.core.machine.operators import CONSTANT, COPY, MUL
from mwm.core.noise.kinds import NOISES, Noise
from mwm.core.search.formulas.kernels.least_squares import damped_step, dot
from mwm.core.search.formulas.kernels.terms import compute

# A block has this many of the table's rows.
_BLOCK = 256
# A tree is an array of these, each after its operands `a` and `b`. The root has the parent −1.
# A node with the op CONSTANT is the number `value`, and one with COPY is the input in column `a`.
TREE = np.dtype([("op", "i8"), ("a", "i8"), ("b", "i8"), ("parent", "i8"), ("value", "f8")])
# The file has these rows after those of the nodes, and then a row of slopes for each free number.
_RESIDUALS, _SLOPE_FACTORS, _MOVED, _FIRST_SLOPES = range(4)

# A slope comes from moving a number by this share of its size.
_NUDGE = 1e-7
# A round tries at most this many steps to find one that lowers the squares.
_MOST_ATTEMPTS = 12
# The damping starts out negligible. It rises after failed steps, and falls after a good one.
_FIRST_DAMPING = 1e-12
_LEAST_DAMPING = 1e-14
_LEAST_RAISED_DAMPING = 1e-6
_DAMPING_RISE = 30.0
_DAMPING_FALL = 0.03


def file_shape(nodes: int) -> tuple[int, int]:
    """Return the shape of a file that is large enough for any tree with this many nodes."""
    most_leaves = nodes // 2 + 1  # Each of them could be a free number.
    return nodes + _FIRST_SLOPES + most_leaves, _BLOCK


class _Weighted:
    """These are one noise's formulas, each times a row's weight, as a kernel runs them."""

    def __init__(self, noise: Noise) -> None:
        self._residual = on_lanes(noise.residual)
        self._slope = on_lanes(noise.slope)

    def residual(self, target: Lanes, prediction: Lanes, weight: Lanes) -> Lanes:
        # A row of weight 0 may have no value at all.
        return (weight > 0).pick(self._residual(target, prediction) * weight, 0)

    def slope(self, prediction: Lanes, weight: Lanes) -> Lanes:
        return self._slope(prediction) * weight


# These two take a noise by its position in NOISES.
_residuals = switch([_Weighted(noise).residual for noise in NOISES])
_slope_factors = switch([_Weighted(noise).slope for noise in NOISES])
_slopes = rowwise(
    lambda moved, out, factor: (abs(factor) > 0).pick((moved - out) * factor * (1 / _NUDGE), 0)
)


@helper
def _values_of(tree: Array, node: int, inputs: Floats, start: int, file: Row) -> Row:
    """Point at a node's values in the block that begins at the row `start`."""
    if tree[node].op == COPY:
        return pointer(inputs, tree[node].a * inputs.shape[1] + start)
    return pointer(file, node * _BLOCK)


@helper
def _forward(tree: Array, inputs: Floats, start: int, width: int, file: Row) -> Row:
    """Compute every node on one block, and point at the result."""
    for i in range(len(tree)):
        node = tree[i]
        out = pointer(file, i * _BLOCK)
        if node.op == CONSTANT:
            if start == 0:  # later blocks find it there
                fill(out, width, (node.value,))
        elif node.op != COPY:
            a = _values_of(tree, node.a, inputs, start, file)
            b = _values_of(tree, node.b, inputs, start, file)
            compute(node.op, out, width, a, b)
    return _values_of(tree, len(tree) - 1, inputs, start, file)


@kernel
def evaluate(tree: Array, inputs: Floats, file: Floats, out: Floats) -> None:
    """Write the tree's value at each row of the table to `out`."""
    for start in range(0, len(out), _BLOCK):
        width = min(_BLOCK, len(out) - start)
        copy(pointer(out, start), _forward(tree, inputs, start, width, pointer(file, 0)), width)


@helper
def _nudged(
    tree: Array, number: int, inputs: Floats, start: int, width: int, file: Row, moved: Row
) -> None:
    """Fill `moved` with the tree's values on one block, with the node `number` moved a little."""
    value = tree[number].value
    fill(moved, width, (value + _NUDGE * (abs(value) or 1.0),))
    child = number
    while tree[child].parent >= 0:
        node = tree[tree[child].parent]
        a = moved if node.a == child else _values_of(tree, node.a, inputs, start, file)
        b = moved if node.b == child else _values_of(tree, node.b, inputs, start, file)
        compute(node.op, moved, width, a, b)
        child = tree[child].parent


@helper
def _squares(
    tree: Array,
    free: Array,
    inputs: Floats,
    targets: Floats,
    weights: Floats,
    noise: int,
    file: Row,
    normal: Row,
    with_normal: bool,
) -> float:
    """Give the sum of squared residuals, and if asked fill in the `normal` equations.

    A slope is per unit of its number's own size, which keeps its square in range.
    """
    count = len(free) if with_normal else 0
    stride = len(free) + 1
    after_nodes = pointer(file, len(tree) * _BLOCK)
    residuals = pointer(after_nodes, _RESIDUALS * _BLOCK)
    factors = pointer(after_nodes, _SLOPE_FACTORS * _BLOCK)
    moved = pointer(after_nodes, _MOVED * _BLOCK)
    for i in range(count * stride):
        normal[i] = 0.0
    squares = 0.0
    for start in range(0, len(targets), _BLOCK):
        width = min(_BLOCK, len(targets) - start)
        block_weights = pointer(weights, start)
        out = _forward(tree, inputs, start, width, file)
        _residuals(noise, residuals, width, (pointer(targets, start), out, block_weights))
        squares += dot(width, residuals, residuals)
        if with_normal:
            _slope_factors(noise, factors, width, (out, block_weights))
        for i in range(count):
            slopes = pointer(after_nodes, (_FIRST_SLOPES + i) * _BLOCK)
            _nudged(tree, free[i], inputs, start, width, file, moved)
            _slopes(slopes, width, (moved, out, factors))
            for j in range(i + 1):
                other_slopes = pointer(after_nodes, (_FIRST_SLOPES + j) * _BLOCK)
                normal[i * stride + j] += dot(width, slopes, other_slopes)
                normal[j * stride + i] = normal[i * stride + j]
            normal[i * stride + count] += dot(width, slopes, residuals)
    return squares


@helper
def _move(tree: Array, free: Array, before: Row, solved: Row, scales_factors: bool) -> None:
    """Move the free numbers from `before`, by the steps in the last column of `solved`.

    In c·x^p the valley of the squares is straight in log c, so a factor may be scaled instead.
    """
    count = len(free)
    for i in range(count):
        node = tree[free[i]]
        step = solved[i * (count + 1) + count]
        is_factor = node.parent >= 0 and tree[node.parent].op == MUL
        if scales_factors and is_factor and before[i] != 0.0:
            node.value = before[i] * math.exp(step if before[i] > 0.0 else -step)
        else:
            node.value = before[i] + step * (abs(before[i]) or 1.0)


@kernel
def refit(
    tree: Array,
    free: Array,
    inputs: Floats,
    targets: Floats,
    weights: Floats,
    noise: int,
    scales_first: bool,
    rounds: int,
    tolerance: float,
    file: Floats,
    equations: Floats,
    scratch: Floats,
) -> int:
    """Fit the nodes at the places `free`, in the tree itself, and give the rounds that it took.

    `weights` are the roots of the rows' weights. `noise` is a position in NOISES. Attempts take
    turns at adding to factors and at scaling them, and `scales_first` says which comes first.
    `equations` is left with the last normal equations.
    """
    count = len(free)
    normal = pointer(equations, 0)
    solved = pointer(scratch[0], 0)
    before = pointer(scratch[1], 0)
    problem = (tree, free, inputs, targets, weights, noise, pointer(file, 0), normal)
    damping = _FIRST_DAMPING
    for rounds_done in range(rounds):
        squares = _squares(*problem, True)
        if not squares < math.inf:
            return rounds_done + 1
        for i in range(count):
            before[i] = tree[free[i]].value
        new_squares = math.inf
        for attempt in range(_MOST_ATTEMPTS):
            is_second_of_pair = attempt % 2 == 1
            damped_step(normal, count, count + 1, damping, solved)
            _move(tree, free, before, solved, is_second_of_pair != scales_first)
            new_squares = _squares(*problem, False)
            if new_squares <= squares * (1.0 + tolerance):
                break
            if is_second_of_pair:
                damping = max(damping * _DAMPING_RISE, _LEAST_RAISED_DAMPING)
        if not new_squares < squares:
            for i in range(count):
                tree[free[i]].value = before[i]
        if not new_squares < squares * (1.0 - tolerance):
            return rounds_done + 1
        damping = max(damping * _DAMPING_FALL, _LEAST_DAMPING)
    return rounds
