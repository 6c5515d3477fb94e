"""Run register code on rows of points, and score the result.

A register file is a contiguous array with one row of `width` numbers for each register.
"""

import math
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats, Row, Struct, aligned, padded
from mwm.core.machine.instructions import FIRST_INPUT, MINUS_ONE, ONE, SPARE, address_of, sweep
from mwm.core.machine.jit import call_rows, copy, helper, inlined, kernel, pointer
from mwm.core.machine.lanes import Lanes, exchanged, rowwise, summed_switch, switch
from mwm.core.machine.numpy_lanes import on_lanes
from mwm.core.machine.operators import CONSTANT, FIRST_DEFINED, MUL, OPERATORS, PDIV
from mwm.core.noise.losses import LOSSES


def _soft(new: Lanes, old: Lanes, gamma: Lanes, rest: Lanes) -> Lanes:
    return gamma * new + rest * old


fill = rowwise(lambda value: value)
operate = switch([operator.compute for operator in OPERATORS])
blend = rowwise(_soft)
_fused = rowwise(lambda p, q, r, *how: _soft(p * q + r, *how))
_divided = rowwise(lambda a, b, *how: _soft(OPERATORS[PDIV].compute(a, b), *how))
swap = exchanged(lambda new, old, gamma, rest: (rest > 0).pick(_soft(new, old, gamma, rest), new))


# The order of a sum decides how often equivalent programs tie, and Cartesian GP drifts across ties.
# Summed lane by lane, crossover solves 91% of sextics, not 96%. So the papers' sums are in order.
_total = summed_switch([(on_lanes(loss.term), loss.power == 1) for loss in LOSSES])


class Goal(NamedTuple):
    """A problem's target as kernels see it. Padding has weight 0."""

    targets: Floats
    weights: Floats
    loss: int  # its position in LOSSES
    squared: bool
    unit: float
    solved_below: float
    solved_within: float


@helper
def part_step(ins: Struct, file: Row, width: int, stride: int) -> None:
    """One instruction, for many rows: the dispatch costs little beside the arithmetic.

    Only the first `width` of each register's `stride` numbers are worked on.
    """
    out = pointer(file, ins.dst * stride)
    if ins.op == CONSTANT:
        fill(out, width, (ins.number,))
        return
    new = out if ins.gamma == 1.0 else pointer(file, SPARE * stride)
    a, b = pointer(file, ins.a * stride), pointer(file, ins.b * stride)
    if ins.op >= FIRST_DEFINED:
        call_rows(address_of(ins), new, a, b, width)
    else:
        operate(ins.op, new, width, (a, b))
    if ins.gamma != 1.0:
        blend(out, width, (new, pointer(file, ins.old * stride), ins.gamma, ins.number))


@inlined
def step(ins: Struct, file: Row, width: int) -> None:
    part_step(ins, file, width, width)


@inlined
def quick_step(ins: Struct, file: Row, width: int, stride: int) -> None:
    """The same for few rows, where a mispredicted branch costs more than spare arithmetic.

    Only for operators up to PDIV. `stride` is the width, or 1 if `ins` was multiplied by it.
    """
    out, old = pointer(file, ins.dst * stride), pointer(file, ins.old * stride)
    if ins.op <= MUL:
        p, q = pointer(file, ins.p * stride), pointer(file, ins.q * stride)
        _fused(out, width, (p, q, pointer(file, ins.r * stride), old, ins.gamma, ins.number))
    else:
        a, b = pointer(file, ins.a * stride), pointer(file, ins.b * stride)
        _divided(out, width, (a, b, old, ins.gamma, ins.number))


@inlined
def error_of(out: Row, goal: Goal, width: int) -> float:
    """NaN becomes infinity, so that it ranks last."""
    rows = (out, pointer(goal.targets, 0), pointer(goal.weights, 0))
    total: float = _total(goal.loss, width, rows)
    error = math.sqrt(total) * goal.unit if goal.squared else total
    return error if error == error else math.inf


@inlined
def is_solved(out: Row, goal: Goal, error: float) -> bool:
    if error < goal.solved_below:
        return True
    for i in range(len(goal.targets)):  # noqa: SIM110 (Numba has no generators here)
        if not abs(out[i] - goal.targets[i]) < goal.solved_within:
            return False
    return True


def pad(rows: Floats) -> Floats:
    """Rows filled up to whole vectors with their last point, which can add no new NaN."""
    count = rows.shape[-1]
    result = aligned((*rows.shape[:-1], padded(count)))
    result[..., :count], result[..., count:] = rows, rows[..., -1:]
    return result


def register_file(registers: int, inputs: Floats) -> Floats:
    file = aligned((registers, padded(inputs.shape[1])))
    file[ONE], file[MINUS_ONE] = 1.0, -1.0
    file[FIRST_INPUT : FIRST_INPUT + len(inputs)] = pad(inputs)
    return file


