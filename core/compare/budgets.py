"""Arms as they were after the same number of evaluations, which is where they can be compared."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.record.reader import Record
from mwm.core.search.algorithms import search_of


class Budget(NamedTuple):
    evaluations: int
    # An arm whose first generation took more than that is None.
    arms: list[ArmSnapshot | None]


def _spent(record: Record, arm: ArmSnapshot, generation: int) -> int:
    return int(record.figures(arm.index, generation)["evaluations"].max())


def _reach(arm: ArmSnapshot) -> float:
    """The most evaluations with which it would have got no further."""
    if search_of(arm.settings).stops_when_solved and arm.figures["solved"].all():
        return float("inf")
    if spending := arm.settings.spending:
        return arm.spent + spending[1] - 1
    # Another engine may have ended its runs unevenly. Those that are solved needed no more.
    unsolved = arm.figures["evaluations"][~arm.figures["solved"]]
    step = max(arm.spent // arm.generation, 1)
    return int(unsolved.min()) + step - 1 if len(unsolved) else float("inf")


def _within(record: Record, arm: ArmSnapshot, evaluations: int) -> ArmSnapshot | None:
    if arm.spent <= evaluations:
        return arm
    earlier = range(record.first(arm.index), arm.generation)
    count = bisect_right(earlier, evaluations, key=lambda each: _spent(record, arm, each))
    return record.arm(arm.index, earlier[count - 1]) if count else None


def equal_budget(arms: Sequence[tuple[Record, ArmSnapshot]]) -> Budget:
    """Each arm at its last generation within the greatest budget that all of them have had."""
    most = max(arm.spent for _, arm in arms)
    evaluations = int(min(most, *(_reach(arm) for _, arm in arms)))
    within = [_within(record, arm, evaluations) for record, arm in arms]
    return Budget(max(arm.spent for arm in within if arm), within)


def last_active(record: Record, arm: ArmSnapshot) -> int:
    """The generation in which an arm spent its budget, or else its newest."""
    if not arm.settings.has_spent(arm.figures, record.origin(arm.index)[0].plan().evaluations):
        return arm.generation
    earlier, total = (
        range(record.first(arm.index), arm.generation),
        arm.figures["evaluations"].sum(),
    )
    count = bisect_left(
        earlier, total, key=lambda each: record.figures(arm.index, each)["evaluations"].sum()
    )
    return earlier.start + count
