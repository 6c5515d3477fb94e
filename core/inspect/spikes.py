"""Where a program leaves the range of the data between the points that it was fitted to.

A spike is often far narrower than any grid. But its flanks make a fine grid rough, so the scan
closes in on the roughest places.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.problems.problem import SHOWN_ROWS, Problem

# The points of the first pass, and the most lines between rows that they lie on.
POINTS, LINES = 8192, 128
# So many places are looked into, each so many times with so many points.
PLACES, ROUNDS, CLOSER = 32, 6, 65
# A spike passes the targets, and the program's values at the rows, by this share of their range.
MARGIN = 0.5
_MOST_NAMED, _MOST_GROUPS = 5, 24


class Spike(NamedTuple):
    at: dict[str, float]  # the inputs that the program uses
    value: float  # the furthest that was seen there, or NaN


class Scan(NamedTuple):
    spikes: list[Spike]  # the worst first
    # With one input, all that was seen of the curve, from left to right.
    x: Floats
    y: Floats
    group: str = ""

    @property
    def warning(self) -> str:
        if not self.spikes:
            return ""
        worst, count = self.spikes[0], len(self.spikes)
        does = f"reaches {worst.value:.2g}" if np.isfinite(worst.value) else "has no value"
        does += f" in group {self.group}" * bool(self.group)
        if len(worst.at) > 1:
            point = ", ".join(f"{name} = {value:.5g}" for name, value in worst.at.items())
            return (
                f"Do not trust it between the rows: it has a spike on {count} of the {LINES} lines "
                f"between them that were scanned, and {does} at {point}."
            )
        (name,) = worst.at
        named = sorted(each.at[name] for each in self.spikes[:_MOST_NAMED])
        digits = max(4, 3 + int(np.log10(np.abs(self.x).max() / np.ptp(self.x))))
        places = ", ".join(f"{value:.{digits}g}" for value in named)
        places += f" and {count - len(named)} more places" if count > len(named) else ""
        return f"Do not trust it near {name} = {places}: between the points it {does}."


def _lines(inputs: Floats) -> tuple[Floats, Floats]:
    """Their starts and ends: between neighbours if there is one input, or else any two rows."""
    if len(inputs) == 1:
        knots = np.unique(inputs)
        knots = knots[np.linspace(0, len(knots) - 1, min(len(knots), LINES + 1)).astype(int)]
        return knots[None, :-1], knots[None, 1:]
    random = np.random.RandomState(0)  # NumPy never changes this generator's stream
    starts, ends = inputs[:, random.randint(inputs.shape[1], size=(2, LINES))].swapaxes(0, 1)
    return starts, ends


def _roughness(values: Floats) -> Floats:
    return np.nan_to_num(np.abs(np.diff(values, 4)), nan=np.inf)


def scan(predict: Callable[[Floats], Floats], problem: Problem, used: Sequence[int]) -> Scan:
    """`problem` has no gap in the `used` inputs."""
    used, rows = list(used), problem.thinned(SHOWN_ROWS)
    if not used or not len(rows.targets) or not np.ptp(problem.ranges[:, used], axis=0).any():
        return Scan([], np.empty(0), np.empty(0))
    starts, ends = _lines(problem.inputs[used] if len(used) == 1 else rows.inputs[used])

    def along(lines: Array, shares: Floats) -> Floats:
        return np.asarray(starts[:, lines] * (1 - shares) + ends[:, lines] * shares)

    def values_at(lines: Array, shares: Floats) -> Floats:
        inputs = np.zeros((len(rows.inputs), shares.size))
        inputs[used] = along(lines, shares).reshape(len(used), -1)
        return predict(inputs).reshape(shares.shape)

    with np.errstate(all="ignore"):
        lines: Array = np.arange(starts.shape[1])[:, None]
        shares: Array = np.tile(np.linspace(0, 1, POINTS // len(lines)), (len(lines), 1))
        seen = [(lines, shares, first := values_at(lines, shares))]
        rough = np.pad(_roughness(first), ((0, 0), (3, 3)))
        windows = np.lib.stride_tricks.sliding_window_view(rough, 7, axis=1)
        peaks = np.where(windows.argmax(axis=2) == 3, rough[:, 3:-3], -1)
        chosen, places = np.unravel_index(np.argsort(-peaks, axis=None)[:PLACES], peaks.shape)
        lines, shares, each = chosen[:, None], shares[chosen], np.arange(PLACES)
        for _ in range(ROUNDS):
            shares = np.linspace(shares[each, places], shares[each, places + 4], CLOSER, axis=1)
            seen.append((lines, shares, values_at(lines, shares)))
            places = _roughness(seen[-1][2]).argmax(axis=1)

        known = np.r_[problem.targets, first[:, 0], first[:, -1], predict(rows.inputs)]
        low, high = known[np.isfinite(known)].min(), known[np.isfinite(known)].max()
        lines, shares, values = (
            np.concatenate([np.broadcast_to(part[i], part[2].shape).ravel() for part in seen])
            for i in range(3)
        )
        if len(used) > 1:  # a smooth product may well peak between two rows that lie far apart
            usual = np.sort(np.where(np.isfinite(first), first, low))[:, [2, -3]]
            low, high = np.minimum(low, usual[lines, 0]), np.maximum(high, usual[lines, 1])
        span = np.maximum(high - low, 1e-6 * np.abs(high) + 1e-300)
        beyond = np.nan_to_num(np.maximum(low - values, values - high) / span, nan=np.inf)
    points = along(lines, shares)
    far = np.flatnonzero(beyond > (MARGIN if len(used) == 1 else 4 * MARGIN))
    groups = lines[far]
    x: Array = np.empty(0)
    y = x
    if len(used) == 1:
        x, y = points[0, order := np.argsort(points[0])], values[order]
        far = far[np.argsort(points[0, far])]
        groups = np.cumsum(np.diff(points[0, far], prepend=0) > 0.005 * np.ptp(x))
    order = np.argsort(-beyond[far], kind="stable")
    worst = far[order[np.sort(np.unique(groups[order], return_index=True)[1])]]
    names = [problem.variables[i] for i in used]
    found = [
        Spike(dict(zip(names, points[:, i].tolist(), strict=True)), float(values[i])) for i in worst
    ]
    return Scan(found, x, y)


def scan_groups(predict: Callable[[Floats], Floats], problem: Problem, used: Sequence[int]) -> Scan:
    """Each group over its own rows. Gives the scan of the one with the most spikes."""
    by, groups = problem.by, np.unique(problem.groups.of_row)
    scans = []
    for group in groups[:: -(-len(groups) // _MOST_GROUPS)].tolist():
        rows = problem.rows(problem.groups.of_row == group)
        fixed = [i for i in used if i == by or not np.ptp(rows.inputs[i])]

        def in_group(
            inputs: Floats, own: Floats = rows.inputs[fixed, :1], at: list[int] = fixed
        ) -> Floats:
            inputs = inputs.copy()
            inputs[at] = own
            return predict(inputs)

        found = scan(in_group, rows, [i for i in used if i not in fixed])
        scans.append(found._replace(group=problem.groups.labels[group]))
    return max(scans, key=lambda each: len(each.spikes))
