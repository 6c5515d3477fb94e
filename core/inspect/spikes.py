"""A scan finds a program's spikes, where it leaves the range of the data between the rows.

A program can match every training point and still be huge, or have no value, between two of them.
`probing.py` runs it along segments, which are straight lines from one point to another: first on an
even grid, and then on finer grids where the values are rough. A probe is one such place with its
value. This file decides which of the probes are spikes, and words the warning.

The expected range covers the targets and the program's values at the rows. A value's excess is how
far it lies outside the expected range, as a share of that range.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.inspect import probing
from mwm.core.inspect.probing import Probes
from mwm.core.problems.problem import SHOWN_ROWS, Problem

# Such a function takes inputs with a row for each variable, and returns a value for each column.
Predict = Callable[[Floats], Floats]

# A value is part of a spike if its excess is above this. Several inputs get more room, since a
# smooth function of them may well peak between two rows.
_MARGIN_WITH_ONE_INPUT = 0.5
_MARGIN_WITH_SEVERAL_INPUTS = 2.0
# With several inputs, the expected range also covers a segment's even grid, except for this many of
# its highest values and of its lowest. A broad hill is thus expected, and a narrow one is not.
_EXTREMES_PER_SEGMENT = 2
# The range is at least this share of its upper end, so that rounding in a constant is no spike.
_LEAST_RELATIVE_RANGE = 1e-6
_LEAST_RANGE = 1e-300
# With one input, values belong to one spike if they are within this share of the input's range.
_WIDEST_GAP_IN_A_SPIKE = 0.005
# A warning names at most this many places.
_MOST_NAMED_PLACES = 5
# Of more groups than this, an evenly spaced sample is scanned.
_MOST_SCANNED_GROUPS = 24


class Spike(NamedTuple):
    """A spike is given by its point with the greatest excess."""

    at: dict[str, float]  # by name, the inputs that the program uses
    value: float  # NaN if the program has no value there


class Scan(NamedTuple):
    """A scan holds the spikes that were found, and the curve on which they lie."""

    spikes: list[Spike]  # the worst first
    # With one input, these are all the points seen, from left to right. Otherwise they are empty.
    x: Floats
    y: Floats
    group: str = ""  # the label of the group that was scanned

    @property
    def warning(self) -> str:
        """Return a sentence for the user, or nothing if there is no spike."""
        if not self.spikes:
            return ""
        worst = self.spikes[0]
        behaviour = f"reaches {worst.value:.2g}" if np.isfinite(worst.value) else "has no value"
        if self.group:
            behaviour += f" in group {self.group}"
        if len(worst.at) > 1:
            point = ", ".join(f"{name} = {value:.5g}" for name, value in worst.at.items())
            return (
                f"Do not trust it between the rows: it has a spike on {len(self.spikes)} of the "
                f"{probing.MOST_SEGMENTS} lines between them that were scanned, and {behaviour} "
                f"at {point}."
            )
        (name,) = worst.at
        places = self._list_places(name)
        return f"Do not trust it near {name} = {places}: between the points it {behaviour}."

    def _list_places(self, name: str) -> str:
        """List where the worst spikes are along the only input."""
        places = sorted(spike.at[name] for spike in self.spikes[:_MOST_NAMED_PLACES])
        # Inputs such as years share their first digits, which do not tell places apart.
        shared_digits = int(np.log10(np.abs(self.x).max() / np.ptp(self.x)))
        digits = max(4, 3 + shared_digits)
        text = ", ".join(f"{place:.{digits}g}" for place in places)
        if len(self.spikes) > len(places):
            text += f" and {len(self.spikes) - len(places)} more places"
        return text


def scan(predict: Predict, problem: Problem, used: Sequence[int]) -> Scan:
    """Scan a program along its `used` inputs, in which the problem must have no gaps."""
    used = list(used)
    sample = problem.thinned(SHOWN_ROWS)
    if not used or not sample.row_count or not np.ptp(problem.ranges[:, used], axis=0).any():
        return Scan([], np.empty(0), np.empty(0))

    def predict_from_used(used_inputs: Floats) -> Floats:
        inputs = np.zeros((len(problem.inputs), used_inputs.shape[1]))
        inputs[used] = used_inputs
        return predict(inputs)

    has_one_input = len(used) == 1
    if has_one_input:
        segments = probing.between_neighbours(problem.inputs[used])
    else:
        segments = probing.between_random_rows(sample.inputs[used])

    with np.errstate(all="ignore"):
        prober = probing.Prober(predict_from_used, segments)
        even_grid = prober.probe_evenly()
        probes = probing.flattened([even_grid, *prober.magnify(even_grid)])
        at_segment_ends = even_grid.values[:, [0, -1]].ravel()
        expected = _range_of(np.r_[problem.targets, at_segment_ends, predict(sample.inputs)])
        if not has_one_input:
            expected = _widened_by_segment(expected, even_grid, probes)
        excess = _excess(probes.values, expected)

    points = segments.points(probes.segments, probes.shares)
    names = [problem.variables[index] for index in used]

    def spike_at(probe: int) -> Spike:
        at = dict(zip(names, points[:, probe].tolist(), strict=True))
        return Spike(at, float(probes.values[probe]))

    if has_one_input:
        (x,) = points
        spikes = [spike_at(probe) for probe in _peaks_along_one_input(excess, x)]
        left_to_right = np.argsort(x)
        return Scan(spikes, x[left_to_right], probes.values[left_to_right])
    spikes = [spike_at(probe) for probe in _peaks_by_segment(excess, probes.segments)]
    return Scan(spikes, np.empty(0), np.empty(0))


def scan_groups(predict: Predict, problem: Problem, used: Sequence[int]) -> Scan:
    """Scan each group over its own rows, and return the scan with the most spikes."""
    groups = np.unique(problem.groups.of_row).tolist()
    stride = math.ceil(len(groups) / _MOST_SCANNED_GROUPS)
    scans = [_scan_group(predict, problem, used, group) for group in groups[::stride]]
    return max(scans, key=lambda group_scan: len(group_scan.spikes))


def _scan_group(predict: Predict, problem: Problem, used: Sequence[int], group: int) -> Scan:
    """Scan along the inputs that vary within the group. The others keep the group's values."""
    rows = problem.rows(problem.groups.of_row == group)
    # The input that carries the group's number is always among the fixed ones.
    fixed = [index for index in used if not np.ptp(rows.inputs[index])]
    varying = [index for index in used if index not in fixed]
    fixed_values = rows.inputs[fixed, :1]

    def predict_in_group(inputs: Floats) -> Floats:
        inputs = inputs.copy()
        inputs[fixed] = fixed_values
        return predict(inputs)

    return scan(predict_in_group, rows, varying)._replace(group=problem.groups.labels[group])


