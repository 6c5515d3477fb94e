"""A program's data flow as a graph, which the monitor and the `.dot` export draw.

Each instruction that reaches the result is a vertex. So is each source, which is a register that is
read before anything is written to it: an input, a fixed number, or a register that still holds 0.
"""

from typing import NamedTuple

from mwm.core.machine.instructions import FIRST_INPUT
from mwm.core.machine.operators import CONSTANT, COPY, operator_of
from mwm.core.machine.program import Program


class Vertex(NamedTuple):
    """A vertex is a source or an instruction. It refers to earlier vertices by their indices."""

    name: str  # of the register that holds its value
    sign: str  # its operation, or nothing for a source
    operands: tuple[int, ...] = ()
    old: int | None = None  # the vertex whose value a soft write blends with
    gamma: float = 1.0
    line: int = -1  # its index in the listing, or −1 if it is not listed


class _Instruction(NamedTuple):
    """This is an instruction that reaches the result. Unlike a vertex, it refers to registers."""

    destination: int
    sign: str
    operands: tuple[int, ...]
    old: int | None  # None for a hard write, which does not read it
    gamma: float
    line: int


def graph(program: Program) -> list[Vertex]:
    """Return the vertices: first the sources, and then the instructions up to the result."""
    instructions = _live_instructions(program)
    vertices: list[Vertex] = []
    vertex_in_register: dict[int, int] = {}
    for register in _sources(instructions):
        is_input_or_fixed = register < FIRST_INPUT + program.inputs
        name = program.name(register) if is_input_or_fixed else "0"
        vertex_in_register[register] = len(vertices)
        vertices.append(Vertex(name, sign=""))
    for instruction in instructions:
        vertex = Vertex(
            name=program.name(instruction.destination),
            sign=instruction.sign,
            operands=tuple(vertex_in_register[register] for register in instruction.operands),
            old=None if instruction.old is None else vertex_in_register[instruction.old],
            gamma=instruction.gamma,
            line=instruction.line,
        )
        vertex_in_register[instruction.destination] = len(vertices)
        vertices.append(vertex)
    return vertices


def _live_instructions(program: Program) -> list[_Instruction]:
    code, positions = program.live_code()
    rows = code[["op", "dst", "a", "b", "old", "gamma", "number"]].tolist()
    lines = program.line_numbers[positions].tolist()
    return [
        _Instruction(
            destination=dst,
            sign=_sign(op, number),
            operands=(a, b)[: operator_of(op).arity],
            old=None if gamma == 1 else old,
            gamma=gamma,
            line=line,
        )
        for (op, dst, a, b, old, gamma, number), line in zip(rows, lines, strict=True)
    ]


def _sign(op: int, constant: float) -> str:
    if op == COPY:
        return "="
    if op == CONSTANT:
        return f"{constant:g}"
    operator = operator_of(op)
    return operator.sign or operator.name


def _sources(instructions: list[_Instruction]) -> list[int]:
    """Return the registers that are read before they are written, in the order of drawing."""
    sources: set[int] = set()
    written: set[int] = set()
    blended: set[int] = set()
    for instruction in instructions:
        read = set(instruction.operands)
        if instruction.old is not None:
            read.add(instruction.old)
            blended.add(instruction.old)
        sources |= read - written
        written.add(instruction.destination)
    # A source that is blended with comes last, so that it stands beside the vertex that blends.
    return sorted(sources - blended) + sorted(sources & blended)
