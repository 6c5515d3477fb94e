"""Arms compared with one another: the table that the monitor and the report both show."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from mwm.core.arrays import Array
from mwm.core.compare import statistics
from mwm.core.compare.statistics import Estimate
from mwm.core.experiment.snapshot import ArmSnapshot


class Standing(NamedTuple):
    arm: ArmSnapshot
    solved: Estimate
    median: Estimate
    expected_evaluations: float


class Contrast(NamedTuple):
    first: ArmSnapshot
    second: ArmSnapshot
    a12: Estimate
    p: float  # of the rank-sum test, after Holm's correction
    spread_p: float


def figures_of(arm: ArmSnapshot, on_test: bool) -> Array:
    return arm.test if on_test and arm.test is not None else arm.figures


def standing(arm: ArmSnapshot, on_test: bool = False) -> Standing:
    figures = figures_of(arm, on_test)
    return Standing(
        arm,
        statistics.share(figures["solved"]),
        statistics.median(figures["best"]),
        statistics.expected_evaluations(arm.figures),
    )


def contrasts(
    pairs: Sequence[tuple[ArmSnapshot, ArmSnapshot]],
    on_test: bool = False,
    shuffles: int = statistics.SHUFFLES,
) -> list[Contrast]:
    """The pairs form one family for Holm's correction. Without shuffles there is no `spread_p`."""
    errors = [(figures_of(a, on_test)["best"], figures_of(b, on_test)["best"]) for a, b in pairs]
    tests = [statistics.rank_sum(*each) for each in errors]
    adjusted = statistics.holm([p for p, _ in tests])
    return [
        Contrast(
            *pair, a12, p, statistics.fligner(*each, shuffles=shuffles) if shuffles else math.nan
        )
        for pair, (_, a12), p, each in zip(pairs, tests, adjusted, errors, strict=True)
    ]


def p_text(p: float) -> str:
    return "n/a" if math.isnan(p) else "<1e-300" if p < 1e-300 else f"{p:.2g}"
