"""The statistics that the monitor and the report both show about arms.

A standing describes one arm, and a contrast compares two. Each run counts as one observation: the
error of its best program. That is the training error, or with `on_test` the test error of an arm
that a `Tester` has scored on the test points. An estimate is a value with its 95% interval.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.compare import statistics
from mwm.core.compare.statistics import Estimate
from mwm.core.experiment.snapshot import ArmSnapshot

# A smaller p is near the end of what a float holds, so only this bound is shown.
_LEAST_SHOWN_P = 1e-300


class Standing(NamedTuple):
    """How well one arm has done."""

    arm: ArmSnapshot
    solved: Estimate  # the share of its runs
    median: Estimate  # of its runs' best errors
    expected_evaluations: float  # until a run solves the training points; infinite if none has


class Contrast(NamedTuple):
    """How the runs of two arms differ."""

    first: ArmSnapshot
    second: ArmSnapshot
    a12: Estimate  # the chance that a run of the first has a lower error than one of the second
    p: float  # of the rank-sum test, after Holm's correction
    spread_p: float  # of the test for equal spread, or NaN if that was not asked for


def _figures_of(arm: ArmSnapshot, on_test: bool) -> Array:
    """Return the runs' figures on the test points if those are wanted and known."""
    if on_test and arm.test is not None:
        return arm.test
    return arm.figures


def best_errors(arm: ArmSnapshot, on_test: bool) -> Floats:
    """Return the error of each run's best program."""
    return _figures_of(arm, on_test)["best"]


def median_error(arm: ArmSnapshot, on_test: bool) -> float:
    return float(np.median(best_errors(arm, on_test)))


def standing(arm: ArmSnapshot, on_test: bool = False) -> Standing:
    return Standing(
        arm,
        solved=statistics.share(_figures_of(arm, on_test)["solved"]),
        median=statistics.median(best_errors(arm, on_test)),
        expected_evaluations=statistics.expected_evaluations(arm.figures),
    )


def contrasts(
    pairs: Sequence[tuple[ArmSnapshot, ArmSnapshot]],
    on_test: bool = False,
    shuffles: int = statistics.SHUFFLES,
) -> list[Contrast]:
    """Compare the arms of each pair. The pairs form one family for Holm's correction.

    The test for equal spread is the slow part, and is left out if `shuffles` is 0.
    """
    uncorrected = [_contrast(first, second, on_test, shuffles) for first, second in pairs]
    corrected_ps = statistics.holm([contrast.p for contrast in uncorrected])
    return [contrast._replace(p=p) for contrast, p in zip(uncorrected, corrected_ps, strict=True)]


def _contrast(first: ArmSnapshot, second: ArmSnapshot, on_test: bool, shuffles: int) -> Contrast:
    samples = best_errors(first, on_test), best_errors(second, on_test)
    p, a12 = statistics.rank_sum(*samples)
    spread_p = statistics.fligner(*samples, shuffles=shuffles) if shuffles else math.nan
    return Contrast(first, second, a12, p, spread_p)


def p_text(p: float) -> str:
    """Write a p-value with two digits."""
    if math.isnan(p):
        return "n/a"
    if p < _LEAST_SHOWN_P:
        return f"<{_LEAST_SHOWN_P:g}"
    return f"{p:.2g}"
