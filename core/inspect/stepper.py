"""A program, a line at a time, at one point."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.formula.definitions import BLEND
from mwm.core.machine import evaluator
from mwm.core.machine.instructions import FIRST_INPUT
from mwm.core.machine.operators import CONSTANT, operator_of
from mwm.core.machine.program import Program, assemble


class Assignment(NamedTuple):
    """result = gamma·new + (1 − gamma)·old. Where gamma is 1, `old` is not read.

    With the operator `soft_assign`, the result is the arm's blend of the three instead.
    """

    register: str
    new: float
    old: float
    gamma: float
    result: float
    operands: tuple[float, ...]
    operator: str


class Step(NamedTuple):
    line: str
    assignments: list[Assignment]  # a swap has two
    registers: dict[str, float]  # afterwards


def steps(program: Program, point: Floats) -> list[Step]:
    """One for each line of the listing. The values are the engine's own."""
    writes, own = program.writes, FIRST_INPUT + program.inputs
    point = program.fed(np.asarray(point, float)[:, None])[:, 0]
    values = evaluator.trace(assemble(writes), program.registers, point).tolist()
    held = dict.fromkeys(filter(None, program.names[own:]), 0.0)
    # A graph's nodes are written once, so its state is best told by those that are at hand.
    many, found, traced = len(held) > 32, [], iter(values)
    for line in program.lines:
        assignments = []
        for write, (a, b, old, new, result) in zip(line.writes, traced, strict=False):
            if name := program.name(write.dst):
                gamma = 1.0 if write.op == CONSTANT else write.gamma
                operator = operator_of(write.op)
                operands = (a, b)[: operator.arity] if gamma else ()
                old, held[name] = result if gamma == 0 else old, result
                if operator.name == BLEND:  # the line's own operation came before it
                    new, old, gamma, operands = a, b, line.gamma, ()
                assignments.append(
                    Assignment(
                        name, new, old, gamma, result, operands, operator.sign or operator.name
                    )
                )
        if line.text:
            shown = {each.register: each.result for each in assignments} if many else dict(held)
            found.append(Step(line.text, assignments, shown))
    return found


def up_to(program: Program, line: int, register: int | None = None) -> Program:
    """The program as far as a line of its listing, perhaps with another register as result."""
    last = [place for place, each in enumerate(program.lines) if each.text][line]
    output = program.output if register is None else register
    return replace(program, lines=program.lines[: last + 1], output=output)
