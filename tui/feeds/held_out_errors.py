"""Test errors for the screen, worked out a little at a time so that no frame waits for them.

A test error is a program's error on points that were held out from the search. Records do not store
these errors, so the feed works them out from the stored programs. It has two jobs:

- The present job tests the shown arms in the shown generation, for the header and the comparison.
- The history job tests them in a few other generations, for the marks on the chart of errors.

Each job is a generator that yields every few milliseconds. The jobs take turns until a frame's
allowance of time is spent, and go on from there when the next frame is made.

An arm's rivals are the arms that face the same problem. They are compared at an equal budget, which
is to say each in the generation in which its runs had made the same number of evaluations.
"""

import itertools
import time
from collections.abc import Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array
from mwm.core.compare.budgets import equal_budget
from mwm.core.compare.held_out_errors import Steps, Tester, series_of_tests
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import SUMMARY, ArmSnapshot
from mwm.core.problems.problem import SAMPLE_ROWS
from mwm.core.record.reader import Record, spaced
from mwm.core.search.settings import Trait
from mwm.tui.feeds.timing import TestingAllowance

# An arm is tested in at most about this many of a chart's generations.
CHART_POINTS = 24
# Two arms have the same training points if their targets agree to this many decimal places.
TARGET_DECIMALS = 9


class HeldOutErrors(NamedTuple):
    """The test errors that are known so far. The dictionaries are keyed by an arm's index."""

    arms: dict[int, ArmSnapshot]  # each with its `test`, if its problem has test points
    at_equal_budget: dict[int, ArmSnapshot]  # each as it was at its rivals' equal budget, tested
    rivals: dict[int, list[int]]  # the arms that face the same problem, itself included
    series: dict[int, Array]  # SUMMARY rows of test errors, by generation
    complete: bool  # While this is false, the arms may be of another generation than is shown.


class _ChartPoint(NamedTuple):
    """One arm in one generation of the chart."""

    arm: int
    generation: int


class _Job:
    """A job does one task at a time, in small steps."""

    def __init__(self, record: Record) -> None:
        self._record = record
        self._task: Iterator[None] | None = None

    @property
    def is_busy(self) -> bool:
        return self._task is not None

    def step(self) -> None:
        if self._task is None:
            return
        try:
            next(self._task)
        except StopIteration:
            self._task = None

    def _setup(self, arm: int) -> Setup:
        source, _index_in_source = self._record.origin(arm)
        return source.setup


class _PresentJob(_Job):
    """It tests the shown arms, and also finds and tests their rivals at an equal budget."""

    def __init__(self, record: Record) -> None:
        super().__init__(record)
        self.arms: dict[int, ArmSnapshot] = {}
        self.at_equal_budget: dict[int, ArmSnapshot] = {}
        self.rivals: dict[int, list[int]] = {}
        self._finished_with: tuple[ArmSnapshot, ...] = ()
        # A tester scores only the programs that differ from those that it saw last. So each use
        # has its own tester for each setup, which sees programs that change little.
        self._shown_tester = cache(Tester)
        self._equal_budget_tester = cache(Tester)
        self._identity = cache(Setup.identity)

    def begin_if_idle(self, arms: tuple[ArmSnapshot, ...]) -> None:
        if not self.is_busy and arms != self._finished_with:
            self._task = self._test(arms)

    def _test(self, arms: tuple[ArmSnapshot, ...]) -> Steps[None]:
        tested = {}
        for arm in arms:
            tested[arm.index] = yield from self._shown_tester(self._setup(arm.index)).steps(arm)

        rivals = {}
        at_equal_budget = {}
        for group in self._groups_of_rivals(list(tested.values())):
            for arm in group:
                rivals[arm.index] = [rival.index for rival in group]
            budget = equal_budget([(self._record, arm) for arm in group])
            # An arm is None there if even its first generation cost more than the budget.
            for arm in filter(None, budget.arms):
                if arm is not tested[arm.index]:  # It reached the budget in an earlier generation.
                    arm = yield from self._equal_budget_tester(self._setup(arm.index)).steps(arm)
                at_equal_budget[arm.index] = arm

        self.arms = tested
        self.rivals = rivals
        self.at_equal_budget = at_equal_budget
        self._finished_with = arms

    def _groups_of_rivals(self, arms: list[ArmSnapshot]) -> list[list[ArmSnapshot]]:
        """Group the arms that statistics can compare: those with the same target and points."""
        groups: dict[object, list[ArmSnapshot]] = {}
        for arm in arms:
            if not arm.has(Trait.INDEPENDENT_RUNS) or arm.settings.fold:
                continue
            setup = self._setup(arm.index)
            target = self._identity(setup, setup.settings.target_of(arm.settings))
            # Arms must also have drawn the same training points. Otherwise a statistical test would
            # find a difference between the points, and not between the arms.
            sample = setup.problem(arm.settings).thinned(SAMPLE_ROWS)
            points = sample.targets.round(TARGET_DECIMALS).tobytes()
            groups.setdefault((target, points), []).append(arm)
        return list(groups.values())


