"""The Python interface. docs/python.md shows it in use."""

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
from mwm.core.logger import Logger, problem
from mwm.core.model.leaders import best_arm
from mwm.core.model.model import Model
from mwm.core.population.population import Population
from mwm.core.problems.arrays import from_arrays
from mwm.core.problems.build import with_rules
from mwm.core.problems.held_out import from_test_arrays
from mwm.core.record.format import MEMORY
from mwm.core.record.reader import Image, Record
from mwm.core.record.writer import save_copy
from mwm.core.report.exports import log
from mwm.core.report.exports.population import populations
from mwm.core.report.findings import rivals
from mwm.core.report.formats import Selection, export
from mwm.core.report.summary import summary
from mwm.core.settings.load import load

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


class Result:
    """An experiment's record. One that is only in memory has no `path`."""

    def __init__(self, path: str | Path | Image) -> None:
        self._source = path if isinstance(path, Image) else Path(path).absolute()
        self.path = self._source if isinstance(self._source, Path) else None
        with Record(self._source) as record:
            self.settings = record.settings

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `mwm-tui run --json` prints."""
        with Record(self._source) as record:
            return summary(record)

    def log(self) -> dict[str, list[Any]]:
        """The log as columns, ready for `pandas.DataFrame`."""
        with Record(self._source) as record:
            return log.as_columns(record)

    def best(
        self, arm: str | None = None, size: int | None = None, run: int | None = None
    ) -> Model:
        """The best program ever, or that with which a run ended. Runs count from 1."""
        with Record(self._source) as record:
            return Selection(record, arm, size, run=run).model()

    def front(self, arm: str | None = None) -> list[Model]:
        """The best formula of each size, smallest first."""
        with Record(self._source) as record:
            return Model.front_of(record.setup, best_arm(record.setup, record.snapshot(), arm))

    def models(self, arm: str | None = None) -> list[Model]:
        """The user's own, in the order in which they were given."""
        with Record(self._source) as record:
            count = len(best_arm(record.setup, record.snapshot(), arm).models)
            return [Selection(record, arm, stated=n + 1).model() for n in range(count)]

    def rivals(self, arm: str | None = None) -> list[Model]:
        """The formulas that the rows cannot tell from the best."""
        with Record(self._source) as record:
            return rivals(record.setup, best_arm(record.setup, record.snapshot(), arm))

    def population(
        self, arm: str | None = None, run: int | None = None, generation: int | None = None
    ) -> Population:
        """By default that of the best arm's leading run, in the last generation."""
        with Record(self._source) as record:
            if generation is not None and generation not in range(1, record.last + 1):
                raise UserError(f"The generations are 1 to {record.last:,}, not {generation!r}.")
            chosen = best_arm(record.setup, record.snapshot(generation and int(generation)), arm)
            run = int(chosen.figures["best"].argmin()) + 1 if run is None else run
            return next(populations(record, chosen, run, [chosen.generation]))

    def table(self) -> dict[str, list[Any]]:
        """The results table as columns: each arm on each target, at equal evaluations."""
        from mwm.core.compare.contest import contests  # SciPy is slow to load
        from mwm.core.report.pages.results import as_columns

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
        with Record(self._source) as record:
            export(
                Selection(record, arm, size, None, run, population, model), Path(path), overwrite
            )

    def save(self, path: str | Path) -> None:
        """Write it as a record, which every command takes."""
        with Record(self._source) as record:
            save_copy(record, Path(path))

    def __repr__(self) -> str:
        return f"<Result of {self.settings.name}, in {self.path or 'memory'}>"

    def _repr_html_(self) -> str:
        from mwm.core.report.pages.page import Page  # Matplotlib and SciPy are slow to load
        from mwm.core.report.pages.report import findings

        with Record(self._source) as record:
            return Page("", "", findings([record])).html(whole=False)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Model):
    """The recommended formula, together with the search that found it."""

    result: Result = field(kw_only=True)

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
    def watch(step: Progress) -> None:
        answer = progress(step) if progress else None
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
    return Result(runner.start(setup, None if out is None else Path(out)).record)


def resume(
    path: str | Path,
    *,
    generations: int | None = None,
    seconds: float | None = None,
    evaluations: int | None = None,
    threads: int | None = None,
    progress: Callback | None = None,
) -> Result:
    limits = (
        np.asarray(each).item() for each in (generations, seconds, evaluations)
    )  # NumPy's numbers too
    return Result(_runner(threads, None, progress).resume(Path(path), Limits(*limits)).record)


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
    """Find a formula for arrays or a data frame. Without `out` nothing is written to disk."""
    chosen = load("fit", settings | ({"test": test} if isinstance(test, str | Path) else {}))
    rows = from_arrays(inputs, targets, names, chosen.problem, weights=weights, sigma=sigma, by=by)
    rows = with_rules(rows, chosen.problem)
    setup, path = Setup.holding_out(chosen, {"": rows}), MEMORY if out is None else Path(out)
    if test is not None and not isinstance(test, str | Path):
        if setup.held_out:
            raise UserError("Give test or test_share, not both.")
        rows, held_out = from_test_arrays(rows, test)
        setup = Setup(setup.settings, {"": rows}, held_out)
    with Record(_runner(threads, None, progress).start(setup, path).record) as record:
        record.setup = setup
        result = Result(record.image())  # it stays as it is, whatever becomes of the file
    return Fit(**result.best().__getstate__(), result=result)
