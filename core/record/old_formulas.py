"""This module brings the formulas that earlier releases stored to the present encoding.

A fit stores each of its formulas as a `Form`, which says which numbers were fitted. Release 0.1
stored lists of terms, and release 0.2 mostly bare graphs. A record that was resumed by a later
release has a mix of them, so a genome's first byte says which encoding it has. Genomes are
converted as they are read, and the file is not changed.
"""

from dataclasses import replace
from functools import lru_cache

from msgspec import structs

from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.formula.expression import Node, decode, in_order, replaced
from mwm.core.formula.form import STORED_MARK, Form
from mwm.core.formula.writing import as_exponent, as_number, with_free_offsets
from mwm.core.machine.operators import CONSTANT, POW
from mwm.core.record import format1_formulas
from mwm.core.search.results import Candidate

# A bare graph of release 0.2 starts with this byte.
_GRAPH_MARK = b"\xfe"


def may_have_old_genomes(arm: ArmSnapshot) -> bool:
    """Tell whether an arm is of the only algorithm whose genomes have changed their encoding."""
    return arm.settings.algorithm == "fit"


def with_current_genomes(arm: ArmSnapshot, setup: Setup) -> ArmSnapshot:
    """Return a fit's snapshot with every genome in the present encoding."""
    variables = setup.problems[setup.settings.target_of(arm.settings)].variables

    def converted(candidate: Candidate) -> Candidate:
        genome = _current_genome(candidate.genome, candidate.gamma, variables)
        return structs.replace(candidate, genome=genome)

    best = converted(arm.best)
    front = tuple(converted(candidate) for candidate in arm.front)
    champions = (best.genome,) * len(arm.figures)  # A fit's runs share the recommended formula.
    return replace(arm, best=best, front=front, champions=champions)


# A front changes little from one generation to the next, so the same genomes are read many times.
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


def _with_free_numbers(graph: Node) -> Node:
    """Mark a graph's numbers as free or fixed, which releases 0.1 and 0.2 did not store.

    The numbers 0 and ±1 are fixed, and so are small whole or half exponents.
    """
    nodes = list(in_order(graph))
    exponents = {node.operands[1] for node in nodes if node.op == POW}
    numbers = {
        node: as_exponent(node.value) if node in exponents else as_number(node.value)
        for node in nodes
        if node.op == CONSTANT
    }
    return replaced(graph, numbers)
