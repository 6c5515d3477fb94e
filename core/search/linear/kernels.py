"""One generation of steady-state linear GP."""

import math

import numpy as np

from mwm.core.arrays import Array, Floats, Row, Struct
from mwm.core.machine.evaluator import Goal, error_of, is_solved
from mwm.core.machine.jit import claim, copy, inlined, kernel, pointer, prefetch, same
from mwm.core.search.linear.breeding import breed, randomise
from mwm.core.search.linear.general import BITS, MASK, Expansion, Templates, run_general
from mwm.core.search.linear.layout import SLOTS, Code, Populations, Rules, Scratch
from mwm.core.search.linear.slots import advance, load
from mwm.core.search.runs import IMPROVEMENT, below, median, ranked
from mwm.core.search.scaling import scale
from mwm.core.search.selection import note_misses, set_epsilons, tournament
from mwm.core.search.umda import probability


@inlined
def _count(genes: Row, length: int, rules: Rules, counts: Floats, tally: Array) -> None:
    fields = counts.shape[1]
    for i in range(length):
        gene = np.int64(genes[i])
        if fields == 1:
            tally[gene] += 1
        else:
            for field in range(fields):
                counts[gene >> BITS * field & MASK, field] += 1.0 / length
    for level in range(rules.levels if fields == 1 else 0):
        for choice in range(rules.set_size):
            counts[choice, 0] += tally[level * rules.set_size + choice] / length
            tally[level * rules.set_size + choice] = 0


@inlined
def _observe(rules: Rules, index: int, runs: Populations, scratch: Scratch) -> None:
    """Each of the fittest programs adds its instruction frequencies to the UMDA."""
    errors = runs.errors[index]
    wanted = rules.umda_selected
    limit = ranked(pointer(errors, 0), len(errors), wanted - 1, scratch.spare)
    ties = wanted
    for error in errors:
        ties -= error < limit
    for member in range(len(errors)):
        if errors[member] > limit or (errors[member] == limit and ties == 0):
            continue
        ties -= errors[member] == limit
        genes, length = pointer(runs.genomes[index, member], 0), runs.lengths[index, member]
        _count(genes, length, rules, runs.counts[index], scratch.tally)
    runs.totals[index] += wanted


@inlined
def _is_clone(child: Row, length: int, genes: Row, their_length: int, reach: int) -> bool:
    """Whether a child has all that matters of another program, so that its error is the same."""
    if reach > their_length:
        return length == their_length and same(child, genes, length)
    ends = pointer(child, length - reach), pointer(genes, their_length - reach)
    return reach <= length and same(ends[0], ends[1], reach)


@inlined
def _begin(
    slot: int,
    genes: Row,
    length: int,
    hard: bool,
    index: int,
    code: Code,
    scratch: Scratch,
    templates: Templates | None,
    expansion: Expansion | None,
) -> int:
    """Gives the program's reach. A general one is run at once, in a kernel of its own."""
    if templates is None:
        return load(slot, genes, length, hard, code, scratch)
    run_general(genes, length, templates, code.table_of_run[index], expansion, scratch.files[slot])  # type: ignore[arg-type]
    scratch.slots[slot].next = scratch.slots[slot].end = 0
    return length + 1


