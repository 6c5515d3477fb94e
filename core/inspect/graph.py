"""A program's live instructions as a graph."""

from typing import NamedTuple

from mwm.core.machine.instructions import FIRST_INPUT
from mwm.core.machine.operators import CONSTANT, COPY, operator_of
from mwm.core.machine.program import Program


class Vertex(NamedTuple):
    name: str
    sign: str  # empty for an input or a number
    operands: tuple[int, ...] = ()  # earlier vertices
    old: int | None = None  # the one that a soft write blends with
    gamma: float = 1.0
    line: int = -1  # in the listing


def graph(program: Program) -> list[Vertex]:
    """Inputs and numbers come first, and the result last."""
    (code, kept), numbers = program.live_code(), program.line_numbers
    rows = [
        (op, dst, (a, b)[: operator_of(op).arity], old if gamma != 1 else None, gamma, number)
        for op, dst, a, b, old, *_, gamma, number in code.tolist()
    ]
    written, sources = set[int](), set[int]()
    for _, dst, operands, old, *_ in rows:
        sources |= {*operands, *([] if old is None else [old])} - written
        written.add(dst)
    own = FIRST_INPUT + program.inputs
    kept_old = {
        row[3] for row in rows
    }  # last, so that it stands beside the node that blends with it
    order = sorted(sources, key=lambda register: (register in kept_old, register))
    vertices = [Vertex(program.name(each) if each < own else "0", "") for each in order]
    holder = {register: place for place, register in enumerate(order)}
    for (op, dst, operands, old, gamma, number), line in zip(
        rows, numbers[kept].tolist(), strict=True
    ):
        operator = operator_of(op)
        sign = (
            "="
            if op == COPY
            else f"{number:g}"
            if op == CONSTANT
            else operator.sign or operator.name
        )
        inputs = tuple(holder[each] for each in operands)
        blended = None if old is None else holder[old]
        vertices.append(Vertex(program.name(dst), sign, inputs, blended, gamma, line))
        holder[dst] = len(vertices) - 1
    return vertices
