"""Find a form's best parameter values under least squares, with no starting values.

The search goes in rounds, on a sample of the rows. A round draws hundreds of guesses, and takes the
better ones further and further downhill. The best few minima are then polished on all rows. Work is
counted and never timed, so one table always gives one answer.
"""

import math
from typing import NamedTuple

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.fitting.guesses import Guesses
from mwm.core.fitting.least_squares import Blocks, Minima
from mwm.core.fitting.triangles import RESIDUALS
from mwm.core.fitting.twins import plainest_twin
from mwm.core.formula.derivatives import Slopes
from mwm.core.noise.outliers import outlying
from mwm.core.problems.problem import Problem


class _Stage(NamedTuple):
    survivors: int
    steps: int


SAMPLED_ROWS = 256
_GUESSES = 384
_STAGES = (_Stage(survivors=48, steps=7), _Stage(survivors=12, steps=20))
# So many of the best minima are kept from round to round.
_ELITE = 4
# A guess keeps between these shares of the values of one of those.
_LEAST_KEPT = 0.3
_MOST_KEPT = 0.9
# A wave has many minima, so it gets this many times the guesses, and so many more rounds.
_WAVE_GUESSES_FACTOR = 4
_WAVE_PATIENCE = 2
# The search ends after so many rounds without a gain, or this much work in about microseconds.
_MOST_PATIENCE = 7
_MOST_WORK = 1.2e6
# Polishing takes up to so many steps, and the second number of them on a large table.
_POLISHING_STEPS = 200
_POLISHING_STEPS_IF_LARGE = 25
_LARGE_TABLE = 2000
# The minimum next to a user's start is kept unless another is better by this many nats.
_NEAR_START_LEAD = 3.0
# The search is repeated up to so many times on rows that stand out from the fit.
_MOST_SECOND_LOOKS = 3
# Two fits are the same if their squares differ by less than this share, or than rounding.
_SAME_SHARE = 1e-6
_ROUNDING_OF_SQUARES = 1e-24
_ROUNDING_OF_RESIDUALS = 1e-13
# To be worth more work, a fit must be better by this factor.
_WORTHWHILE = 1.001


class _Minimum(NamedTuple):
    values: Floats
    squares: float


def _is_better(squares: Floats | float, other: Floats | float) -> Array:
    return np.asarray(squares * (1 + _SAME_SHARE) + _ROUNDING_OF_SQUARES < other)


def is_clearly_better(squares: Floats | float, other: Floats | float) -> Array:
    """Tell whether a sum of squares is smaller than another by enough to be a new minimum."""
    return _is_better(squares * _WORTHWHILE, other)


def _best_distinct(minima: Minima, count: int) -> Minima:
    """Give so many of the best minima, each only once, with the best first."""
    order = np.argsort(minima.squares, kind="stable")
    ordered = minima.squares[order]
    is_new = np.r_[True, _is_better(ordered[:-1], ordered[1:])]
    chosen = order[is_new][:count]
    return Minima(minima.values[chosen], minima.squares[chosen])


