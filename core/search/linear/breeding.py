"""Crossover and mutation of linear programs."""

from mwm.core.arrays import Array, Row, Struct
from mwm.core.machine.jit import copy, helper, inlined, pointer
from mwm.core.search.linear.layout import Rules
from mwm.core.search.runs import below, tournament, uniform

OPERATORS = ("crossover", "homologous", "point mutation", "tail mutation")
CROSSOVER, HOMOLOGOUS, POINT, TAIL = range(4)


@inlined
def _random_gene(run: Struct, size: int, levels: int, guided: bool, ladder: Row) -> int:
    if guided:
        chance, gene = uniform(run), 0
        for i in range(size - 1):
            gene += chance >= ladder[i]
    else:
        gene = below(run, size)
    return gene + size * below(run, levels) if levels > 1 else gene


@helper
def randomise(
    run: Struct, genes: Row, count: int, size: int, levels: int, guided: bool, ladder: Row
) -> None:
    """`ladder` holds the UMDA's cumulative probabilities."""
    for i in range(count):
        genes[i] = _random_gene(run, size, levels, guided, ladder)


@inlined
def breed(
    run: Struct, rules: Rules, genomes: Array, lengths: Row, errors: Row, child: Row, ladder: Row
) -> tuple[int, int, int]:
    """Write an offspring to `child`. Gives its length, its parent and its operator.

    Of two parents it names the one that gave the end, where the result is made.
    The length is 0 if a tournament drew a member that is still being scored.
    """
    population, longest = genomes.shape
    size, levels, guided = rules.set_size, rules.levels, rules.guided
    while True:  # an offspring that would be too long is discarded
        parent = tournament(run, errors, population, rules.tournament, 1.0)
        if parent < 0:
            return 0, 0, 0
        genes, length = pointer(genomes, parent * longest), lengths[parent] + 0
        if uniform(run) < rules.crossover_rate:
            other = tournament(run, errors, population, rules.tournament, 1.0)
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
                    randomise(run, pointer(child, i), 1, size, levels, guided, ladder)
                if levels > 1 and uniform(run) < chance:
                    child[i] = child[i] % size + size * below(run, levels)
            return length, parent, POINT
        else:
            cut, tail = below(run, length), 1 + below(run, rules.mutation_length)
            if cut + tail <= longest:
                copy(child, genes, cut)
                randomise(run, pointer(child, cut), tail, size, levels, guided, ladder)
                return cut + tail, parent, TAIL
