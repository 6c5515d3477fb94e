"""The statistical tests and intervals by which arms are compared.

A sample has one value for each run. Every test is two-sided, and every interval is 95%. Errors in
GP are often tied, clustered or infinite, so most of the methods here use only ranks.
"""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from mwm.core.arrays import Array, Floats

# A difference is significant if its p is under this.
ALPHA = 0.05

# The permutation test for equal spread shuffles the runs this many times. With the observed order
# that makes 1,000, so its least p is 0.001.
SHUFFLES = 999
# These two bound that test's time and memory.
_MOST_SHUFFLED_RUNS = 5000
_SHUFFLES_AT_ONCE = 50
# Once this many shuffles have matched the observed statistic, p is clearly large and the test stops
# (Besag and Clifford 1991).
_ENOUGH_MATCHES = 30
# A shuffle that falls short of the observed statistic by this share, through rounding, matches it.
_TIE_TOLERANCE = 1e-9
# This is added to a variance, which is 0 when all runs are tied.
_LEAST_VARIANCE = 1e-12

# On smaller samples of 0s and 1s, such as runs solved, Welch's test finds differences that are not
# there. So it then gives p = 1 and an interval without ends.
_FEWEST_RUNS_FOR_WELCH = 10

# Errors are clipped to this range where 0 or infinity would make NaN.
TINY_ERROR = 1e-300
HUGE_ERROR = 1e300


class Estimate(NamedTuple):
    """A value with its confidence interval."""

    value: float
    low: float
    high: float

    def text(self, form: str = ".3g") -> str:
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"


class Difference(NamedTuple):
    """The result of a test between two samples: how sure the difference is, and how large."""

    p: float
    effect: Estimate


class Ranking(NamedTuple):
    """How methods rank over several targets."""

    mean_ranks: Floats  # for each method, with 1 as the best
    test: str  # the name of the test that gave `p`
    p: float  # for the hypothesis that all methods do equally well
    critical_difference: float  # Nemenyi's: two mean ranks differ if they are further apart


def wilson(successes: int, trials: int) -> Estimate:
    """Estimate a probability of success, with Wilson's interval."""
    interval = stats.binomtest(int(successes), int(trials)).proportion_ci(1 - ALPHA, "wilson")
    return Estimate(successes / trials, float(interval.low), float(interval.high))


def share(flags: Array) -> Estimate:
    """Estimate the share of flags that are true."""
    return wilson(int(flags.sum()), len(flags))


def median(values: Floats) -> Estimate:
    """Estimate the median. Its interval, from order statistics, holds for any distribution."""
    ordered = np.sort(values)
    middle = float(np.median(ordered))
    rank = int(stats.binom.ppf(ALPHA / 2, len(values), 0.5))
    if rank == 0:  # with so few values, even the least and the greatest are no 95% interval
        return Estimate(middle, -math.inf, math.inf)
    return Estimate(middle, float(ordered[rank - 1]), float(ordered[-rank]))


def rank_sum(first: Floats, second: Floats) -> Difference:
    """Do Wilcoxon's rank-sum test.

    The effect is A12: the chance that a value of `first` is lower than one of `second`, with ties
    counted as half. Its interval is DeLong's.
    """
    if min(first.min(), second.min()) == max(first.max(), second.max()):  # all values are tied
        return Difference(1.0, Estimate(0.5, 0.5, 0.5))
    ranks = stats.rankdata(np.concatenate([first, second]))
    first_ranks, second_ranks = np.split(ranks, [len(first)])
    p = float(stats.mannwhitneyu(first_ranks, second_ranks).pvalue)

    # A value's rank among all, less its rank in its own sample, counts the other's lower values.
    below_first = (first_ranks - stats.rankdata(first_ranks)) / len(second)
    below_second = (second_ranks - stats.rankdata(second_ranks)) / len(first)
    a12 = float(below_second.mean())
    if min(len(first), len(second)) > 1:
        variance = below_first.var(ddof=1) / len(first) + below_second.var(ddof=1) / len(second)
    else:
        variance = 1.0  # it is unknown, and this makes the interval all of 0 to 1
    margin = stats.norm.ppf(1 - ALPHA / 2) * math.sqrt(variance)
    low = max(a12 - margin, 0.0)
    high = min(a12 + margin, 1.0)
    if p >= ALPHA:  # on few runs DeLong's interval is too narrow, and would contradict the test
        low = min(low, 0.5)
        high = max(high, 0.5)
    return Difference(p, Estimate(a12, low, high))


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct a family of p-values for multiple testing by Holm's method, in their own order."""
    order = np.argsort(p_values)
    tests_remaining = np.arange(len(order), 0, -1)
    scaled = np.asarray(p_values)[order] * tests_remaining
    corrected = np.empty(len(p_values))
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return [float(p) for p in corrected]


