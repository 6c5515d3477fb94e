"""The stepper runs a program at one point, and tells what each line of its listing does there.

The values come from a trace by the evaluator itself, so they are exactly those that a search sees.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.formula.definitions import BLEND
from mwm.core.machine import evaluator
from mwm.core.machine.instructions import FIRST_INPUT
from mwm.core.machine.operators import CONSTANT, operator_of
from mwm.core.machine.program import Line, Program, Write, assemble

# With more registers than this, a step gives only the registers that it has written. Such a program
# is usually a graph, whose nodes are each written once.
_MOST_REGISTERS_SHOWN = 32


class Assignment(NamedTuple):
    """An assignment is one write to a register: result = gamma·new + (1 − gamma)·old.

    Where gamma is 1, `old` is not read. With the operator `soft_assign`, the result is instead the
    arm's own blend of `new`, `old` and `gamma`.
    """

    register: str
    new: float  # what the operator makes of the operands
    old: float
    gamma: float
    result: float
    operands: tuple[float, ...]
    operator: str


class Step(NamedTuple):
    """A step tells what one line of the listing did."""

    line: str
    assignments: list[Assignment]  # a swap has two
    registers: dict[str, float]  # their values afterwards, by name


class _TracedWrite(NamedTuple):
    """These are the values that the evaluator saw in one instruction, in the order of its TRACE."""

    a: float
    b: float
    old: float
    new: float
    result: float


def steps(program: Program, point: Floats) -> list[Step]:
    """Return a step for each line of the listing. `point` has a value for each variable."""
    trace = iter(_trace(program, point))
    working_registers = program.names[FIRST_INPUT + program.inputs :]
    registers = {name: 0.0 for name in working_registers if name}
    shows_all_registers = len(registers) <= _MOST_REGISTERS_SHOWN

    listed_steps = []
    for line in program.lines:
        assignments = []
        for write in line.writes:
            traced = next(trace)
            name = program.name(write.dst)
            if name:  # a register without a name is only a helper
                assignments.append(_assignment(name, line, write, traced))
        written = {assignment.register: assignment.result for assignment in assignments}
        registers.update(written)
        if line.text:
            shown = dict(registers) if shows_all_registers else written
            listed_steps.append(Step(line.text, assignments, shown))
    return listed_steps


def _trace(program: Program, point: Floats) -> list[_TracedWrite]:
    """Return what the evaluator sees in each of the program's writes."""
    as_column = np.asarray(point, float)[:, None]
    inputs = program.with_constants(as_column)[:, 0]
    values = evaluator.trace(assemble(program.writes), program.registers, inputs)
    return [_TracedWrite(*row) for row in values.tolist()]


def _assignment(register: str, line: Line, write: Write, traced: _TracedWrite) -> Assignment:
    operator = operator_of(write.op)
    gamma = 1.0 if write.op == CONSTANT else write.gamma  # a constant keeps its value in `gamma`
    assignment = Assignment(
        register=register,
        new=traced.new,
        old=traced.old,
        gamma=gamma,
        result=traced.result,
        operands=(traced.a, traced.b)[: operator.arity],
        operator=operator.sign or operator.name,
    )
    if operator.name == BLEND:
        # The line's own operation came in an earlier write. This one blends its value with the old.
        return assignment._replace(new=traced.a, old=traced.b, gamma=line.gamma, operands=())
    if gamma == 0:
        # The machine runs such a write as a copy of the old value.
        return assignment._replace(old=traced.result, operands=())
    return assignment


def up_to(program: Program, line: int, register: int | None = None) -> Program:
    """Cut the program off after a `line` of its listing, counted from 0.

    If a `register` is given, that becomes its result.
    """
    listed = [index for index, candidate in enumerate(program.lines) if candidate.text]
    output = program.output if register is None else register
    return replace(program, lines=program.lines[: listed[line] + 1], output=output)
