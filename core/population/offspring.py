"""This module measures each genetic operator by comparing its offspring with their parents."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats

# An offspring is as good as its parent if their errors differ by less than this share.
_NEGLIGIBLE_CHANGE = 1e-9


class Outcomes(NamedTuple):
    """The outcomes say how one genetic operator's offspring compare with their parents.

    A change is the offspring's error less its parent's, as a share of the parent's. So a negative
    change is an improvement.
    """

    offspring: int  # how many there were
    # These are shares of the offspring, and add up to 1.
    better: float
    equal: float
    worse: float
    gain: float  # the median change of the better offspring, or NaN if there are none
    loss: float  # the median change of the worse offspring, or NaN if there are none
    changes: Floats  # of all offspring that are better or worse


def outcomes_by_operator(
    births: Array, operators: Sequence[str], rounding_error: float
) -> dict[str, Outcomes]:
    """Return the outcomes of each operator that has offspring among the `births`.

    The births have the type BIRTH, whose `operator` is an index into `operators`. A difference
    between two errors that is under `rounding_error` does not count.
    """
    errors = births["error"]
    parent_errors = births["parent_error"]
    with np.errstate(all="ignore"):
        differences = errors - parent_errors
        changes = differences / np.maximum(parent_errors, rounding_error)
        changes[np.isinf(parent_errors)] = -1.0  # all of an infinite error is gone
        is_equal = errors == parent_errors  # two infinite errors have no difference to test
        is_equal |= np.abs(differences) < rounding_error
        is_equal |= np.abs(changes) < _NEGLIGIBLE_CHANGE

    outcomes = {}
    for index, name in enumerate(operators):
        is_its_offspring = births["operator"] == index
        offspring = int(np.count_nonzero(is_its_offspring))
        if offspring:
            outcomes[name] = _outcomes(offspring, changes[is_its_offspring & ~is_equal])
    return outcomes


def _outcomes(offspring: int, changes: Floats) -> Outcomes:
    gains = changes[changes < 0]
    losses = changes[changes > 0]
    return Outcomes(
        offspring=offspring,
        better=len(gains) / offspring,
        equal=1 - len(changes) / offspring,
        worse=len(losses) / offspring,
        gain=_median(gains),
        loss=_median(losses),
        changes=changes,
    )


def _median(changes: Floats) -> float:
    """Return a median that is one of the values, since some of them may be infinite."""
    if not len(changes):
        return math.nan
    return float(np.quantile(changes, 0.5, method="lower"))