def fligner(*samples: Floats, shuffles: int = SHUFFLES) -> float:
    """Return Fligner and Killeen's p for the hypothesis that the samples have equal spread.

    The usual χ² approximation fails on tied or clustered errors. So p is also found by shuffling
    the runs among the samples, and the larger of the two is returned.
    """
    clipped = [np.minimum(sample[:_MOST_SHUFFLED_RUNS], HUGE_ERROR) for sample in samples]
    pooled = np.concatenate(clipped)
    sizes = [len(sample) for sample in clipped]
    (observed,) = _fligner_statistics(pooled[None], sizes) * (1 - _TIE_TOLERANCE)

    random = np.random.default_rng(0)
    done = 0
    matches = 0
    while done < shuffles and matches < _ENOUGH_MATCHES:
        count = min(_SHUFFLES_AT_ONCE, shuffles - done)
        shuffled = random.permuted(np.tile(pooled, (count, 1)), axis=1)
        matches += int(np.count_nonzero(_fligner_statistics(shuffled, sizes) >= observed))
        done += count

    permutation_p = (matches + 1) / (done + 1)
    chi_squared_p = float(stats.chi2.sf(observed, len(sizes) - 1))
    return max(permutation_p, chi_squared_p)


def _fligner_statistics(pooled: Floats, sizes: Sequence[int]) -> Floats:
    """Return the statistic for each row of `pooled`, which holds samples of these sizes in turn."""
    count = pooled.shape[1]
    starts = np.cumsum([0, *sizes[:-1]])
    samples = np.split(pooled, starts[1:], axis=1)
    deviations = [np.abs(sample - np.median(sample, axis=1, keepdims=True)) for sample in samples]

    # The score of rank r is the normal quantile at 1/2 + r / (2·(count + 1)). Ties make ranks end
    # in a half, so doubled ranks are whole numbers, by which a table of scores is read.
    doubled_ranks = (2 * stats.rankdata(np.hstack(deviations), axis=1)).astype(int)
    score_of_doubled_rank = stats.norm.ppf(0.5 + np.arange(2 * count + 1) / (4 * count + 4))
    scores = score_of_doubled_rank[doubled_ranks]
    scores -= scores.mean(axis=1, keepdims=True)

    sample_sums = np.add.reduceat(scores, starts, axis=1)
    between_samples = (sample_sums**2 / sizes).sum(axis=1)
    return np.asarray(between_samples / (scores.var(axis=1, ddof=1) + _LEAST_VARIANCE))


def mean_difference(first: Floats, second: Floats) -> Difference:
    """Do Welch's t-test. The effect is the mean of `first` less that of `second`."""
    with warnings.catch_warnings(action="ignore"):
        test = stats.ttest_ind(first, second, equal_var=False)
        low, high = test.confidence_interval(1 - ALPHA)
    difference = float(first.mean() - second.mean())
    if math.isnan(test.pvalue) or min(len(first), len(second)) < _FEWEST_RUNS_FOR_WELCH:
        return Difference(1.0, Estimate(difference, -math.inf, math.inf))
    return Difference(float(test.pvalue), Estimate(difference, float(low), float(high)))


def ranking(errors: Floats) -> Ranking:
    """Rank methods by `errors[target, method]`, as Demšar (2006) advises."""
    targets, methods = errors.shape
    ranks = stats.rankdata(errors, axis=1)
    test = "Wilcoxon's signed-rank test" if methods == 2 else "Friedman's test"
    if not np.ptp(ranks, axis=1).any():  # the methods are tied on every target
        p = 1.0
    elif methods == 2:
        # Errors on different targets share no unit, so it is their ratios that are ranked.
        logarithms = np.log(np.clip(errors, TINY_ERROR, HUGE_ERROR))
        p = float(stats.wilcoxon(*logarithms.T).pvalue)
    else:
        p = float(stats.friedmanchisquare(*ranks.T).pvalue)
    quantile = stats.studentized_range.ppf(1 - ALPHA, methods, np.inf) / math.sqrt(2)
    critical_difference = quantile * math.sqrt(methods * (methods + 1) / (6 * targets))
    return Ranking(ranks.mean(axis=0), test, p, float(critical_difference))


def expected_evaluations(figures: Array) -> float:
    """Estimate the evaluations until a solution, if every run that fails is followed by a new one.

    That is all that the runs spent until they were solved or ended, over the number solved.
    """
    # "solved_after" is a run's evaluations when it was solved, and is 0 if that is not known.
    solved = figures["solved"] & (figures["solved_after"] > 0)
    if not solved.any():
        return math.inf
    spent = np.where(solved, figures["solved_after"], figures["evaluations"]).sum()
    return float(spent / solved.sum())
