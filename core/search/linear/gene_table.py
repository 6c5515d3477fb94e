"""The gene table, in which kernels look up what a gene of the paper's sets does at one γ.

The table is an array of instructions, in two parts. The first part has an entry for each gene. The
second part has the full register code of all genes, one after another.

Most genes are a single quick instruction: a copy, a sum, a difference, a product or a protected
division, which are the operators with codes up to PDIV. Such a gene's entry is that instruction.
Any other entry has one of the three codes below as its `op`. They exist only in this table, and
their comments refer to the entry's fields `a`, `b` and `dst`.

A gene's line is its text and its writes. A write is one assignment, and becomes one instruction.
"""

from collections.abc import Sequence

import numpy as np

from mwm.core.arrays import Array
from mwm.core.machine.instructions import INSTRUCTION
from mwm.core.machine.operators import FIRST_DEFINED, PDIV
from mwm.core.machine.program import Line, assemble

# `table[a]` is a quick instruction, and `table[a + 1]` blends its result by a formula.
BLENDED = 253
# The registers `dst` and `a` are swapped softly.
SWAP = 254
# The gene's code is `table[a:b]`.
CALL = 255

_REGISTER_FIELDS = ("dst", "a", "b", "old", "p", "q", "r")
# A plain swap saves one register, and then assigns to each of the two.
_SWAP_WRITES = 3


def build_gene_table(
    lines: Sequence[Line], most_writes: int, swap_register: int, gamma: float, stride: int
) -> Array:
    """Return the table for the genes that have these lines.

    No gene has more than `most_writes` writes at any γ, so the tables of all γ are of one size. A
    swap is known by its first write, which is to `swap_register`.

    In the entries of quick instructions and of swaps, the registers are multiplied by `stride`. If
    that is the width of a register, it saves the kernel those multiplications.
    """
    genes = len(lines)
    code = assemble([write for line in lines for write in line.writes])
    table = np.zeros(genes * (1 + most_writes), INSTRUCTION)
    table[genes : genes + len(code)] = code

    start = genes
    for gene, line in enumerate(lines):
        writes = line.writes
        stop = start + len(writes)
        starts_quick = table["op"][start] <= PDIV
        if len(writes) == 1 and starts_quick:
            table[gene] = table[start]
            _multiply_registers(table, gene, stride)
        elif len(writes) == _SWAP_WRITES and writes[0].dst == swap_register and gamma > 0:
            table[gene] = table[start + 1]  # This assignment names both registers, and has the γ.
            table["op"][gene] = SWAP
            _multiply_registers(table, gene, stride)
        else:
            is_blended = len(writes) == 2 and starts_quick and writes[-1].op >= FIRST_DEFINED
            table["op"][gene] = BLENDED if is_blended else CALL
            table["a"][gene] = start
            table["b"][gene] = stop
        start = stop
    return table


def _multiply_registers(table: Array, gene: int, stride: int) -> None:
    for field in _REGISTER_FIELDS:
        table[field][gene] *= stride
