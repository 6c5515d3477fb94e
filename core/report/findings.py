"""What to say of a recommended formula: its noise, its rivals and its error on new rows."""

import math
from dataclasses import replace

import numpy as np

from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.fitting.likelihood import RIVALRY
from mwm.core.model.model import Model
from mwm.core.report.caveats import caveats, lines_of
from mwm.core.search.results import Candidate
from mwm.core.settings.schema import fold_name

_THOROUGH = 20


def recommended(
    setup: Setup, snapshot: Snapshot, arm: ArmSnapshot, stated: int | None = None
) -> Model:
    """The arm's best, or a stated model. With folds, each row is predicted without its own."""
    model, folds, name = (
        Model.best_of(setup, arm, None, stated),
        setup.settings.folds,
        arm.settings.name,
    )
    others = [
        each for each in snapshot.arms if each.settings.name == fold_name(name, each.settings.fold)
    ]
    if not folds or len(others) < folds or (stated or 0) > min(len(each.models) for each in others):
        return model
    problem = model.problem
    predictions, scored = np.empty(len(problem.targets)), np.ones(len(problem.targets), bool)
    for other in others:
        own, rows = (
            Model.best_of(setup, other, None, stated),
            problem.in_fold(other.settings.fold, folds),
        )
        predictions[rows] = own.program.predict(problem.inputs[:, rows])
        scored[rows] = problem.present(own.program.used)[rows] & own.settles(
            problem.inputs[:, rows]
        )
    # Only the named outliers are spared. Trimming anew would hide the worst predictions.
    scored[problem.present(model.program.used)] &= ~model.rows.outliers(model.fitted)
    error = problem.rows(scored).under(problem.measure.untrimmed or problem.loss).error
    return replace(model, cross_validated=error(predictions[scored]))


def rivals(setup: Setup, arm: ArmSnapshot) -> list[Model]:
    """The other formulas that the rows support about as well, best first."""
    own = arm.best.length
    close = [
        each
        for each in arm.front
        if own is not None
        and each.length is not None
        and each != arm.best
        and not each.stated
        and each.length < own + RIVALRY
    ]
    return [Model.of(setup, arm, each) for each in sorted(close, key=lambda each: each.length or 0)]


def remarks(setup: Setup, model: Model) -> list[str]:
    """In sentences."""
    measure, found = model.problem.measure, []
    exact = model.is_exact
    chosen = setup.problem(setup.settings.arms[0]).loss == "auto" and model.error < math.inf
    sure = model.uncertainty
    # A stated model's least squares are a default, and no finding.
    chosen &= not (model.stated and model.fit and model.fit.is_least_squares_by_default) or exact
    chosen &= not (sure and (sure.freedom <= 0 or (sure.growing and sure.growing.is_likely)))
    if chosen and model.found and model.found.loss:
        size = measure.noise.describe_size(model.error)
        size += " (weighted)" if np.ptp(model.problem.weights) else ""
        kind = measure.noise.description
        gross = ", with gross outliers" if model.outliers else ""
        found.append(
            "The formula is exact."
            if exact and not gross
            else f"The noise, with any misfit, is {kind}, {size}{gross}."
        )
    if model.outliers:
        found.append(f"Left out of the fit as outliers: {lines_of(model)}.")
    if model.found and model.found.shrunk:
        found.append("The rows are few for so many inputs, so the coefficients are shrunk (ridge).")
    if (
        model.test
        and model.test_rows
        and (lost := len(model.test.targets) - len(model.test_rows.targets))
    ):
        why = (
            "a gap or a new label in an input"
            + " or a target of 0, which has no relative error" * measure.noise.is_relative
        )
        found.append(
            f"{lost:,} of the {len(model.test.targets):,} test rows are not scored, for {why}."
        )
    return found + caveats(model) + model.warnings


def verdict(setup: Setup, arm: ArmSnapshot) -> list[str]:
    """How the user's models stand against each other and against what the search has found."""
    if not (models := arm.models):
        return []

    def odds(one: Candidate, other: Candidate) -> str:
        nats = (one.length or 0) - (other.length or 0)
        return (
            "by far"
            if nats > 14
            else f"at odds of about {float(f'{math.exp(nats):.1g}'):,.0f} to 1"
        )

    own, said = min(models, key=lambda each: each.length or 0), []
    yours = f"your model {own.stated}" if models[1:] else "your model"
    for each in (each for each in models if each is not own):
        if (each.length or 0) < (own.length or 0) + RIVALRY:
            said.append(f"The rows cannot tell your model {each.stated} from model {own.stated}.")
        else:
            said.append(f"The rows favour {yours} over model {each.stated}, {odds(each, own)}.")
    if not arm.spent:  # only the models have been fitted
        return said
    if not arm.best.stated and (own.length or 0) >= (arm.best.length or 0) + RIVALRY:
        better, lead = Model.of(setup, arm, arm.best).rounded.text("; "), odds(own, arm.best)
        return [*said, f"The search found one better supported than {yours}, {lead}: {better}"]
    brief = f", but it has hardly begun (generation {arm.generation})"
    brief *= arm.generation < _THOROUGH and not arm.figures["solved"].all()
    return [*said, f"The search found nothing that is better supported than {yours}{brief}."]
