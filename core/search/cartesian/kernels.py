"""One generation of Cartesian GP. `evolve`, at the end, is the way in.

A round selects parents, breeds the whole next population, decodes it and scores it. A generation is
usually one round. It can be several, since a round of a (1+λ) strategy is too little to report on.

The elites are the fittest few members, which survive a round. A member's genes are held as `reals`,
which are bred, and as the choices that those are `decoded` to. Its misses are its errors at each
point, which are kept only for lexicase selection. A run is stale if γ or the target has changed
since its members were scored. Births are noted only if the run is being observed.

A real stands for a choice by the UMDA's `distributions`, which are its `counts` of how often
parents made each choice. For a small genome these become a *ladder*, whose *rungs* are the reals at
which one choice ends and the next begins. A large genome has no rungs, and is decoded *lazily*.

Three arguments are handed down so that they can be constants in the compiled code: `width`, the
padded number of points; `genes`, the padded length of a genome; and `lazy`, which says whether
genes are decoded only when they are needed (see `decoding.py`).
"""

import numpy as np

from mwm.core.arrays import Array, Struct
from mwm.core.machine.evaluator import Goal, error_of, is_solved, quick_step, step
from mwm.core.machine.instructions import SPARE
from mwm.core.machine.jit import claim, copy, inlined, kernel, pointer, prefetch
from mwm.core.machine.operators import PDIV
from mwm.core.search.cartesian.active_nodes import encode_active_nodes
from mwm.core.search.cartesian.breeding import (
    breed_offspring,
    mutate,
    put_elites_first,
    select_parents,
    set_elites_aside,
    set_parents_aside,
)
from mwm.core.search.cartesian.decoding import decode_lazily, decode_offspring, set_ladder
from mwm.core.search.cartesian.layout import (
    Distributions,
    Machine,
    Population,
    Populations,
    Rules,
    Scratch,
    decoded_of,
    population_of,
    reals_of,
)
from mwm.core.search.cartesian.wiring import Wiring
from mwm.core.search.progress import IMPROVEMENT, report_population
from mwm.core.search.scaling import scale
from mwm.core.search.selection import note_misses

# These are the 50 points and 31 genes of Clegg's paper, padded. A generation is compiled a second
# time for just these sizes.
PAPER_WIDTH = 56
PAPER_GENES = 32
# This round breeds nothing. It scores the population as it stands, if that is new or stale.
_SCORING_ROUND = 0


@inlined
def _score_members(
    run: Struct,
    run_index: int,
    breeding: bool,
    rules: Rules,
    population: Population,
    wiring: Wiring,
    distributions: Distributions,
    goal: Goal,
    machine: Machine,
    is_observed: bool,
    width: int,
    lazy: bool,
) -> None:
    """Run the members that need it, store their errors and sizes, and update the champion."""
    genes = population.genes
    code = machine.code
    file = pointer(machine.file, 0)  # the registers, each a row of `width` numbers
    wanted = pointer(machine.wanted, 0)  # marks the nodes whose values the output needs
    first_node = len(machine.file) - len(code)  # The nodes have the last registers.
    uses_lexicase = len(population.misses) > 0
    # The elites keep their errors. But they have moved, so lexicase needs their misses again.
    first_member = rules.elites if breeding and not uses_lexicase else 0

    for member in range(first_member, population.size):
        reals = reals_of(population, member)
        decoded = decoded_of(population, member)
        active = encode_active_nodes(
            code,
            wanted,
            reals,
            decoded,
            run.gamma,
            first_node,
            wiring,
            distributions,
            run_index,
            lazy,
        )
        for i in range(active.size - 1, -1, -1):  # The code was written from the output backwards.
            instruction = code[np.uint64(i)]  # An unsigned index needs no check for a negative one.
            if instruction.op <= PDIV:  # `quick_step` takes only the first few operators.
                quick_step(instruction, file, width, width)  # The width is also the stride.
            else:
                step(instruction, file, width)

        outputs = pointer(file, active.output * width)
        if rules.linear_scaling:  # The output may be an input, which must not be overwritten.
            scaled_outputs = pointer(file, SPARE * width)
            scale(scaled_outputs, outputs, goal, width)
            outputs = scaled_outputs
        if uses_lexicase:
            note_misses(population.misses, member, outputs, goal)
        error = error_of(outputs, goal, width)
        population.errors[member] = error
        population.sizes[member] = active.size

        # In a scoring round any earlier champion is stale, so the first member replaces it.
        is_champion = error < run.best or (member == 0 and not breeding)
        if lazy and (is_champion or is_observed):  # Its whole genome will be read.
            decode_lazily(reals, decoded, 0, genes, wiring, distributions, run_index)
        if is_champion:
            run.best = error
            run.best_length = active.size
            run.new_champion = True
            run.solved = is_solved(outputs, goal, error)
            copy(population.champion, decoded, genes)


