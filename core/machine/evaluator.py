"""The evaluator runs register code on many points at once, and scores the result.

A register is a row with one number for each point. A *register file* is a contiguous array of such
rows, each `width` numbers long. Rows are padded to whole vectors. An instruction, which is called
`ins` here, computes dst := γ·op(a, b) + (1−γ)·old. Its field `number` holds 1−γ, or the value of a
constant. A copy, a sum, a difference or a product is also given as the registers of p·q + r.

Nothing here raises an error for arithmetic. An overflow or a division by zero gives an infinity or
NaN. If that reaches the program's output, the program's error is infinite.

The searches' kernels call `step` and `error_of` from their own loops. The functions from `run` on
serve Python: each allocates the working memory, and then calls a kernel of its own.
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

# `run` works on this many points at a time, so that the registers stay in the processor's cache.
_SLICE_POINTS = 256

# This is what `trace` reports of an instruction, which computes result = γ·new + (1−γ)·old with
# new = op(a, b).
TRACE = np.dtype([(name, "f8") for name in ("a", "b", "old", "new", "result")])


class Goal(NamedTuple):
    """A goal is a problem's targets and loss, in the form that kernels take."""

    targets: Floats
    weights: Floats  # Each row's factor in `Loss.term`. It is 0 for the padding.
    loss: int  # The loss's position in LOSSES.
    squared: bool  # The loss adds up squares, so the error is the root of the sum, times `unit`.
    unit: float
    solved_below: float  # A program is a solution if its error is below this,
    solved_within: float  # or if it misses every target by less than this.


class Programs(NamedTuple):
    """A batch holds the code of several programs. Their own registers hold 0 at the start."""

    code: Array  # The instructions of one program after another.
    ends: Array  # Where each program's instructions end in `code`.
    outputs: Array  # The register that holds each program's result.
    registers: int  # The most registers that any of them needs.
    lines: Array  # Each instruction's line of the listing, or −1 if that does not count as a line.


# Arithmetic on rows. Each formula is written for one vector, and `rowwise` and its like make a loop
# of it, which kernels call as `f(out, width, operands)`. In each formula, `rest` is 1−γ.


def _soft(new: Lanes, old: Lanes, gamma: Lanes, rest: Lanes) -> Lanes:
    return gamma * new + rest * old


def _soft_multiply_add(
    p: Lanes, q: Lanes, r: Lanes, old: Lanes, gamma: Lanes, rest: Lanes
) -> Lanes:
    return _soft(p * q + r, old, gamma, rest)


def _soft_divide(a: Lanes, b: Lanes, old: Lanes, gamma: Lanes, rest: Lanes) -> Lanes:
    return _soft(OPERATORS[PDIV].compute(a, b), old, gamma, rest)


def _soft_or_hard(new: Lanes, old: Lanes, gamma: Lanes, rest: Lanes) -> Lanes:
    """Blend, but ignore `old` if γ is 1, because 0·∞ is NaN."""
    return (rest > 0).pick(_soft(new, old, gamma, rest), new)


fill = rowwise(lambda value: value)
operate = switch([operator.compute for operator in OPERATORS])
blend = rowwise(_soft)
swap = exchanged(_soft_or_hard)
_blend_multiply_add = rowwise(_soft_multiply_add)
_blend_quotient = rowwise(_soft_divide)

# The order of a sum decides how often equivalent programs tie, and Cartesian GP drifts across ties.
# Summed lane by lane, crossover solves 91% of sextics, not 96%. So the papers' losses, which are
# those of power 1, are summed in order.
_sum_loss = summed_switch([(on_lanes(loss.term), loss.power == 1) for loss in LOSSES])


# One instruction


@helper
def part_step(ins: Struct, file: Row, width: int, stride: int) -> None:
    """Run one instruction on the first `width` numbers of registers that lie `stride` apart.

    This suits many points, where the branches cost little beside the arithmetic.
    """
    out = pointer(file, ins.dst * stride)
    if ins.op == CONSTANT:
        fill(out, width, (ins.number,))
        return
    new = out if ins.gamma == 1.0 else pointer(file, SPARE * stride)
    a = pointer(file, ins.a * stride)
    b = pointer(file, ins.b * stride)
    if ins.op >= FIRST_DEFINED:
        call_rows(address_of(ins), new, a, b, width)
    else:
        operate(ins.op, new, width, (a, b))
    if ins.gamma != 1.0:
        old = pointer(file, ins.old * stride)
        blend(out, width, (new, old, ins.gamma, ins.number))


