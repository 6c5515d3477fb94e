"""The arguments that the Cartesian kernels share.

A kernel can neither allocate nor read Python objects. So `search.py` packs the settings, the runs'
state and each thread's working memory into the named tuples of this file.

A member's genes are held twice: as the reals that are bred, and as the choices that those decode
to. Small genomes are decoded by a ladder, whose rungs are the thresholds between a gene's choices.
Large genomes are decoded lazily, a gene at a time, from tallies, which are the UMDA's counts for
single choices and for blocks of them. A miss is a member's error at one point.
"""

from typing import NamedTuple

from mwm.core.arrays import Array, Floats, Row
from mwm.core.machine.jit import inlined, pointer
from mwm.core.search.selection import LexicaseScratch


class Rules(NamedTuple):
    """The rules are an arm's settings as kernels read them. Most are explained in `settings.py`."""

    elites: int
    tournament: int  # 0 if the fittest member is the only parent
    crossover_rate: float
    mutation_rate: float
    umda_rate: float  # 0 if the UMDA only observes, which leaves all choices equally likely
    rounds: int  # 0 if a generation is only to score stale populations again
    budget: int  # the most evaluations that a run may spend
    parsimony: float
    linear_scaling: bool


class Populations(NamedTuple):
    """These are the members of all of an arm's runs. Checkpoints save each array by this name."""

    reals: Array  # [run, member, gene]
    decoded: Array  # [run, member, gene]
    errors: Floats  # [run, member]
    sizes: Array  # [run, member]: the number of active nodes
    champions: Array  # [run, gene]: the decoded genes of the run's best program
    misses: Floats  # [run, point, member], which has no points without lexicase selection


class Distributions(NamedTuple):
    """These are the UMDAs of all of an arm's runs. Checkpoints save each array by this name.

    The counts are in `counts` if genes are decoded by a ladder, and in `tallies` if they are
    decoded lazily. The other of the two is empty.
    """

    counts: Floats  # [run, choice, gene]
    tallies: Array  # [run, tally]
    totals: Floats  # [run]: how many parents have been counted
    rates: Floats  # [run]: the UMDA's rate when the present offspring were born


class Population(NamedTuple):
    """A population is one run's part of `Populations`, mostly as pointers to its rows."""

    size: int
    genes: int  # in each member, with the padding
    reals: Row
    decoded: Row
    errors: Row
    sizes: Row
    champion: Row
    misses: Floats


@inlined
def population_of(populations: Populations, run_index: int, genes: int) -> Population:
    """Return pointers to one run's population. `genes` is given so that it can be a constant."""
    _runs, size = populations.errors.shape
    first_member = run_index * size
    return Population(
        size,
        genes,
        pointer(populations.reals, first_member * genes),
        pointer(populations.decoded, first_member * genes),
        pointer(populations.errors, first_member),
        pointer(populations.sizes, first_member),
        pointer(populations.champions, run_index * genes),
        populations.misses[run_index],
    )


@inlined
def reals_of(population: Population, member: int) -> Row:
    """Return a pointer to a member's real-valued genes."""
    return pointer(population.reals, member * population.genes)


@inlined
def decoded_of(population: Population, member: int) -> Row:
    """Return a pointer to a member's decoded genes."""
    return pointer(population.decoded, member * population.genes)


class Machine(NamedTuple):
    """The machine is where one member at a time is turned into register code and run."""

    file: Floats  # [register, point]
    code: Array  # the instructions of one member's active nodes, from the last node back
    wanted: Array  # 64-bit words with a bit for each register, which are all 0 between members


class Ladder(NamedTuple):
    """A ladder has the thresholds between the choices of every gene, for the current run."""

    rungs: Array  # [choice, gene]: the real at which the next choice begins; empty if lazy
    cumulative: Floats  # [gene]: the sums of probabilities, while the rungs are being set
    passed: Array  # [gene]: how many rungs a real has passed, while a member is being decoded


class Parents(NamedTuple):
    """These are the selected parents, which are kept here while offspring take their places."""

    of_child: Array  # [member]: the parent of the offspring that will be this member
    votes: Array  # [member]: how often it was selected, and all 0 between rounds
    reals: Array  # [member, gene], of which only the parents' rows are filled in


class Elites(NamedTuple):
    """These are copies of the fittest members, on their way to the front of the population."""

    reals: Array  # [elite, gene]
    decoded: Array  # [elite, gene]
    errors: Floats
    sizes: Array


class Scratch(NamedTuple):
    """This is one thread's working memory."""

    machine: Machine
    ladder: Ladder
    parents: Parents
    elites: Elites
    lexicase: LexicaseScratch
    spare: Floats  # for taking the median error
    # The last two are empty unless the run is observed.
    births: Array  # [round * population + member]
    birth_genomes: Array  # [round * population + member, gene]
