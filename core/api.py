"""This is the Python interface, which docs/python.md shows in use.

`run` and `resume` carry out an experiment and return a `Result`, which reads its record. `fit`
searches for a formula for the user's data, and returns the recommended one as a `Fit`. An arm is
one of the configurations that an experiment compares, and a fit usually has only one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mwm.core.driver.runner import Progress, Runner
from mwm.core.driver.sessions import Limits
from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.logger import Logger, problem
from mwm.core.model.leaders import best_arm
from mwm.core.model.lookup import front_models
from mwm.core.model.model import Model
from mwm.core.population.population import Population
from mwm.core.problems.build import with_rules
from mwm.core.problems.frames import from_frame
from mwm.core.problems.held_out import from_test_frame
from mwm.core.problems.problem import Problem
from mwm.core.record.format import MEMORY
from mwm.core.record.reader import Image, Record
from mwm.core.record.writer import save_copy
from mwm.core.report.exports import log
from mwm.core.report.exports.population import populations
from mwm.core.report.fit_report import FitReport
from mwm.core.report.formats import Selection, export
from mwm.core.report.summary import summary
from mwm.core.settings.load import load
from mwm.core.settings.schema import Settings

__all__ = [
    "Fit",
    "Logger",
    "Model",
    "Population",
    "Progress",
    "Result",
    "UserError",
    "fit",
    "problem",
    "resume",
    "run",
]


def _chosen_arm(record: Record, arm: str | None, generation: int | None = None) -> ArmSnapshot:
    """Return the arm of this name or else the best one, by default in the last generation."""
    return best_arm(record.setup, record.snapshot(generation), arm)


class Result:
    """A result reads an experiment's record. If that is only in memory, `path` is None.

    A method that takes `arm` uses the best arm unless one is named. The record is opened anew for
    each call, so a result holds no file open and can be pickled.
    """

    def __init__(self, path: str | Path | Image) -> None:
        self._source = path if isinstance(path, Image) else Path(path).absolute()
        self.path = self._source if isinstance(self._source, Path) else None
        with Record(self._source) as record:
            self.settings = record.settings

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Return what `mwm-tui run --json` prints."""
        with Record(self._source) as record:
            return summary(record)

    def log(self) -> dict[str, list[Any]]:
        """Return the log as columns, ready for `pandas.DataFrame`."""
        with Record(self._source) as record:
            return log.as_columns(record)

    def best(
        self, arm: str | None = None, size: int | None = None, run: int | None = None
    ) -> Model:
        """Return the best program ever, or the one with which a `run`, counted from 1, ended.

        For a fit, `size` asks for the most accurate formula of at most `size` operations.
        """
        with Record(self._source) as record:
            return Selection(record, arm=arm, size=size, run=run).model()

    def front(self, arm: str | None = None) -> list[Model]:
        """Return the best formula of each size, smallest first."""
        with Record(self._source) as record:
            return front_models(record.setup, _chosen_arm(record, arm))

    def models(self, arm: str | None = None) -> list[Model]:
        """Return the user's own models, fitted, in the order in which they were given."""
        with Record(self._source) as record:
            count = len(_chosen_arm(record, arm).models)
            numbers = range(1, count + 1)
            return [Selection(record, arm=arm, stated=number).model() for number in numbers]

    def rivals(self, arm: str | None = None) -> list[Model]:
        """Return the formulas that describe the rows about as well as the best one does."""
        with Record(self._source) as record:
            return FitReport(record.setup, record.snapshot(), _chosen_arm(record, arm)).rivals

    def population(
        self, arm: str | None = None, run: int | None = None, generation: int | None = None
    ) -> Population:
        """Return a run's population, by default the leading run's in the last generation."""
        with Record(self._source) as record:
            if generation is not None:
                if generation not in range(1, record.last + 1):
                    raise UserError(
                        f"The generations are 1 to {record.last:,}, not {generation!r}."
                    )
                generation = int(generation)  # it may be one of NumPy's numbers
            chosen = _chosen_arm(record, arm, generation)
            if run is None:
                run = int(chosen.figures["best"].argmin()) + 1
            return next(populations(record, chosen, run, [chosen.generation]))

    def table(self) -> dict[str, list[Any]]:
        """Return the results table as columns: each arm on each target, at equal evaluations."""
        from mwm.core.compare.contests import contests  # SciPy is slow to load
        from mwm.core.report.pages.results_rows import as_columns

        with Record(self._source) as record:
            return as_columns(contests([record]))

    def export(
        self,
        path: str | Path,
        arm: str | None = None,
        size: int | None = None,
        overwrite: bool = False,
        run: int | None = None,
        population: bool = False,
        model: int | None = None,
    ) -> None:
        """Write a file in the format that its extension names, as `mwm-tui export` does."""
        with Record(self._source) as record:
            selection = Selection(
                record, arm=arm, size=size, run=run, population=population, stated=model
            )
            export(selection, Path(path), overwrite)

    def save(self, path: str | Path) -> None:
        """Write a copy of the record, which every command takes."""
        with Record(self._source) as record:
            save_copy(record, Path(path))

    def __repr__(self) -> str:
        return f"<Result of {self.settings.name}, in {self.path or 'memory'}>"

    def _repr_html_(self) -> str:
        """Return the tables and plots that a notebook shows."""
        from mwm.core.report.pages.page import Page  # Matplotlib and SciPy are slow to load
        from mwm.core.report.pages.report import findings

        with Record(self._source) as record:
            return Page("", "", findings([record])).html(whole=False)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Model):
    """A fit is the recommended formula, together with the `result` of the search that found it."""

    result: Result = field(kw_only=True)

    @property
    def notes(self) -> list[str]:
        """Return the sentences that say what was read from the data and what was left out."""
        return list(self.problem.notes)

    @cached_property
    def front(self) -> list[Model]:
        return self.result.front()

    @cached_property
    def rivals(self) -> list[Model]:
        return self.result.rivals()

    @cached_property
    def models(self) -> list[Model]:
        return self.result.models()

    def save(self, path: str | Path) -> None:
        self.result.save(path)

    def export(
        self,
        path: str | Path,
        size: int | None = None,
        overwrite: bool = False,
        model: int | None = None,
    ) -> None:
        self.result.export(path, size=size, overwrite=overwrite, model=model)

    def _repr_html_(self) -> str:
        return self.result._repr_html_()


