"""Every run's error on the test points, which take no part in the search.

No record stores these errors. They are worked out on demand from the champions, which are the
runs' best programs and which a record does keep. So they cannot steer a search, they cost a search
nothing, and records of any release have them.

A tested arm has `test`: a copy of its figures, in which "best" and "solved" are for the test
points. "best" is NaN if no test point can be scored. A fit's runs are not independent but share one
recommended formula, so they all get that formula's score.
"""

import operator
from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import SUMMARY, ArmSnapshot, summarise
from mwm.core.inspect.spikes import scan
from mwm.core.machine import evaluator
from mwm.core.model.lookup import best_model, model_of
from mwm.core.problems.problem import Problem
from mwm.core.search.algorithms import search_of
from mwm.core.search.settings import Trait

T = TypeVar("T")
# This is work that yields every few milliseconds, so that the monitor can spread it over its
# frames. The generator's return value is the result.
Steps = Generator[None, None, T]

# This bounds both the predictions that one step makes, and the bytes of genomes that it decodes.
_STEP_SIZE = 1 << 16


def _run_to_end(steps: Steps[T]) -> T:
    while True:
        try:
            next(steps)
        except StopIteration as end:
            result: T = end.value
            return result


class Tester:
    """It scores arms on the test points.

    It remembers the last snapshot of each arm, and scores only the champions that have changed
    since. So one tester should be given generations that lie close together.
    """

    def __init__(self, setup: Setup) -> None:
        self.setup = setup
        self._last_tested: dict[int, ArmSnapshot] = {}  # by the arm's index
        self._scored_rows: dict[tuple[Problem, int], Problem] = {}  # by test points and fold

    def __call__(self, arm: ArmSnapshot) -> ArmSnapshot:
        """Return the arm with its `test` filled in, or as it is if there are no test points."""
        return _run_to_end(self.steps(arm))

    def steps(self, arm: ArmSnapshot) -> Steps[ArmSnapshot]:
        """Fill in the arm's `test` as `__call__` does, but a little at a time."""
        test = self.setup.test(arm.settings, arm.generation)
        if test is None:
            return arm

        figures = arm.figures.copy()
        needs_scoring = np.ones(len(figures), bool)
        earlier = self._reusable_snapshot(arm, test)
        if earlier is not None and earlier.test is not None:
            figures["best"] = earlier.test["best"]
            figures["solved"] = earlier.test["solved"]
            needs_scoring = _changed_runs(arm, earlier)

        if arm.has(Trait.INDEPENDENT_RUNS):
            yield from self._score_champions(arm, test, np.flatnonzero(needs_scoring), figures)
        elif needs_scoring.any():
            self._score_shared_result(arm, figures)

        tested = replace(arm, test=figures)
        self._last_tested[arm.index] = tested
        return tested

    def _reusable_snapshot(self, arm: ArmSnapshot, test: Problem) -> ArmSnapshot | None:
        """Return the arm as it was last tested, if that was with the same runs and test points."""
        earlier = self._last_tested.get(arm.index)
        if earlier is None:
            return None
        if len(earlier.figures) != len(arm.figures):  # a logger can add runs
            return None
        if self.setup.test(earlier.settings, earlier.generation) is not test:  # a target can move
            return None
        return earlier

    def _score_shared_result(self, arm: ArmSnapshot, figures: Array) -> None:
        """Write the score of the arm's one recommended program into the `figures` of every run."""
        model = best_model(self.setup, arm)
        figures["best"] = np.nan if model.test_error is None else model.test_error
        figures["solved"] = model.tested.is_solved

    def _score_champions(
        self, arm: ArmSnapshot, test: Problem, runs: Array, figures: Array
    ) -> Steps[None]:
        """Write the scores of these runs' champions into their `figures`."""
        settings = arm.settings
        problem = self.setup.problem(settings, arm.generation)
        rows = self._rows_to_score(test, problem, settings.fold)
        if not rows.row_count:
            figures["best"] = np.nan
            figures["solved"] = False
            return

        gammas = figures["gamma"][runs]
        for gamma in set(gammas.tolist()):  # programs that are decoded together share one γ
            runs_at_gamma = runs[gammas == gamma]
            genomes = [arm.champions[run] for run in runs_at_gamma.tolist()]
            size_of_run = max(rows.row_count, *map(len, genomes))
            runs_per_step = max(_STEP_SIZE // size_of_run, 1)
            for start in range(0, len(genomes), runs_per_step):
                batch = slice(start, start + runs_per_step)
                programs = search_of(settings).programs(settings, problem, genomes[batch], gamma)
                errors, solved = evaluator.score(evaluator.run(programs, rows.inputs), rows.goal)
                figures["best"][runs_at_gamma[batch]] = errors
                figures["solved"][runs_at_gamma[batch]] = solved
                yield

    def _rows_to_score(self, test: Problem, training: Problem, fold: int) -> Problem:
        """Return the test rows that have every input, weighted to read like the training rows."""
        if (test, fold) not in self._scored_rows:
            self._scored_rows[test, fold] = test.testing(training, range(len(test.inputs)))
        return self._scored_rows[test, fold]


def _changed_runs(arm: ArmSnapshot, earlier: ArmSnapshot) -> Array:
    """Tell for each run whether its test error may differ from that of the earlier snapshot."""
    changed = np.fromiter(map(operator.ne, arm.champions, earlier.champions), bool)
    changed |= arm.figures["gamma"] != earlier.figures["gamma"]
    if not arm.has(Trait.INDEPENDENT_RUNS) and arm.best != earlier.best:
        changed[:] = True
    return changed


def series_of_tests(arms: Iterable[ArmSnapshot]) -> Array:
    """Return a chart's points, as rows of SUMMARY, from those snapshots that have been tested."""
    points = [summarise(arm.generation, arm.test, 0.0) for arm in arms if arm.test is not None]
    return np.array(points, SUMMARY)


def count_spiked(setup: Setup, arm: ArmSnapshot, runs: Sequence[int]) -> int:
    """Count the runs whose champion leaves the data's range between the training points."""
    return sum(_has_spike(setup, arm, run) for run in runs)


def _has_spike(setup: Setup, arm: ArmSnapshot, run: int) -> bool:
    problem = setup.problem(arm.settings, arm.generation)
    champion = arm.champion(run)
    if len(problem.inputs) > 1:  # the scan has to know which inputs are used, and a Model does
        return bool(model_of(setup, arm, champion).spikes)

    # With one input it is enough to run the code, which is quicker than to build a Model.
    search = search_of(arm.settings)
    programs = search.programs(arm.settings, problem, [champion.genome], champion.gamma)

    def predict(inputs: Floats) -> Floats:
        (predictions,) = evaluator.run(programs, inputs)
        return np.asarray(predictions)

    return bool(scan(predict, problem, used=[0]).spikes)
