"""Which arm has the best program."""

from collections.abc import Iterable
from dataclasses import replace

from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.model.model import Model
from mwm.core.search.settings import Trait


def error_of(setup: Setup, arm: ArmSnapshot) -> float:
    """Of the arm's best, on all rows and in the problem's own loss, so that arms compare."""
    if not arm.has(Trait.FRONT):
        return arm.best.error
    model = Model.best_of(setup, arm)
    return replace(model, problem=setup.problem(arm.settings, arm.generation)).error


def leaders(setup: Setup, snapshot: Snapshot) -> list[ArmSnapshot]:
    """For each target, the arm with the best program. Errors on two targets do not compare."""
    return [
        arms[0] if len(arms) == 1 else min(arms, key=lambda arm: error_of(setup, arm))
        for arms in by_target(setup, snapshot.arms).values()
    ]


def by_target(setup: Setup, arms: Iterable[ArmSnapshot]) -> dict[str, list[ArmSnapshot]]:
    """Without the arms that are only folds of others."""
    groups: dict[str, list[ArmSnapshot]] = {}
    for arm in (each for each in arms if not each.settings.fold):
        groups.setdefault(setup.settings.target_of(arm.settings), []).append(arm)
    return groups


def best_arm(setup: Setup, snapshot: Snapshot, name: str | None = None) -> ArmSnapshot:
    """An arm by name, or else the one with the best program."""
    if name is not None:
        return snapshot.arm(name)
    best, *others = found = leaders(setup, snapshot)
    if others:
        names = ", ".join(repr(arm.settings.name) for arm in found[:20])
        raise UserError(
            f"The arms have different targets, so name one with --arm. The best for each: {names}."
        )
    return best
