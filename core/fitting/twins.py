"""Twins are different parameter values that give the very same curve.

A Gaussian's width may have either sign, two decays may change places, and a phase may turn by 2π.
A fit lands on any of them by chance, so it reports the plainest, and can warn of the others.

A *trial* is a set of values that may be a twin. A *wave* is a periodic function such as sin.
"""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.least_squares import Blocks
from mwm.core.formula.derivatives import Slopes
from mwm.core.formula.expression import in_order
from mwm.core.machine.operators import SUB
from mwm.core.noise.kinds import ADDITIVE
from mwm.core.problems.problem import FITTED_ROWS, Problem

# Only the first few nonlinear parameters are tried in pairs, and as a wave's phase or frequency,
# because the number of trials grows steeply with them.
_MOST_PAIRED = 12
_MOST_IN_WAVES = 8
# Trials are first refitted on a small sample, in a few steps.
_FEW_ROWS = 48
_REFITTING_STEPS = 20
# From this many trials on, only their linear parameters are refitted.
_MOST_REFITTED = 60
# At most this many twins are kept.
_MOST_TWINS = 40
# Two curves are the same under this sum of squares, and two values within this share.
_SAME_CURVE = 1e-17
_SAME_VALUE = 1e-5
# The signs of a formula's differences are looked at on this many rows.
_SIGN_ROWS = 16


def _negated(values: Floats, indices: tuple[int, ...]) -> Floats:
    trial = values.copy()
    trial[list(indices)] *= -1
    return trial


def _other_phases(values: Floats, nonlinear: list[int]) -> Iterator[Floats]:
    """Treat each parameter as a phase: wrap it, turn it by π, or run its wave backwards."""
    for phase, frequency in itertools.product(nonlinear[:_MOST_IN_WAVES], repeat=2):
        wave = values if phase == frequency else _negated(values, (phase, frequency))
        for turn in (0, math.pi):
            trial = wave.copy()
            trial[phase] = (wave[phase] + turn) % math.tau
            yield trial


def _exchanges(values: Floats, pairs: list[tuple[int, int]]) -> Iterator[Floats]:
    """Let one pair of parameters change places, or two pairs that have none in common."""
    for count in (1, 2):
        for chosen in itertools.combinations(pairs, count):
            if len(set(itertools.chain(*chosen))) < 2 * count:
                continue
            trial = values.copy()
            for one, other in chosen:
                trial[[one, other]] = trial[[other, one]]
            yield trial


def _trials(slopes: Slopes, values: Floats) -> Iterator[Floats]:
    """Yield values that may give the same curve, once the linear parameters are refitted."""
    nonlinear = np.flatnonzero(~slopes.linear).tolist()
    pairs = list(itertools.combinations(nonlinear[:_MOST_PAIRED], 2))
    yield values
    if slopes.has_wave:
        yield from _other_phases(values, nonlinear)
    yield from (_negated(values, (index,)) for index in nonlinear)
    yield from (_negated(values, pair) for pair in pairs)
    yield from _exchanges(values, pairs)


def _matching(slopes: Slopes, rows: Problem, values: Floats, trials: Floats, steps: int) -> Floats:
    """Keep the trials that, once refitted, give the curve of `values` but differ from them.

    The nonlinear parameters that a trial has changed are held, or the refit could undo the change.
    """
    curve = Blocks.copies(slopes, rows, 1).predictions(values[None])
    if not len(trials) or not np.isfinite(curve).all():
        return trials[:0]
    blocks = Blocks.copies(slopes, replace(rows, targets=curve, loss=ADDITIVE.name), len(trials))
    blocks.held = (trials != values) & ~slopes.linear
    trials, squares = blocks.minimise(trials, steps)
    is_original = np.isclose(trials, values, rtol=_SAME_VALUE, atol=0).all(axis=1)
    return np.asarray(trials[(squares < _SAME_CURVE) & ~is_original][:_MOST_TWINS])


def twins_of(slopes: Slopes, rows: Problem, values: Floats) -> Floats:
    """Find the other sets of values that give the same curve, as [twin, parameter]."""
    trials = np.array(list(_trials(slopes, values)))
    is_allowed = (trials >= slopes.bounds.low) & (trials <= slopes.bounds.high)
    trials = trials[is_allowed.all(axis=1)]
    steps = _REFITTING_STEPS if len(trials) < _MOST_REFITTED else 0
    few_rows = rows.sample_with_ends(_FEW_ROWS, slopes.used)
    many_rows = rows.sample_with_ends(FITTED_ROWS, slopes.used)
    likely = _matching(slopes, few_rows, values, trials, steps)
    return _matching(slopes, many_rows, values, likely, steps=0)


def plainest_twin(slopes: Slopes, rows: Problem, values: Floats, kept: Array) -> Floats:
    """Choose the twin with positive values and differences, and with small values first.

    The parameters that are marked as `kept` stay as they are, since the user gave them a start.
    """
    inputs = rows.sample(_SIGN_ROWS).inputs
    differences = [slopes.program_of(node) for node in in_order(slopes.graph) if node.op == SUB]

    def oddness(twin: Floats) -> tuple[float, ...]:
        """Give a sort key: negative values count first, then negative differences, then sizes."""
        points = slopes.points(inputs, twin)
        negative_values = int((twin < 0).sum())
        negative_differences = sum(int((part.predict(points) < 0).sum()) for part in differences)
        sizes = [float(f"{abs(value):.5g}") for value in twin[~slopes.linear]]
        return negative_values, negative_differences, *sizes

    # A twin differs by one change, so several may be needed to reach the plainest.
    for _ in range(2 * slopes.count):
        twins = twins_of(slopes, rows, values)
        is_unmoved = np.isclose(twins, values, rtol=_SAME_VALUE, atol=0, equal_nan=True)
        plainest = min([values, *twins[is_unmoved[:, kept].all(axis=1)]], key=oddness)
        if oddness(plainest) == oddness(values):
            break
        values = plainest
    return values
