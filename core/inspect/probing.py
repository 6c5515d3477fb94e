"""Probing runs a program between its training points, so that `spikes.py` can find spikes.

The probes lie on segments, which are straight lines from one training point to another. A place on
a segment is given by its share of the way, from 0 to 1.

A spike is a stretch on which the program leaves the range of the data, as it does near a pole. It
is often far narrower than any grid, but its flanks make the values on a fine grid rough. So an even
grid comes first, and then ever finer grids around its roughest places.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats

# The even grid has this many points, which its segments share equally.
_GRID_POINTS = 8192
MOST_SEGMENTS = 128
# This many of the even grid's roughest places are magnified.
_ROUGH_PLACES = 32
# Each place is magnified this many times, each time around the roughest part of the last grid.
_MAGNIFICATIONS = 6
# A magnified grid has this many points at each place.
_MAGNIFIED_POINTS = 65
# Roughness is the size of the fourth finite difference, which is 0 for any cubic. Each difference
# is taken over a stretch of four steps of the grid.
_ROUGHNESS_ORDER = 4
# A place counts as rough only if no place within this many steps is rougher, so that one spike does
# not use up several places.
_PEAK_REACH = 3


class Segments(NamedTuple):
    """These are the segments' ends, with a row for each input and a column for each segment."""

    starts: Floats
    ends: Floats

    def points(self, segments: Array, shares: Floats) -> Floats:
        """Return the inputs at these shares of the way along these segments."""
        return np.asarray(self.starts[:, segments] * (1 - shares) + self.ends[:, segments] * shares)


class Probes(NamedTuple):
    """Probes are places with the program's values there. A grid's rows each lie on one segment."""

    segments: Array  # the index of each place's segment, which in a grid is a single column
    shares: Floats
    values: Floats


def between_neighbours(values: Floats) -> Segments:
    """Return segments that cover the range of a single input, end to end."""
    knots = np.unique(values)
    count = min(len(knots), MOST_SEGMENTS + 1)
    knots = knots[np.linspace(0, len(knots) - 1, count).astype(int)]
    return Segments(starts=knots[None, :-1], ends=knots[None, 1:])


def between_random_rows(inputs: Floats) -> Segments:
    """Return segments between pairs of rows, which are the same pairs every time."""
    random = np.random.RandomState(0)  # NumPy never changes this generator's stream
    start_rows, end_rows = random.randint(inputs.shape[1], size=(2, MOST_SEGMENTS))
    return Segments(starts=inputs[:, start_rows], ends=inputs[:, end_rows])


class Prober:
    """A prober probes a function whose argument has a row for each input of the segments."""

    def __init__(self, predict: Callable[[Floats], Floats], segments: Segments) -> None:
        self._predict = predict
        self._segments = segments

    def probe_evenly(self) -> Probes:
        """Return a grid with a row for each segment, from its start to its end."""
        count = self._segments.starts.shape[1]
        shares = np.linspace(0, 1, _GRID_POINTS // count)
        return self._probe(np.arange(count)[:, None], np.tile(shares, (count, 1)))

    def magnify(self, even_grid: Probes) -> list[Probes]:
        """Return ever finer grids, each with a row for each rough place of the even grid."""
        rough_segments, columns = _roughest_peaks(even_grid.values)
        shares = even_grid.shares[rough_segments]
        rows = np.arange(_ROUGH_PLACES)
        grids = []
        for _ in range(_MAGNIFICATIONS):
            left = shares[rows, columns]
            right = shares[rows, columns + _ROUGHNESS_ORDER]
            shares = np.linspace(left, right, _MAGNIFIED_POINTS, axis=1)
            grid = self._probe(rough_segments[:, None], shares)
            grids.append(grid)
            columns = _roughness(grid.values).argmax(axis=1)
        return grids

    def _probe(self, segments: Array, shares: Floats) -> Probes:
        points = self._segments.points(segments, shares)
        values = self._predict(points.reshape(len(points), -1))
        return Probes(segments, shares, values.reshape(shares.shape))


def flattened(grids: list[Probes]) -> Probes:
    """Join grids into flat arrays, with one element for each place."""
    segments = [np.broadcast_to(grid.segments, grid.shares.shape).ravel() for grid in grids]
    return Probes(
        segments=np.concatenate(segments),
        shares=np.concatenate([grid.shares.ravel() for grid in grids]),
        values=np.concatenate([grid.values.ravel() for grid in grids]),
    )


def _roughness(values: Floats) -> Floats:
    """Return the roughness of the stretch that begins at each place. NaN is roughest of all."""
    return np.nan_to_num(np.abs(np.diff(values, _ROUGHNESS_ORDER)), nan=np.inf)


def _roughest_peaks(values: Floats) -> tuple[Array, Array]:
    """Return the rows and the columns of a grid at which its roughest stretches begin."""
    roughness = _roughness(values)
    padded = np.pad(roughness, ((0, 0), (_PEAK_REACH, _PEAK_REACH)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, 2 * _PEAK_REACH + 1, axis=1)
    is_peak = windows.argmax(axis=2) == _PEAK_REACH
    peaks = np.where(is_peak, roughness, -1)
    roughest = np.argsort(-peaks, axis=None)[:_ROUGH_PLACES]
    rows, columns = np.unravel_index(roughest, peaks.shape)
    return rows, columns