@inlined
def _turns(
    run: Struct,
    index: int,
    breeding: bool,
    rules: Rules,
    runs: Populations,
    code: Code,
    goal: Goal,
    scratch: Scratch,
    templates: Templates | None,
    expansion: Expansion | None,
) -> None:
    """Breed and score a population's worth of offspring, or else score the members as they stand.

    An offspring enters the population at once, with an error of NaN until its slot finishes. A
    tournament that draws one is repeated when it has, so the result is that of one at a time.
    """
    genomes, table = runs.genomes[index], code.tables[code.table_of_run[index]]
    lengths, errors = pointer(runs.lengths[index], 0), pointer(runs.errors[index], 0)
    reaches, slots = pointer(runs.reaches[index], 0), scratch.slots
    population, longest = genomes.shape
    child, misses, width = pointer(scratch.child, 0), runs.misses[index], scratch.files.shape[2]
    if breeding and len(misses):
        set_epsilons(misses, scratch.lexicase)
    hard = rules.hard_at_one and run.gamma == 1.0
    turn, running, waiting, births = 0, 0, False, scratch.births
    while turn < population or running:
        if running == len(scratch.files) or waiting or turn == population:
            slot = advance(table, scratch, running == SLOTS)
            member, out = slots[slot].member, pointer(scratch.files[slot, rules.output], 0)
            if rules.scaling:
                scale(out, out, goal, width)
            if len(misses):
                note_misses(misses, member, out, goal)
            error = errors[member] = error_of(out, goal, width)
            if len(births):
                births[slots[slot].turn].error = error
            if error < run.best or run.best_length == 0:
                run.best, run.best_length, run.new_champion = error, lengths[member], True
                run.solved = is_solved(out, goal, error)
                champion = pointer(runs.champions[index], 0)
                copy(champion, pointer(genomes, member * longest), lengths[member])
            slots[slot].member, running, waiting = -1, running - 1, False
            continue
        member = turn
        if breeding:
            stream = run.stream
            length, parent, operator = breed(
                run, rules, genomes, lengths, errors, misses, code.choices, scratch
            )
            member = tournament(
                run,
                errors,
                lengths,
                population,
                rules.replacement_tournament,
                rules.parsimony,
                -1.0,
            )
            if length == 0 or member < 0:
                run.stream, waiting = stream, True
                continue
            if len(births):
                birth = births[turn]
                birth.member, birth.parent, birth.operator = member, parent, operator
                birth.length, birth.error, birth.parent_error = (
                    length,
                    errors[parent],
                    errors[parent],
                )
                copy(pointer(scratch.offspring, turn * longest), child, length)
            genes = pointer(genomes, parent * longest)
            clone = _is_clone(child, length, genes, lengths[parent], reaches[parent])
            copy(pointer(genomes, member * longest), child, length)
            if clone:
                lengths[member], errors[member] = length, errors[parent]
                reaches[member], turn = reaches[parent], turn + 1
                for point in range(len(misses)):
                    misses[point, member] = misses[point, parent]
                continue
            lengths[member] = length
        slot = 0
        while slots[slot].member >= 0:
            slot += 1
        genes = pointer(genomes, member * longest)
        reaches[member] = _begin(
            slot, genes, lengths[member], hard, index, code, scratch, templates, expansion
        )
        slots[slot].member, slots[slot].turn, errors[member] = member, turn, math.nan
        turn, running = turn + 1, running + 1


@inlined
def _generation(
    run: Struct,
    index: int,
    rules: Rules,
    runs: Populations,
    code: Code,
    goal: Goal,
    scratch: Scratch,
    templates: Templates | None,
    expansion: Expansion | None,
) -> None:
    lengths, ladder = runs.lengths[index], scratch.ladder
    for field, size in enumerate(code.choices):
        rung = 0.0
        for choice in range(size):
            count = runs.counts[index, choice, field]
            rung += probability(count, runs.totals[index], 1.0 / size, rules.umda_rate)
            ladder[field, choice] = rung
    # Other runs have had the cache since the last generation. General genes would not fit in it.
    for member in range(len(lengths) if templates is None else 0):
        prefetch(pointer(runs.genomes[index, member], 0), lengths[member])
    newborn = run.evaluations == 0
    if newborn:
        for member in range(len(lengths)):
            if lengths[member] == 0:  # others are the user's seeds
                lengths[member] = 1 + below(run, rules.initial_length)
                genes = pointer(runs.genomes[index, member], 0)
                randomise(run, genes, lengths[member], rules, False, code.choices, ladder)
    if run.stale:
        run.best_length = 0
    before, run.new_champion = run.best, False
    for breeding in range(0 if run.stale else 1, 2 if rules.breeding and not newborn else 1):
        before = run.best
        _turns(run, index, breeding == 1, rules, runs, code, goal, scratch, templates, expansion)

    run.stale = False
    run.improved = not newborn and run.best < before - IMPROVEMENT
    run.median = median(pointer(runs.errors[index], 0), len(lengths), scratch.spare)
    total = 0
    for length in lengths:
        total += length
    run.mean_length = total / len(lengths)
    if rules.breeding:
        run.evaluations += len(lengths)
        _observe(rules, index, runs, scratch)


@kernel
def evolve(
    queue: Array,
    states: Array,
    rules: Rules,
    runs: Populations,
    code: Code,
    goal: Goal,
    scratch: Scratch,
    templates: Templates | None,
    expansion: Expansion | None,
) -> None:
    index = claim(queue)
    while index < len(states):
        _generation(states[index], index, rules, runs, code, goal, scratch, templates, expansion)
        index = claim(queue)