@inlined
def step(ins: Struct, file: Row, width: int) -> None:
    """Run one instruction on whole registers."""
    part_step(ins, file, width, width)


@inlined
def quick_step(ins: Struct, file: Row, width: int, stride: int) -> None:
    """Run one instruction on few points, where a mispredicted branch costs more than arithmetic.

    It takes only the operators up to PDIV, and blends even if γ is 1. `stride` is the width, or 1
    if the register numbers in `ins` have already been multiplied by the width.
    """
    out = pointer(file, ins.dst * stride)
    old = pointer(file, ins.old * stride)
    if ins.op <= MUL:
        p = pointer(file, ins.p * stride)
        q = pointer(file, ins.q * stride)
        r = pointer(file, ins.r * stride)
        _blend_multiply_add(out, width, (p, q, r, old, ins.gamma, ins.number))
    else:
        a = pointer(file, ins.a * stride)
        b = pointer(file, ins.b * stride)
        _blend_quotient(out, width, (a, b, old, ins.gamma, ins.number))


# One row of predictions


@inlined
def error_of(out: Row, goal: Goal, width: int) -> float:
    """Return the error of the predictions in `out`. NaN becomes infinity, so that it ranks last."""
    rows = (out, pointer(goal.targets, 0), pointer(goal.weights, 0))
    total: float = _sum_loss(goal.loss, width, rows)
    error = math.sqrt(total) * goal.unit if goal.squared else total
    is_number = error == error
    return error if is_number else math.inf


@inlined
def is_solved(out: Row, goal: Goal, error: float) -> bool:
    """Tell whether the predictions in `out`, which have this error, count as a solution."""
    if error < goal.solved_below:
        return True
    for i in range(len(goal.targets)):  # noqa: SIM110 (Numba has no generators here)
        if not abs(out[i] - goal.targets[i]) < goal.solved_within:
            return False
    return True


# Whole programs


def pad(rows: Floats) -> Floats:
    """Fill rows up to whole vectors by repeating their last point, which can add no new NaN."""
    points = rows.shape[-1]
    result = aligned((*rows.shape[:-1], padded(points)))
    result[..., :points] = rows
    result[..., points:] = rows[..., -1:]
    return result


def register_file(registers: int, inputs: Floats) -> Floats:
    """Return a register file with its constants and inputs in place, and 0 everywhere else."""
    variables, points = inputs.shape
    file = aligned((registers, padded(points)))
    file[ONE] = 1.0
    file[MINUS_ONE] = -1.0
    file[FIRST_INPUT : FIRST_INPUT + variables] = pad(inputs)
    return file


def run(programs: Programs, inputs: Floats) -> Floats:
    """Return the programs' outputs, with a row for each program and a column for each point.

    `inputs` has a row for each variable. Dead code is skipped.
    """
    out = np.empty((len(programs.ends), inputs.shape[1]))
    if out.size:
        inputs = np.require(inputs, np.float64, ["C_CONTIGUOUS", "WRITEABLE"])
        # The file is one slice wide and has no inputs yet. The kernel copies in those it needs.
        file = register_file(programs.registers, inputs[:0, :_SLICE_POINTS])
        live = np.empty(programs.registers, np.uint8)
        kept = np.empty(len(programs.code), np.int64)
        _run(programs, inputs, file, live, kept, out)
    return out


@kernel
def _run(
    programs: Programs, inputs: Floats, file: Floats, live: Array, kept: Array, out: Floats
) -> None:
    """Fill in `out`.

    `sweep` finds the instructions that are not dead, and lists them in `kept[first_kept:]`. It
    leaves marks in `live` on the registers that those instructions read before writing them.
    """
    width = file.shape[1]
    points = out.shape[1]
    first_own_register = FIRST_INPUT + len(inputs)
    for program in range(len(out)):
        code_start = programs.ends[program - 1] if program else 0
        code = programs.code[code_start : programs.ends[program]]
        for register in range(len(live)):
            live[register] = register == programs.outputs[program]
        first_kept = sweep(code, live, kept)
        for start in range(0, points, width):
            count = min(width, points - start)
            # Only the registers that are read before they are written need a starting value.
            for register in range(FIRST_INPUT, len(live)):
                row = pointer(file, register * width)
                if live[register] and register < first_own_register:
                    variable = register - FIRST_INPUT
                    copy(row, pointer(inputs, variable * points + start), count)
                elif live[register]:
                    fill(row, width, (0.0,))
            for i in range(first_kept, len(code)):
                step(code[kept[i]], pointer(file, 0), width)
            result = pointer(file, programs.outputs[program] * width)
            copy(pointer(out, program * points + start), result, count)


