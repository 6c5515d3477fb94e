"""Crossover and mutation of linear programs.

A program is a row of genes, each of which is one instruction. `breed` selects parents and applies
one of four genetic operators. Each writes the genes of the offspring to `child`, and leaves the
parents as they are. In a crossover, the second parent is called the donor. If γ evolves, a gene
also holds a level, which is the number of its own γ.

The order of the random draws is part of every run's history, so changing it would break the
resuming of records.
"""

from typing import NamedTuple

from mwm.core.arrays import Row, Struct
from mwm.core.machine.jit import copy, inlined, pointer
from mwm.core.search.integers import widen
from mwm.core.search.linear.distribution import draw_genes, mutate_gene
from mwm.core.search.linear.layout import Population, Rules, Sampler, genes_of
from mwm.core.search.random_streams import draw_below, uniform
from mwm.core.search.selection import PICK_BEST, UNDECIDED, LexicaseScratch, lexicase, tournament

OPERATORS = ("crossover", "homologous", "point mutation", "tail mutation")
CROSSOVER, HOMOLOGOUS, POINT_MUTATION, TAIL_MUTATION = range(4)
# A genetic operator returns this in place of a length if its offspring would exceed `max_length`.
_TOO_LONG = 0


class Offspring(NamedTuple):
    """This describes the genes that `breed` has written.

    After a crossover, `parent` is the parent that gave the program's end, where the result is made.
    It is UNDECIDED, and nothing was bred, if a tournament drew a member that is still being scored.
    """

    parent: int
    length: int
    operator: int


@inlined
def _select_parent(
    run: Struct, rules: Rules, population: Population, scratch: LexicaseScratch
) -> int:
    lengths = population.lengths
    if len(population.misses):  # Only lexicase selection keeps the error at each point.
        return lexicase(run, population.misses, lengths, rules.parsimony, scratch)
    errors = population.errors
    draws = rules.tournament
    return tournament(run, errors, lengths, population.size, draws, rules.parsimony, PICK_BEST)


@inlined
def _cross_homologously(
    run: Struct, child: Row, genes: Row, length: int, donor_genes: Row, donor_length: int
) -> None:
    """Copy a parent, but take the stretch between two cuts from the same place in the donor."""
    cut_points = min(length, donor_length) + 1
    first_cut = draw_below(run, cut_points)
    second_cut = draw_below(run, cut_points)
    start = min(first_cut, second_cut)
    copy(child, genes, length)
    copy(pointer(child, start), pointer(donor_genes, start), abs(first_cut - second_cut))


@inlined
def _cross(
    run: Struct,
    child: Row,
    genes: Row,
    length: int,
    donor_genes: Row,
    donor_length: int,
    max_length: int,
) -> int:
    """Join a random head of a parent to a random tail of the donor, and return the length."""
    head_length = draw_below(run, length)
    tail_start = draw_below(run, donor_length)
    tail_length = donor_length - tail_start
    if head_length + tail_length > max_length:
        return _TOO_LONG
    copy(child, genes, head_length)
    copy(pointer(child, head_length), pointer(donor_genes, tail_start), tail_length)
    return head_length + tail_length


@inlined
def _mutate_points(
    run: Struct, child: Row, genes: Row, length: int, rules: Rules, sampler: Sampler
) -> None:
    """Copy a parent, and mutate `rules.point_mutations` of its genes on average.

    If γ evolves, a second draw with the same chance gives a gene a new level, and leaves its
    instruction as it is.
    """
    copy(child, genes, length)
    chance = rules.point_mutations / length
    for position in range(length):
        if uniform(run) < chance:
            mutate_gene(run, child, position, rules, sampler)
        if rules.levels > 1 and uniform(run) < chance:
            instruction = child[position] % rules.set_size
            child[position] = instruction + rules.set_size * draw_below(run, rules.levels)


@inlined
def _mutate_tail(
    run: Struct,
    child: Row,
    genes: Row,
    length: int,
    max_length: int,
    rules: Rules,
    sampler: Sampler,
) -> int:
    """Follow a random head of a parent with new random genes, and return the length."""
    head_length = draw_below(run, length)
    tail_length = 1 + draw_below(run, rules.mutation_length)
    if head_length + tail_length > max_length:
        return _TOO_LONG
    copy(child, genes, head_length)
    draw_genes(run, pointer(child, head_length), tail_length, rules, rules.umda_guides, sampler)
    return head_length + tail_length


@inlined
def breed(
    run: Struct,
    child: Row,
    rules: Rules,
    population: Population,
    sampler: Sampler,
    lexicase_scratch: LexicaseScratch,
) -> Offspring:
    """Write one offspring to `child`. If it would be too long, start again with new parents."""
    max_length = population.max_length
    while True:
        parent = _select_parent(run, rules, population, lexicase_scratch)
        if parent == UNDECIDED:
            return Offspring(UNDECIDED, 0, 0)
        genes = genes_of(population, parent)
        length = widen(population.lengths[parent])

        if uniform(run) < rules.crossover_rate:
            donor = _select_parent(run, rules, population, lexicase_scratch)
            if donor == UNDECIDED:
                return Offspring(UNDECIDED, 0, 0)
            donor_genes = genes_of(population, donor)
            donor_length = widen(population.lengths[donor])
            if uniform(run) < rules.homologous_share:
                _cross_homologously(run, child, genes, length, donor_genes, donor_length)
                return Offspring(parent, length, HOMOLOGOUS)
            child_length = _cross(run, child, genes, length, donor_genes, donor_length, max_length)
            if child_length != _TOO_LONG:
                return Offspring(donor, child_length, CROSSOVER)
        elif uniform(run) < rules.point_share:
            _mutate_points(run, child, genes, length, rules, sampler)
            return Offspring(parent, length, POINT_MUTATION)
        else:
            child_length = _mutate_tail(run, child, genes, length, max_length, rules, sampler)
            if child_length != _TOO_LONG:
                return Offspring(parent, child_length, TAIL_MUTATION)
