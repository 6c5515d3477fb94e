"""One generation of real-valued Cartesian GP.

A genome is (function, input, input) for each node, then the output gene, padded to whole vectors.
"""

import math
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats, Row, Struct
from mwm.core.machine.evaluator import Goal, error_of, is_solved, quick_step, step
from mwm.core.machine.instructions import FIRST_INPUT, encode, sweep
from mwm.core.machine.jit import claim, copy, inlined, kernel, pointer, prefetch
from mwm.core.machine.operators import PDIV
from mwm.core.search.interface import SURVIVOR
from mwm.core.search.runs import (
    HALF,
    IMPROVEMENT,
    STRIDE,
    median,
    scramble,
    tournament,
    uniform,
)
from mwm.core.search.umda import probability

# The paper's 50 points and 31 genes, padded. The loop is compiled a second time for just these.
PAPER_WIDTH, PAPER_GENES = 56, 32


class Rules(NamedTuple):
    elites: int
    tournament: int
    crossover_rate: float
    mutation_rate: float
    guided: bool
    umda_rate: float
    breeding: bool
    budget: int


class Wiring(NamedTuple):
    ops: Array  # the operator of each function choice
    binary: Array
    sources: Array  # the register of each input choice
    choices: Array  # how many choices each gene has


class Populations(NamedTuple):
    """Each array has a row for each run, and then one for each member."""

    reals: Array
    decoded: Array
    errors: Floats
    sizes: Array


class Memory(NamedTuple):
    """Each array has a row for each run."""

    champions: Array
    counts: Floats
    totals: Floats


class Scratch(NamedTuple):
    file: Floats
    code: Array
    live: Array
    kept: Array
    ladder: Array  # [choice, gene]: the real at which the next choice begins
    rungs: Floats
    passed: Array
    parents: Array
    votes: Array
    reals: Array  # the parents' generation, while the next is written in its place
    decoded: Array
    spare: Floats
    births: Array  # empty unless the run is observed


@inlined
def _mutate(run: Struct, reals: Row, genes: int, rate: float) -> None:
    """Each gene has its own place in the random stream, so that the loop vectorises."""
    stream, limit = run.stream, np.uint64(rate * 2.0**32)
    for gene in range(genes):
        word = scramble(stream + np.uint64(gene + 1) * STRIDE)
        fresh = np.float32(np.int32(word & np.uint64(0xFFFFFF))) * np.float32(2.0**-24)
        reals[gene] = fresh if word >> HALF < limit else reals[gene]
    run.stream = stream + np.uint64(genes) * STRIDE


@inlined
def _evaluate(
    genome: Row, gamma: float, wiring: Wiring, goal: Goal, scratch: Scratch, width: int
) -> tuple[float, int, Row]:
    """A decoded genome's error, its number of active nodes, and its outputs."""
    code, sources, file = scratch.code, wiring.sources, pointer(scratch.file, 0)
    nodes = len(code)
    first = len(scratch.file) - nodes
    for node in range(nodes):
        function, a, b = genome[3 * node], genome[3 * node + 1], genome[3 * node + 2]
        second = sources[b] * wiring.binary[function]
        before = first + node - 1 if node else FIRST_INPUT
        encode(code[node], wiring.ops[function], first + node, sources[a], second, before, gamma)
    output = sources[genome[3 * nodes]]
    scratch.live[output] = 1  # the sweep leaves every node's flag at 0 again
    start = sweep(code, scratch.live, scratch.kept)
    for i in range(start, nodes):
        ins = code[scratch.kept[np.uint64(i)]]
        if ins.op <= PDIV:
            quick_step(ins, file, width, width)
        else:
            step(ins, file, width)
    out = pointer(file, output * width)
    return error_of(out, goal, width), nodes - start, out


@inlined
def _select(
    run: Struct, index: int, rules: Rules, members: Populations, memory: Memory, scratch: Scratch
) -> None:
    """Pick the parents, count their choices, and move the elites to the front."""
    errors, sizes, votes = members.errors[index], members.sizes[index], scratch.votes
    reals, decoded = members.reals[index], members.decoded[index]
    population, genes = reals.shape
    # With thousands of runs none of this is in the cache. It arrives during the tournaments.
    prefetch(pointer(memory.counts[index], 0), memory.counts[index].size)
    for member in range(len(scratch.births)):  # by member for now, since the parents are unknown
        scratch.births[member].parent_error = errors[member]
    for child in range(rules.elites, population):
        parent = tournament(run, pointer(errors, 0), population, rules.tournament, 1.0)
        scratch.parents[child] = parent
        votes[parent] += 1
        prefetch(pointer(reals[child], 0), genes)
        prefetch(pointer(decoded[child], 0), genes)
    for member in range(population):
        if votes[member]:
            counts, weight = pointer(memory.counts[index], 0), float(votes[member])
            for gene in range(genes):
                counts[decoded[member, gene] * genes + gene] += weight
            copy(pointer(scratch.reals[member], 0), pointer(reals[member], 0), genes)
            votes[member] = 0
    memory.totals[index] += population - rules.elites

    for place in range(rules.elites):
        best, least = 0, math.inf
        for member in range(population):  # the newer stand later, and win ties
            best, least = (member, errors[member]) if errors[member] <= least else (best, least)
        if len(scratch.births):
            scratch.births[place].parent, scratch.births[place].operator = best, SURVIVOR
        scratch.parents[place], scratch.spare[place], errors[best] = sizes[best], least, math.nan
        copy(pointer(scratch.reals[population + place], 0), pointer(reals[best], 0), genes)
        copy(pointer(scratch.decoded[place], 0), pointer(decoded[best], 0), genes)
    copy(pointer(reals, 0), pointer(scratch.reals, population * genes), rules.elites * genes)
    copy(pointer(decoded, 0), pointer(scratch.decoded, 0), rules.elites * genes)
    for place in range(rules.elites):
        sizes[place], errors[place] = scratch.parents[place], scratch.spare[place]


