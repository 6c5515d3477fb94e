"""Arms are compared fairly only after the same number of evaluations, which is their budget.

A generation costs different arms different amounts, and some arms have run for longer than others.
So this file finds the greatest budget that all arms have had, and reads each arm from its record as
it was then. Budgets are for one run, and what an arm has *spent* is the most evaluations that any
of its runs has had.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.record.reader import Record
from mwm.core.search.algorithms import search_of


class Budget(NamedTuple):
    """Arms as they were within one budget, and the most that any of them had spent by then."""

    evaluations: int
    arms: list[ArmSnapshot | None]  # None for an arm whose first generation already cost more


def equal_budget(arms: Sequence[tuple[Record, ArmSnapshot]]) -> Budget:
    """Return each arm at its last generation within the greatest budget that all have had."""
    most_spent = max(arm.spent for _, arm in arms)
    covered_by_all = min(_greatest_budget_covered(arm) for _, arm in arms)
    budget = int(min(most_spent, covered_by_all))
    arms_within = [_last_within(record, arm, budget) for record, arm in arms]
    return Budget(max(arm.spent for arm in arms_within if arm), arms_within)


def _greatest_budget_covered(arm: ArmSnapshot) -> float:
    """Return the greatest budget under which the arm would have got no further than it has.

    That is one evaluation less than its next generation needs. An arm that has no next generation,
    because it is solved, stands for any budget.
    """
    solved = arm.figures["solved"]
    if solved.all() and search_of(arm.settings).stops_when_solved:
        return math.inf
    if arm.settings.spending:  # the fixed costs of the first generation and of each later one
        _, cost_of_generation = arm.settings.spending
        return arm.spent + cost_of_generation - 1

    # The cost is not fixed, as for another engine's log, whose runs may also have ended unevenly.
    # The solved runs needed no more, so the unsolved run that has had the least decides.
    if solved.all():
        return math.inf
    mean_cost_of_generation = max(arm.spent // arm.generation, 1)
    return int(arm.figures["evaluations"][~solved].min()) + mean_cost_of_generation - 1


def _last_within(record: Record, arm: ArmSnapshot, budget: int) -> ArmSnapshot | None:
    """Return the arm at its last generation within the budget, if it has one."""
    if arm.spent <= budget:
        return arm

    def spent_by(generation: int) -> int:
        return int(record.figures(arm.index, generation)["evaluations"].max())

    generations = range(record.first(arm.index), arm.generation)
    count_within = bisect_right(generations, budget, key=spent_by)
    if not count_within:
        return None
    return record.arm(arm.index, generations[count_within - 1])


def last_active(record: Record, arm: ArmSnapshot) -> int:
    """Return the generation in which an arm used up its planned evaluations, or else its newest.

    After that generation the arm only repeats its figures while others go on, so its charts end.
    """
    own_record = record.origin(arm.index).record  # `record` may show several files as one
    if not arm.settings.has_spent(arm.figures, own_record.plan().evaluations):
        return arm.generation

    def total_spent_by(generation: int) -> int:
        return int(record.figures(arm.index, generation)["evaluations"].sum())

    final_total = int(arm.figures["evaluations"].sum())
    generations = range(record.first(arm.index), arm.generation)
    return generations.start + bisect_left(generations, final_total, key=total_spent_by)