class _StartSearch:
    """This searches on one sample. `given` has NaN for each parameter that has no start."""

    def __init__(self, slopes: Slopes, rows: Problem, sample: Problem, given: Floats) -> None:
        self._slopes = slopes
        self._sample = sample
        self._given = given
        self._random = np.random.default_rng(0)
        self._guesses = Guesses(slopes, rows, sample, self._random)
        self._elite = Minima(np.empty((0, slopes.count)), np.empty(0))
        self._work = 0.0

    def _next_guesses(self, count: int) -> Floats:
        """Half of the guesses keep what is given, or a part of a good fit: one peak of two, say."""
        guesses = self._guesses.draw(count)
        elite = self._elite.values
        if len(elite):
            donors = elite[self._random.integers(len(elite), size=count)]
            kept_share = self._random.uniform(_LEAST_KEPT, _MOST_KEPT, (count, 1))
        else:
            donors = self._given[None]
            kept_share = np.ones((count, 1))
        is_kept = self._random.random(guesses.shape) < kept_share
        is_kept[1::2] = False
        return np.where(is_kept & np.isfinite(donors), donors, guesses)

    def _judged(self, blocks: Blocks, values: Floats, squares: Floats) -> Minima:
        """Count the work that found these values, and rule out waves that the rows cannot show."""
        self._work += blocks.work
        return Minima(values, np.where(self._guesses.are_aliased(values), math.inf, squares))

    def _round(self, count: int) -> Minima:
        blocks = Blocks.copies(self._slopes, self._sample, count)
        position = blocks.with_best_linear(self._next_guesses(count))
        minima = self._judged(blocks, position.values, position.squares)
        for stage in _STAGES:
            survivors = _best_distinct(minima, stage.survivors).values
            blocks = Blocks.copies(self._slopes, self._sample, len(survivors))
            values, squares = blocks.minimise(survivors, stage.steps, tolerance=1e-5)
            minima = self._judged(blocks, values, squares)
        return minima

    def run(self, effort: float) -> Floats:
        """Give the values of the best few minima, with the best first."""
        nonlinear = int((~self._slopes.linear).sum())
        count = _GUESSES
        patience = nonlinear
        if self._guesses.fitted_angles:
            count *= _WAVE_GUESSES_FACTOR
            patience += _WAVE_PATIENCE
        if not nonlinear:
            count = 1
        most_idle_rounds = min(patience, _MOST_PATIENCE) * effort

        idle_rounds = 0
        while True:
            minima = self._round(count)
            elite = self._elite
            gained = len(elite.values) and is_clearly_better(minima.squares.min(), elite.squares[0])
            idle_rounds = 0 if gained else idle_rounds + 1
            both = Minima(np.r_[elite.values, minima.values], np.r_[elite.squares, minima.squares])
            self._elite = _best_distinct(both, _ELITE)
            if idle_rounds >= most_idle_rounds or self._work >= _MOST_WORK * effort:
                return self._elite.values


def _polished(slopes: Slopes, rows: Problem, starts: Floats, lead: float = 0.0) -> _Minimum:
    """Minimise from each start. The first wins, unless another is better by `lead` nats."""
    count = rows.row_count
    steps = _POLISHING_STEPS if count < _LARGE_TABLE else _POLISHING_STEPS_IF_LARGE
    blocks = Blocks.copies(slopes, rows, len(starts))
    values, squares = blocks.minimise(starts, steps, tolerance=1e-10)
    handicap = math.exp(2 * lead / count)
    best = int(squares.argmin()) if _is_better(squares.min() * handicap, squares[0]) else 0
    return _Minimum(values[best], float(squares[best]))


def _sample_of_misses(slopes: Slopes, rows: Problem, values: Floats) -> Problem | None:
    """If some rows stand out from the fit, give a sample in which they weigh heavily."""
    misses = np.abs(Blocks.copies(slopes, rows, 1).columns(values[None])[RESIDUALS])
    ranked = np.nan_to_num(misses, nan=math.inf)
    if not outlying(ranked, _ROUNDING_OF_RESIDUALS).any():
        return None
    quarter = SAMPLED_ROWS // 4
    worst = np.argsort(-ranked)[:quarter]
    farthest = worst[misses[worst] > misses[worst[0]] / 3]
    return rows.rows(np.r_[rows.order[: 2 * quarter], worst, np.resize(farthest, quarter)])


def _after_second_looks(slopes: Slopes, rows: Problem, best: _Minimum, effort: float) -> _Minimum:
    """A sample may have missed a narrow peak, so search again where the fit misses most."""
    for _ in range(_MOST_SECOND_LOOKS):
        sample = _sample_of_misses(slopes, rows, best.values)
        if sample is None:
            break
        starts = _StartSearch(slopes, rows, sample, best.values).run(effort / 2)
        other = _polished(slopes, rows, starts[:2])
        if not is_clearly_better(other.squares, best.squares):
            break
        best = other
    return best


def best_values(slopes: Slopes, rows: Problem, given: Floats, effort: float = 1.0) -> Floats:
    """Find the best value of each parameter. `given` has the user's starts, and else NaN."""
    sample = rows.sample_with_ends(SAMPLED_ROWS, slopes.used)
    starts = _StartSearch(slopes, rows, sample, given).run(effort)
    is_given = np.isfinite(given)
    if is_given.any():
        users_start = np.where(is_given, given, starts[0])
        best = _polished(slopes, rows, np.vstack([users_start, starts]), _NEAR_START_LEAD)
    else:
        best = _polished(slopes, rows, starts)
    if rows.row_count > SAMPLED_ROWS and not slopes.linear.all():
        best = _after_second_looks(slopes, rows, best, effort)
    return plainest_twin(slopes, rows, best.values, is_given)
