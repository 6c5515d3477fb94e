"""The steps by which a Cartesian population is replaced with the next, in place.

The fittest few members, the elites, survive unchanged at the front of the population. Every other
place gets an offspring. `kernels.py` takes the steps in the order of this file: parents and elites
are chosen and copied aside, the elites are put at the front, and the offspring are bred.

A member's genes are held as `reals` in [0, 1), which are bred, and as the choices that those are
`decoded` to by the UMDA's probabilities. If decoding is `lazy`, a gene is decoded only when it is
needed. A member gets a vote each time that it is selected as a parent. Its misses are its errors at
each point, which are kept only for lexicase selection.

`births` has a BIRTH for each member of the next population if the run is observed, and is otherwise
empty. The order of the random draws is part of every run's history, so it must not change.
"""

import math

import numpy as np

from mwm.core.arrays import Array, Row, Struct
from mwm.core.machine.jit import copy, inlined, pointer, prefetch
from mwm.core.search.cartesian.decoding import count_choices, decode_lazily
from mwm.core.search.cartesian.layout import (
    Distributions,
    Elites,
    Parents,
    Population,
    Rules,
    decoded_of,
    reals_of,
)
from mwm.core.search.cartesian.wiring import Wiring
from mwm.core.search.random_streams import HALF_WORD, STRIDE, scramble, uniform
from mwm.core.search.results import SURVIVOR
from mwm.core.search.selection import (
    PICK_BEST,
    LexicaseScratch,
    fitness,
    lexicase,
    set_epsilons,
    tournament,
)

OPERATORS = ("mutation", "crossover", "UMDA sample")
MUTATION, CROSSOVER, UMDA_SAMPLE = range(3)

# A new gene is a random fraction of 24 bits, which is as many as a float32 holds exactly.
_FRACTION_MASK = np.uint64((1 << 24) - 1)
_FRACTION_UNIT = np.float32(2.0**-24)


@inlined
def _fittest(population: Population, parsimony: float) -> int:
    """Return the fittest member, passing over those whose error is NaN.

    Offspring stand after the elites, and the later member wins a tie. So an offspring that is as
    fit as an elite replaces it, which is known as neutral drift.
    """
    best = 0
    best_fitness = math.inf
    for member in range(population.size):
        member_fitness = fitness(population.errors, population.sizes, member, parsimony)
        if member_fitness <= best_fitness:
            best = member
            best_fitness = member_fitness
    return best


@inlined
def select_parents(
    run: Struct,
    rules: Rules,
    population: Population,
    parents: Parents,
    lexicase_scratch: LexicaseScratch,
    lazy: bool,
) -> None:
    """Choose a parent for each offspring, and count the votes that each member gets."""
    errors = population.errors
    sizes = population.sizes
    misses = population.misses
    if len(misses):
        set_epsilons(misses, lexicase_scratch)
    # In a (1+λ) strategy there are no tournaments, and this member is the parent of all.
    parent = 0 if rules.tournament else _fittest(population, rules.parsimony)
    for child in range(rules.elites, population.size):
        if len(misses):
            parent = lexicase(run, misses, sizes, rules.parsimony, lexicase_scratch)
        elif rules.tournament:
            parent = tournament(
                run, errors, sizes, population.size, rules.tournament, rules.parsimony, PICK_BEST
            )
        parents.of_child[child] = parent
        parents.votes[parent] += 1
        if not lazy:  # Small genomes can arrive in the cache during the tournaments.
            prefetch(reals_of(population, child), population.genes)
            prefetch(decoded_of(population, child), population.genes)


@inlined
def set_elites_aside(
    rules: Rules,
    population: Population,
    elites: Elites,
    births: Array,
    wiring: Wiring,
    distributions: Distributions,
    run_index: int,
    lazy: bool,
) -> None:
    """Copy the fittest members to `elites`. They keep their decoded genes when the UMDA moves."""
    genes = population.genes
    for place in range(rules.elites):
        member = _fittest(population, rules.parsimony)
        reals = reals_of(population, member)
        decoded = decoded_of(population, member)
        if lazy:
            decode_lazily(reals, decoded, 0, genes, wiring, distributions, run_index)
        if len(births):
            births[place].parent = member
            births[place].operator = SURVIVOR
        copy(pointer(elites.reals, place * genes), reals, genes)
        copy(pointer(elites.decoded, place * genes), decoded, genes)
        elites.sizes[place] = population.sizes[member]
        elites.errors[place] = population.errors[member]
        population.errors[member] = math.nan  # This keeps it from being taken again.


