"""The two ways in which linear and Cartesian GP select members of a population.

A tournament draws a few members at random, and takes the fittest. ε-lexicase selection looks at
the training points one at a time, in a random order, and keeps only the members that do nearly best
at each. For that it needs every member's miss at every point: the distance from output to target.

`parsimony` is the penalty for each instruction of a program. `run` is the run's row of figures,
which also holds its random stream. A `Row` is a pointer to an array of numbers. Only kernels call
the functions marked `@helper` or `@inlined`, and the latter are copied into their callers.
"""

import math
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats, Row, Struct, aligned
from mwm.core.machine.evaluator import Goal
from mwm.core.machine.jit import helper, inlined, pointer
from mwm.core.problems.problem import Problem
from mwm.core.search.evolution import EvolutionSettings
from mwm.core.search.random_streams import draw_below
from mwm.core.search.ranks import median

# A tournament multiplies each fitness by one of these signs, and the least product wins.
PICK_BEST = 1.0
PICK_WORST = -1.0
# A tournament gives this in place of a member if it has drawn one that is still being scored.
UNDECIDED = -1
# Lexicase selection looks at no more points than this for one parent.
MOST_LEXICASE_POINTS = 128


@inlined
def fitness(errors: Row, lengths: Row, member: int, parsimony: float) -> float:
    """Return a member's error plus the penalty for its length. Lower is fitter."""
    error: float = errors[member]
    if parsimony:
        error += parsimony * lengths[member]
    return error


@inlined
def tournament(
    run: Struct, errors: Row, lengths: Row, members: int, draws: int, parsimony: float, sign: float
) -> int:
    """Draw members with replacement, and return the best or the worst, as `sign` says.

    The first drawn wins a tie. Linear GP scores several offspring of a run together, and one that
    still waits for that has an error of NaN. Drawing it makes the result UNDECIDED, and the caller
    must then finish the scoring and draw again.
    """
    winner = draw_below(run, members)
    fitness_sum = fitness(errors, lengths, winner, parsimony)  # kept only to notice a NaN
    winning_score = sign * fitness_sum
    for _ in range(draws - 1):
        entrant = draw_below(run, members)
        entrant_fitness = fitness(errors, lengths, entrant, parsimony)
        entrant_score = sign * entrant_fitness
        # These compile to conditional moves. A branch would often be mispredicted.
        entrant_wins = entrant_score < winning_score
        winner = entrant if entrant_wins else winner
        winning_score = entrant_score if entrant_wins else winning_score
        fitness_sum += entrant_fitness
    # One NaN makes the sum NaN, so a single test covers all the draws.
    return UNDECIDED if math.isnan(fitness_sum) else winner


class LexicaseScratch(NamedTuple):
    """This is one thread's working memory for lexicase selection. Tournaments leave it empty."""

    epsilons: Floats  # how far from the least miss a member may be, at each point
    point_order: Array  # a permutation of the points, which each selection shuffles further
    pool: Array  # the members that are still in the running
    member_values: Floats  # a number for each member: its deviation, or its length
    spare: Floats  # for taking medians


def lexicase_points(settings: EvolutionSettings, problem: Problem) -> int:
    """Return at how many points each member's miss must be kept, which is 0 under tournaments."""
    return problem.row_count if settings.selection == "lexicase" else 0


def lexicase_scratch(points: int, population: int) -> LexicaseScratch:
    """Allocate the working memory for lexicase selection. With 0 `points` it is empty."""
    members = population if points else 0
    return LexicaseScratch(
        epsilons=aligned((points,)),
        point_order=aligned((points,), np.int64),
        pool=aligned((members,), np.int64),
        member_values=aligned((members,)),
        spare=aligned((members,)),
    )


@helper
def note_misses(misses: Floats, member: int, outputs: Row, goal: Goal) -> None:
    """Fill in a member's column of `misses[point, member]`. NaN counts as an infinite miss."""
    for point in range(len(misses)):
        miss = abs(outputs[point] - goal.targets[point])
        misses[point, member] = math.inf if math.isnan(miss) else miss


@helper
def set_epsilons(misses: Floats, scratch: LexicaseScratch) -> None:
    """Prepare a generation's selections: reset the order of the points, and set each point's ε.

    A point's ε is the median absolute deviation of the population's misses there. It is 0 if the
    median miss is infinite.
    """
    points, members = misses.shape
    deviations = pointer(scratch.member_values, 0)
    for point in range(points):
        median_miss = median(pointer(misses, point * members), members, scratch.spare)
        scratch.point_order[point] = point
        scratch.epsilons[point] = 0.0
        if median_miss < math.inf:
            for member in range(members):
                deviations[member] = abs(misses[point, member] - median_miss)
            scratch.epsilons[point] = median(deviations, members, scratch.spare)


@helper
def _narrow_pool(pool: Row, pool_size: int, values: Row, epsilon: float) -> int:
    """Keep the members whose value is within ε of the pool's least, and return their number."""
    least = math.inf
    for i in range(pool_size):
        least = min(least, values[pool[i]])
    # The comparisons are as unpredictable as coin tosses, so this loop has no branch. It writes
    # every member to the next free place, and moves on from there only if the member stays.
    kept = 0
    for i in range(pool_size):
        member = pool[i]
        pool[kept] = member
        kept += values[member] <= least + epsilon
    return kept


@helper
def lexicase(
    run: Struct, misses: Floats, lengths: Row, parsimony: float, scratch: LexicaseScratch
) -> int:
    """Return a member by ε-lexicase selection. `set_epsilons` must have been called."""
    points, members = misses.shape
    order = scratch.point_order
    pool = pointer(scratch.pool, 0)
    for member in range(members):
        pool[member] = member
    pool_size = members

    for turn in range(min(points, MOST_LEXICASE_POINTS)):
        if pool_size == 1:
            break
        # One step of a Fisher-Yates shuffle draws a point that has not had its turn.
        place = turn + draw_below(run, points - turn)
        order[turn], order[place] = order[place], order[turn]
        point = order[turn]
        misses_at_point = pointer(misses, point * members)
        pool_size = _narrow_pool(pool, pool_size, misses_at_point, scratch.epsilons[point])

    if parsimony:  # Of the members that are left, only the shortest stay.
        for i in range(pool_size):
            scratch.member_values[pool[i]] = lengths[pool[i]]
        pool_size = _narrow_pool(pool, pool_size, pointer(scratch.member_values, 0), 0.0)
    winner: int = pool[draw_below(run, pool_size)]
    return winner
