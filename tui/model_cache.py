"""Keep the models that the screen shows, and what is worked out from them.

A run's best program often lasts for many frames, and several panes show it. `model_of` returns the
same `Model` object for it each time, so the other functions can cache their results by that object.
Their imports wait until they are called, which keeps the monitor's start quick.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from mwm.core.experiment.setup import Setup
    from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
    from mwm.core.inspect.listing import Annotated
    from mwm.core.inspect.stepper import Step
    from mwm.core.model.model import Model
    from mwm.core.report.curves import Curve, Curves
    from mwm.core.report.fit_report import FormulaReport
    from mwm.core.search.results import Candidate
    from mwm.core.search.settings import ArmSettings

# A frame can ask for the models of whole fronts, and for the listings of all the arms shown. The
# other results are needed only for the selected arm.
KEPT_MODELS = 256
KEPT_LISTINGS = 16
KEPT_RESULTS = 8
# A fit of many groups gets curves for only this many of them.
MOST_CURVES = 30


def model_of(setup: Setup, arm: ArmSnapshot, candidate: Candidate) -> Model:
    """Return the model of one of an arm's programs."""
    # A model depends on the generation only through the target, which may change every `period`
    # generations. So all generations of a period share the model of its first. Periods, or epochs,
    # count from 0, and a target that never changes has only one.
    period = setup.settings.problem.period or 0
    first_of_period = setup.epoch(arm.generation) * period + 1
    return _model(setup, arm.settings, candidate, first_of_period)


def forget_models() -> None:
    """Make `model_of` start afresh, and with it all that is cached by its models."""
    _model.cache_clear()


@lru_cache(KEPT_MODELS)
def _model(setup: Setup, arm: ArmSettings, candidate: Candidate, generation: int) -> Model:
    from mwm.core.model.lookup import model_at

    return model_at(setup, arm, candidate, generation)


@lru_cache(KEPT_LISTINGS)
def annotated_listing(model: Model) -> list[Annotated]:
    """Return the program's lines, each with its kind and with how much it matters."""
    from mwm.core.inspect.listing import annotate

    return annotate(model.program, model.rows)


@lru_cache(KEPT_RESULTS)
def steps_at(model: Model, point: tuple[float, ...]) -> list[Step]:
    """Return what each line does when the program runs on one point, given as its inputs."""
    from mwm.core.problems.points import Points

    return model.steps(Points(np.array(point)[:, None]))


@lru_cache(KEPT_RESULTS)
def curves_of(model: Model) -> Curves:
    """Return the model's rows and predictions, arranged for plotting."""
    from mwm.core.report.curves import Curves

    return Curves(model)


@lru_cache(KEPT_RESULTS)
def sampled_curves(model: Model, points: int, beyond_data: bool) -> list[Curve]:
    """Return a curve of `points` points for each series of rows, such as each group."""
    curves = curves_of(model)
    return [curves.curve(series, points, beyond_data) for series in curves.series[:MOST_CURVES]]


@lru_cache(KEPT_RESULTS)
def report_on(model: Model) -> FormulaReport:
    """Return what a report says of this model."""
    from mwm.core.report.fit_report import FormulaReport

    return FormulaReport(model)


@lru_cache(KEPT_RESULTS)
def cross_validated_report(setup: Setup, snapshot: Snapshot, arm: ArmSnapshot) -> FormulaReport:
    """Return the report on the arm's recommended formula, with its error on held-out folds."""
    from mwm.core.report.fit_report import FitReport

    report = FitReport(setup, snapshot, arm).recommended
    # Remarks are slow to work out and do not depend on the folds, so the cached ones are reused.
    report.remarks = report_on(model_of(setup, arm, arm.best)).remarks
    return report
