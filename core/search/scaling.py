"""Linear scaling, which replaces a program's output by slope·output + intercept.

The slope and the intercept come from weighted least squares, so evolution need only find the shape
of the target. No genome holds them. Kernels call `scale` on each candidate's outputs, and a program
that is shown or exported gets the same arithmetic as its last instructions.

A `Goal` is the problem's targets and weights as kernels read them. `width` is the number of points,
padded to whole vectors with points of weight 0.
"""

import math
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats, Row
from mwm.core.machine import evaluator
from mwm.core.machine.evaluator import Goal, Programs, pad
from mwm.core.machine.jit import helper, kernel, pointer
from mwm.core.machine.lanes import Lanes, rowwise, summed
from mwm.core.machine.operators import ADD, MUL
from mwm.core.machine.program import Line, Program, Write, assemble
from mwm.core.problems.problem import Problem

# An output whose variance is below this share of its squared mean varies only by its rounding.
_ROUNDING_VARIANCE = 1e-24
# Scaling takes this many instructions, and this many registers beyond the program's own.
_SCALING_WRITES = 4
_SCALING_REGISTERS = 2


class Scaling(NamedTuple):
    """A scaling is the straight line that takes a program's outputs closest to the targets."""

    slope: float
    intercept: float


def _row_share(weight: Lanes, unit: Lanes, is_squared: Lanes) -> Lanes:
    """Recover a row's share of the error from its weight in the goal.

    Under a squared loss, the goal holds the root of the share divided by `unit`.
    """
    root = weight * unit
    return (is_squared > 0).pick(root * root, weight)


def _weighted_value(value: Lanes, *weighting: Lanes) -> Lanes:
    return value * _row_share(*weighting)


def _weighted_product(x: Lanes, x_mean: Lanes, y: Lanes, y_mean: Lanes, *weighting: Lanes) -> Lanes:
    return (x - x_mean) * (y - y_mean) * _row_share(*weighting)


# Kernels call these with the number of points and a tuple of the operands: see machine/lanes.py.
_weighted_sum = summed(_weighted_value)
_sum_of_products = summed(_weighted_product)
_apply_line = rowwise(lambda output, slope, intercept: slope * output + intercept)


@helper
def _fit_line(outputs: Row, goal: Goal, width: int) -> tuple[float, float]:
    """Return the slope and the intercept. A constant output is scaled to the mean target."""
    targets = pointer(goal.targets, 0)
    is_squared = 1.0 if goal.squared else 0.0  # An operand must be a row or a float.
    weighting = (pointer(goal.weights, 0), goal.unit, is_squared)
    total_weight = _weighted_sum(width, (1.0, *weighting))
    output_mean = _weighted_sum(width, (outputs, *weighting)) / total_weight
    target_mean = _weighted_sum(width, (targets, *weighting)) / total_weight
    squares = _sum_of_products(width, (outputs, output_mean, outputs, output_mean, *weighting))
    products = _sum_of_products(width, (outputs, output_mean, targets, target_mean, *weighting))
    slope = products / squares
    output_varies = squares > _ROUNDING_VARIANCE * output_mean * output_mean * total_weight
    if output_varies and abs(slope * output_mean) < math.inf:
        return slope, target_mean - slope * output_mean
    return 0.0, target_mean


@helper
def scale(result: Row, outputs: Row, goal: Goal, width: int) -> None:
    """Write the scaled outputs to `result`, which may be the same row as `outputs`."""
    slope, intercept = _fit_line(outputs, goal, width)
    _apply_line(result, width, (outputs, slope, intercept))


@kernel
def _fit_lines(outputs: Floats, goal: Goal, slopes: Floats, intercepts: Floats) -> None:
    programs, width = outputs.shape
    for program in range(programs):
        slope, intercept = _fit_line(pointer(outputs[program], 0), goal, width)
        slopes[program] = slope
        intercepts[program] = intercept


def _fit_scalings(programs: Programs, problem: Problem) -> list[Scaling]:
    """Run the programs on the problem's points, and return the scaling of each."""
    outputs = pad(evaluator.run(programs, problem.inputs))
    slopes = np.empty(len(outputs))
    intercepts = np.empty(len(outputs))
    _fit_lines(outputs, problem.goal, slopes, intercepts)
    return list(map(Scaling, slopes.tolist(), intercepts.tolist()))


def _scaling_writes(scaling: Scaling, output: int, first_free: int) -> tuple[Write, ...]:
    """Return the code that scales the register `output`, using registers from `first_free` on."""
    product = first_free
    intercept = first_free + 1
    return (
        Write.constant(product, scaling.slope),
        Write(MUL, product, product, output),
        Write.constant(intercept, scaling.intercept),
        Write(ADD, output, product, intercept),
    )


def with_scaling(program: Program, problem: Problem) -> Program:
    """Return the program with one more line, which scales its output."""
    (scaling,) = _fit_scalings(program.as_batch, problem)
    name = program.name(program.output)
    text = f"{name} := {scaling.slope!r}*{name} + {scaling.intercept!r}"
    line = Line(text, _scaling_writes(scaling, program.output, program.as_batch.registers))
    return Program((*program.lines, line), program.inputs, program.output, program.names)


def all_with_scaling(programs: Programs, problem: Problem) -> Programs:
    """Return the programs with code at the end of each that scales its output."""
    scalings = _fit_scalings(programs, problem)
    writes: list[Write] = []
    for scaling, output in zip(scalings, programs.outputs.tolist(), strict=True):
        writes += _scaling_writes(scaling, output, programs.registers)
    places = programs.ends.repeat(_SCALING_WRITES)
    added_so_far = _SCALING_WRITES * np.arange(1, len(scalings) + 1)
    return Programs(
        code=np.insert(programs.code, places, assemble(writes)),
        ends=programs.ends + added_so_far,
        outputs=programs.outputs,
        registers=programs.registers + _SCALING_REGISTERS,
        lines=np.insert(programs.lines, places, -1),  # Scaling does not count as a line.
    )
