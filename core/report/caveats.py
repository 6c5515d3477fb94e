"""What to know before quoting a fit's constants. Each check here yields a sentence or two.

*Sigmas* are the standard deviations that the user gave for the rows, and the degrees of *freedom*
are the rows less the constants. A *twin* is another set of values that gives the same curve.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.likelihood import EXACT_ERROR
from mwm.core.fitting.result import FitResult
from mwm.core.fitting.twins import twins_of
from mwm.core.model.model import Model
from mwm.core.problems.assembly import rows_text
from mwm.core.report.curves import Curves

# A sentence lists at most this many names, and this many ranges of lines.
_MOST_NAMES = 8
_MOST_LINE_RANGES = 20
# A smaller p of the χ² test is not spelt out.
_SMALLEST_P = 1e-6
# Above this p, the rows scatter suspiciously little for their sigmas.
_SUSPICIOUS_P = 0.999
# Rows that are far from the curve are named only if they are at most this share of all.
_MOST_FAR_ROWS = 0.05
# Residuals run in streaks if the correlation of neighbours is above the first number, and lies the
# second number of standard deviations above 0.
_STREAK_CORRELATION = 0.3
_STREAK_DEVIATIONS = 3.0
# In a twin, a constant has moved if it differs from its fitted value by more than the first share.
# It has taken another constant's value if it is within the second share of that value.
_MOVED_SHARE = 1e-6
_SAME_VALUE_SHARE = 1e-5


def is_exact(model: Model) -> bool:
    """Tell whether the error is mere rounding, in proportion to the size of the targets."""
    return model.error <= EXACT_ERROR * model.problem.measure.unit(model.problem.unit)


def outlier_lines(model: Model) -> str:
    """Say where a model's outliers are: at lines of a file, or at rows of an array."""
    return rows_text(model.problem, model.outliers, _MOST_LINE_RANGES)


def _listed(words: Sequence[str]) -> str:
    """Join words as in "a, b and c"."""
    if len(words) > _MOST_NAMES:
        shown = words[: _MOST_NAMES - 1]
        words = [*shown, f"{len(words) - len(shown)} more"]
    *leading, last = words
    return f"{', '.join(leading)} and {last}" if leading else last


class _Marked(NamedTuple):
    """These constants all get one warning, in the same groups."""

    names: list[str]
    where: str  # such as " in group A", or empty for all groups


def _marked(fit: FitResult, marks: Array) -> Iterator[_Marked]:
    """Yield each set of constants that some groups have marked, in booleans [group, parameter]."""
    for pattern in np.unique(marks[marks.any(axis=1)], axis=0):
        names = [fit.form.names[index] for index in np.flatnonzero(pattern)]
        groups = np.flatnonzero((marks == pattern).all(axis=1))
        labels = [fit.problem.groups.labels[group] for group in groups]
        yield _Marked(names, "" if len(groups) == len(marks) else f" in group {_listed(labels)}")


def _on_sharing(fit: FitResult) -> Iterator[str]:
    form = fit.form
    if not (fit.problem.groups.are_named and form.names):
        return
    differing = [name for name, varies in zip(form.names, form.varying, strict=True) if varies]
    shared = [name for name in form.names if name not in differing]
    subject = f"The groups by {fit.problem.groups.title}"
    if not differing:
        yield f"{subject} share every constant."
    elif not shared:
        yield f"{subject} differ in {_listed(differing)}."
    else:
        yield f"{subject} differ in {_listed(differing)}, and share {_listed(shared)}."


def _on_chi_squared(fit: FitResult) -> Iterator[str]:
    uncertainty = fit.uncertainty
    if not uncertainty.chi_squared or uncertainty.freedom <= 0:
        return
    value, freedom, p = uncertainty.chi_squared
    reduced = value / freedom
    chance = f"p = {p:.2g}" if p > _SMALLEST_P else "p < 1e-6"
    yield f"χ² is {value:.4g} for {freedom:,} degrees of freedom ({reduced:.3g} each, {chance})."
    if not uncertainty.trusts_sigmas:
        yield (
            "So the form is wrong or the stated errors are too small, and standard errors are "
            f"widened by a factor of {math.sqrt(reduced):.3g}."
        )
    elif p > _SUSPICIOUS_P:
        yield "The rows scatter much less than their stated errors say."


def _on_loose_constants(fit: FitResult) -> Iterator[str]:
    uncertainty = fit.uncertainty
    if uncertainty.freedom <= 0 and not uncertainty.trusts_sigmas:
        yield "It has as many constants as rows, so nothing is left to judge it by."
    for names, where in _marked(fit, uncertainty.inseparable()):
        if len(names) > 1:
            yield f"The rows cannot separate {_listed(names)}{where}: they fix only a combination."
        else:
            yield f"The rows do not determine {_listed(names)}{where}."


def _on_bounds(fit: FitResult) -> Iterator[str]:
    form = fit.form
    is_at_bound = (form.values == form.bounds.low) | (form.values == form.bounds.high)
    for names, where in _marked(fit, is_at_bound):
        yield f"At a bound{where}: {_listed(names)}. The rows would have it go further."


