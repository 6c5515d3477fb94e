"""The programs that Cartesian genomes stand for, to be shown, exported or run on other points.

A genome, as records store it, is the bytes of a member's decoded genes without the padding. Its
program has a line for every node, active or not, and a last line that copies the output. These
functions give the same code as the kernel in `active_nodes.py`, which skips the inactive nodes.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.machine.evaluator import Programs
from mwm.core.machine.instructions import FIRST_INPUT, ZERO
from mwm.core.machine.operators import COPY
from mwm.core.machine.program import Program, Write, assemble, describe, register_names
from mwm.core.problems.problem import Problem
from mwm.core.search.cartesian.settings import CartesianSettings
from mwm.core.search.cartesian.wiring import (
    CHOICE,
    FIRST_INPUT_GENE,
    FUNCTION_GENE,
    GENES_PER_NODE,
    SECOND_INPUT_GENE,
    source_registers,
    wiring_of,
)


def _output_register(settings: CartesianSettings, problem: Problem) -> int:
    """Return the register to which the last line copies the output. It follows the nodes'."""
    return FIRST_INPUT + len(problem.inputs) + settings.nodes


def _write_table(
    settings: CartesianSettings, problem: Problem, genomes: Sequence[bytes], gamma: float
) -> Floats:
    """Return the code of the genomes as `[genome, line, field of a Write]`."""
    wiring = wiring_of(settings, len(problem.inputs))
    genes = np.frombuffer(b"".join(genomes), CHOICE).reshape(len(genomes), -1)
    output_genes = genes[:, -1]
    node_genes = genes[:, :-1].reshape(len(genomes), settings.nodes, GENES_PER_NODE)
    functions = node_genes[..., FUNCTION_GENE]
    nodes = np.arange(settings.nodes)
    node_registers = FIRST_INPUT + len(problem.inputs) + nodes
    first_inputs = source_registers(wiring, node_genes[..., FIRST_INPUT_GENE], nodes)
    second_inputs = source_registers(wiring, node_genes[..., SECOND_INPUT_GENE], nodes)

    node_fields: dict[str, Any] = {
        "op": wiring.ops[functions],
        "dst": node_registers,
        "a": first_inputs,
        "b": np.where(wiring.is_binary[functions], second_inputs, ZERO),
        # A soft node is blended with the node before it, and the first node with the first input.
        "old": [FIRST_INPUT, *node_registers[:-1]],
        "gamma": gamma,
    }
    output_fields: dict[str, Any] = Write(COPY, _output_register(settings, problem))._asdict()
    output_fields["a"] = wiring.sources[output_genes]

    table = np.empty((len(genomes), settings.nodes + 1, len(Write._fields)))
    for column, field in enumerate(Write._fields):
        table[:, :-1, column] = node_fields[field]
        table[:, -1, column] = output_fields[field]
    return table


def program_of(
    settings: CartesianSettings, problem: Problem, genome: bytes, gamma: float
) -> Program:
    """Return a genome's program, in which the nodes are called n1, n2 and so on."""
    names = (*register_names(problem.variables, "n", settings.nodes), "output")
    (rows,) = _write_table(settings, problem, [genome], gamma).tolist()
    lines = []
    for op, dst, a, b, old, line_gamma in rows:
        write = Write(int(op), int(dst), int(a), int(b), int(old), line_gamma)
        lines.append(describe(write, names))
    return Program(tuple(lines), len(problem.inputs), _output_register(settings, problem), names)


def programs_of(
    settings: CartesianSettings, problem: Problem, genomes: Sequence[bytes], gamma: float
) -> Programs:
    """Return the code of many genomes at once, without the text of their lines."""
    output = _output_register(settings, problem)
    # The output's line gets the number −1, so that only nodes count towards a program's size.
    line_numbers = np.append(np.arange(settings.nodes), -1)
    return Programs(
        code=assemble(_write_table(settings, problem, genomes, gamma)),
        ends=np.arange(1, len(genomes) + 1) * len(line_numbers),
        outputs=np.full(len(genomes), output),
        registers=output + 1,
        lines=np.tile(line_numbers, len(genomes)),
    )
