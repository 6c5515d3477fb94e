"""The Python interface. docs/python.md shows it in use."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from mwm.core.analysis.formats import export
from mwm.core.errors import UserError
from mwm.core.experiment.experiment import Experiment
from mwm.core.experiment.setup import Setup
from mwm.core.export import log
from mwm.core.export.model import Model
from mwm.core.export.summary import summary
from mwm.core.problems.build import with_rules
from mwm.core.problems.names import variable_names
from mwm.core.problems.problem import Problem
from mwm.core.record.reader import Record, chosen_arm
from mwm.core.record.runner import Runner
from mwm.core.settings.load import load

__all__ = ["Model", "Result", "UserError", "fit", "resume", "run"]


class Result:
    """An experiment's record."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).absolute()
        with Record(self.path) as record:
            self.settings = record.settings

    @cached_property
    def summary(self) -> dict[str, Any]:
        """What `mwm-tui run --json` prints."""
        with Record(self.path) as record:
            return summary(record)

    def log(self) -> dict[str, list[Any]]:
        """The log as columns, ready for `pandas.DataFrame`."""
        table: dict[str, list[Any]] = {name: [] for name in log.COLUMNS}
        with Record(self.path) as record:
            for name, columns, shared in log.blocks(record):
                name_column, *repeated = ([value] * len(columns[0]) for value in (name, *shared))
                for whole, part in zip(
                    table.values(), (name_column, *columns, *repeated), strict=True
                ):
                    whole += part
        return table

    def best(self, arm: str | None = None, size: int | None = None) -> Model:
        with Record(self.path) as record:
            return Model.best_of(record.setup, chosen_arm(record.snapshot(), arm), size)

    def export(
        self,
        path: str | Path,
        arm: str | None = None,
        size: int | None = None,
        overwrite: bool = False,
    ) -> None:
        with Record(self.path) as record:
            export(record, Path(path), arm, size, overwrite=overwrite)


def run(
    preset: str | Path | None = None,
    *,
    out: str | Path | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    **settings: Any,
) -> Result:
    """Run an experiment to its end. `settings` takes the keys that `--set` does."""
    given = {key: str(v) if isinstance(v, Path) else v for key, v in settings.items()}
    setup = Setup.prepare(load(None if preset is None else str(preset), given))
    return Result(Runner(threads, scheduler).start(setup, None if out is None else Path(out)).path)


def resume(
    path: str | Path,
    *,
    generations: int | None = None,
    seconds: float | None = None,
    threads: int | None = None,
) -> Result:
    return Result(Runner(threads).resume(Path(path), generations, seconds).path)


def _problem(inputs: Any, targets: Any, names: Sequence[str] | None, weights: Any) -> Problem:
    if hasattr(inputs, "keys"):
        names = names or [str(key) for key in inputs]
        inputs = np.array([inputs[key] for key in inputs]).T
    try:
        y = np.array(targets, np.float64)
        x = np.asarray(inputs, np.float64)
        w = np.ones_like(y) if weights is None else np.array(weights, np.float64)
    except (TypeError, ValueError) as error:
        raise UserError(f"The inputs, targets and weights must be numbers: {error}.") from None
    x = x[None] if x.ndim == 1 else x.T
    if x.ndim != 2 or not x.size or not y.shape == w.shape == x.shape[1:]:
        raise UserError("Give one target and one weight for each row of the inputs.")
    if not all(np.isfinite(each).all() for each in (x, y, w)):
        raise UserError("The inputs, targets and weights must be finite. Drop the rows with gaps.")
    if w.min() < 0 or not w.any():
        raise UserError("Weights must not be negative, nor all zero.")
    headings = tuple(names or (f"x{i + 1}" for i in range(len(x))))
    if len(headings) != len(x):
        raise UserError(f"There are {len(x)} columns and {len(headings)} names.")
    *variables, target = variable_names([*headings, "y"])
    x = np.ascontiguousarray(x[:, w > 0])
    return Problem(
        "data", tuple(variables), target, x, y[w > 0], w[w > 0], "squared", headings=headings
    )


def fit(
    inputs: Mapping[str, Any] | Any,
    targets: Any,
    *,
    names: Sequence[str] | None = None,
    weights: Any = None,
    threads: int | None = None,
    **settings: Any,
) -> Model:
    """Find a formula for arrays or a data frame. Nothing is written to disk."""
    chosen = load("fit", settings)
    problem = with_rules(_problem(inputs, targets, names, weights), chosen.problem)
    experiment = Experiment(Setup(chosen, {"": problem}), threads)
    experiment.warm_up()
    snapshot = experiment.step()
    while not experiment.ending:
        snapshot = experiment.step()
    return Model.best_of(experiment.setup, snapshot.arms[0])
