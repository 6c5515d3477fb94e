"""Programs worked out for display. A champion lasts many frames, so results are kept."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from mwm.core.experiment.setup import Setup
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.inspect.listing import Annotated
    from mwm.core.inspect.stepper import Step
    from mwm.core.model.model import Model
    from mwm.core.report.curves import Curve, Curves
    from mwm.core.search.results import Candidate
    from mwm.core.search.settings import ArmSettings

MOST_CURVES = 30


@lru_cache(256)
def _model(setup: Setup, arm: ArmSettings, candidate: Candidate, generation: int) -> Model:
    from mwm.core.model.model import Model

    return Model.found_by(setup, arm, candidate, generation)


def model_of(setup: Setup, arm: ArmSnapshot, candidate: Candidate) -> Model:
    since = setup.epoch(arm.generation) * (setup.settings.problem.period or 0) + 1
    return _model(setup, arm.settings, candidate, since)


@lru_cache(16)
def annotated_listing(model: Model) -> list[Annotated]:
    from mwm.core.inspect.listing import annotate

    return annotate(model.program, model.rows)


@lru_cache(8)
def steps_at(model: Model, point: tuple[float, ...]) -> list[Step]:
    from mwm.core.problems.arrays import Points

    return model.steps(Points(np.array(point)[:, None]))


@lru_cache(8)
def curves_of(model: Model) -> Curves:
    from mwm.core.report.curves import Curves

    return Curves(model)


@lru_cache(8)
def sampled_curves(model: Model, points: int, beyond: bool) -> list[Curve]:
    curves = curves_of(model)
    return [curves.curve(each, points, beyond) for each in curves.series[:MOST_CURVES]]


@lru_cache(8)
def remarks_on(setup: Setup, model: Model) -> list[str]:
    from mwm.core.report.findings import remarks

    return remarks(setup, model)
