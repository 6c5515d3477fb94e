"""The sentences that go with a formula: on its noise, its outliers and its test rows."""

import math
from collections.abc import Iterator

import numpy as np

from mwm.core.fitting.result import FitResult
from mwm.core.model.model import Model
from mwm.core.report.caveats import caveats, is_exact, outlier_lines


def _has_found_the_noise(model: Model, fit: FitResult) -> bool:
    """Tell whether the kind of noise is a finding, and so worth a sentence.

    It is none if the user set the loss, or if a stated model only got least squares by default. Nor
    is it one if there are no more rows than constants, or the noise seems to grow after all.
    """
    if not (fit.chose_noise and model.error < math.inf):
        return False
    if model.stated and fit.is_least_squares_by_default and not is_exact(model):
        return False
    growing = fit.uncertainty.growing
    return fit.uncertainty.freedom > 0 and not (growing and growing.is_likely)


def _on_noise(model: Model) -> str:
    if is_exact(model) and not model.outliers:
        return "The formula is exact."
    noise = model.problem.measure.noise
    sentence = f"The noise, with any misfit, is {noise.description}, "
    sentence += noise.describe_size(model.error)
    if np.ptp(model.problem.weights):
        sentence += " (weighted)"
    if model.outliers:
        sentence += ", with gross outliers"
    return f"{sentence}."


def _on_unscored_test_rows(model: Model) -> Iterator[str]:
    total = model.test.row_count if model.test else 0
    unscored = total - model.tested.rows
    if unscored:
        reasons = "a gap or a new label in an input"
        if model.problem.measure.noise.is_relative:
            reasons += " or a target of 0, which has no relative error"
        yield f"{unscored:,} of the {total:,} test rows are not scored, for {reasons}."


def remarks_on(model: Model) -> list[str]:
    """List all sentences on a model. The caveats on its constants and its warnings come last."""
    remarks = []
    if model.fit and _has_found_the_noise(model, model.fit):
        remarks.append(_on_noise(model))
    if model.outliers:
        remarks.append(f"Left out of the fit as outliers: {outlier_lines(model)}.")
    if model.candidate and model.candidate.shrunk:
        remarks.append(
            "The rows are few for so many inputs, so the coefficients are shrunk (ridge)."
        )
    return [*remarks, *_on_unscored_test_rows(model), *caveats(model), *model.warnings]
