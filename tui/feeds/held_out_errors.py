"""Test errors for the screen, worked out a little at a time so that no frame waits for them."""

from __future__ import annotations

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

# The most generations of a chart at which an arm is tested.
POINTS = 24


class HeldOutErrors(NamedTuple):
    """By arm. Until they are `complete`, they may be of another generation than is shown."""

    arms: dict[int, ArmSnapshot]
    at_equal_budget: dict[int, ArmSnapshot]  # as they were after equal evaluations
    rivals: dict[int, list[int]]  # the arms that face the same problem
    series: dict[int, Array]
    complete: bool


class Testing:
    def __init__(self, record: Record) -> None:
        self.record = record
        # Each sees programs that change little from one call to the next.
        self._now, self._equal, self._past = (cache(Tester) for _ in range(3))
        self._identity = cache(Setup.identity)
        self._groups: dict[int, list[int]] = {}
        self._runs: dict[int, int] = {}
        self._arms: dict[int, ArmSnapshot] = {}
        self._compared: dict[int, ArmSnapshot] = {}
        self._points: dict[tuple[int, int], Array] = {}
        self._done: tuple[ArmSnapshot, ...] = ()
        self._jobs: list[Iterator[None] | None] = [None, None]
        self._turns = itertools.cycle((0, 1))

    def _setup(self, arm: int) -> Setup:
        return self.record.origin(arm)[0].setup

    def _test_arms(self, arms: tuple[ArmSnapshot, ...]) -> Steps[None]:
        tested, compared = {}, {}
        for arm in arms:
            tested[arm.index] = yield from self._now(self._setup(arm.index)).steps(arm)
        groups: dict[object, list[ArmSnapshot]] = {}
        for arm in tested.values():
            if arm.has(Trait.INDEPENDENT_RUNS) and not arm.settings.fold:
                setup = self._setup(arm.index)
                target = setup.settings.target_of(arm.settings)
                # Between different draws of the points, a test would detect the draw.
                points = setup.problem(arm.settings).thinned(SAMPLE_ROWS).targets.round(9).tobytes()
                groups.setdefault((self._identity(setup, target), points), []).append(arm)
        for group in groups.values():
            for arm in filter(None, equal_budget([(self.record, arm) for arm in group]).arms):
                known = arm is tested[arm.index]
                compared[arm.index] = (
                    arm if known else (yield from self._equal(self._setup(arm.index)).steps(arm))
                )
        self._arms, self._compared, self._done = tested, compared, arms
        self._groups = {
            arm.index: [each.index for each in group] for group in groups.values() for arm in group
        }

    def _test_point(self, index: int, generation: int) -> Steps[None]:
        arm = yield from self._past(self._setup(index)).steps(self.record.arm(index, generation))
        self._points[index, generation] = series_of_tests([arm])

    def work(
        self, arms: tuple[ArmSnapshot, ...], series: Mapping[int, Array], seconds: float
    ) -> HeldOutErrors:
        """For about so long: by turns on the arms as they are, and on their `series`."""
        end = time.perf_counter() + seconds
        for arm in arms:  # a run that has been added changes the past too
            if self._runs.setdefault(arm.index, len(arm.figures)) < len(arm.figures):
                self._runs[arm.index] = len(arm.figures)
                self._points = {k: v for k, v in self._points.items() if k[0] != arm.index}
        testable = {arm.index for arm in arms if self._setup(arm.index).test(arm.settings)}
        wanted = [
            (index, generation)
            for index, each in series.items()
            if len(each) and index in testable
            for generation in spaced(
                int(each["generation"][0]), int(each["generation"][-1]), POINTS
            )
        ]
        now = {arm.index: arm.generation for arm in arms}
        past = [key for key in wanted if key[1] != now.get(key[0])]
        missing = [key for key in reversed(past) if key not in self._points]
        while True:
            if self._jobs[0] is None and self._done != arms:
                self._jobs[0] = self._test_arms(arms)
            while missing and missing[-1] in self._points:
                missing.pop()
            if self._jobs[1] is None and missing:
                self._jobs[1] = self._test_point(*missing[-1])
            if not any(self._jobs) or time.perf_counter() > end:
                break
            turn = next(self._turns)
            if (job := self._jobs[turn]) and next(job, True):
                self._jobs[turn] = None
        points = {index: [series_of_tests([arm])] for index, arm in self._arms.items()}
        for key in past:
            points.setdefault(key[0], []).append(self._points.get(key, np.empty(0, SUMMARY)))
        joined = {
            index: np.sort(np.concatenate(each), order="generation")
            for index, each in points.items()
        }
        return HeldOutErrors(self._arms, self._compared, self._groups, joined, not any(self._jobs))