@inlined
def set_parents_aside(
    rules: Rules,
    population: Population,
    parents: Parents,
    wiring: Wiring,
    distributions: Distributions,
    run_index: int,
    lazy: bool,
) -> None:
    """Copy the parents' reals to `parents`, and add their choices to the UMDA."""
    genes = population.genes
    votes = parents.votes
    if lazy:  # Every parent has to be decoded before any count has moved.
        for member in range(population.size):
            if votes[member]:
                reals = reals_of(population, member)
                decoded = decoded_of(population, member)
                decode_lazily(reals, decoded, 0, genes, wiring, distributions, run_index)
    for member in range(population.size):
        if votes[member]:
            decoded = decoded_of(population, member)
            count_choices(decoded, genes, votes[member], wiring, distributions, run_index)
            copy(pointer(parents.reals, member * genes), reals_of(population, member), genes)
            votes[member] = 0
    distributions.totals[run_index] += population.size - rules.elites


@inlined
def put_elites_first(population: Population, elites: Elites, count: int) -> None:
    """Make the elites the first members of the population."""
    copy(population.reals, pointer(elites.reals, 0), count * population.genes)
    copy(population.decoded, pointer(elites.decoded, 0), count * population.genes)
    for place in range(count):
        population.sizes[place] = elites.sizes[place]
        population.errors[place] = elites.errors[place]


@inlined
def mutate(run: Struct, reals: Row, genes: int, rate: float) -> None:
    """Draw each gene anew with the probability `rate`.

    Each gene takes one random word, whose upper half decides whether it mutates, and whose lowest
    bits are its new value. The word follows from the gene's own place in the random stream, and not
    from the gene before, so the loop vectorises.
    """
    stream = run.stream
    threshold = np.uint64(rate * 2.0**32)
    for gene in range(genes):
        word = scramble(stream + np.uint64(gene + 1) * STRIDE)
        new_value = np.float32(np.int32(word & _FRACTION_MASK)) * _FRACTION_UNIT
        mutates = (word >> HALF_WORD) < threshold
        reals[gene] = new_value if mutates else reals[gene]
    run.stream = stream + np.uint64(genes) * STRIDE


@inlined
def breed_offspring(
    run: Struct, rules: Rules, population: Population, parents: Parents, births: Array
) -> None:
    """Write the reals of all offspring, by crossover and then mutation.

    The offspring are bred in pairs, and a pair is crossed or not as a whole. A crossed offspring is
    a weighted mean of its own parent and of the other's parent. If the last offspring has no
    partner, it is paired with itself.
    """
    genes = population.genes
    is_crossed = False
    for child in range(rules.elites, population.size):
        is_first_of_pair = (child - rules.elites) % 2 == 0
        if is_first_of_pair:
            partner = min(child + 1, population.size - 1)
            is_crossed = uniform(run) < rules.crossover_rate
        else:
            partner = child - 1
        # The weight is always drawn. Multiplying it by the flag makes it 0 without a branch.
        mate_weight = np.float32(uniform(run) * is_crossed)
        parent = parents.of_child[child]
        mate = parents.of_child[partner]
        if len(births):  # Of its two parents, a birth names the one that it is nearer to.
            births[child].parent = mate if mate_weight > 0.5 else parent
            births[child].operator = CROSSOVER if is_crossed else MUTATION

        parent_reals = pointer(parents.reals, parent * genes)
        mate_reals = pointer(parents.reals, mate * genes)
        child_reals = reals_of(population, child)
        parent_weight = np.float32(1) - mate_weight
        for gene in range(genes):
            child_reals[gene] = parent_weight * parent_reals[gene] + mate_weight * mate_reals[gene]
        mutate(run, child_reals, genes, rules.mutation_rate)
