"""Linear scaling: a program's output times a slope plus an intercept, both by least squares."""

import math

import numpy as np

from mwm.core.arrays import Floats, Row
from mwm.core.machine import evaluator
from mwm.core.machine.evaluator import Goal, Programs, pad
from mwm.core.machine.jit import helper, kernel, pointer
from mwm.core.machine.lanes import rowwise, summed
from mwm.core.machine.operators import ADD, CONSTANT, MUL
from mwm.core.machine.program import Line, Program, Write, assemble
from mwm.core.problems.problem import Problem

# A goal's weight is a row's share, or under a squared loss its root. `unit` keeps that in range.
_weighted = summed(lambda v, w, unit, root: v * (root > 0).pick(w * unit * (w * unit), w))
_moment = summed(
    lambda u, own, v, other, w, unit, root: (
        (u - own) * (v - other) * (root > 0).pick(w * unit * (w * unit), w)
    )
)
_scaled = rowwise(lambda out, slope, intercept: slope * out + intercept)


@helper
def _line(out: Row, goal: Goal, width: int) -> tuple[float, float]:
    y, weights = pointer(goal.targets, 0), (pointer(goal.weights, 0), goal.unit, 1.0 * goal.squared)
    total = _weighted(width, (1.0, *weights))
    own, wanted = _weighted(width, (out, *weights)) / total, _weighted(width, (y, *weights)) / total
    spread = _moment(width, (out, own, out, own, *weights))
    slope = _moment(width, (out, own, y, wanted, *weights)) / spread
    # An output that varies only by its rounding is a constant.
    if not (spread > 1e-24 * own * own * total and abs(slope * own) < math.inf):
        return 0.0, wanted
    return slope, wanted - slope * own


@helper
def scale(result: Row, out: Row, goal: Goal, width: int) -> None:
    slope, intercept = _line(out, goal, width)
    _scaled(result, width, (out, slope, intercept))


@kernel
def _lines(outs: Floats, goal: Goal, found: Floats) -> None:
    for n in range(len(outs)):
        found[n, 0], found[n, 1] = _line(pointer(outs[n], 0), goal, outs.shape[1])


def _writes(programs: Programs, problem: Problem) -> list[tuple[Write, ...]]:
    """They use two registers more than the programs have."""
    outs, found = pad(evaluator.run(programs, problem.inputs)), np.empty((len(programs.ends), 2))
    _lines(outs, problem.goal, found)
    spare = programs.registers
    return [
        (
            Write(CONSTANT, spare, gamma=slope),
            Write(MUL, spare, spare, out),
            Write(CONSTANT, spare + 1, gamma=intercept),
            Write(ADD, out, spare, spare + 1),
        )
        for out, (slope, intercept) in zip(programs.outputs.tolist(), found.tolist(), strict=True)
    ]


def scaled(program: Program, problem: Problem) -> Program:
    """With a last line that scales its output."""
    (writes,), name = _writes(program.alone, problem), program.name(program.output)
    line = Line(f"{name} := {writes[0].gamma!r}*{name} + {writes[2].gamma!r}", writes)
    return Program((*program.lines, line), program.inputs, program.output, program.names)


def all_scaled(programs: Programs, problem: Problem) -> Programs:
    code, ends, outputs, registers, lines = programs
    more, places = (
        assemble([w for each in _writes(programs, problem) for w in each]),
        ends.repeat(4),
    )
    ends = ends + 4 * np.arange(1, len(ends) + 1)
    return Programs(
        np.insert(code, places, more), ends, outputs, registers + 2, np.insert(lines, places, -1)
    )
