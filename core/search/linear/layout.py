"""The arguments that the linear kernels share."""

from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.search.selection import Lexicase

# Each instruction waits for the one before it, so up to this many programs run interleaved.
SLOTS = 4
SLOT = np.dtype([("member", "i8"), ("next", "i8"), ("end", "i8"), ("turn", "i8")])


class Rules(NamedTuple):
    set_size: int
    levels: int
    initial_length: int
    mutation_length: int
    crossover_rate: float
    homologous_share: float
    point_share: float
    point_mutations: float
    tournament: int
    replacement_tournament: int
    guided: bool
    umda_rate: float
    umda_selected: int
    hard_at_one: bool
    breeding: bool
    parsimony: float
    scaling: bool
    output: int


class Populations(NamedTuple):
    """Each array has a row for each run."""

    genomes: Array
    lengths: Array
    reaches: Array  # how many genes from the end the output depends on; above the length for all
    errors: Floats
    champions: Array
    counts: Floats
    totals: Floats
    misses: Floats  # [run, point, member], which is empty without lexicase selection


class Code(NamedTuple):
    start: Array
    tables: Array  # one for each γ in use
    table_of_run: Array
    live_sets: Array
    choices: Array  # how many each field of a gene has


class Scratch(NamedTuple):
    """One thread's working memory."""

    files: Floats  # [slot, register, point]
    tapes: Array  # [slot, position]: the genes that are running
    slots: Array
    child: Array
    spare: Floats
    ladder: Floats  # [field, choice]: the UMDA's cumulative probabilities
    lexicase: Lexicase
    tally: Array
    births: Array  # these two are empty unless the run is observed
    offspring: Array
