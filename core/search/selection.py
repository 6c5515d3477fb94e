"""How linear and Cartesian GP choose parents."""

import math
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats, Row, Struct, aligned
from mwm.core.machine.evaluator import Goal
from mwm.core.machine.jit import helper, inlined, pointer
from mwm.core.problems.problem import Problem
from mwm.core.search.evolution import EvolutionSettings
from mwm.core.search.runs import below, median

# Lexicase selection looks at no more points than this for one parent.
DEEPEST = 128


class Lexicase(NamedTuple):
    """One thread's working memory. It is empty under tournaments."""

    epsilons: Floats
    order: Array
    pool: Array
    deviations: Floats
    spare: Floats


def points_for(settings: EvolutionSettings, problem: Problem) -> int:
    """At how many points each member's miss has to be kept."""
    return len(problem.targets) if settings.selection == "lexicase" else 0


def lexicase_room(points: int, population: int) -> Lexicase:
    members = population if points else 0
    places = aligned((points,), np.int64), aligned((members,), np.int64)
    return Lexicase(aligned((points,)), *places, aligned((members,)), aligned((members,)))


@inlined
def fitness(errors: Row, lengths: Row, member: int, parsimony: float) -> float:
    error: float = errors[member]
    return error + parsimony * lengths[member] if parsimony else error


@inlined
def tournament(
    run: Struct,
    errors: Row,
    lengths: Row,
    population: int,
    size: int,
    parsimony: float,
    sign: float,
) -> int:
    """The best (sign 1) or worst (sign −1) of `size` draws. The first drawn wins a tie.

    Gives −1 if it drew a member whose error is NaN, which stands for not yet known.
    """
    winner = below(run, population)
    total = fitness(errors, lengths, winner, parsimony)
    least = sign * total
    for _ in range(size - 1):
        rival = below(run, population)
        own = fitness(errors, lengths, rival, parsimony)
        winner = rival if sign * own < least else winner
        least = sign * own if sign * own < least else least
        total += own
    return winner if total == total else -1


@helper
def note_misses(misses: Floats, member: int, out: Row, goal: Goal) -> None:
    """`misses` is `[point, member]`."""
    for point in range(len(misses)):
        miss = abs(out[point] - goal.targets[point])
        misses[point, member] = miss if miss == miss else math.inf


@helper
def set_epsilons(misses: Floats, room: Lexicase) -> None:
    """Once a generation: each point's median absolute deviation over the population."""
    population = misses.shape[1]
    for point in range(len(misses)):
        middle = median(pointer(misses, point * population), population, room.spare)
        room.order[point], room.epsilons[point] = point, 0.0
        if middle < math.inf:
            for member in range(population):
                room.deviations[member] = abs(misses[point, member] - middle)
            room.epsilons[point] = median(pointer(room.deviations, 0), population, room.spare)


@helper
def _keep_within(pool: Row, count: int, values: Row, slack: float) -> int:
    least, kept = math.inf, 0
    for i in range(count):
        least = min(least, values[pool[i]])
    for i in range(count):  # without branches: the comparisons are coin tosses
        pool[kept] = member = pool[i]
        kept += values[member] <= least + slack
    return kept


@helper
def lexicase(run: Struct, misses: Floats, lengths: Row, parsimony: float, room: Lexicase) -> int:
    """ε-lexicase: point by point in a random order, those within ε of the best left stay."""
    (points, count), pool, order = misses.shape, pointer(room.pool, 0), room.order
    for member in range(count):
        pool[member] = member
    for turn in range(min(points, DEEPEST)):
        if count == 1:
            break
        place = turn + below(run, points - turn)
        order[turn], order[place] = order[place], order[turn]
        row = pointer(misses, order[turn] * misses.shape[1])
        count = _keep_within(pool, count, row, room.epsilons[order[turn]])
    if parsimony:  # of those that are left, the shortest
        for i in range(count):
            room.deviations[pool[i]] = lengths[pool[i]]
        count = _keep_within(pool, count, pointer(room.deviations, 0), 0.0)
    return pool[below(run, count)]  # type: ignore[no-any-return]
