"""The points at which a formula is sampled."""

import math
import re
from fractions import Fraction

import numpy as np

from mwm.core.arrays import Floats
from mwm.core.errors import UserError

MOST_POINTS, FRESH_POINTS = 10_000_000, 1000
_NUMBER = r"\s*([-+]?\d{0,20}\.?\d{1,20}(?:[eE][-+]?\d{1,2})?(?:/[1-9]\d{0,19})?)\s*"
_RANGE = re.compile(rf"\s*([UuEe])\[{_NUMBER},{_NUMBER},{_NUMBER}\]\s*")


def _parse(name: str, text: str) -> tuple[bool, Fraction, Fraction, int]:
    """Whether it is a grid, its ends, and its number of points."""
    if match := _RANGE.fullmatch(text):
        parts = (part.partition("/") for part in match.groups()[1:])
        low, high, last = (Fraction(top) / int(bottom or 1) for top, _, bottom in parts)
        if low < high and last > 0 and match[1] in "Ee":
            steps = (high - low) // last
            return True, low, low + steps * last, steps + 1
        if low < high and last >= 1:
            return False, low, high, int(last)
    raise UserError(
        f"Variable {name} is sampled at '{text[:60]}'. Write U[low,high,count] for random points "
        "or E[low,high,step] for a grid."
    )


def sample(variables: dict[str, str], random: np.random.RandomState) -> Floats:
    """Grids form a full mesh. Random variables all have the same number of points."""
    ranges = [_parse(name, text) for name, text in variables.items()]
    if len({(grid, grid or count) for grid, _, _, count in ranges}) > 1:
        raise UserError("Variables are either all grids, or all random with the same count.")
    grid = ranges[0][0]
    total = math.prod(count for *_, count in ranges) if grid else ranges[0][3]
    if total * len(ranges) > MOST_POINTS or len(ranges) > 30:
        raise UserError(
            f"{total:,} points in {len(ranges)} variables are past the limits: "
            f"{MOST_POINTS:,} numbers and 30 variables."
        )
    if not grid:
        return np.array([random.uniform(float(low), float(high), n) for _, low, high, n in ranges])
    axes = [
        float(low) + float(high - low) * np.arange(count) / max(count - 1, 1)
        for _, low, high, count in ranges
    ]
    return np.array([axis.ravel() for axis in np.meshgrid(*axes, indexing="ij")])


def fresh(variables: dict[str, str], random: np.random.RandomState) -> Floats:
    """Random points from the same ranges."""
    ranges = [_parse(name, text)[1:3] for name, text in variables.items()]
    return np.array([random.uniform(float(low), float(high), FRESH_POINTS) for low, high in ranges])
