"""One generation of Cartesian GP."""

import math

import numpy as np

from mwm.core.arrays import Array, Row, Struct
from mwm.core.machine.evaluator import Goal, error_of, is_solved, quick_step, step
from mwm.core.machine.instructions import FIRST_INPUT, SPARE, encode, set_address
from mwm.core.machine.jit import claim, copy, highest_bit, inlined, kernel, pointer, prefetch
from mwm.core.machine.operators import PDIV
from mwm.core.search.cartesian.decoding import complete, count, decode, set_ladder
from mwm.core.search.cartesian.layout import Memory, Populations, Rules, Scratch, Wiring
from mwm.core.search.results import SURVIVOR
from mwm.core.search.runs import HALF, IMPROVEMENT, STRIDE, median, scramble, uniform
from mwm.core.search.scaling import scale
from mwm.core.search.selection import fitness, lexicase, note_misses, set_epsilons, tournament

# The paper's 50 points and 31 genes, padded. The loop is compiled a second time for just these.
PAPER_WIDTH, PAPER_GENES = 56, 32
_BIT = np.uint64(1)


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
def _source(choice: int, node: int, wiring: Wiring) -> int:
    skipped = max(node - wiring.levels_back, 0) if choice >= wiring.given else 0
    return wiring.sources[choice + skipped]  # type: ignore[no-any-return]


@inlined
def _want(register: int, place: int, word: np.uint64, wanted: Row, lazy: bool) -> np.uint64:
    """Set a register's bit: in the word at hand, which is that of `place`, or in an earlier one."""
    bit = _BIT << np.uint64(register & 63)
    if lazy and register >> 6 != place:
        wanted[register >> 6] |= bit
        return word
    return word | bit


@inlined
def _evaluate(
    reals: Row,
    genome: Row,
    gamma: float,
    index: int,
    wiring: Wiring,
    memory: Memory,
    scratch: Scratch,
    width: int,
    lazy: bool,
) -> tuple[int, Row]:
    """A member's number of active nodes, and its outputs. It never looks at an inactive node."""
    code, file, wanted = scratch.code, pointer(scratch.file, 0), pointer(scratch.wanted, 0)
    nodes, size = len(code), 0
    first = len(scratch.file) - nodes
    if lazy:
        complete(reals, genome, 3 * nodes, 3 * nodes + 1, index, wiring, memory)
    output = wiring.sources[genome[3 * nodes]] + 0
    top = output >> 6 if lazy else 0
    word = _want(output, top, np.uint64(0), wanted, lazy)
    for place in range(top, (first >> 6) - 1 if lazy else -1, -1):
        if lazy:
            word, wanted[place] = word | wanted[place], 0
        while word >> np.uint64(max(first - 64 * place, 0)):
            bit = highest_bit(word)
            word, node = word ^ _BIT << np.uint64(bit), 64 * place + bit - first
            if lazy:
                complete(reals, genome, 3 * node, 3 * node + 3, index, wiring, memory)
            function, ins = genome[3 * node], code[size]
            a = _source(genome[3 * node + 1], node, wiring)
            b = _source(genome[3 * node + 2], node, wiring) * wiring.binary[function]
            before = first + node - 1 if node else FIRST_INPUT
            encode(ins, wiring.ops[function], first + node, a, b, before, gamma)
            set_address(ins, wiring.addresses[function])
            word = _want(ins.a, place, word, wanted, lazy)
            word = _want(ins.b, place, word, wanted, lazy)
            word, size = _want(ins.old, place, word, wanted, lazy), size + 1
        word = np.uint64(0)
    for i in range(size - 1, -1, -1):
        ins = code[np.uint64(i)]
        if ins.op <= PDIV:
            quick_step(ins, file, width, width)
        else:
            step(ins, file, width)
    return size, pointer(file, output * width)


@inlined
def _fittest(errors: Row, sizes: Row, population: int, parsimony: float) -> int:
    """The newer stand later, and win ties. That is neutral drift."""
    best, least = 0, math.inf
    for member in range(population):
        own = fitness(errors, sizes, member, parsimony)
        best, least = (member, own) if own <= least else (best, least)
    return best