@inlined
def _breed(run: Struct, rules: Rules, reals: Array, scratch: Scratch, genes: int) -> None:
    population, crossing = len(reals), False
    for child in range(rules.elites, population):
        second = (child - rules.elites) % 2
        mate = child - 1 if second else min(child + 1, population - 1)
        if not second:
            crossing = uniform(run) < rules.crossover_rate
        share = np.float32(uniform(run) * crossing)
        if len(scratch.births):  # its parent is the one that it is nearer to
            birth = scratch.births[child]
            birth.parent, birth.operator = scratch.parents[mate if share > 0.5 else child], crossing
        one = pointer(scratch.reals, scratch.parents[child] * genes)
        other = pointer(scratch.reals, scratch.parents[mate] * genes)
        out = pointer(reals, child * genes)
        for gene in range(genes):
            out[gene] = (np.float32(1) - share) * one[gene] + share * other[gene]
        _mutate(run, out, genes, rules.mutation_rate)


@inlined
def _set_ladder(index: int, rules: Rules, wiring: Wiring, memory: Memory, scratch: Scratch) -> None:
    rate, total = rules.umda_rate if rules.guided else 0.0, memory.totals[index]
    rungs, choices = scratch.rungs, wiring.choices
    for gene in range(len(rungs)):
        rungs[gene] = 0.0
    for choice in range(len(scratch.ladder)):
        for gene in range(len(rungs)):
            count = memory.counts[index, choice, gene]
            rungs[gene] += probability(count, total, 1.0 / choices[gene], rate)
            scratch.ladder[choice, gene] = rungs[gene] if choice + 1 < choices[gene] else 2.0


@inlined
def _decode(reals: Row, decoded: Row, ladder: Array, passed: Row, genes: int) -> None:
    """A gene's choice is the number of rungs that its real has passed."""
    for gene in range(genes):
        passed[gene] = 0
    for choice in range(len(ladder) - 1):
        rungs = pointer(ladder, choice * genes)
        for gene in range(genes):
            passed[gene] += reals[gene] >= rungs[gene]
    for gene in range(genes):
        decoded[gene] = passed[gene]


@inlined
def _generation(
    run: Struct,
    index: int,
    rules: Rules,
    wiring: Wiring,
    members: Populations,
    memory: Memory,
    goal: Goal,
    scratch: Scratch,
    width: int,
    genes: int,
) -> None:
    reals, decoded = members.reals[index], members.decoded[index]
    errors, sizes = members.errors[index], members.sizes[index]
    population, newborn, before = len(errors), run.evaluations == 0, run.best
    run.improved = run.new_champion = False
    # The first pass scores the population as it stands, and the second breeds the next.
    for breeding in range(0 if run.stale else 1, 2 if rules.breeding and not newborn else 1):
        if breeding and (run.solved or run.evaluations + population - rules.elites > rules.budget):
            break
        first, before = rules.elites if breeding else 0, run.best
        if breeding:
            _select(run, index, rules, members, memory, scratch)
            _breed(run, rules, reals, scratch, genes)
        elif newborn:
            _mutate(run, pointer(reals, 0), population * genes, 1.0)
        if breeding or newborn:
            _set_ladder(index, rules, wiring, memory, scratch)
            for member in range(first, population):
                one, out = pointer(reals, member * genes), pointer(decoded, member * genes)
                _decode(one, out, scratch.ladder, pointer(scratch.passed, 0), genes)
            run.evaluations += population - first
        for member in range(first, population):
            genome = pointer(decoded, member * genes)
            error, size, values = _evaluate(genome, run.gamma, wiring, goal, scratch, width)
            errors[member], sizes[member] = error, size
            if error < run.best or (member == 0 and not breeding):
                run.best, run.best_length, run.new_champion = error, size, True
                run.solved = is_solved(values, goal, error)
                copy(pointer(memory.champions, index * genes), genome, genes)
        run.improved = breeding == 1 and run.best < before - IMPROVEMENT
    run.stale = False
    run.median = median(pointer(errors, 0), population, scratch.spare)
    total = 0
    for size in sizes:
        total += size
    run.mean_length = total / population


@kernel
def evolve(
    queue: Array,
    states: Array,
    active: Array,
    rules: Rules,
    wiring: Wiring,
    members: Populations,
    memory: Memory,
    goal: Goal,
    scratch: Scratch,
) -> None:
    width, genes = scratch.file.shape[1], members.reals.shape[2]
    turn = claim(queue)
    while turn < len(active):
        index = active[turn]
        shared = (states[index], index, rules, wiring, members, memory, goal, scratch)
        if width == PAPER_WIDTH and genes == PAPER_GENES:
            _generation(*shared, PAPER_WIDTH, PAPER_GENES)
        else:
            _generation(*shared, width, genes)
        turn = claim(queue)