class Programs(NamedTuple):
    """The code of several programs, one after another. Their own registers start at 0."""

    code: Array
    ends: Array
    outputs: Array
    registers: int
    lines: Array  # a number for each instruction's line, or −1 if that does not count as one


@kernel
def _run(
    programs: Programs, inputs: Floats, file: Floats, live: Array, kept: Array, out: Floats
) -> None:
    width, rows, first_own = file.shape[1], out.shape[1], FIRST_INPUT + len(inputs)
    for n in range(len(out)):
        code = programs.code[programs.ends[n - 1] if n else 0 : programs.ends[n]]
        for register in range(len(live)):
            live[register] = register == programs.outputs[n]
        first = sweep(code, live, kept)
        for start in range(0, rows, width):
            count = min(width, rows - start)
            for register in range(FIRST_INPUT, len(live)):
                row = pointer(file, register * width)
                if live[register] and register < first_own:
                    copy(row, pointer(inputs, (register - FIRST_INPUT) * rows + start), count)
                elif live[register]:
                    fill(row, width, (0.0,))
            for i in range(first, len(code)):
                step(code[kept[i]], pointer(file, 0), width)
            result = pointer(file, programs.outputs[n] * width)
            copy(pointer(out, n * rows + start), result, count)


def run(programs: Programs, inputs: Floats) -> Floats:
    """`[program, point]`, worked out without dead code and in slices that stay in the cache."""
    out = np.empty((len(programs.ends), inputs.shape[1]))
    if out.size:
        inputs = np.require(inputs, np.float64, ["C", "W"])
        file = register_file(programs.registers, inputs[:0, :256])
        live, kept = np.empty(programs.registers, np.uint8), np.empty(len(programs.code), np.int64)
        _run(programs, inputs, file, live, kept, out)
    return out


@kernel
def _count_live(programs: Programs, live: Array, kept: Array, counts: Array) -> None:
    for n in range(len(counts)):
        start, last = programs.ends[n - 1] if n else 0, -1
        code = programs.code[start : programs.ends[n]]
        for register in range(len(live)):
            live[register] = register == programs.outputs[n]
        for i in range(sweep(code, live, kept), len(code)):
            line = programs.lines[start + kept[i]]
            counts[n] += line >= 0 and line != last
            last = line


def effective_lengths(programs: Programs) -> Array:
    """How many of each program's lines are not dead."""
    counts, live = np.zeros(len(programs.ends), np.int64), np.empty(programs.registers, np.uint8)
    _count_live(programs, live, np.empty(len(programs.code), np.int64), counts)
    return counts


@kernel
def _trace(code: Array, file: Floats, values: Floats) -> None:
    for i in range(len(code)):
        ins = code[i]
        values[i, 0], values[i, 1], values[i, 2] = file[ins.a, 0], file[ins.b, 0], file[ins.old, 0]
        step(ins, pointer(file, 0), file.shape[1])
        values[i, 3] = file[ins.dst if ins.gamma == 1.0 else SPARE, 0]
        values[i, 4] = file[ins.dst, 0]


def trace(code: Array, registers: int, point: Floats) -> Floats:
    """At one point, each instruction's a, b, old value, new value and result."""
    _trace(code, register_file(registers, point[:, None]), values := np.empty((len(code), 5)))
    return values


@kernel
def _score(out: Floats, goal: Goal, errors: Floats, solved: Array) -> None:
    for n in range(len(out)):
        errors[n] = error_of(pointer(out[n], 0), goal, out.shape[1])
        solved[n] = is_solved(pointer(out[n], 0), goal, errors[n])


def score(predictions: Floats, goal: Goal) -> tuple[Floats, Array]:
    """For each row of predictions its error, and whether that counts as solved."""
    errors, solved = np.empty(len(predictions)), np.empty(len(predictions), bool)
    _score(pad(predictions), goal, errors, solved)
    return errors, solved


@kernel
def _ablate(
    code: Array,
    idle: Array,
    spans: Array,
    own: int,
    output: int,
    file: Floats,
    goal: Goal,
    errors: Floats,
) -> None:
    width = file.shape[1]
    for trial in range(len(spans)):
        first, last = spans[trial, 0], spans[trial, 1]
        fill(pointer(file, own * width), (len(file) - own) * width, (0.0,))
        for i in range(len(code)):
            if not first <= i < last:
                step(code[i], pointer(file, 0), width)
            elif last - first == 1:
                step(idle[i], pointer(file, 0), width)
        errors[trial] = error_of(pointer(file, output * width), goal, width)


def ablate(
    code: Array, idle: Array, spans: Array, registers: int, output: int, inputs: Floats, goal: Goal
) -> Floats:
    """The error with each span left out. For a span of one instruction, `idle`'s stands in."""
    errors, file = np.empty(len(spans)), register_file(registers, inputs)
    _ablate(code, idle, spans, FIRST_INPUT + len(inputs), output, file, goal, errors)
    return errors
