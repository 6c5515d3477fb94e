"""The general instruction set: any function of any registers, inputs and constants."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats, Row, aligned
from mwm.core.errors import UserError, unknown
from mwm.core.formula.printer import Notation
from mwm.core.machine.evaluator import part_step, quick_step, step
from mwm.core.machine.instructions import (
    FIRST_INPUT,
    INSTRUCTION,
    ZERO,
    address_of,
    encode,
    set_address,
    sweep,
)
from mwm.core.machine.jit import copy, helper, pointer
from mwm.core.machine.operators import CONSTANT, COPY, PDIV, operator_of
from mwm.core.machine.program import Line, Write, assemble, describe, register_names
from mwm.core.search.interface import Gene
from mwm.core.search.linear.blends import HISTORY, Registers
from mwm.core.search.linear.sets import InstructionSet
from mwm.core.search.linear.settings import LinearSettings

# A gene has four fields of so many bits: its register, its function and its two operands.
FIELDS, BITS = 4, 14
MASK = (1 << BITS) - 1
# On more points than this, a hard write is worth a branch.
NARROW = 64
# A program is run on so many points at a time, which keeps its registers in the fastest cache.
# That does not pay for few instructions.
SLICE, FEW = 256, 24


class Templates(NamedTuple):
    """The code of each function under each γ, with R1 for its register."""

    code: Array  # [γ in use, level and function, instruction]
    sizes: Array
    start: Array
    sources: Array  # the register of each operand
    functions: int
    first: int  # R1
    history: int
    depth: int


class Expansion(NamedTuple):
    """One thread's working memory."""

    code: Array
    kept: Array
    live: Array
    holders: Array
    places: Array  # for each register of a template, the program's. The last two are the operands.


class GeneralSet(InstructionSet):
    """The first registers start as the inputs. Only a second operand may be a constant."""

    size, gene_type = 1 << FIELDS * BITS, np.dtype("<i8")

    def __init__(self, settings: LinearSettings, variables: tuple[str, ...]) -> None:
        super().__init__()
        self.inputs, self.ops, count = len(variables), settings.opcodes, settings.registers or 6
        inputs = range(FIRST_INPUT, FIRST_INPUT + self.inputs)
        constants = range(inputs.stop, first := inputs.stop + len(settings.constants))
        self.registers = Registers(settings, first, count)
        self.sources = [*range(first, first + count), *inputs, *constants]
        named = register_names(variables, "R", count)
        self._shown = [
            *named[:-count],
            *map(Notation().number, settings.constants),
            *named[-count:],
        ]
        self.names = tuple("" if i in constants else name for i, name in enumerate(self._shown))
        operands = tuple(self._shown[each] for each in self.sources)
        self.fields = [
            Gene("register", operands[:count]),
            Gene(
                "function", tuple(operator_of(op).sign or operator_of(op).name for op in self.ops)
            ),
            Gene("input 1", operands[: count + self.inputs]),
            Gene("input 2", operands),
        ]
        values = zip(constants, settings.constants, strict=True)
        self.start = Line(
            "",
            (*(Write(CONSTANT, dst, gamma=v) for dst, v in values), *self.registers.start(inputs)),
        )
        self.template = lru_cache(256)(self._template)

    def _write(self, function: int, dst: int, a: int, b: int) -> Write:
        op = self.ops[function]
        return Write(op, dst, a, b if operator_of(op).arity == 2 else ZERO)

    def _line(self, gene: int, gamma: float) -> Line:
        dst, function, a, b, level = (gene >> BITS * field & MASK for field in range(FIELDS + 1))
        if dst >= self.registers.own or level >= self.levels:
            raise ValueError("a gene is outside its set")
        write = self._write(function, *(self.sources[each] for each in (dst, a, b)))
        gamma, text = self.registers.gamma_at(level, gamma), describe(write, self._shown).text
        return self.registers.line(text, self.registers.assign(write, gamma), gamma)

    def gene(self, text: str) -> int:
        word, bare = r"(-?[\d.]+(?:e[-+]?\d+)?|\w+)", "".join(text.split())
        if found := re.fullmatch(rf"(\w+):=(\w+)\({word}(?:,{word})?\)", bare):
            parts = list(found.groups())
        elif found := re.fullmatch(rf"(\w+):={word}(\*\*|[-+*/%]){word}", bare):
            parts = [found[n] for n in (1, 3, 2, 4)]
        else:
            raise UserError(f"'{text[:60]}' is no instruction such as {self.line(0, 1.0).text}.")
        gene = 0
        for field, (part, (name, choices)) in enumerate(zip(parts, self.fields, strict=True)):
            if part and re.fullmatch(r"-?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?", part):
                if (part := Notation().number(float(part))) not in choices:
                    raise UserError(
                        f"In '{text[:60]}', a number must be the second operand, and one of the "
                        "arm's constants."
                    )
            elif part is not None and part not in choices:
                raise unknown(f"{name} in '{text[:60]}':", part, choices)
            gene |= (choices.index(part) if part else 0) << BITS * field
        if (arity := operator_of(self.ops[gene >> BITS & MASK]).arity) != 1 + bool(parts[3]):
            raise UserError(f"In '{text[:60]}', {parts[1]} takes {arity} argument(s).")
        return gene

    def _writes(self, gamma: float) -> list[list[Write]]:
        registers = self.registers
        places = registers.first, registers.total, registers.total + 1
        return [
            registers.assign(self._write(function, *places), registers.gamma_at(level, gamma))
            for level in range(self.levels)
            for function in range(len(self.ops))
        ]

    def _template(self, gamma: float) -> tuple[Array, int]:
        """All functions have as many instructions, and the array has room for those of any γ."""
        writes = self._writes(gamma)
        code = np.zeros((len(writes), len(self._writes(0.5)[0])), INSTRUCTION)
        for row, own in zip(code, writes, strict=True):
            row[: len(own)] = assemble(own)
        return code, len(writes[0])

    def templates(self, gammas: list[float]) -> Templates:
        codes, sizes = zip(*map(self.template, gammas), strict=True)
        registers, constants = self.registers, len(self.registers.settings.constants)
        return Templates(
            np.array(codes),
            np.array(sizes),
            assemble(self.start.writes[constants:]),  # the constants stay in their registers
            np.array(self.sources),
            len(self.ops),
            registers.first,
            registers.helper(HISTORY),
            registers.depth,
        )

    def expansion(self) -> Expansion:
        registers = self.registers
        length = registers.settings.max_length * self.template(0.5)[1]
        return Expansion(
            aligned((length,), INSTRUCTION),
            aligned((length + len(self.start.writes),), np.int64),
            aligned((registers.total,), np.uint8),
            np.arange(registers.total),
            np.arange(registers.total + 2),
        )


