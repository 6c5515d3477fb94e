"""A report compares arms target by target, and this file sorts them for that.

A contest is all the arms that face one target, from one record or from several. Each arm is an
entry in it. An entry's method is its name without the target's, such as "soft" for "soft nguyen-7",
so that one method can be followed across the contests. An arm is *steered* if the user changed it
while it ran, and its names then say so.
"""

import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mwm.core.compare.budgets import equal_budget
from mwm.core.compare.comparison import Contrast, contrasts
from mwm.core.compare.held_out_errors import Tester
from mwm.core.compare.statistics import SHUFFLES
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.model.leaders import by_target
from mwm.core.problems.problem import Problem
from mwm.core.record.format import reporting_damage
from mwm.core.record.reader import Record
from mwm.core.record.views import record_names
from mwm.core.search.settings import Trait

# With more arms than this on a target, each is compared only with the first.
_MOST_ARMS_FOR_ALL_PAIRS = 8
# Two records have the same target values if those differ by no more than rounding.
_TARGET_TOLERANCE = 1e-12


@dataclass(frozen=True, eq=False)
class Entry:
    """An arm in one generation, with its record and the names that a report calls it by."""

    record: Record
    arm: ArmSnapshot
    method: str  # unique within its contest
    name: str  # the whole name, with the target's

    @property
    def problem(self) -> Problem:
        return self.record.setup.problem(self.arm.settings, self.arm.generation)

    @property
    def has_independent_runs(self) -> bool:
        """Tell whether its runs are a sample, on which statistics can be done."""
        return self.arm.has(Trait.INDEPENDENT_RUNS)

    def shares_points_with(self, other: "Entry") -> bool:
        """Tell whether both had the same training points.

        If they had not, a test between their runs would detect the draw of the points.
        """
        if self.record is other.record:
            return True
        if not np.array_equal(self.problem.inputs, other.problem.inputs, equal_nan=True):
            return False
        return np.allclose(
            self.problem.targets, other.problem.targets, rtol=_TARGET_TOLERANCE, atol=0
        )

    def tester(self) -> Callable[[ArmSnapshot], ArmSnapshot]:
        """Return a new function that fills in an arm's errors on the test points."""
        guarded = reporting_damage(self.record.path)  # an unreadable genome becomes a UserError
        return guarded(Tester(self.record.setup))


class _AtEqualBudget(NamedTuple):
    evaluations: int
    entries: list[Entry]


@dataclass(frozen=True, eq=False)
class Contest:
    """The arms that face one target."""

    title: str
    entries: list[Entry]  # each in its last generation

    @property
    def problem(self) -> Problem:
        return self.entries[0].problem

    @property
    def test(self) -> Problem | None:
        """Return the test points, if the target has any."""
        first = self.entries[0]
        return first.record.setup.test(first.arm.settings, first.arm.generation)

    @property
    def compared(self) -> list[Entry]:
        """Return the entries with independent runs, as they were at an equal budget.

        Their arms have test errors if the target has test points. An arm is left out if its first
        generation already cost more than the budget.
        """
        return self._at_equal_budget.entries

    @property
    def evaluations(self) -> int:
        """Return the budget of a run at which the entries are `compared`."""
        return self._at_equal_budget.evaluations

    @cached_property
    def _at_equal_budget(self) -> _AtEqualBudget:
        entries = [entry for entry in self.entries if entry.has_independent_runs]
        if not entries:
            return _AtEqualBudget(0, [])
        budget = equal_budget([(entry.record, entry.arm) for entry in entries])
        tested_entries = []
        for entry, arm in zip(entries, budget.arms, strict=True):
            if arm is not None:
                test = entry.tester()
                tested_entries.append(replace(entry, arm=test(arm)))
        return _AtEqualBudget(budget.evaluations, tested_entries)

    @property
    def pairs(self) -> list[tuple[Entry, Entry]]:
        """Return the pairs of `compared` entries whose difference gets a statistical test."""
        if len(self.compared) <= _MOST_ARMS_FOR_ALL_PAIRS:
            pairs = list(itertools.combinations(self.compared, 2))
        else:
            baseline, *others = self.compared
            pairs = [(baseline, other) for other in others]
        return [(first, second) for first, second in pairs if first.shares_points_with(second)]


def judged_on_test(contests: Sequence[Contest]) -> bool:
    """Tell whether a report goes by test error, which it does if any compared target has one."""
    return any(contest.test for contest in contests if contest.compared)


def contrast_pairs(
    contests: Sequence[Contest], on_test: bool, shuffles: int = SHUFFLES
) -> dict[tuple[Entry, Entry], Contrast]:
    """Compare the pairs of every contest, all as one family for Holm's correction."""
    pairs = [pair for contest in contests for pair in contest.pairs]
    arms = [(first.arm, second.arm) for first, second in pairs]
    return dict(zip(pairs, contrasts(arms, on_test, shuffles), strict=True))


def methods_of(contests: Sequence[Contest]) -> list[str]:
    """Return every method once, in order of first appearance."""
    methods = (entry.method for contest in contests for entry in contest.entries)
    return list(dict.fromkeys(methods))


def contests(records: Sequence[Record]) -> list[Contest]:
    """Sort the arms of these records into contests, in which no two methods have the same name."""
    entry_lists = _entries_by_target(records)
    if len(records) > 1:
        entry_lists = _with_record_names_where_needed(entry_lists, records)

    all_contests = []
    title_counts: Counter[str] = Counter()
    for entries in entry_lists:
        if _repeated_methods(entries):
            entries = [replace(entry, method=entry.name) for entry in entries]
        first = entries[0]
        title = first.record.setup.problem(first.arm.settings).name
        title_counts[title] += 1
        if title_counts[title] > 1:  # one name can stand for targets that differ, as in their loss
            title += f" ({title_counts[title]})"
        all_contests.append(Contest(title, entries))
    return all_contests


def _entries_by_target(records: Sequence[Record]) -> list[list[Entry]]:
    """Put arms together, also from different records, if their errors can be compared."""
    entries: dict[Hashable, list[Entry]] = {}
    for record in records:
        for target, arms in by_target(record.setup, record.snapshot().arms).items():
            identity = record.setup.identity(target)
            entries.setdefault(identity, []).extend(_entry(record, arm, target) for arm in arms)
    return list(entries.values())


def _entry(record: Record, arm: ArmSnapshot, target: str) -> Entry:
    name = arm.settings.name
    method = name
    if target:  # a table has no target's name to take out
        method = " ".join(word for word in name.split(" ") if word.lower() != target)
    if not method:  # the arm is named after its target alone
        method = arm.settings.caption
    mark = " (steered)" if arm.steered else ""
    return Entry(record, arm, method + mark, name + mark)


def _repeated_methods(entries: Sequence[Entry]) -> set[str]:
    counts = Counter(entry.method for entry in entries)
    return {method for method, count in counts.items() if count > 1}


def _with_record_names_where_needed(
    entry_lists: list[list[Entry]], records: Sequence[Record]
) -> list[list[Entry]]:
    """Put the record's name before a method on every target, if it is repeated on any target."""
    repeated = {method for entries in entry_lists for method in _repeated_methods(entries)}
    name_of_record = dict(zip(records, record_names(records), strict=True))

    def renamed(entry: Entry) -> Entry:
        if entry.method not in repeated:
            return entry
        prefix = f"{name_of_record[entry.record]}: "
        return replace(entry, method=prefix + entry.method, name=prefix + entry.name)

    return [[renamed(entry) for entry in entries] for entries in entry_lists]
