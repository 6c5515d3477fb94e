"""One generation of steady-state linear GP. `evolve`, at the end, is the way in.

In a steady state, each offspring at once replaces the loser of a tournament, and can be a parent of
the next. A generation has as many such turns as the population has members.

For speed, several offspring are run side by side in slots (see `slots.py`). An offspring enters the
population before it has been scored, with an error of NaN. If a tournament draws such a member, the
random stream is wound back, and the turn is taken again once a slot has finished. The history is
therefore exactly that of scoring one offspring at a time.

A slot is room for one running program. A run is stale if γ or the target has changed since its
members were scored. A member's reach is how many of its last genes can affect its output, and is
above its length if the registers' starting values can too. Its misses are its errors at each point,
which are kept only for lexicase selection. Births are noted only if the run is being observed.

`templates` and `expansion` serve the general instruction set, and are None for the paper's sets.
Numba compiles the two cases apart, so a test for None costs nothing.
"""

import math

from mwm.core.arrays import Array, Row, Struct
from mwm.core.machine.evaluator import Goal, error_of, is_solved
from mwm.core.machine.jit import claim, copy, inlined, kernel, pointer, prefetch, same
from mwm.core.search.integers import widen
from mwm.core.search.linear.breeding import Offspring, breed
from mwm.core.search.linear.distribution import count_fittest, draw_genes, set_ladder
from mwm.core.search.linear.general_kernels import Expansion, Templates, run_general
from mwm.core.search.linear.layout import (
    FREE,
    SLOTS,
    Code,
    Population,
    Populations,
    Rules,
    Sampler,
    Scratch,
    genes_of,
    population_of,
)
from mwm.core.search.linear.slots import load_slot, run_until_one_ends
from mwm.core.search.progress import IMPROVEMENT, report_population
from mwm.core.search.random_streams import draw_below
from mwm.core.search.scaling import scale
from mwm.core.search.selection import (
    PICK_WORST,
    UNDECIDED,
    note_misses,
    set_epsilons,
    tournament,
)

# A generation has up to two passes. The first scores the members as they stand, if the population
# is new or its errors are stale. The second breeds.
_SCORING_PASS, _BREEDING_PASS = range(2)


@inlined
def _create_members(run: Struct, rules: Rules, population: Population, sampler: Sampler) -> None:
    """Give a new population random programs. Members that have a length are the user's seeds."""
    guided = False
    for member in range(population.size):
        if population.lengths[member] == 0:
            length = 1 + draw_below(run, rules.initial_length)
            population.lengths[member] = length
            draw_genes(run, genes_of(population, member), length, rules, guided, sampler)


@inlined
def _note_birth(birth: Struct, member: int, offspring: Offspring, parent_error: float) -> None:
    """Fill in a BIRTH. Its error stays the parent's unless the offspring is scored later."""
    birth.member = member
    birth.parent = offspring.parent
    birth.operator = offspring.operator
    birth.length = offspring.length
    birth.error = parent_error
    birth.parent_error = parent_error


@inlined
def _is_clone(child: Row, offspring: Offspring, population: Population) -> bool:
    """Tell whether an offspring has all the genes that its parent's output depends on."""
    parent_genes = genes_of(population, offspring.parent)
    parent_length = population.lengths[offspring.parent]
    reach = population.reaches[offspring.parent]
    if reach > parent_length:  # Even the registers' starting values matter, so all genes do.
        if offspring.length != parent_length:
            return False
        return bool(same(child, parent_genes, offspring.length))
    if offspring.length < reach:
        return False
    child_tail = pointer(child, offspring.length - reach)
    parent_tail = pointer(parent_genes, parent_length - reach)
    return bool(same(child_tail, parent_tail, reach))


@inlined
def _inherit_score(population: Population, member: int, parent: int) -> None:
    """Give a clone its parent's results, which saves running it."""
    population.errors[member] = population.errors[parent]
    population.reaches[member] = population.reaches[parent]
    for point in range(len(population.misses)):
        population.misses[point, member] = population.misses[point, parent]


@inlined
def _score(
    run: Struct, population: Population, member: int, outputs: Row, goal: Goal, width: int
) -> float:
    """Store and return the error of a member's outputs. Make it the champion if it is the best."""
    if len(population.misses):
        note_misses(population.misses, member, outputs, goal)
    error = error_of(outputs, goal, width)
    population.errors[member] = error
    has_no_champion = run.best_length == 0
    if error < run.best or has_no_champion:
        run.best = error
        run.best_length = population.lengths[member]
        run.new_champion = True
        run.solved = is_solved(outputs, goal, error)
        copy(population.champion, genes_of(population, member), population.lengths[member])
    return error


