"""A whole formula on many rows: its values, and all its constants by Levenberg-Marquardt.

Rows are taken a block at a time. Each node keeps its values, so that the slope for a constant needs
only the nodes between it and the root.
"""

import math

import numpy as np

from mwm.core.arrays import Array, Floats, Row
from mwm.core.machine.evaluator import fill
from mwm.core.machine.jit import copy, helper, kernel, pointer
from mwm.core.machine.lanes import rowwise
from mwm.core.machine.operators import CONSTANT, COPY, MUL
from mwm.core.noise.losses import log_ratio, root_difference
from mwm.core.search.formulas.kernels.least_squares import damped_step, dot
from mwm.core.search.formulas.kernels.terms import compute

BLOCK = 256
# A tree in postfix order. For COPY, `a` is the input.
TREE = np.dtype([("op", "i8"), ("a", "i8"), ("b", "i8"), ("parent", "i8"), ("value", "f8")])
# Rows of the file after those of the nodes. The slopes follow them.
_RESIDUAL, _FACTOR, _MOVED, OWN_ROWS = range(4)

# A row of weight 0 may have no value at all.
_additive = rowwise(lambda y, out, weight: (weight > 0).pick((y - out) * weight, 0))
_relative = rowwise(lambda y, out, weight: (weight > 0).pick(0 - log_ratio(out / y) * weight, 0))
_counting = rowwise(lambda y, out, weight: (weight > 0).pick(root_difference(y, out) * weight, 0))
_over_root = rowwise(
    lambda weight, out: (abs(out) > 1e-300).pick(weight / abs(out).call("sqrt"), 0)
)
_over = rowwise(lambda weight, out: (abs(out) > 1e-300).pick(weight / out, 0))
_slope = rowwise(
    lambda moved, out, factor, scale: (abs(factor) > 0).pick((moved - out) * factor * scale, 0)
)


@helper
def _row_of(tree: Array, node: int, inputs: Floats, start: int, file: Row) -> Row:
    if tree[node].op == COPY:
        return pointer(inputs, tree[node].a * inputs.shape[1] + start)
    return pointer(file, node * BLOCK)


@helper
def _forward(tree: Array, inputs: Floats, start: int, width: int, file: Row) -> Row:
    for i in range(len(tree)):
        node, out = tree[i], pointer(file, i * BLOCK)
        if node.op == CONSTANT and start == 0:
            fill(out, width, (node.value,))
        elif node.op not in (CONSTANT, COPY):
            a, b = (
                _row_of(tree, node.a, inputs, start, file),
                _row_of(tree, node.b, inputs, start, file),
            )
            compute(node.op, out, width, a, b)
    return _row_of(tree, len(tree) - 1, inputs, start, file)


@kernel
def evaluate(tree: Array, inputs: Floats, file: Floats, out: Floats) -> None:
    for start in range(0, len(out), BLOCK):
        width = min(BLOCK, len(out) - start)
        copy(pointer(out, start), _forward(tree, inputs, start, width, pointer(file, 0)), width)


@helper
def _pass(
    tree: Array,
    free: Array,
    inputs: Floats,
    y: Floats,
    weights: Floats,
    growth: float,
    file: Row,
    normal: Row,
    count: int,
) -> float:
    """The sum of squares, and the normal equations of the first `count` of the `free` nodes."""
    own, stride, squares = pointer(file, len(tree) * BLOCK), len(free) + 1, 0.0
    residual, moved = pointer(own, _RESIDUAL * BLOCK), pointer(own, _MOVED * BLOCK)
    for i in range(count * stride):
        normal[i] = 0.0
    for start in range(0, len(y), BLOCK):
        width, factor = min(BLOCK, len(y) - start), pointer(weights, start)
        out = _forward(tree, inputs, start, width, file)
        if growth == 1.0:
            _relative(residual, width, (pointer(y, start), out, factor))
            _over(pointer(own, _FACTOR * BLOCK), width, (factor, out))
            factor = pointer(own, _FACTOR * BLOCK)
        elif growth:
            _counting(residual, width, (pointer(y, start), out, factor))
            _over_root(pointer(own, _FACTOR * BLOCK), width, (factor, out))
            factor = pointer(own, _FACTOR * BLOCK)
        else:
            _additive(residual, width, (pointer(y, start), out, factor))
        squares += dot(width, residual, residual)
        for i in range(count):
            child, slope = free[i], pointer(own, (OWN_ROWS + i) * BLOCK)
            # Slopes are per unit of the constant's own size, so that their squares are in range.
            fill(moved, width, (tree[child].value + 1e-7 * (abs(tree[child].value) or 1.0),))
            while tree[child].parent >= 0:
                node = tree[tree[child].parent]
                a = moved if node.a == child else _row_of(tree, node.a, inputs, start, file)
                b = moved if node.b == child else _row_of(tree, node.b, inputs, start, file)
                compute(node.op, moved, width, a, b)
                child = tree[child].parent
            _slope(slope, width, (moved, out, factor, 1e7))
            for j in range(i + 1):
                normal[i * stride + j] += dot(width, slope, pointer(own, (OWN_ROWS + j) * BLOCK))
                normal[j * stride + i] = normal[i * stride + j]
            normal[i * stride + stride - 1] += dot(width, slope, residual)
    return squares


@kernel
def refit(
    tree: Array,
    free: Array,
    inputs: Floats,
    y: Floats,
    weights: Floats,
    growth: float,
    rounds: int,
    tolerance: float,
    file: Floats,
    matrices: Floats,
) -> int:
    """Gives how many rounds it took. `matrices[0]` is left with the last normal equations."""
    count, stride, damping = len(free), len(free) + 1, 1e-12
    normal, steps, before = (
        pointer(matrices[0], 0),
        pointer(matrices[1], 0),
        pointer(matrices[2], 0),
    )
    data = (tree, free, inputs, y, weights, growth, pointer(file, 0), normal)
    for turn in range(rounds):
        squares, after = _pass(*data, count), math.inf
        for i in range(count):
            before[i] = tree[free[i]].value
        for attempt in range(12 if squares < math.inf else 0):
            damped_step(normal, count, stride, damping, steps)
            for i in range(count):
                node, step = tree[free[i]], steps[i * stride + count]
                # In c·x^p the valley is straight in log c, so every other attempt scales a factor.
                if (
                    attempt % 2 != (growth > 0.0)
                    and before[i]
                    and node.parent >= 0
                    and tree[node.parent].op == MUL
                ):
                    node.value = before[i] * math.exp(step if before[i] > 0.0 else -step)
                else:
                    node.value = before[i] + step * (abs(before[i]) or 1.0)
            after = _pass(*data, 0)
            if after <= squares * (1.0 + tolerance):
                break
            damping = max(damping * 30.0, 1e-6) if attempt % 2 else damping
        if not after < squares:
            for i in range(count):
                tree[free[i]].value = before[i]
        if not after < squares * (1.0 - tolerance):
            return turn + 1
        damping = max(damping * 0.03, 1e-14)
    return rounds