class _HistoryJob(_Job):
    """It tests the arms in some of the chart's generations, from left to right."""

    def __init__(self, record: Record) -> None:
        super().__init__(record)
        self._tester = cache(Tester)
        self._summaries: dict[_ChartPoint, Array] = {}
        self._run_counts: dict[int, int] = {}
        self._wanted: list[_ChartPoint] = []
        self._untested: Iterator[_ChartPoint] = iter(())

    def plan(self, arms: tuple[ArmSnapshot, ...], series: Mapping[int, Array]) -> None:
        """Choose the generations to test, from among those that each arm's series spans."""
        for arm in arms:
            self._forget_if_runs_were_added(arm)
        testable = {arm.index: arm for arm in arms if self._setup(arm.index).test(arm.settings)}
        self._wanted = []
        for index, summaries in series.items():
            if index not in testable or not len(summaries):
                continue
            generations = summaries["generation"]
            for generation in spaced(int(generations[0]), int(generations[-1]), CHART_POINTS):
                if generation != testable[index].generation:  # The present job has that one.
                    self._wanted.append(_ChartPoint(index, generation))
        self._untested = (point for point in self._wanted if point not in self._summaries)

    def begin_if_idle(self) -> None:
        if self.is_busy:
            return
        if point := next(self._untested, None):
            self._task = self._test(point)

    def series(self, present: Mapping[int, ArmSnapshot]) -> dict[int, Array]:
        """Return each arm's test errors by generation, with those of the `present` among them."""
        parts = {index: [series_of_tests([arm])] for index, arm in present.items()}
        for point in self._wanted:
            summary = self._summaries.get(point, np.empty(0, SUMMARY))
            parts.setdefault(point.arm, []).append(summary)
        return {
            index: np.sort(np.concatenate(summaries), order="generation")
            for index, summaries in parts.items()
        }

    def _forget_if_runs_were_added(self, arm: ArmSnapshot) -> None:
        """A study adds whole runs, which changes the summaries of past generations too."""
        run_count = len(arm.figures)
        if run_count > self._run_counts.setdefault(arm.index, run_count):
            self._run_counts[arm.index] = run_count
            self._summaries = {
                point: summary
                for point, summary in self._summaries.items()
                if point.arm != arm.index
            }

    def _test(self, point: _ChartPoint) -> Steps[None]:
        arm = self._record.arm(point.arm, point.generation)
        tested = yield from self._tester(self._setup(point.arm)).steps(arm)
        self._summaries[point] = series_of_tests([tested])


class HeldOutTester:
    """It shares each frame's allowance of time between the two jobs."""

    def __init__(self, record: Record) -> None:
        self._allowance = TestingAllowance()
        self._present = _PresentJob(record)
        self._history = _HistoryJob(record)
        self._turns = itertools.cycle((self._present, self._history))

    def advance(
        self,
        arms: tuple[ArmSnapshot, ...],
        series: Mapping[int, Array],
        experiment_is_running: bool,
    ) -> HeldOutErrors:
        """Work for a moment on the shown arms and their charts, and return all that is known."""
        present = self._present
        history = self._history
        with self._allowance.spend(experiment_is_running) as seconds:
            deadline = time.perf_counter() + seconds
            history.plan(arms, series)
            while True:
                present.begin_if_idle(arms)
                history.begin_if_idle()
                complete = not (present.is_busy or history.is_busy)
                if complete or time.perf_counter() > deadline:
                    break
                next(self._turns).step()
            return HeldOutErrors(
                arms=present.arms,
                at_equal_budget=present.at_equal_budget,
                rivals=present.rivals,
                series=history.series(present.arms),
                complete=complete,
            )
