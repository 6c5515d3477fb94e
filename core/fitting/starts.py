"""Find a form's best parameter values under least squares, with no starting values.

The search goes in rounds, on a sample of the rows. A round draws hundreds of guesses, and takes the
better ones further and further downhill. The best few minima are then polished on all rows. Work is
counted and never timed, so one table always gives one answer.

*Squares* are sums of squared residuals. The *elite* are the best minima so far. A round is *idle*
if it finds no better one. A *wave* is a periodic function such as sin. An *effort* of 1 is the
usual amount of work, and a smaller one ends the search sooner.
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
    """In a stage of a round, the best `survivors` of the guesses take this many steps downhill."""

    survivors: int
    steps: int


SAMPLED_ROWS = 256
_GUESSES = 384
_STAGES = (_Stage(survivors=48, steps=7), _Stage(survivors=12, steps=20))
# A stage, and the polishing, end early when a step saves less than this share of the squares.
_STAGE_TOLERANCE = 1e-5
_POLISHING_TOLERANCE = 1e-10
# This many of the best minima are kept from round to round.
_ELITE = 4
# A guess that builds on an elite minimum keeps a share of its values, between these two.
_LEAST_KEPT = 0.3
_MOST_KEPT = 0.9
# A wave has many minima, so it gets several times the guesses, and further idle rounds.
_WAVE_GUESSES_FACTOR = 4
_WAVE_PATIENCE = 2
# The search ends after one idle round for each nonlinear parameter, but at most this many.
_MOST_PATIENCE = 7
# It also ends after this much work, in about microseconds.
_MOST_WORK = 1.2e6
# Polishing takes at most this many steps. A table with many rows gets fewer.
_POLISHING_STEPS = 200
_POLISHING_STEPS_IF_LARGE = 25
_LARGE_TABLE = 2000
# The minimum next to a user's start is kept unless another is better by this many nats.
_NEAR_START_LEAD = 3.0
# The search is repeated up to this many times on rows that stand out from the fit.
_MOST_SECOND_LOOKS = 3
# Such a search repeats the rows whose miss is within this factor of the largest miss.
_FARTHEST_FACTOR = 3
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
    """Tell whether a sum of squares is smaller than another by more than the solver's noise."""
    return np.asarray(squares * (1 + _SAME_SHARE) + _ROUNDING_OF_SQUARES < other)


def is_clearly_better(squares: Floats | float, other: Floats | float) -> Array:
    """Tell whether a sum of squares is smaller than another by enough to be a new minimum."""
    return _is_better(squares * _WORTHWHILE, other)


def _best_distinct(minima: Minima, count: int) -> Minima:
    """Give the `count` best minima, each only once, with the best first."""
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
        """Draw guesses, of which every second one keeps some values that are known to be good.

        In the first round those are the given starts. Later they are a random part of an elite
        minimum, which may have found one of two peaks, for example.
        """
        guesses = self._guesses.draw(count)
        elite = self._elite.values
        if len(elite):
            good_values = elite[self._random.integers(len(elite), size=count)]
            kept_share = self._random.uniform(_LEAST_KEPT, _MOST_KEPT, (count, 1))
        else:
            good_values = self._given[None]
            kept_share = np.ones((count, 1))
        is_kept = self._random.random(guesses.shape) < kept_share
        is_kept[1::2] = False
        return np.where(is_kept & np.isfinite(good_values), good_values, guesses)

    def _without_aliases(self, blocks: Blocks, values: Floats, squares: Floats) -> Minima:
        """Count the work that found these values, and rule out waves that the rows cannot show."""
        self._work += blocks.work
        return Minima(values, np.where(self._guesses.are_aliased(values), math.inf, squares))

    def _round(self, count: int) -> Minima:
        blocks = Blocks.copies(self._slopes, self._sample, count)
        position = blocks.with_best_linear(self._next_guesses(count))
        minima = self._without_aliases(blocks, position.values, position.squares)
        for stage in _STAGES:
            survivors = _best_distinct(minima, stage.survivors).values
            blocks = Blocks.copies(self._slopes, self._sample, len(survivors))
            values, squares = blocks.minimise(survivors, stage.steps, _STAGE_TOLERANCE)
            minima = self._without_aliases(blocks, values, squares)
        return minima

    def run(self, effort: float) -> Floats:
        """Give the values of the best few minima, with the best first."""
        nonlinear = int((~self._slopes.linear).sum())
        count = _GUESSES
        patience = nonlinear
        if self._guesses.fitted_angles:
            count *= _WAVE_GUESSES_FACTOR
            patience += _WAVE_PATIENCE
        if not nonlinear:  # one step solves a linear form from any guess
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
    values, squares = blocks.minimise(starts, steps, _POLISHING_TOLERANCE)
    # Under Gaussian noise, n rows whose squares are f times as large cost n/2·log f more nats.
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
    farthest = worst[misses[worst] > misses[worst[0]] / _FARTHEST_FACTOR]
    random_rows = rows.order[: 2 * quarter]
    return rows.rows(np.r_[random_rows, worst, np.resize(farthest, quarter)])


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
    # Other values may give the very same curve, as a width of the other sign does.
    return plainest_twin(slopes, rows, best.values, is_given)
