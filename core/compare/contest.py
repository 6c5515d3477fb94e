"""The arms of one or more records, grouped by the target that they face."""

import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mwm.core.compare.budgets import equal_budget
from mwm.core.compare.held_out_errors import Tester
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.model.leaders import by_target
from mwm.core.problems.problem import Problem
from mwm.core.record.format import reading
from mwm.core.record.reader import Record
from mwm.core.record.views import record_names
from mwm.core.search.settings import Trait

# Past so many arms on a target, each is compared only with the first.
MOST_PAIRED = 8


@dataclass(frozen=True, eq=False)
class Entry:
    record: Record
    arm: ArmSnapshot
    # The arm's name without its target's, which is the same on every target.
    method: str
    name: str

    @property
    def problem(self) -> Problem:
        return self.record.setup.problem(self.arm.settings, self.arm.generation)

    def shares_points_with(self, other: "Entry") -> bool:
        """If not, a test between their runs would detect the draw of the points."""
        own, theirs = self.problem, other.problem
        return self.record is other.record or (
            np.array_equal(own.inputs, theirs.inputs, equal_nan=True)
            and np.allclose(own.targets, theirs.targets, rtol=1e-12, atol=0)
        )

    def tester(self) -> Callable[[ArmSnapshot], ArmSnapshot]:
        return reading(self.record.path)(Tester(self.record.setup))


@dataclass(frozen=True, eq=False)
class Contest:
    title: str
    entries: list[Entry]  # at their ends

    @property
    def problem(self) -> Problem:
        return self.entries[0].problem

    @property
    def test(self) -> Problem | None:
        first = self.entries[0]
        return first.record.setup.test(first.arm.settings, first.arm.generation)

    @cached_property
    def _compared(self) -> tuple[int, list[Entry]]:
        samples = [each for each in self.entries if each.arm.has(Trait.INDEPENDENT_RUNS)]
        if not samples:
            return 0, []
        evaluations, arms = equal_budget([(each.record, each.arm) for each in samples])
        return evaluations, [
            replace(each, arm=each.tester()(arm))
            for each, arm in zip(samples, arms, strict=True)
            if arm
        ]

    @property
    def evaluations(self) -> int:
        return self._compared[0]

    @property
    def compared(self) -> list[Entry]:
        """Those with independent runs, tested, and as they were after equal `evaluations`."""
        return self._compared[1]

    @property
    def pairs(self) -> list[tuple[Entry, Entry]]:
        every = itertools.combinations(self.compared, 2)
        count = len(self.compared)
        some = every if count <= MOST_PAIRED else itertools.islice(every, count - 1)
        return [(a, b) for a, b in some if a.shares_points_with(b)]


def on_test(groups: Sequence[Contest]) -> bool:
    """Whether they are judged by test error. One without test points goes by training error."""
    return any(group.test for group in groups if group.compared)


def contests(records: Sequence[Record]) -> list[Contest]:
    """Arms of different records that share a name on a target are told apart by their records."""
    groups: dict[Hashable, list[Entry]] = {}
    for record in records:
        for target, arms in by_target(record.setup, record.snapshot().arms).items():
            entries = groups.setdefault(record.setup.identity(target), [])
            for arm in arms:
                name, mark = arm.settings.name, " (steered)" * arm.steered
                method = " ".join(word for word in name.split(" ") if word.lower() != target)
                method = method if target else name
                entries.append(
                    Entry(record, arm, (method or arm.settings.caption) + mark, name + mark)
                )
    shared = {
        method
        for entries in groups.values()
        for method, count in Counter(each.method for each in entries).items()
        if count > 1
    }
    names, found, titles = (
        dict(zip(records, record_names(records), strict=True)),
        [],
        Counter[str](),
    )
    for entries in groups.values():
        for place, each in enumerate(entries):
            if each.method in shared and len(records) > 1:
                own = names[each.record]
                entries[place] = replace(
                    each, method=f"{own}: {each.method}", name=f"{own}: {each.name}"
                )
        if len({each.method for each in entries}) < len(entries):
            entries[:] = [replace(each, method=each.name) for each in entries]
        first = entries[0]
        title = first.record.setup.problem(first.arm.settings).name
        titles[title] += 1
        found.append(Contest(title + (f" ({titles[title]})" if titles[title] > 1 else ""), entries))
    return found