@inlined
def _select(
    run: Struct,
    index: int,
    births: Array,
    rules: Rules,
    wiring: Wiring,
    members: Populations,
    memory: Memory,
    scratch: Scratch,
    genes: int,
    lazy: bool,
) -> None:
    """Pick the parents, count their choices, and move the elites to the front."""
    errors, sizes = pointer(members.errors[index], 0), pointer(members.sizes[index], 0)
    reals, decoded = pointer(members.reals[index], 0), pointer(members.decoded[index], 0)
    population, votes, misses = members.errors.shape[1], scratch.votes, memory.misses[index]
    # With thousands of runs none of this is in the cache. It arrives during the tournaments.
    prefetch(pointer(memory.counts[index], 0), memory.counts[index].size)
    for member in range(len(births)):  # by member for now, since the parents are unknown
        births[member].parent_error = errors[member]
    if len(misses):
        set_epsilons(misses, scratch.lexicase)
    parent = 0 if rules.tournament else _fittest(errors, sizes, population, rules.parsimony)
    for child in range(rules.elites, population):
        if len(misses):
            parent = lexicase(run, misses, sizes, rules.parsimony, scratch.lexicase)
        elif rules.tournament:
            parent = tournament(
                run, errors, sizes, population, rules.tournament, rules.parsimony, 1.0
            )
        scratch.parents[child] = parent
        votes[parent] += 1
        if not lazy:
            prefetch(pointer(reals, child * genes), genes)
            prefetch(pointer(decoded, child * genes), genes)
    for place in range(rules.elites):
        best = _fittest(errors, sizes, population, rules.parsimony)
        own, choices = pointer(reals, best * genes), pointer(decoded, best * genes)
        if lazy:
            complete(own, choices, 0, genes, index, wiring, memory)
        if len(births):
            births[place].parent, births[place].operator = best, SURVIVOR
        scratch.parents[place], scratch.spare[place], errors[best] = (
            sizes[best],
            errors[best],
            math.nan,
        )
        copy(pointer(scratch.reals, (population + place) * genes), own, genes)
        copy(pointer(scratch.decoded, place * genes), choices, genes)
    for member in range(population if lazy else 0):  # before any count has moved
        if votes[member]:
            own, choices = pointer(reals, member * genes), pointer(decoded, member * genes)
            complete(own, choices, 0, genes, index, wiring, memory)
    for member in range(population):
        if votes[member]:
            count(pointer(decoded, member * genes), votes[member], genes, index, wiring, memory)
            copy(pointer(scratch.reals, member * genes), pointer(reals, member * genes), genes)
            votes[member] = 0
    memory.totals[index] += population - rules.elites
    copy(reals, pointer(scratch.reals, population * genes), rules.elites * genes)
    copy(decoded, pointer(scratch.decoded, 0), rules.elites * genes)
    for place in range(rules.elites):
        sizes[place], errors[place] = scratch.parents[place], scratch.spare[place]


@inlined
def _breed(
    run: Struct, births: Array, rules: Rules, reals: Array, scratch: Scratch, genes: int
) -> None:
    population, crossing = len(reals), False
    for child in range(rules.elites, population):
        second = (child - rules.elites) % 2
        mate = child - 1 if second else min(child + 1, population - 1)
        if not second:
            crossing = uniform(run) < rules.crossover_rate
        share = np.float32(uniform(run) * crossing)
        if len(births):  # its parent is the one that it is nearer to
            births[child].parent = scratch.parents[mate if share > 0.5 else child]
            births[child].operator = crossing
        one = pointer(scratch.reals, scratch.parents[child] * genes)
        other = pointer(scratch.reals, scratch.parents[mate] * genes)
        out = pointer(reals, child * genes)
        for gene in range(genes):
            out[gene] = (np.float32(1) - share) * one[gene] + share * other[gene]
        _mutate(run, out, genes, rules.mutation_rate)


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
    lazy: bool,
) -> None:
    reals, decoded, misses = members.reals[index], members.decoded[index], memory.misses[index]
    errors, sizes = members.errors[index], members.sizes[index]
    population, newborn, before = len(errors), run.evaluations == 0, run.best
    affordable = run.evaluations + rules.rounds * (population - rules.elites) <= rules.budget
    run.improved = run.new_champion = False
    # Round 0 scores the population as it stands, and each other breeds the next.
    for turn in range(
        0 if run.stale else 1, 1 + (rules.rounds if affordable and not newborn else 0)
    ):
        if turn and run.solved:
            break
        first, before = rules.elites if turn else 0, run.best if turn <= 1 else before
        births = scratch.births[max(turn - 1, 0) * population : turn * population]
        if turn:
            _select(run, index, births, rules, wiring, members, memory, scratch, genes, lazy)
            _breed(run, births, rules, reals, scratch, genes)
        elif newborn:
            _mutate(run, pointer(reals, 0), population * genes, 1.0)
        if turn or newborn:
            memory.rates[index] = rules.rate
            if not lazy:
                set_ladder(index, wiring, memory, scratch)
            for member in range(first, population):
                one, out = pointer(reals, member * genes), pointer(decoded, member * genes)
                decode(one, out, scratch.ladder, pointer(scratch.passed, 0), genes)
            run.evaluations += population - first
        # The elites have moved, so lexicase selection needs their misses again.
        for member in range(0 if len(misses) else first, population):
            own, genome = pointer(reals, member * genes), pointer(decoded, member * genes)
            size, values = _evaluate(
                own, genome, run.gamma, index, wiring, memory, scratch, width, lazy
            )
            if rules.scaling:
                scale(pointer(scratch.file, SPARE * width), values, goal, width)
                values = pointer(scratch.file, SPARE * width)
            if len(misses):
                note_misses(misses, member, values, goal)
            errors[member], sizes[member] = (error := error_of(values, goal, width)), size
            champion = error < run.best or (member == 0 and not turn)
            if lazy and (champion or len(scratch.births)):
                complete(own, genome, 0, genes, index, wiring, memory)
            if champion:
                run.best, run.best_length, run.new_champion = error, size, True
                run.solved = is_solved(values, goal, error)
                copy(pointer(memory.champions, index * genes), genome, genes)
        for member in range(len(births)):
            births[member].member, births[member].error = member, errors[member]
            place = ((turn - 1) * population + member) * genes
            copy(pointer(scratch.offspring, place), pointer(decoded, member * genes), genes)
        run.improved = turn > 0 and run.best < before - IMPROVEMENT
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
    width, genes, lazy = scratch.file.shape[1], members.reals.shape[2], not len(scratch.ladder)
    turn = claim(queue)
    while turn < len(active):
        index = active[turn]
        shared = (states[index], index, rules, wiring, members, memory, goal, scratch)
        if width == PAPER_WIDTH and genes == PAPER_GENES and not lazy:
            _generation(*shared, PAPER_WIDTH, PAPER_GENES, False)
        else:
            _generation(*shared, width, genes, lazy)
        turn = claim(queue)
