"""The arguments that the Cartesian kernels share.

A genome is (function, input, input) for each node, then the output gene, padded to whole vectors.
"""

from typing import NamedTuple

from mwm.core.arrays import Array, Floats
from mwm.core.search.selection import Lexicase


class Rules(NamedTuple):
    elites: int
    tournament: int  # 0 for the best alone
    crossover_rate: float
    mutation_rate: float
    rate: float  # the UMDA's, or 0 if it does not guide
    rounds: int  # 0 if it is not to breed
    budget: int
    parsimony: float
    scaling: bool


class Wiring(NamedTuple):
    ops: Array  # the operator of each function choice
    binary: Array
    addresses: Array
    sources: Array  # the register of each input choice, where all nodes are in reach
    choices: Array  # how many choices each gene has
    given: int  # how many of the sources are no nodes
    levels_back: int
    offsets: Array  # where each gene's tallies begin


class Populations(NamedTuple):
    """Each array has a row for each run, and then one for each member."""

    reals: Array
    decoded: Array
    errors: Floats
    sizes: Array


class Memory(NamedTuple):
    """Each array has a row for each run. Either `counts` or `tallies` is empty: see decoding.py."""

    champions: Array
    counts: Floats  # [choice, gene]
    tallies: Array
    totals: Floats
    rates: Floats  # by which the members are decoded
    misses: Floats  # [point, member], which is empty without lexicase selection


class Scratch(NamedTuple):
    file: Floats
    code: Array
    wanted: Array  # a bit for each register
    ladder: Array  # [choice, gene]: the real at which the next choice begins
    rungs: Floats
    passed: Array
    parents: Array
    votes: Array
    reals: Array  # the parents' generation, while the next is written in its place
    decoded: Array
    spare: Floats
    lexicase: Lexicase
    births: Array  # [round, member]. These two are empty unless the run is observed.
    offspring: Array