@inlined
def _take_turns(
    run: Struct,
    breeding: bool,
    rules: Rules,
    population: Population,
    code: Code,
    gamma_index: int,
    goal: Goal,
    scratch: Scratch,
    templates: Templates | None,
    expansion: Expansion | None,
) -> None:
    """Take a turn for each member: breed and score an offspring, or just score that member."""
    slots = scratch.slots
    usable_slots, _registers, width = slots.files.shape
    gene_table = pointer(code.gene_tables[gamma_index], 0)
    child = pointer(scratch.child, 0)
    is_observed = len(scratch.births) > 0
    is_hard = rules.hard_at_one and run.gamma == 1.0
    if breeding and len(population.misses):
        set_epsilons(population.misses, scratch.lexicase)

    turn = 0
    busy_slots = 0
    awaiting_score = False
    while turn < population.size or busy_slots:
        # If no other program can be started, finish one and free its slot.
        if busy_slots == usable_slots or awaiting_score or turn == population.size:
            slot = run_until_one_ends(gene_table, slots, busy_slots == SLOTS)
            state = slots.states[slot]
            outputs = pointer(slots.files[slot, rules.output_register], 0)
            if rules.linear_scaling:
                scale(outputs, outputs, goal, width)
            error = _score(run, population, state.member, outputs, goal, width)
            if is_observed:
                scratch.births[state.turn].error = error
            state.member = FREE
            busy_slots -= 1
            awaiting_score = False
            continue

        # Find the member whose turn it is. When breeding, that is the one an offspring replaces.
        member = turn
        if breeding:
            stream_before = run.stream
            offspring = breed(run, child, rules, population, scratch.sampler, scratch.lexicase)
            member = tournament(
                run,
                population.errors,
                population.lengths,
                population.size,
                rules.replacement_tournament,
                rules.parsimony,
                PICK_WORST,
            )
            if offspring.parent == UNDECIDED or member == UNDECIDED:
                run.stream = stream_before
                awaiting_score = True
                continue
            if is_observed:
                parent_error = population.errors[offspring.parent]
                _note_birth(scratch.births[turn], member, offspring, parent_error)
                copy(pointer(scratch.birth_genomes[turn], 0), child, offspring.length)
            is_clone = _is_clone(child, offspring, population)  # The parent may be replaced next.
            copy(genes_of(population, member), child, offspring.length)
            population.lengths[member] = offspring.length
            if is_clone:
                _inherit_score(population, member, offspring.parent)
                turn += 1
                continue

        # Start that member's program in a free slot.
        slot = 0
        while slots.states[slot].member != FREE:
            slot += 1
        state = slots.states[slot]
        genes = genes_of(population, member)
        length = widen(population.lengths[member])
        if templates is None:
            population.reaches[member] = load_slot(slots, slot, genes, length, is_hard, code)
        else:  # A general program is run at once, and leaves its slot nothing more to do.
            run_general(genes, length, templates, gamma_index, expansion, slots.files[slot])  # type: ignore[arg-type]
            state.next = 0
            state.end = 0
            population.reaches[member] = length + 1  # Any of its genes may matter.
        state.member = member
        state.turn = turn
        population.errors[member] = math.nan
        turn += 1
        busy_slots += 1


@kernel
def evolve(
    queue: Array,
    runs: Array,
    rules: Rules,
    populations: Populations,
    code: Code,
    goal: Goal,
    scratch: Scratch,
    templates: Templates | None,
    expansion: Expansion | None,
) -> None:
    """Take runs through one generation, until the counter `queue` has handed out all of them."""
    while True:
        run_index = claim(queue)
        if run_index >= len(runs):
            return
        run = runs[run_index]
        population = population_of(populations, run_index)
        counts = populations.counts[run_index]
        gamma_index = code.gamma_of_run[run_index]
        is_new = run.evaluations == 0

        # Mutation may draw from the UMDA, so prepare this run's cumulative probabilities.
        set_ladder(scratch.sampler, counts, populations.totals[run_index], rules.umda_rate)
        # Other runs have had the cache since the last generation. General genes would not fit it.
        if templates is None:
            for member in range(population.size):
                prefetch(genes_of(population, member), population.lengths[member])
        if is_new:
            _create_members(run, rules, population, scratch.sampler)
        if run.stale:
            run.best_length = 0  # The champion's error is stale too, so the run has none.
        run.new_champion = False

        # A loop takes the passes, because two calls would inline `_take_turns` twice.
        first_pass = _SCORING_PASS if run.stale else _BREEDING_PASS
        last_pass = _BREEDING_PASS if rules.breeding and not is_new else _SCORING_PASS
        best_before = run.best
        for this_pass in range(first_pass, last_pass + 1):
            best_before = run.best  # An improvement is measured from the newly scored errors.
            breeding = this_pass == _BREEDING_PASS
            _take_turns(
                run,
                breeding,
                rules,
                population,
                code,
                gamma_index,
                goal,
                scratch,
                templates,
                expansion,
            )

        run.stale = False
        run.improved = not is_new and run.best < best_before - IMPROVEMENT
        report_population(
            run, population.errors, population.lengths, population.size, scratch.spare
        )
        if rules.breeding:
            run.evaluations += population.size
            count_fittest(population, rules, counts, scratch.tally, scratch.spare)
            populations.totals[run_index] += rules.umda_selected
