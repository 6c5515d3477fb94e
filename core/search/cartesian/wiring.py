"""The order of a Cartesian genome's genes, and what each choice of a gene stands for.

A genome has three genes for each node: its function and its two inputs. The output gene comes last,
and is followed by padding. A source is something that a node or the output can read. The sources
are the terminals, which are the problem's inputs and the constant 1, and then the nodes in order.

A node can read every terminal, but only the `levels_back` nodes just before it. The choices of its
input genes therefore skip the nodes that are out of its reach.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from mwm.core.arrays import Array
from mwm.core.machine.instructions import FIRST_INPUT, ONE
from mwm.core.machine.operators import operator_of
from mwm.core.machine.program import address
from mwm.core.search.cartesian.settings import CartesianSettings

GENES_PER_NODE = 3
FUNCTION_GENE, FIRST_INPUT_GENE, SECOND_INPUT_GENE = range(GENES_PER_NODE)
# A decoded gene has this type, in kernels and in the genomes that records store.
CHOICE = np.dtype("<u2")
# A genome is padded to a multiple of this many genes, so that loops over it take whole vectors.
_GENES_PER_VECTOR = 16
# A gene's tallies are the UMDA's counts: first for each block of this many choices, and then for
# each single choice.
BLOCK = 16
_CACHED_WIRINGS = 64


class Wiring(NamedTuple):
    """The wiring gives the meaning of an arm's genes, in a form that kernels can read."""

    ops: Array  # [function]: its operator code
    is_binary: Array  # [function]: 1 if it reads its second input, and otherwise 0
    addresses: Array  # [function]: its machine code, if a preset defines it
    sources: Array  # [source]: its register
    terminals: int  # how many of the sources are not nodes
    levels_back: int
    choices: Array  # [gene]: how many choices it has, which is 1 for the padding
    tally_starts: Array  # [gene]: where its tallies begin. One more entry gives their end.


def genome_length(settings: CartesianSettings) -> int:
    """Return the number of genes without the padding."""
    return GENES_PER_NODE * settings.nodes + 1


def count_blocks(choices: Array) -> Array:
    """Return how many blocks are needed for each of these numbers of choices."""
    return np.asarray((choices.astype(int) + BLOCK - 1) // BLOCK)


@lru_cache(_CACHED_WIRINGS)
def wiring_of(settings: CartesianSettings, inputs: int) -> Wiring:
    """Return the wiring of an arm on a problem with this number of inputs."""
    ops = settings.opcodes
    levels_back = settings.levels_back or settings.nodes
    first_node = FIRST_INPUT + inputs
    terminals = [*range(FIRST_INPUT, first_node), ONE]
    sources = [*terminals, *range(first_node, first_node + settings.nodes)]

    choices = []
    for node in range(settings.nodes):
        sources_in_reach = len(terminals) + min(node, levels_back)
        choices += [len(ops), sources_in_reach, sources_in_reach]
    choices.append(len(sources))  # The output can be any source.
    padding = -len(choices) % _GENES_PER_VECTOR
    choices += [1] * padding
    tallies = count_blocks(np.array(choices)) + np.array(choices)

    return Wiring(
        ops=np.array(ops, np.uint16),
        is_binary=np.array([operator_of(op).arity == 2 for op in ops], np.uint16),
        addresses=np.array([address(op) for op in ops], np.int64),
        sources=np.array(sources, np.uint16),
        terminals=len(terminals),
        levels_back=levels_back,
        choices=np.array(choices, CHOICE),
        tally_starts=np.cumsum([0, *tallies]),
    )


def source_registers(wiring: Wiring, choices: Array, nodes: Any) -> Array:
    """Return the registers that these choices of input genes stand for, at these nodes."""
    nodes_out_of_reach = np.maximum(nodes - wiring.levels_back, 0)
    skipped = np.where(choices >= wiring.terminals, nodes_out_of_reach, 0)
    return np.asarray(wiring.sources[choices + skipped])
