"""The arguments that the linear kernels share.

A kernel can neither allocate nor read Python objects. So `search.py` packs the settings, the runs'
state and each thread's working memory into the named tuples of this file.

A gene is one instruction, and has one field in the paper's sets and four in the general set. If γ
evolves, a gene also has a level, which is the number of its own γ. A miss is the distance from a
member's output to the target at one point. A `Row` is a pointer into an array.
"""

from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats, Row
from mwm.core.machine.jit import inlined, pointer
from mwm.core.search.selection import LexicaseScratch

# A slot holds a program while it runs. Each instruction has to wait for the result of the one
# before it, so up to this many programs run interleaved, which keeps the processor busy.
SLOTS = 4
SLOT = np.dtype(
    [
        ("member", "i8"),  # whose program is running, or FREE
        ("next", "i8"),  # the position on the slot's tape of the next gene to run
        ("end", "i8"),  # the position after the last gene
        ("turn", "i8"),  # which offspring of the generation it is
    ]
)
FREE = -1


class Rules(NamedTuple):
    """The rules are an arm's settings as kernels read them. Most are explained in `settings.py`."""

    set_size: int  # a gene is its instruction's number plus this times its level of γ
    levels: int  # how many levels there are, which is 1 unless γ evolves
    initial_length: int
    mutation_length: int
    crossover_rate: float
    homologous_share: float
    point_share: float
    point_mutations: float
    tournament: int
    replacement_tournament: int
    umda_guides: bool  # whether mutation draws from the UMDA's probabilities
    umda_rate: float
    umda_selected: int  # how many of the fittest programs the UMDA counts in each generation
    hard_at_one: bool  # whether the arm's blend is plain overwriting when γ is 1
    breeding: bool  # if this is off, a generation only scores stale populations again
    parsimony: float
    linear_scaling: bool
    output_register: int


class Populations(NamedTuple):
    """This is the state of all of an arm's runs. Checkpoints save each array under its name here.

    A member's reach is the number of genes, counted from its end, that its output can depend on. If
    the output may also depend on how the registers start, the reach is above the member's length.
    """

    genomes: Array  # [run, member, position]
    lengths: Array  # [run, member]
    reaches: Array  # [run, member]
    errors: Floats  # [run, member], with NaN while the member is being scored
    champions: Array  # [run, position]: the genome of the run's best program
    counts: Floats  # [run, choice, field]: what the UMDA has counted
    totals: Floats  # [run]: how many programs the UMDA has counted
    misses: Floats  # [run, point, member], which has no points without lexicase selection


class Population(NamedTuple):
    """A population is one run's part of `Populations`, mostly as pointers to its rows."""

    size: int
    max_length: int
    genomes: Row
    lengths: Row
    reaches: Row
    errors: Row
    champion: Row
    misses: Floats


@inlined
def population_of(populations: Populations, run_index: int) -> Population:
    """Return one run's population, which shares the memory of `populations`."""
    _runs, size, max_length = populations.genomes.shape
    first_member = run_index * size
    return Population(
        size,
        max_length,
        pointer(populations.genomes, first_member * max_length),
        pointer(populations.lengths, first_member),
        pointer(populations.reaches, first_member),
        pointer(populations.errors, first_member),
        pointer(populations.champions, run_index * max_length),
        populations.misses[run_index],
    )


@inlined
def genes_of(population: Population, member: int) -> Row:
    """Return a pointer to a member's first gene."""
    return pointer(population.genomes, member * population.max_length)


class Code(NamedTuple):
    """This is the register code that the genes stand for. Runs of one arm can differ in their γ."""

    gamma_of_run: Array  # for each run, the index of its γ among those that are in use
    # Only the paper's sets use the next three, which `gene_table.py` and `paper_set.py` build.
    start: Array  # the instructions that set the registers up before every program
    gene_tables: Array  # [γ in use, entry]
    live_sets: Array  # [gene, registers needed after it]: the registers needed before it


class Sampler(NamedTuple):
    """A sampler has what is needed to draw the fields of a random gene."""

    choices: Array  # how many choices each field has
    ladder: Floats  # [field, choice]: the cumulative probabilities of the current run's UMDA


class Slots(NamedTuple):
    """These are the programs that one thread is running."""

    states: Array  # a SLOT for each
    files: Floats  # [slot, register, point], with one slot only if programs cannot be interleaved
    tapes: Array  # [slot, position]: copies of the genes to run


class Scratch(NamedTuple):
    """This is one thread's working memory."""

    slots: Slots
    sampler: Sampler
    lexicase: LexicaseScratch
    child: Array  # the genes of the offspring that is being bred
    spare: Floats  # for ranking the errors
    tally: Array  # how often each gene occurs in one program, and all 0 between programs
    # The last two are empty unless the run is observed.
    births: Array  # [turn]
    birth_genomes: Array  # [turn, position]