class _Range(NamedTuple):
    """This is the expected range. Each end is one number for all probes, or one for each probe."""

    low: float | Floats
    high: float | Floats


def _range_of(values: Floats) -> _Range:
    finite = values[np.isfinite(values)]
    return _Range(finite.min(), finite.max())


def _widened_by_segment(expected: _Range, even_grid: Probes, probes: Probes) -> _Range:
    """Return a range for each probe, which also takes in the usual values on its segment."""
    ordered = np.sort(np.where(np.isfinite(even_grid.values), even_grid.values, expected.low))
    usual_low = ordered[:, _EXTREMES_PER_SEGMENT]
    usual_high = ordered[:, -1 - _EXTREMES_PER_SEGMENT]
    return _Range(
        low=np.minimum(expected.low, usual_low[probes.segments]),
        high=np.maximum(expected.high, usual_high[probes.segments]),
    )


def _excess(values: Floats, expected: _Range) -> Floats:
    """Return each value's excess, which is negative inside the range and infinite for NaN."""
    low, high = expected
    width = np.maximum(high - low, _LEAST_RELATIVE_RANGE * np.abs(high) + _LEAST_RANGE)
    distance = np.maximum(low - values, values - high)
    return np.asarray(np.nan_to_num(distance / width, nan=np.inf))


def _peaks_along_one_input(excess: Floats, x: Floats) -> Array:
    """Return the worst probe of each spike. A gap along the input separates two spikes."""
    outside = np.flatnonzero(excess > _MARGIN_WITH_ONE_INPUT)
    outside = outside[np.argsort(x[outside])]
    begins_a_spike = np.diff(x[outside], prepend=0) > _WIDEST_GAP_IN_A_SPIKE * np.ptp(x)
    return _worst_of_each_spike(outside, np.cumsum(begins_a_spike), excess)


def _peaks_by_segment(excess: Floats, segments: Array) -> Array:
    """Return the worst probe of each spike, where a segment counts as one spike at most."""
    outside = np.flatnonzero(excess > _MARGIN_WITH_SEVERAL_INPUTS)
    return _worst_of_each_spike(outside, segments[outside], excess)


def _worst_of_each_spike(probes: Array, spike_of_probe: Array, excess: Floats) -> Array:
    """Return the index of each spike's probe with the greatest excess, the worst spike first."""
    worst_first = np.argsort(-excess[probes], kind="stable")
    _, first_of_each_spike = np.unique(spike_of_probe[worst_first], return_index=True)
    return np.asarray(probes[worst_first[np.sort(first_of_each_spike)]])
