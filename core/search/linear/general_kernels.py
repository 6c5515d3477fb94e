"""The running of programs in the general instruction set.

A gene of that set writes any function of two operands to a register. R1 holds the result. If the
arm assigns by a moving average, each register also has a history: its last few new values. If γ
evolves, a gene has a level, which is the number of its own γ.

The set has too many genes for a table of their code. Instead each function has a template: the
code of a gene with that function, in which placeholders stand for the gene's register, its operands
and that register's history. A program is expanded from the templates, without its dead genes, and
is then run. `general_set.py` builds the templates, and `fields.py` describes a gene.
"""

from typing import NamedTuple

from mwm.core.arrays import Array, Floats, Row
from mwm.core.machine.evaluator import part_step, quick_step, step
from mwm.core.machine.instructions import ZERO, address_of, encode, set_address, sweep
from mwm.core.machine.jit import copy, helper, pointer
from mwm.core.machine.operators import COPY, PDIV
from mwm.core.search.linear.fields import (
    FIRST_OPERAND,
    FUNCTION,
    LEVEL,
    REGISTER,
    SECOND_OPERAND,
    read_field,
)

# `quick_step` avoids a branch by always blending. On more points than this, a hard write is worth
# the branch that skips the blend.
_MOST_POINTS_WITHOUT_BRANCH = 64
# A program is run on a slice of the points at a time, which keeps its registers in the fastest
# cache. That does not pay for few instructions, so those get a longer slice.
_SLICE = 256
_LONG_SLICE = 8 * _SLICE
_FEW_INSTRUCTIONS = 24


class Templates(NamedTuple):
    """The templates are the code of each function, under each γ that is in use.

    R1 is the placeholder for a gene's register, and R1's history for that register's history. The
    two numbers after the last real register are the placeholders for the operands.
    """

    code: Array  # [γ in use, level * functions + function, instruction]
    sizes: Array  # [γ in use]: how many instructions each template has
    start: Array  # the instructions that set the registers up before every program
    operand_registers: Array  # the register for each choice of an operand
    functions: int
    r1: int  # the first of the program's own registers, and its output
    first_history: int  # the first register of R1's history, which those of the others follow
    history_depth: int  # how many earlier writes each register keeps for a moving average


class Expansion(NamedTuple):
    """This is one thread's working memory for expanding a program."""

    code: Array  # the expanded program, which fills the end of this array
    kept: Array  # where `sweep` lists the instructions that are not dead
    live: Array  # for each register, whether the output depends on it
    holders: Array  # for each register, the register that really holds its value
    substitutes: Array  # for each register or placeholder of a template, the program's register


@helper
def _expand(
    genes: Row, length: int, templates: Templates, gamma_index: int, expansion: Expansion
) -> int:
    """Write a program's code to the end of `expansion.code`, and return where it starts.

    The genes are taken from the last one back, so that it is known which of them are dead. At the
    end, `expansion.live` marks the registers whose starting values matter.
    """
    live = expansion.live
    substitutes = expansion.substitutes
    r1 = templates.r1
    depth = templates.history_depth
    template_size = templates.sizes[gamma_index]
    first_placeholder = len(live)
    for register in range(len(live)):
        live[register] = register == r1

    start = len(expansion.code)
    for position in range(length - 1, -1, -1):
        gene = genes[position]
        written = read_field(gene, REGISTER)
        # Under a moving average, a gene can matter through its register's history alone.
        if not (live[r1 + written] or depth):
            continue
        first_operand = read_field(gene, FIRST_OPERAND)
        second_operand = read_field(gene, SECOND_OPERAND)
        substitutes[r1] = r1 + written
        substitutes[first_placeholder] = templates.operand_registers[first_operand]
        substitutes[first_placeholder + 1] = templates.operand_registers[second_operand]
        for age in range(depth):
            placeholder = templates.first_history + age
            substitutes[placeholder] = placeholder + written * depth

        template = read_field(gene, LEVEL) * templates.functions + read_field(gene, FUNCTION)
        start -= template_size
        for i in range(template_size):
            pattern = templates.code[gamma_index, template, i]
            instruction = expansion.code[start + i]
            dst = substitutes[pattern.dst]
            a = substitutes[pattern.a]
            b = substitutes[pattern.b]
            old = substitutes[pattern.old]
            encode(instruction, pattern.op, dst, a, b, old, pattern.gamma)
            set_address(instruction, address_of(pattern))
        # This updates `live` to the registers that are needed before the gene.
        sweep(expansion.code[start : start + template_size], live, expansion.kept)
    return start


@helper
def _set_up_registers(
    start: int, templates: Templates, expansion: Expansion, file: Row, width: int
) -> None:
    """Give the live registers their starting values, for the program that begins at `start`.

    A register that starts as 0 or as an input is not filled. Until the program first writes to it,
    the program is made to read from the fixed register that holds the same value.
    """
    holders = expansion.holders
    r1 = templates.r1
    first_kept = sweep(templates.start, expansion.live, expansion.kept)
    for register in range(r1, len(holders)):
        holders[register] = ZERO
    for i in range(first_kept, len(templates.start)):
        instruction = templates.start[expansion.kept[i]]
        if instruction.op == COPY and holders[instruction.a] < r1:  # Those below R1 are fixed.
            holders[instruction.dst] = holders[instruction.a]
        else:
            step(instruction, file, width)
            holders[instruction.dst] = instruction.dst

    for i in range(start, len(expansion.code)):
        instruction = expansion.code[i]
        address = address_of(instruction)  # Encoding overwrites it.
        a = holders[instruction.a]
        b = holders[instruction.b]
        old = holders[instruction.old]
        encode(instruction, instruction.op, instruction.dst, a, b, old, instruction.gamma)
        set_address(instruction, address)
        holders[instruction.dst] = instruction.dst

    # The output is read from R1, even if the program never writes to it.
    if holders[r1] != r1:
        copy(pointer(file, r1 * width), pointer(file, holders[r1] * width), width)


@helper
def run_general(
    genes: Row,
    length: int,
    templates: Templates,
    gamma_index: int,
    expansion: Expansion,
    file: Floats,
) -> None:
    """Run a program on the register file `[register, point]`, and leave its outputs in R1."""
    _registers, points = file.shape
    start = _expand(genes, length, templates, gamma_index, expansion)
    _set_up_registers(start, templates, expansion, pointer(file, 0), points)
    instructions = len(expansion.code) - start
    slice_width = _SLICE if instructions > _FEW_INSTRUCTIONS else _LONG_SLICE
    has_few_points = points <= _MOST_POINTS_WITHOUT_BRANCH
    for first_point in range(0, points, slice_width):
        file_slice = pointer(file, first_point)
        width = min(slice_width, points - first_point)
        for i in range(start, len(expansion.code)):
            instruction = expansion.code[i]
            # `quick_step` takes only the operators with codes up to PDIV.
            if instruction.op <= PDIV and (has_few_points or instruction.gamma != 1.0):
                quick_step(instruction, file_slice, width, points)
            else:
                part_step(instruction, file_slice, width, points)
