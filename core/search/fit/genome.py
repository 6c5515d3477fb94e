"""A fit's formulas as records keep them."""

from mwm.core.machine.expression import Node, decode, encode
from mwm.core.search.fit import format1

# A genome is this mark and then the formula's graph, which no later search or simplifier can alter.
_GRAPH = b"\xfe"


def genome_of(formula: Node) -> bytes:
    return _GRAPH + encode(formula)


def formula_of(genome: bytes, gamma: float = 1.0) -> Node:
    return decode(genome[1:]) if genome.startswith(_GRAPH) else format1.read(genome, gamma)
