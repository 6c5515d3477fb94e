"""Which rows train, which are held out, and the ranges in which a formula must have no pole."""

import numpy as np

from mwm.core.arrays import Array, Floats, padded
from mwm.core.machine.evaluator import pad, register_file
from mwm.core.machine.instructions import FIRST_INPUT
from mwm.core.problems.problem import Problem
from mwm.core.search.fit.layout import OWN_ROWS, SHARE, TARGET

# Rows past this many add next to nothing to 50 operations, so a larger table is sampled.
MOST_ROWS = 20_000
HELD_OUT = 5  # one row in
FEWEST_WITH_GAPS = 5


def split(problem: Problem) -> tuple[Array, Array]:
    """Training and held-out rows, shuffled. They depend on the table alone, so arms share them."""
    random = np.random.RandomState(0)  # NumPy never changes this generator's stream
    rows = random.permutation(len(problem.targets))[:MOST_ROWS]
    # Evenly through the target's range: a few rows drawn by chance may all be alike.
    ranks = np.argsort(np.argsort(problem.targets[rows], kind="stable"))
    held = ranks % HELD_OUT == min(HELD_OUT, len(rows)) // 2
    return rows[~held], rows[held]


def ranges(problem: Problem) -> Floats:
    """Each input's range, widened by about two more values at each end, but never across zero."""
    result = np.empty((len(problem.inputs), 2))
    for bounds, column in zip(result, problem.inputs, strict=True):
        values = np.unique(column[~np.isnan(column)])
        inner = min(2, len(values) - 1)
        low, near_low, near_high, high = values[[0, inner, -1 - inner, -1]].tolist()
        most = 0.25 * (high - low)
        bounds[0] = max(low - min(near_low - low, most), low / 2 if low >= 0 else -1e304)
        bounds[1] = min(high + min(high - near_high, most), high / 2 if high <= 0 else 1e304)
    return result


def shares(problem: Problem, rows: Array, chosen: Array | bool = True) -> Floats:
    """The weights of the chosen among `rows`, scaled to add up to 1, and 0 for the others."""
    result = np.zeros(padded(len(rows)))
    result[: len(rows)] = problem.shares[rows] * chosen
    return np.asarray(result / result.sum())


def _filled(problem: Problem, rows: Array) -> Floats:
    """A gap gets a usual value. It never counts: its row has no share where its column is used."""
    inputs = problem.inputs[:, rows]
    for column, gaps in problem.gaps.items():
        inputs[column, gaps[rows]] = np.nanmedian(problem.inputs[column])
    return inputs


def columns_in_turn(problem: Problem, turn: int, used: set[int]) -> set[int]:
    """The columns with gaps that the search may use for now, on the rows that have them.

    It tries none, all, and each of them in turn together with those that are `used` so far.
    """
    gappy = list(problem.gaps)
    some = (used & set(gappy)) | {gappy[turn // 3 % len(gappy)]}
    for columns in ([set(), some, set(gappy)][turn % 3], some, some - used):
        if np.count_nonzero(problem.present(columns)) >= FEWEST_WITH_GAPS:
            return columns
    return set()


def file_for(problem: Problem, rows: Array) -> Floats:
    own = FIRST_INPUT + len(problem.inputs)
    file = register_file(own + OWN_ROWS, _filled(problem, rows))
    file[own + TARGET] = pad(problem.targets[rows] / problem.unit)
    file[own + SHARE] = shares(problem, rows)
    return file
