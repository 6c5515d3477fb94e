"""What to know before quoting a fit's constants, in sentences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mwm.core.arrays import Array
from mwm.core.fitting.twins import twins_of
from mwm.core.model.model import Model
from mwm.core.report.curves import Curves
from mwm.core.tables.table import lines_text

# Neighbouring residuals are alike past this correlation, if it is so many deviations from 0.
_STREAKS, _DEVIATIONS = 0.3, 3.0


def _listed(words: Sequence[str], most: int = 8) -> str:
    words = words if len(words) <= most else [*words[: most - 1], f"{len(words) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def lines_of(model: Model) -> str:
    """Its outliers."""
    where = lines_text(model.outliers, 20)
    return where if model.problem.notes else where.replace("line", "row", 1)


def _marked(model: Model, marks: Array) -> Iterator[tuple[list[str], str]]:
    """Each set of constants that is marked together, and in which groups."""
    assert model.equation
    for pattern in np.unique(marks[marks.any(axis=1)], axis=0):
        groups = np.flatnonzero((marks == pattern).all(axis=1))
        where = _listed([model.problem.groups.labels[g] for g in groups])
        yield (
            [model.equation.names[i] for i in np.flatnonzero(pattern)],
            "" if len(groups) == len(marks) else f" in group {where}",
        )


def _chi_squared(model: Model) -> Iterator[str]:
    sure = model.uncertainty
    if sure and sure.chi_squared and sure.freedom > 0:
        value, freedom, p = sure.chi_squared
        chance = f"p = {p:.2g}" if p > 1e-6 else "p < 1e-6"
        each = f"{value / freedom:.3g} each"
        yield f"χ² is {value:.4g} for {freedom:,} degrees of freedom ({each}, {chance})."
        if not sure.trusts_sigmas:
            yield (
                "So the form is wrong or the stated errors are too small, and standard errors are "
                f"widened by a factor of {math.sqrt(value / freedom):.3g}."
            )
        elif p > 0.999:
            yield "The rows scatter much less than their stated errors say."


def _streaks(model: Model) -> Iterator[str]:
    curves = Curves(model)
    misses, kept = curves.residuals[0], ~curves.outliers
    runs = [
        misses[rows[np.argsort(curves.x[rows], kind="stable")]]
        for rows in (each.rows[kept[each.rows]] for each in curves.series)
    ]
    total, count = sum(each @ each for each in runs), sum(map(len, runs))
    likeness = sum(each[1:] @ each[:-1] for each in runs) / total if total > 0 else 0.0
    if likeness > max(_STREAKS, _DEVIATIONS / math.sqrt(count + 1)):
        yield (
            f"The residuals run in streaks along {curves.x_label}. If the form misses something, "
            "or the rows depend on each other, the intervals are too narrow."
        )


@np.errstate(all="ignore")
def _sentences(model: Model) -> Iterator[str]:
    sure, equation = model.uncertainty, model.equation
    if not (sure and equation):
        return
    if not model.error < math.inf:
        yield "No constants were found that give it a value at every row. Give starts, as in K ~ 1."
        return
    if model.problem.groups.are_named:
        own = [equation.names[i] for i in np.flatnonzero(equation.varying)]
        shared = [name for name in equation.names if name not in own]
        groups = f"The groups by {model.problem.groups.title}"
        parts = [f"differ in {_listed(own)}"] if own else []
        parts += [f"share {_listed(shared) if own else 'every constant'}"] if shared else []
        yield from [f"{groups} {', and '.join(parts)}."] * bool(parts)
    yield from _chi_squared(model)
    if sure.freedom <= 0 and not sure.trusts_sigmas:
        yield "It has as many constants as rows, so nothing is left to judge it by."
    for names, where in _marked(model, sure.inseparable()):
        if names[1:]:
            yield f"The rows cannot separate {_listed(names)}{where}: they fix only a combination."
        else:
            yield f"The rows do not determine {names[0]}{where}."
    for names, where in _marked(
        model, (equation.values == np.array(equation.bounds)[:, None]).any(axis=0)
    ):
        yield f"At a bound{where}: {_listed(names)}. The rows would have it go further."
    if model.stated and not sure.undetermined.any():
        values, rows = equation.values[0], sure.rows.rows(sure.rows.groups.of_row == 0)
        twins = twins_of(sure.slopes, rows, values) if len(rows.targets) > len(values) else ()
        for twin in (each for each in twins if (np.sign(each) == np.sign(values)).all()):
            moved = np.flatnonzero(~np.isclose(twin, values, 1e-6, 0) & ~sure.slopes.linear)
            # That two terms of one shape can change places is no news.
            factors = np.sort([twin[sure.slopes.linear], values[sure.slopes.linear]])
            terms = len(factors[0]) > 1 and np.allclose(factors[0], factors[1], 1e-5, 0)
            swapped = [i for i in moved if np.isclose(twin[i], values[moved], 1e-5, 0).any()]
            if len(swapped) > 1 and not terms:
                which = _listed([equation.names[i] for i in swapped])
                yield f"{which} can change places with the same curve. A start or bounds choose."
                break
    noise, plain = (
        sure.growing,
        model.stated and model.fit and model.fit.is_least_squares_by_default,
    )
    if (plain and not noise) or (sure.chi_squared and not sure.trusts_sigmas):
        far = replace(model, problem=model.problem.under("robust"))
        if not model.outliers and 0 < len(far.outliers) <= max(0.05 * len(sure.rows.targets), 1):
            advice = "--set loss=robust leaves out such rows."
            yield f"Far from the curve, but in the fit: {lines_of(far)}. {advice}"
    if noise and noise.is_likely and equation.names:
        kind, loss = noise.kind.grows_with, noise.kind.name
        advice = f" --set loss={loss} fits for such noise." * bool(sure.rows.targets.min() > 0)
        yield (
            f"The noise seems to grow with {kind}. Trust the intervals, which allow for that. The "
            f"constants and their standard errors are those of ordinary least squares.{advice}"
        )
    elif noise and equation.names:
        yield "The noise may grow with the value, so the intervals are wide enough for that too."
    if model.stated and not model.is_exact:
        yield from _streaks(model)


def caveats(model: Model) -> list[str]:
    return list(_sentences(model))