@helper
def _expand(genes: Row, length: int, templates: Templates, which: int, room: Expansion) -> int:
    """From the last gene back, and without the dead ones. Gives where the code begins."""
    live, places, first = room.live, room.places, len(room.code)
    size, depth, operands = templates.sizes[which], templates.depth, len(room.live)
    for register in range(len(live)):
        live[register] = register == templates.first
    for i in range(length - 1, -1, -1):
        gene = genes[i]
        if not (live[templates.first + (gene & MASK)] or depth):
            continue
        places[templates.first] = templates.first + (gene & MASK)
        places[operands] = templates.sources[gene >> 2 * BITS & MASK]
        places[operands + 1] = templates.sources[gene >> 3 * BITS & MASK]
        for age in range(depth):
            places[templates.history + age] = templates.history + (gene & MASK) * depth + age
        row = (gene >> FIELDS * BITS) * templates.functions + (gene >> BITS & MASK)
        first -= size
        for n in range(size):
            t, ins = templates.code[which, row, n], room.code[first + n]
            encode(ins, t.op, places[t.dst], places[t.a], places[t.b], places[t.old], t.gamma)
            set_address(ins, address_of(t))
        sweep(room.code[first : first + size], live, room.kept)
    return first


@helper
def _start(first: int, templates: Templates, room: Expansion, file: Row, width: int) -> None:
    """A register that still holds an input or 0 is not filled, but read from where that is."""
    start, holder, output = templates.start, room.holders, templates.first
    begin = sweep(start, room.live, room.kept)
    for register in range(output, len(holder)):
        holder[register] = ZERO
    for i in range(begin, len(start)):
        ins = start[room.kept[i]]
        if ins.op == COPY and holder[ins.a] < output:
            holder[ins.dst] = holder[ins.a]
        else:
            step(ins, file, width)
            holder[ins.dst] = ins.dst
    for i in range(first, len(room.code)):
        ins = room.code[i]
        address = address_of(ins)
        encode(ins, ins.op, ins.dst, holder[ins.a], holder[ins.b], holder[ins.old], ins.gamma)
        set_address(ins, address)
        holder[ins.dst] = ins.dst
    if holder[output] != output:
        copy(pointer(file, output * width), pointer(file, holder[output] * width), width)


@helper
def run_general(
    genes: Row, length: int, templates: Templates, which: int, room: Expansion, registers: Floats
) -> None:
    first, stride = _expand(genes, length, templates, which, room), registers.shape[1]
    _start(first, templates, room, pointer(registers, 0), stride)
    span = SLICE if len(room.code) - first > FEW else 8 * SLICE
    for point in range(0, stride, span):
        file, width = pointer(registers, point), min(span, stride - point)
        for i in range(first, len(room.code)):
            ins = room.code[i]
            if ins.op <= PDIV and (stride <= NARROW or ins.gamma != 1.0):
                quick_step(ins, file, width, stride)
            else:
                part_step(ins, file, width, stride)