@inlined
def _advance_run(
    run: Struct,
    run_index: int,
    rules: Rules,
    populations: Populations,
    wiring: Wiring,
    distributions: Distributions,
    goal: Goal,
    scratch: Scratch,
    width: int,
    genes: int,
    lazy: bool,
) -> None:
    """Take one run through the rounds of a generation, and fill in its figures."""
    population = population_of(populations, run_index, genes)
    parents = scratch.parents
    elites = scratch.elites
    is_observed = len(scratch.births) > 0
    is_new = run.evaluations == 0
    cost = rules.rounds * (population.size - rules.elites)
    can_breed = not is_new and run.evaluations + cost <= rules.budget
    first_round = _SCORING_ROUND if run.stale else 1
    last_round = rules.rounds if can_breed else _SCORING_ROUND
    best_before = run.best
    run.improved = False
    run.new_champion = False

    for this_round in range(first_round, last_round + 1):
        breeding = this_round != _SCORING_ROUND
        if breeding and run.solved:
            break
        if this_round <= 1:  # An improvement is measured from the start of the first breeding.
            best_before = run.best
        # This slice is empty in a scoring round, and if the run is not observed.
        first_birth = max(this_round - 1, 0) * population.size
        births = scratch.births[first_birth : this_round * population.size]

        if breeding:
            # With thousands of runs the counts are not in the cache. They arrive during selection.
            counts = distributions.counts[run_index]
            prefetch(pointer(counts, 0), counts.size)
            # The parents are not known yet, so each birth gets the error of the member that it
            # replaces. `CartesianSearch.births` later looks up the parent's error among those.
            for member in range(len(births)):
                births[member].parent_error = population.errors[member]
            select_parents(run, rules, population, parents, scratch.lexicase, lazy)
            set_elites_aside(
                rules, population, elites, births, wiring, distributions, run_index, lazy
            )
            set_parents_aside(rules, population, parents, wiring, distributions, run_index, lazy)
            put_elites_first(population, elites, rules.elites)
            breed_offspring(run, rules, population, parents, births)
        elif is_new:  # Mutating every gene of every member makes a random population.
            mutate(run, population.reals, population.size * genes, 1.0)

        if breeding or is_new:
            first_offspring = rules.elites if breeding else 0
            distributions.rates[run_index] = rules.umda_rate
            if not lazy:
                set_ladder(scratch.ladder, wiring, distributions, run_index)
            for member in range(first_offspring, population.size):
                reals = reals_of(population, member)
                decode_offspring(reals, decoded_of(population, member), genes, scratch.ladder)
            run.evaluations += population.size - first_offspring

        _score_members(
            run,
            run_index,
            breeding,
            rules,
            population,
            wiring,
            distributions,
            goal,
            scratch.machine,
            is_observed,
            width,
            lazy,
        )
        for member in range(len(births)):
            births[member].member = member
            births[member].error = population.errors[member]
            birth_genome = pointer(scratch.birth_genomes, (first_birth + member) * genes)
            copy(birth_genome, decoded_of(population, member), genes)
        run.improved = breeding and run.best < best_before - IMPROVEMENT

    run.stale = False
    report_population(run, population.errors, population.sizes, population.size, scratch.spare)


@kernel
def evolve(
    queue: Array,
    runs: Array,
    due_runs: Array,
    rules: Rules,
    populations: Populations,
    wiring: Wiring,
    distributions: Distributions,
    goal: Goal,
    scratch: Scratch,
) -> None:
    """Take runs through one generation, until the counter `queue` has handed out all `due_runs`."""
    _registers, width = scratch.machine.file.shape
    _runs, _members, genes = populations.reals.shape
    lazy = len(scratch.ladder.rungs) == 0
    has_paper_sizes = width == PAPER_WIDTH and genes == PAPER_GENES and not lazy
    while True:
        ticket = claim(queue)
        if ticket >= len(due_runs):
            return
        run_index = due_runs[ticket]
        run = runs[run_index]
        arguments = (run, run_index, rules, populations, wiring, distributions, goal, scratch)
        if has_paper_sizes:
            _advance_run(*arguments, PAPER_WIDTH, PAPER_GENES, False)
        else:
            _advance_run(*arguments, width, genes, lazy)
