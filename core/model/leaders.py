"""Find the arm that has the best program on a target, which is that target's *leader*.

Errors on different targets do not compare, so an experiment has one leader for each target.
"""

from collections.abc import Iterable
from dataclasses import replace

from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.model.lookup import best_model

# An error message names at most this many arms.
_MOST_NAMED = 20


def error_of(setup: Setup, arm: ArmSnapshot) -> float:
    """Give the error of the arm's best on all rows, in the problem's own loss, so arms compare."""
    if not arm.front:
        return arm.best.error
    # The errors on a front may be those of a sample, or of a loss that the fit has chosen.
    as_posed = setup.problem(arm.settings, arm.generation)
    return replace(best_model(setup, arm), problem=as_posed).error


def by_target(setup: Setup, arms: Iterable[ArmSnapshot]) -> dict[str, list[ArmSnapshot]]:
    """Group the arms by their target, and leave out those that are only folds of others."""
    arms_of_target: dict[str, list[ArmSnapshot]] = {}
    for arm in arms:
        if not arm.settings.fold:
            arms_of_target.setdefault(setup.settings.target_of(arm.settings), []).append(arm)
    return arms_of_target


def _leader(setup: Setup, arms: list[ArmSnapshot]) -> ArmSnapshot:
    if len(arms) == 1:  # this spares `error_of`, which may predict every row of a large table
        return arms[0]
    return min(arms, key=lambda arm: error_of(setup, arm))


def leaders(setup: Setup, snapshot: Snapshot) -> list[ArmSnapshot]:
    """For each target, give the arm with the best program."""
    return [_leader(setup, arms) for arms in by_target(setup, snapshot.arms).values()]


def best_arm(setup: Setup, snapshot: Snapshot, name: str | None = None) -> ArmSnapshot:
    """Give the arm of this name, or else the one with the best program."""
    if name is not None:
        return snapshot.arm(name)
    arms = leaders(setup, snapshot)
    if len(arms) > 1:
        names = ", ".join(repr(arm.settings.name) for arm in arms[:_MOST_NAMED])
        raise UserError(
            f"The arms have different targets, so name one with --arm. The best for each: {names}."
        )
    return arms[0]
