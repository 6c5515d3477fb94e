"""This module makes the points at which a formula is sampled.

Each variable has a range, written as in the benchmark literature. `U[low,high,count]` is `count`
uniformly random points, and `E[low,high,step]` is a grid of evenly spaced ones.
"""

import math
import re
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.errors import UserError

_MOST_NUMBERS = 10_000_000
_MOST_VARIABLES = 30
# A target without test points of its own is tested on this many fresh ones.
FRESH_POINTS = 1000
# A message quotes at most this many characters of a range.
_LONGEST_QUOTE = 60

# A number may be a fraction such as 2/49. Its digits are limited, since it is read exactly.
_NUMBER = r"[-+]?\d{0,20}\.?\d{1,20}(?:[eE][-+]?\d{1,2})?(?:/[1-9]\d{0,19})?"
_RANGE = re.compile(
    rf"\s*(?P<kind>[UuEe])\[\s*(?P<low>{_NUMBER})\s*,\s*(?P<high>{_NUMBER})\s*,"
    rf"\s*(?P<spacing>{_NUMBER})\s*\]\s*"
)


class _Range(NamedTuple):
    """A range gives one variable's points. Its ends are exact, so a grid never loses its last."""

    is_grid: bool
    low: Fraction
    high: Fraction
    points: int

    def draw(self, random: np.random.RandomState, count: int) -> Floats:
        return random.uniform(float(self.low), float(self.high), count)

    def grid(self) -> Floats:
        steps = max(self.points - 1, 1)
        return float(self.low) + float(self.high - self.low) * np.arange(self.points) / steps


def _exact(number: str) -> Fraction:
    numerator, _, denominator = number.partition("/")
    return Fraction(numerator) / int(denominator or 1)


def _parse_range(name: str, text: str) -> _Range:
    if match := _RANGE.fullmatch(text):
        low = _exact(match["low"])
        high = _exact(match["high"])
        spacing = _exact(match["spacing"])  # a grid's step, or the count of random points
        is_grid = match["kind"] in "Ee"
        if low < high and is_grid and spacing > 0:
            steps = (high - low) // spacing
            return _Range(is_grid, low, high=low + steps * spacing, points=steps + 1)
        if low < high and not is_grid and spacing >= 1:
            return _Range(is_grid, low, high, points=int(spacing))
    raise UserError(
        f"Variable {name} is sampled at '{text[:_LONGEST_QUOTE]}'. Write U[low,high,count] for "
        "random points or E[low,high,step] for a grid."
    )


def sample(variables: dict[str, str], random: np.random.RandomState) -> Floats:
    """Return a row of values for each variable, given its range. Grids form a full mesh."""
    ranges = [_parse_range(name, text) for name, text in variables.items()]
    counts = [span.points for span in ranges]
    are_grids = all(span.is_grid for span in ranges)
    if not are_grids and (any(span.is_grid for span in ranges) or len(set(counts)) > 1):
        raise UserError("Variables are either all grids, or all random with the same count.")
    total = math.prod(counts) if are_grids else counts[0]
    if total * len(ranges) > _MOST_NUMBERS or len(ranges) > _MOST_VARIABLES:
        raise UserError(
            f"{total:,} points in {len(ranges)} variables are past the limits: "
            f"{_MOST_NUMBERS:,} numbers and {_MOST_VARIABLES} variables."
        )
    if not are_grids:
        return np.array([span.draw(random, total) for span in ranges])
    mesh = np.meshgrid(*(span.grid() for span in ranges), indexing="ij")
    return np.array([axis.ravel() for axis in mesh])


def fresh(variables: dict[str, str], random: np.random.RandomState) -> Floats:
    """Return new random points between the ends of the variables' ranges, also for grids."""
    ranges = [_parse_range(name, text) for name, text in variables.items()]
    return np.array([span.draw(random, FRESH_POINTS) for span in ranges])