Callback = Callable[[Progress], object]


def _runner(threads: int | None, scheduler: str | None, progress: Callback | None) -> Runner:
    """Return a runner that calls `progress` after each generation, and stops if that says True."""

    def watch(step: Progress) -> None:
        answer = progress(step) if progress else None
        # Only True stops it. A callback such as `file.write` returns a count without meaning to.
        if isinstance(answer, bool | np.bool_) and answer:
            runner.controls.stop()

    if threads is not None and threads < 1:
        raise UserError(f"threads = {threads} is not valid: expected at least 1.")
    runner = Runner(None if threads is None else int(threads), scheduler, watch)
    return runner


def run(
    preset: str | Path | None = None,
    *,
    out: str | Path | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    progress: Callback | None = None,
    **settings: Any,
) -> Result:
    """Run an experiment to its end. `settings` takes the keys that `--set` does."""
    setup = Setup.prepare(load(None if preset is None else str(preset), settings))
    runner = _runner(threads, scheduler, progress)
    outcome = runner.start(setup, None if out is None else Path(out))
    return Result(outcome.record)


def _as_python_number(number: Any) -> Any:
    """Return one of NumPy's numbers as Python's own. None stays None."""
    return np.asarray(number).item()


def resume(
    path: str | Path,
    *,
    generations: int | None = None,
    seconds: float | None = None,
    evaluations: int | None = None,
    threads: int | None = None,
    progress: Callback | None = None,
) -> Result:
    """Go on with the experiment in a record, up to new limits if any are given."""
    limits = Limits(
        generations=_as_python_number(generations),
        seconds=_as_python_number(seconds),
        evaluations=_as_python_number(evaluations),
    )
    runner = _runner(threads, scheduler=None, progress=progress)
    return Result(runner.resume(Path(path), limits).record)


def _fit_setup(rows: Problem, settings: Settings, test_pair: Any) -> Setup:
    """Set up a fit of these rows, with test rows from the settings or from a pair of arrays."""
    rows = with_rules(rows, settings.problem)
    setup = Setup.holding_out(settings, {"": rows})  # the key is empty, since no target is named
    if test_pair is None:
        return setup
    if setup.held_out:
        raise UserError("Give test or test_share, not both.")
    training, test = from_test_frame(rows, test_pair, settings.problem)
    return Setup(setup.settings, {"": training}, test)


def fit(
    inputs: Mapping[str, Any] | Any,
    targets: Any,
    *,
    names: Sequence[str] | None = None,
    weights: Any = None,
    sigma: Any = None,
    by: Any = None,
    test: tuple[Any, Any] | str | Path | None = None,
    out: str | Path | None = None,
    threads: int | None = None,
    progress: Callback | None = None,
    **settings: Any,
) -> Fit:
    """Find a formula for a data frame, a dict or an array. Without `out` it writes no file.

    Named columns are read by the same rules as a file's, and `notes` says what was left out.
    `targets`, `weights`, `sigma` and `by` each have a value for every row, or name a column.
    """
    if isinstance(test, str | Path):
        settings["test"] = test
        test = None
    chosen = load("fit", settings)
    rows = from_frame(
        inputs, targets, chosen.problem, names=names, weights=weights, sigma=sigma, by=by
    )
    setup = _fit_setup(rows, chosen, test)
    runner = _runner(threads, scheduler=None, progress=progress)
    outcome = runner.start(setup, MEMORY if out is None else Path(out))
    with Record(outcome.record) as record:
        record.setup = setup  # which saves reading the rows back from the record
        result = Result(record.image())  # a copy in memory, whatever becomes of the file
    best = result.best()
    return Fit(**best.__getstate__(), result=result)
