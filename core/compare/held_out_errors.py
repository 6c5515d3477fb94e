"""Every run's error on the test points.

It is worked out from the programs that a record keeps, when someone asks. So it cannot steer a
search, costs a search nothing, and is there for records of any release.
"""

import operator
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from mwm.core.arrays import Array
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import SUMMARY, ArmSnapshot, summarise
from mwm.core.inspect.spikes import scan
from mwm.core.machine import evaluator
from mwm.core.model.model import Model
from mwm.core.problems.problem import Problem
from mwm.core.search.algorithms import search_of
from mwm.core.search.settings import Trait

T = TypeVar("T")
# Work that stops every few milliseconds, so that a screen can spread it out.
Steps = Generator[None, None, T]
# The most predictions, or bytes of genomes, in one step.
_AT_ONCE = 1 << 16


def finished(steps: Steps[T]) -> T:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            result: T = end.value
            return result


class Tester:
    """It scores only the programs that differ from those that it last saw of an arm."""

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._last: dict[int, ArmSnapshot] = {}
        self._rows: dict[tuple[Problem, int], Problem] = {}

    def __call__(self, arm: ArmSnapshot) -> ArmSnapshot:
        """The arm with its `test`, if its problem has test points."""
        return finished(self.steps(arm))

    def steps(self, arm: ArmSnapshot) -> Steps[ArmSnapshot]:
        setup, last = self.setup, self._last.get(arm.index)
        if (test := setup.test(arm.settings, arm.generation)) is None:
            return arm
        figures, changed = arm.figures.copy(), np.ones(len(arm.figures), bool)
        last = last if last and len(last.figures) == len(figures) else None  # runs may be added
        if last and last.test is not None and test is setup.test(last.settings, last.generation):
            figures["best"], figures["solved"] = last.test["best"], last.test["solved"]
            changed = np.fromiter(map(operator.ne, arm.champions, last.champions), bool)
            changed |= figures["gamma"] != last.figures["gamma"]
            changed |= arm.has(Trait.FRONT) and arm.best != last.best
        if not arm.has(Trait.FRONT):
            yield from self._score(arm, test, np.flatnonzero(changed), figures)
        elif changed.any():
            model = Model.best_of(setup, arm)
            figures["best"] = np.nan if model.test_error is None else model.test_error
            figures["solved"] = model.solved_on_test
        self._last[arm.index] = tested = replace(arm, test=figures)
        return tested

    def _score(self, arm: ArmSnapshot, test: Problem, runs: Array, figures: Array) -> Steps[None]:
        settings, problem = arm.settings, self.setup.problem(arm.settings, arm.generation)
        if (test, settings.fold) not in self._rows:
            self._rows[test, settings.fold] = test.testing(problem, range(len(test.inputs)))
        rows, gammas = self._rows[test, settings.fold], figures["gamma"][runs]
        if not len(rows.targets):
            figures["best"], figures["solved"] = np.nan, False
            return
        for gamma in set(gammas.tolist()):
            alike = runs[gammas == gamma]
            genomes = [arm.champions[run] for run in alike.tolist()]
            count = max(_AT_ONCE // max(len(rows.targets), *map(len, genomes)), 1)
            for first in range(0, len(alike), count):
                some = slice(first, first + count)
                programs = search_of(settings).programs(settings, problem, genomes[some], gamma)
                scores = evaluator.score(evaluator.run(programs, rows.inputs), rows.goal)
                figures["best"][alike[some]], figures["solved"][alike[some]] = scores
                yield


def series_of_tests(arms: Iterable[ArmSnapshot]) -> Array:
    """A point of a chart for each arm that has been tested."""
    points = [summarise(arm.generation, arm.test, 0.0) for arm in arms if arm.test is not None]
    return np.array(points, SUMMARY)


def spiked(setup: Setup, arm: ArmSnapshot, runs: Sequence[int]) -> int:
    """How many of these runs' best programs have a spike."""
    settings, problem = arm.settings, setup.problem(arm.settings, arm.generation)

    def has_one(run: int) -> bool:
        genome, gamma = arm.champions[run], float(arm.figures["gamma"][run])
        if len(problem.inputs) > 1:  # how it is scanned depends on the inputs that it uses
            return bool(Model.of(setup, arm, arm.champion(run)).spikes)
        code = search_of(settings).programs(settings, problem, [genome], gamma)
        return bool(scan(lambda inputs: evaluator.run(code, inputs)[0], problem, [0]).spikes)

    return sum(map(has_one, runs))
