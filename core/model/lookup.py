"""Make the `Model` of a program that an experiment has found, or that a user has typed.

Where a function takes `stated`, that is the number of one of the user's own models, from 1.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from mwm.core.errors import UserError
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot, Snapshot
from mwm.core.model.model import Model
from mwm.core.noise.kinds import ADDITIVE
from mwm.core.noise.losses import AUTO
from mwm.core.problems.problem import Problem
from mwm.core.search.algorithms import search_of
from mwm.core.search.interface import Search
from mwm.core.search.results import Candidate
from mwm.core.search.settings import ArmSettings
from mwm.core.settings.schema import fold_name


def model_at(setup: Setup, arm: ArmSettings, candidate: Candidate, generation: int) -> Model:
    """Make a candidate's model, on the problem that its arm faced in a generation."""
    problem = setup.problem(arm, generation)
    # Only a fit's candidates say which loss they were found under. Other searches cannot choose a
    # loss, and take `auto` to mean least squares.
    loss = candidate.loss or (ADDITIVE.name if problem.loss == AUTO else problem.loss)
    return Model(
        setup.program(arm, candidate, generation),
        problem.under(loss),
        candidate,
        test=setup.test(arm, generation),
        fit=search_of(arm).fit_result(problem, candidate),
    )


def model_of(setup: Setup, arm: ArmSnapshot, candidate: Candidate) -> Model:
    """Make a candidate's model, in the generation of the arm's snapshot."""
    return model_at(setup, arm.settings, candidate, arm.generation)


def best_model(
    setup: Setup, arm: ArmSnapshot, size: int | None = None, stated: int | None = None
) -> Model:
    """Give the arm's best, its most accurate of at most `size` operations, or a `stated` model."""
    if size is not None and not arm.front:
        raise UserError("Only a fit has a front of sizes to choose from.")
    return model_of(setup, arm, arm.picked(size, stated))


def front_models(setup: Setup, arm: ArmSnapshot) -> list[Model]:
    """Give the best formula of each size, the smallest first."""
    return [model_of(setup, arm, candidate) for candidate in arm.pareto]


def typed_model(text: str, arm: ArmSettings | None, problem: Problem) -> Model:
    """Read a formula, or a program in the arm's own notation."""
    search: type[Search[Any]] = search_of(arm) if arm else Search
    return Model(search.typed(arm, problem, text), problem)


def _cross_validated_error(model: Model, of_fold: dict[int, Model]) -> float:
    """Score each row by `of_fold[fold]`, the model that was found without that row's fold.

    A row is not scored if it lacks an input, or needs a constant that the other folds leave
    undetermined, as when its whole group lies in one fold.
    """
    problem = model.problem
    predictions = np.empty(problem.row_count)
    is_scored = np.ones(problem.row_count, bool)
    for fold, fold_model in of_fold.items():
        in_fold = problem.in_fold(fold, len(of_fold))
        inputs = problem.inputs[:, in_fold]
        predictions[in_fold] = fold_model.program.predict(inputs)
        is_scored[in_fold] = problem.present(fold_model.program.used)[in_fold]
        if fold_model.fit:
            is_scored[in_fold] &= fold_model.fit.determines(inputs)
    # Only the model's own outliers are spared. Trimming anew would hide the worst predictions.
    rows = model.rows
    is_outlier = rows.outliers(model.program.predict(rows.inputs))
    is_scored[problem.present(model.program.used)] &= ~is_outlier
    scored = problem.rows(is_scored).under(problem.measure.untrimmed or problem.loss)
    return scored.error(predictions[is_scored])


def validated_model(
    setup: Setup, snapshot: Snapshot, arm: ArmSnapshot, stated: int | None = None
) -> Model:
    """Give the arm's best or a `stated` model, and with `--folds` its cross-validated error too.

    Each fold has an arm of its own, which has searched all rows but those of that fold.
    """
    model = best_model(setup, arm, stated=stated)
    fold_arms = [
        other
        for other in snapshot.arms
        if other.settings.name == fold_name(arm.settings.name, other.settings.fold)
    ]
    folds = setup.settings.folds
    if not folds or len(fold_arms) < folds:
        return model
    if stated and any(len(other.models) < stated for other in fold_arms):
        return model  # the model was typed in the monitor, and the folds' arms lack it
    of_fold = {other.settings.fold: best_model(setup, other, stated=stated) for other in fold_arms}
    return replace(model, cross_validated=_cross_validated_error(model, of_fold))
