"""Decide when an experiment ends.

A plan holds the limits of an experiment: its last generation, and perhaps a time limit and a budget
of evaluations for each run. The first plan comes from the settings. A later one is given as an
`Extend` command, so that is the type of every plan. An ending is the reason why an experiment
stopped, in the words that the user sees.

A time limit of None means that there is none. A limit of 0 asks for no search at all: the first
generation fits the models that the user has stated, and the experiment ends there.
"""

from msgspec import structs

from mwm.core.experiment.commands import Extend
from mwm.core.settings.schema import (
    Settings,
    check_time_limit,
    generations_for,
    seconds_with_folds,
)
from mwm.core.settings.validation import validated

ALL_SOLVED = "every run is solved"
ONLY_FITTED = "the fit is done, and no search was asked for"
BUDGET_SPENT = "the evaluations are spent"
LAST_GENERATION = "last generation reached"
TIME_LIMIT = "time limit reached"
INTERRUPTED = "interrupted"

# An experiment that was planned without a search gets this many seconds each time that it is
# continued. The preset `fit` has the same time limit.
USUAL_SEARCH_SECONDS = 10.0


def check_plan(plan: Extend, settings: Settings) -> None:
    """Refuse a plan whose limits a preset could not have."""
    # The settings are thrown away. Their seed and arms are given only because they have no default.
    validated(Settings, structs.asdict(plan), seed=0, arms=())
    check_time_limit(plan.seconds, settings)


def ending_of(
    plan: Extend, generation: int, seconds: float, *, solved: bool, spent: bool
) -> str | None:
    """Return why an experiment has finished, or None if it has not.

    `generation` and `seconds` say how far it is. `solved` says that every run is solved, and
    `spent` that no run can go on within the budget.
    """
    if solved:
        return ALL_SOLVED
    if plan.seconds == 0 and generation == 1:
        return ONLY_FITTED
    if spent:
        return BUDGET_SPENT
    if generation >= plan.generations:
        return LAST_GENERATION
    # However short the time limit is, there is a first generation.
    if generation >= 1 and plan.seconds is not None and seconds >= plan.seconds:
        return TIME_LIMIT
    return None


def longer_plan(
    plan: Extend, settings: Settings, generation: int, seconds: float, *, spent: bool
) -> Extend:
    """Return a plan that raises the limit which has been reached, by as much as was first planned.

    `settings` has the first plan. The other arguments are those of `ending_of`.
    """
    if plan.seconds == 0:
        plan = structs.replace(plan, seconds=seconds + _usual_search_seconds(settings))
        other_limits_allow_it = generation < plan.generations and not spent
        if other_limits_allow_it:
            return plan
    if plan.evaluations and spent:
        budget = plan.evaluations + (settings.evaluations or plan.evaluations)
        generations_needed = generation + generations_for(settings.arms, budget)
        return Extend(max(plan.generations, generations_needed), plan.seconds, budget)
    if plan.seconds is not None and generation < plan.generations:
        if settings.seconds is None:
            more_seconds = plan.seconds
        elif settings.seconds == 0:
            more_seconds = _usual_search_seconds(settings)
        else:
            more_seconds = settings.seconds
        return structs.replace(plan, seconds=max(plan.seconds, seconds) + more_seconds)
    return structs.replace(plan, generations=plan.generations + settings.generations)


def _usual_search_seconds(settings: Settings) -> float:
    return seconds_with_folds(USUAL_SEARCH_SECONDS, settings.folds)
