"""Crossover and mutation of linear programs."""

from mwm.core.arrays import Array, Floats, Row, Struct
from mwm.core.machine.jit import copy, helper, inlined, pointer
from mwm.core.search.linear.general import BITS, MASK
from mwm.core.search.linear.layout import Rules, Scratch
from mwm.core.search.runs import below, uniform
from mwm.core.search.selection import lexicase, tournament

OPERATORS = ("crossover", "homologous", "point mutation", "tail mutation")
CROSSOVER, HOMOLOGOUS, POINT, TAIL = range(4)


@inlined
def _choice(run: Struct, count: int, guided: bool, rungs: Row) -> int:
    if not guided:
        return below(run, count)
    chance, choice = uniform(run), 0
    for i in range(count - 1):
        choice += chance >= rungs[i]
    return choice


@helper
def randomise(
    run: Struct, genes: Row, count: int, rules: Rules, guided: bool, choices: Array, ladder: Floats
) -> None:
    size, levels, first = rules.set_size, rules.levels, choices[0]
    for i in range(count):
        gene = _choice(run, first, guided, pointer(ladder, 0))
        for field in range(1, len(choices)):
            gene |= _choice(run, choices[field], guided, pointer(ladder[field], 0)) << BITS * field
        genes[i] = gene + size * below(run, levels) if levels > 1 else gene


@helper
def _mutate(run: Struct, gene: Row, rules: Rules, choices: Array, ladder: Floats) -> None:
    """A general instruction changes in one of its fields."""
    if len(choices) == 1:
        randomise(run, gene, 1, rules, rules.guided, choices, ladder)
        return
    field = below(run, len(choices))
    choice = _choice(run, choices[field], rules.guided, pointer(ladder[field], 0))
    gene[0] = gene[0] & ~(MASK << BITS * field) | choice << BITS * field


@inlined
def _parent(
    run: Struct,
    rules: Rules,
    population: int,
    lengths: Row,
    errors: Row,
    misses: Floats,
    scratch: Scratch,
) -> int:
    if len(misses):
        return lexicase(run, misses, lengths, rules.parsimony, scratch.lexicase)
    return tournament(run, errors, lengths, population, rules.tournament, rules.parsimony, 1.0)


@inlined
def breed(
    run: Struct,
    rules: Rules,
    genomes: Array,
    lengths: Row,
    errors: Row,
    misses: Floats,
    choices: Array,
    scratch: Scratch,
) -> tuple[int, int, int]:
    """Write an offspring to the scratch. Gives its length, its parent and its operator.

    Of two parents it names the one that gave the end, where the result is made.
    The length is 0 if a tournament drew a member that is still being scored.
    """
    population, longest = genomes.shape
    size, levels, child = rules.set_size, rules.levels, pointer(scratch.child, 0)
    while True:  # an offspring that would be too long is discarded
        parent = _parent(run, rules, population, lengths, errors, misses, scratch)
        if parent < 0:
            return 0, 0, 0
        genes, length = pointer(genomes, parent * longest), lengths[parent] + 0
        if uniform(run) < rules.crossover_rate:
            other = _parent(run, rules, population, lengths, errors, misses, scratch)
            if other < 0:
                return 0, 0, 0
            donor, donor_length = pointer(genomes, other * longest), lengths[other] + 0
            if uniform(run) < rules.homologous_share:
                places = min(length, donor_length) + 1
                one, two = below(run, places), below(run, places)
                cut = min(one, two)
                copy(child, genes, length)
                copy(pointer(child, cut), pointer(donor, cut), abs(one - two))
                return length, parent, HOMOLOGOUS
            cut, start = below(run, length), below(run, donor_length)
            if cut + donor_length - start <= longest:
                copy(child, genes, cut)
                copy(pointer(child, cut), pointer(donor, start), donor_length - start)
                return cut + donor_length - start, other, CROSSOVER
        elif uniform(run) < rules.point_share:
            copy(child, genes, length)
            chance = rules.point_mutations / length
            for i in range(length):
                if uniform(run) < chance:
                    _mutate(run, pointer(child, i), rules, choices, scratch.ladder)
                if levels > 1 and uniform(run) < chance:
                    child[i] = child[i] % size + size * below(run, levels)
            return length, parent, POINT
        else:
            cut, tail = below(run, length), 1 + below(run, rules.mutation_length)
            if cut + tail <= longest:
                copy(child, genes, cut)
                randomise(
                    run, pointer(child, cut), tail, rules, rules.guided, choices, scratch.ladder
                )
                return cut + tail, parent, TAIL