def effective_lengths(programs: Programs) -> Array:
    """Return how many of each program's lines are not dead."""
    counts = np.zeros(len(programs.ends), np.int64)
    live = np.empty(programs.registers, np.uint8)
    kept = np.empty(len(programs.code), np.int64)
    _count_live_lines(programs, live, kept, counts)
    return counts


@kernel
def _count_live_lines(programs: Programs, live: Array, kept: Array, counts: Array) -> None:
    for program in range(len(counts)):
        code_start = programs.ends[program - 1] if program else 0
        code = programs.code[code_start : programs.ends[program]]
        for register in range(len(live)):
            live[register] = register == programs.outputs[program]
        first_kept = sweep(code, live, kept)
        previous_line = -1
        for i in range(first_kept, len(code)):
            line = programs.lines[code_start + kept[i]]
            if line >= 0 and line != previous_line:  # A line may have several instructions.
                counts[program] += 1
            previous_line = line


def score(predictions: Floats, goal: Goal) -> tuple[Floats, Array]:
    """Return the error of each row of predictions, and whether each counts as a solution."""
    errors = np.empty(len(predictions))
    solved = np.empty(len(predictions), bool)
    _score(pad(predictions), goal, errors, solved)
    return errors, solved


@kernel
def _score(predictions: Floats, goal: Goal, errors: Floats, solved: Array) -> None:
    width = predictions.shape[1]
    for program in range(len(predictions)):
        out = pointer(predictions[program], 0)
        errors[program] = error_of(out, goal, width)
        solved[program] = is_solved(out, goal, errors[program])


# Looking inside one program


def trace(code: Array, registers: int, point: Floats) -> Array:
    """Run code at one point, and return a row of TRACE for each instruction."""
    rows = np.empty(len(code), TRACE)
    _trace(code, register_file(registers, point[:, None]), rows)
    return rows


@kernel
def _trace(code: Array, file: Floats, rows: Array) -> None:
    width = file.shape[1]
    for i in range(len(code)):
        ins = code[i]
        row = rows[i]
        row.a = file[ins.a, 0]
        row.b = file[ins.b, 0]
        row.old = file[ins.old, 0]
        step(ins, pointer(file, 0), width)
        register_of_new = ins.dst if ins.gamma == 1.0 else SPARE
        row.new = file[register_of_new, 0]
        row.result = file[ins.dst, 0]


def ablate(
    code: Array, idle: Array, spans: Array, registers: int, output: int, inputs: Floats, goal: Goal
) -> Floats:
    """Return the program's error with each span of its instructions left out in turn.

    A row of `spans` holds the start and the end of a span. A span of a single instruction is not
    just skipped, but replaced by the instruction at the same position in `idle`.
    """
    errors = np.empty(len(spans))
    file = register_file(registers, inputs)
    first_own_register = FIRST_INPUT + len(inputs)
    _ablate(code, idle, spans, first_own_register, output, file, goal, errors)
    return errors


@kernel
def _ablate(
    code: Array,
    idle: Array,
    spans: Array,
    first_own_register: int,
    output: int,
    file: Floats,
    goal: Goal,
    errors: Floats,
) -> None:
    width = file.shape[1]
    own_registers = len(file) - first_own_register
    for trial in range(len(spans)):
        start = spans[trial, 0]
        end = spans[trial, 1]
        fill(pointer(file, first_own_register * width), own_registers * width, (0.0,))
        for i in range(len(code)):
            if not start <= i < end:
                step(code[i], pointer(file, 0), width)
            elif end - start == 1:
                step(idle[i], pointer(file, 0), width)
        errors[trial] = error_of(pointer(file, output * width), goal, width)