def _swapped_constants(values: Floats, twin: Floats, is_linear: Array) -> list[int]:
    """List the constants that have each other's values in a twin.

    `is_linear` marks the constants that the curve is linear in, such as `a` in `a*exp(k*x)`. Those
    are never listed.
    """
    if (np.sign(twin) != np.sign(values)).any():
        return []
    # It is no news that the two whole terms of `a*exp(k*x) + b*exp(m*x)` can change places.
    has_same_factors = np.allclose(
        np.sort(twin[is_linear]), np.sort(values[is_linear]), rtol=_SAME_VALUE_SHARE, atol=0
    )
    if is_linear.sum() > 1 and has_same_factors:
        return []
    has_moved = ~np.isclose(twin, values, rtol=_MOVED_SHARE, atol=0) & ~is_linear
    return [
        index
        for index in np.flatnonzero(has_moved).tolist()
        if np.isclose(twin[index], values[has_moved], rtol=_SAME_VALUE_SHARE, atol=0).any()
    ]


def _on_exchanges(fit: FitResult) -> Iterator[str]:
    """Warn of constants that can swap their values. Only the first group is looked at.

    An example is the rates k and m in `a*(exp(-k*t) - exp(-m*t))/(m - k)`.
    """
    uncertainty = fit.uncertainty
    values = fit.form.values[0]
    rows = uncertainty.rows.in_group(0)
    if uncertainty.undetermined.any() or rows.row_count <= len(values):
        return
    for twin in twins_of(uncertainty.slopes, rows, values):
        swapped = _swapped_constants(values, twin, uncertainty.slopes.linear)
        if len(swapped) > 1:
            names = _listed([fit.form.names[index] for index in swapped])
            yield f"{names} can change places with the same curve. A start or bounds choose."
            return


def _on_far_rows(model: Model, fit: FitResult) -> Iterator[str]:
    """Name the few rows that a robust loss would leave out.

    That is done for a stated model that got least squares by default, unless its noise seems to
    grow with the value. It is also done for any fit whose sigmas fail the χ² test.
    """
    uncertainty = fit.uncertainty
    is_plain_default = model.stated and fit.is_least_squares_by_default and not uncertainty.growing
    doubts_sigmas = uncertainty.chi_squared and not uncertainty.trusts_sigmas
    if model.outliers or not (is_plain_default or doubts_sigmas):
        return
    robust = replace(model, problem=model.problem.under("robust"))
    if 0 < len(robust.outliers) <= max(_MOST_FAR_ROWS * uncertainty.rows.row_count, 1):
        yield (
            f"Far from the curve, but in the fit: {outlier_lines(robust)}. "
            "--set loss=robust leaves out such rows."
        )


def _on_growing_noise(fit: FitResult) -> Iterator[str]:
    """Say so if least squares was used, and yet the residuals grow with the predicted value."""
    noise = fit.uncertainty.growing
    if not (noise and fit.form.names):
        return
    if not noise.is_likely:
        yield "The noise may grow with the value, so the intervals are wide enough for that too."
        return
    sentences = (
        f"The noise seems to grow with {noise.kind.grows_with}. Trust the intervals, which allow "
        "for that. The constants and their standard errors are those of ordinary least squares."
    )
    if fit.uncertainty.rows.targets.min() > 0:
        sentences += f" --set loss={noise.kind.name} fits for such noise."
    yield sentences


def _on_streaks(model: Model) -> Iterator[str]:
    """Warn if a residual tends to be like the one before it along the curve."""
    curves = Curves(model)
    squares = 0.0
    products_of_neighbours = 0.0
    count = 0
    for series in curves.series:
        rows = series.rows[~curves.outliers[series.rows]]
        residuals = curves.residuals.values[rows[np.argsort(curves.x[rows], kind="stable")]]
        squares += float(residuals @ residuals)
        products_of_neighbours += float(residuals[1:] @ residuals[:-1])
        count += len(residuals)
    correlation = products_of_neighbours / squares if squares > 0 else 0.0
    if correlation > max(_STREAK_CORRELATION, _STREAK_DEVIATIONS / math.sqrt(count + 1)):
        yield (
            f"The residuals run in streaks along {curves.x_label}. If the form misses something, "
            "or the rows depend on each other, the intervals are too narrow."
        )


@np.errstate(all="ignore")
def caveats(model: Model) -> list[str]:
    """List the sentences of all checks. A model whose constants were not fitted has none."""
    fit = model.fit
    if fit is None:
        return []
    if not model.error < math.inf:
        return [
            "No constants were found that give it a value at every row. Give starts, as in K ~ 1."
        ]
    sentences = [*_on_sharing(fit), *_on_chi_squared(fit), *_on_loose_constants(fit)]
    sentences += _on_bounds(fit)
    if model.stated:
        sentences += _on_exchanges(fit)
    sentences += _on_far_rows(model, fit)
    sentences += _on_growing_noise(fit)
    if model.stated and not is_exact(model):
        sentences += _on_streaks(model)
    return sentences
