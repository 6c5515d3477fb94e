"""Bring the formulas that earlier releases stored to the present encoding, as they are read.

A fit stores each of its formulas as a `Form`, which says which numbers were fitted. Release 0.1
stored lists of terms, and release 0.2 mostly bare graphs. A record that was resumed by a later
release has a mix of them, so each genome is told by its first byte.
"""

from functools import lru_cache

from msgspec import structs

from mwm.core.formula.expression import Node, decode, in_order, replaced
from mwm.core.formula.form import STORED_MARK, Form
from mwm.core.formula.writing import as_exponent, as_number, with_free_offsets
from mwm.core.machine.operators import CONSTANT, POW
from mwm.core.record import format1_formulas
from mwm.core.search.results import Candidate

# The only algorithm whose genomes have changed.
ALGORITHM = "fit"
_GRAPH_MARK = b"\xfe"


def _with_free_numbers(graph: Node) -> Node:
    """Those releases fitted every number but the ones that the simplifier writes as fixed."""
    nodes = list(in_order(graph))
    exponents = {node.operands[1] for node in nodes if node.op == POW}
    numbers = {
        node: as_exponent(node.value) if node in exponents else as_number(node.value)
        for node in nodes
        if node.op == CONSTANT
    }
    return replaced(graph, numbers)


@lru_cache(256)
def _current_genome(genome: bytes, gamma: float, variables: tuple[str, ...]) -> bytes:
    if genome.startswith(STORED_MARK):
        return genome
    if genome.startswith(_GRAPH_MARK):
        graph = decode(genome.removeprefix(_GRAPH_MARK))
        formula = with_free_offsets(_with_free_numbers(graph))
    else:
        formula = _with_free_numbers(format1_formulas.read(genome, gamma))
    return Form.of_formula(formula, variables).encode()


def current_candidate(candidate: Candidate, variables: tuple[str, ...]) -> Candidate:
    genome = _current_genome(candidate.genome, candidate.gamma, variables)
    return structs.replace(candidate, genome=genome)
