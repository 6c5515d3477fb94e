"""An axis of a chart covers an interval of values, and has labelled ticks at round numbers."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.tui.text import number

# Values are kept within these sizes, so that their differences and logarithms are finite.
HUGE = 1e300
TINY = 1e-300
# A value under this share of the usual size is taken for a rounding error, and so for 0.
ROUNDING_SHARE = 1e-10
# On a logarithmic axis, such values lie on a floor that is this factor below all the others.
FLOOR_FACTOR = 3
# Two numbers that differ by less than this share count as the same.
_TOLERANCE = 1e-9

# A logarithmic axis that spans no more than this factor gets evenly spaced ticks.
_NARROW_RATIO = 4
# These are the ticks that a decade of a logarithmic axis may have, from the most to the fewest.
_TICKS_IN_A_DECADE = ((1, 2, 5), (1, 3), (1,))
# Evenly spaced ticks are one of these multiples of a power of ten apart.
_ROUND_STEPS = (1, 2, 5, 10, 20)
# A label gets more digits until it is off by less than a tenth of the step between two ticks.
_LABEL_DIGITS = range(3, 16)
_PARTS_OF_A_STEP = 10

Formatter = Callable[[float], str]


class Interval(NamedTuple):
    low: float
    high: float

    def widened(self, share: float, log: bool = False) -> Interval:
        """Add a share of its length at each end, as measured on a plain or a logarithmic axis."""
        low, high = self
        if log:
            return Interval(low * (low / high) ** share, high * (high / low) ** share)
        margin = share * (high - low)
        return Interval(low - margin, high + margin)


class Axis(NamedTuple):
    """An axis spreads an interval over `length` positions, which are dots or character cells."""

    interval: Interval
    log: bool
    length: int

    def position(self, values: Array | float) -> Floats:
        """Return where values lie, from 0 at the low end to `length` − 1 at the high end.

        A value that is off the scale stays within one length of the axis, and NaN stays NaN.
        """
        with np.errstate(all="ignore"):
            low = self._scaled(self.interval.low)
            high = self._scaled(self.interval.high)
            shares = (self._scaled(values) - low) / (high - low)
        return np.asarray(np.clip(shares, -1, 2) * (self.length - 1))

    def _scaled(self, values: Array | float) -> Floats:
        if self.log:
            values = np.log(np.maximum(values, TINY))
        return np.asarray(values)


def extent(values: Iterable[Array | float], log: bool = False) -> Interval:
    """Return an interval that holds all the values that can be drawn. Its length is never 0."""
    drawable = np.concatenate([[], *map(np.ravel, values)])
    drawable = drawable[np.abs(drawable) < HUGE]
    if log:
        drawable = _lift_rounding_errors(drawable[drawable > TINY])
    if len(drawable):
        low = float(drawable.min())
        high = float(drawable.max())
    else:
        low = high = 1.0

    if high - low > _TOLERANCE * abs(high):
        return Interval(low, high)
    if log:
        return Interval(low / 2, high * 2)
    return Interval(low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2)


def _lift_rounding_errors(values: Floats) -> Floats:
    """Replace rounding errors with one floor, so that they do not stretch a logarithmic axis."""
    is_rounding_error = values < ROUNDING_SHARE * values.max(initial=0.0)
    if not is_rounding_error.any():
        return values
    others = values[~is_rounding_error]
    return np.append(others, others.min() / FLOOR_FACTOR)


def choose_ticks(interval: Interval, most: int, log: bool, whole: bool = False) -> list[float]:
    """Return at most `most` round numbers in an interval, and with `whole` only integers."""
    if log and interval.high > _NARROW_RATIO * interval.low:
        return _logarithmic_ticks(interval, most)
    return _even_ticks(interval, most, whole)


def _logarithmic_ticks(interval: Interval, most: int) -> list[float]:
    low, high = interval
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for factors in _TICKS_IN_A_DECADE:
        round_numbers = [factor * 10.0**decade for decade in decades for factor in factors]
        ticks = [tick for tick in round_numbers if low <= tick <= high]
        if len(ticks) <= most:
            return ticks
    # Even one tick in each decade is too many, so decades are skipped, from the top down.
    stride = math.ceil(len(ticks) / most)
    return ticks[::-stride]


def _even_ticks(interval: Interval, most: int, whole: bool) -> list[float]:
    low, high = interval
    power_of_ten = 10.0 ** math.floor(math.log10((high - low) / most))
    for multiple in _ROUND_STEPS:
        step = multiple * power_of_ten
        if whole:
            step = max(step, 1.0)
        first = math.ceil(low / step - _TOLERANCE)
        last = math.floor(high / step + _TOLERANCE)
        ticks = [count * step for count in range(first, last + 1)]
        if len(ticks) <= most:
            break
    return ticks


def label_ticks(ticks: list[float], formatter: Formatter | None) -> dict[float, str]:
    """Return each tick's label.

    The formatter writes them, if it can tell the ticks apart. Otherwise they are plain numbers,
    with as many digits as it takes to show the steps between them.
    """
    if formatter:
        labels = {tick: formatter(tick) for tick in ticks}
        if _are_distinct(labels):
            return labels
    step = min((after - before for before, after in itertools.pairwise(ticks)), default=math.inf)
    for digits in _LABEL_DIGITS:
        labels = {tick: number(tick, digits) for tick in ticks}
        if formatter and _are_distinct(labels):
            break
        if all(abs(float(text) - tick) < step / _PARTS_OF_A_STEP for tick, text in labels.items()):
            break
    return labels


def _are_distinct(labels: dict[float, str]) -> bool:
    return len(set(labels.values())) == len(labels)


def percent(share: float) -> str:
    """Write a share as a percentage, for an axis of shares."""
    return f"{share * 100:.3g}%"
