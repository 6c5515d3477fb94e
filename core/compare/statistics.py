"""Tests and intervals for comparing arms. All are two-sided, at 95%."""

import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from mwm.core.arrays import Array, Floats

ALPHA = 0.05
# A permutation test takes so many shuffles, of at most so many runs from each arm.
SHUFFLES, MOST_SHUFFLED = 999, 5000

# On fewer runs that are solved or not, Welch's test finds differences that are not there.
FEWEST_FOR_WELCH = 10


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def text(self, form: str = ".3g") -> str:
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"


def wilson(successes: int, trials: int) -> Estimate:
    interval = stats.binomtest(int(successes), int(trials)).proportion_ci(1 - ALPHA, "wilson")
    return Estimate(successes / trials, float(interval.low), float(interval.high))


def share(flags: Array) -> Estimate:
    return wilson(int(flags.sum()), len(flags))


def median(values: Floats) -> Estimate:
    """With the interval from order statistics, which assumes nothing about the distribution."""
    ordered = np.sort(values)
    rank = int(stats.binom.ppf(ALPHA / 2, len(values), 0.5))
    low, high = (ordered[rank - 1], ordered[-rank]) if rank else (-math.inf, math.inf)
    return Estimate(float(np.median(ordered)), float(low), float(high))


def rank_sum(first: Floats, second: Floats) -> tuple[float, Estimate]:
    """Wilcoxon's p, and A12: the chance that a value of `first` is lower than one of `second`.

    The interval is DeLong's.
    """
    if min(first.min(), second.min()) == max(first.max(), second.max()):
        return 1.0, Estimate(0.5, 0.5, 0.5)
    ranks = stats.rankdata(np.concatenate([first, second]))
    one, other = ranks[: len(first)], ranks[len(first) :]
    lost, won = (one - stats.rankdata(one)) / len(other), (other - stats.rankdata(other)) / len(one)
    enough = min(len(one), len(other)) > 1
    variance = lost.var(ddof=1) / len(one) + won.var(ddof=1) / len(other) if enough else 1.0
    a12, margin = float(won.mean()), stats.norm.ppf(1 - ALPHA / 2) * math.sqrt(variance)
    p = float(stats.mannwhitneyu(one, other).pvalue)
    low, high = max(a12 - margin, 0.0), min(a12 + margin, 1.0)
    if p >= ALPHA:  # on few runs DeLong's interval is too narrow
        low, high = min(low, 0.5), max(high, 0.5)
    return p, Estimate(a12, low, high)


def holm(p_values: Sequence[float]) -> list[float]:
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1.0)
    return list(map(float, adjusted))


def _fligner_statistics(pooled: Floats, sizes: Sequence[int]) -> Floats:
    """For each row of `pooled`, whose columns are the samples one after another."""
    starts, count = np.cumsum([0, *sizes[:-1]]), pooled.shape[1]
    parts = np.split(pooled, starts[1:], axis=1)
    spreads = np.hstack([np.abs(part - np.median(part, axis=1, keepdims=True)) for part in parts])
    doubled_ranks = (2 * stats.rankdata(spreads, axis=1)).astype(int)
    scores = stats.norm.ppf(0.5 + np.arange(2 * count + 1) / (4 * count + 4))[doubled_ranks]
    scores -= scores.mean(axis=1, keepdims=True)
    between = (np.add.reduceat(scores, starts, axis=1) ** 2 / sizes).sum(axis=1)
    return np.asarray(between / (scores.var(axis=1, ddof=1) + 1e-12))


def fligner(*samples: Floats, shuffles: int = SHUFFLES) -> float:
    """Fligner and Killeen's p for equal spread: the larger of its χ² and its permutation value.

    The χ² approximation alone fails on tied or clustered errors, which are the rule in GP. The
    shuffling stops early once p is clearly large (Besag and Clifford 1991).
    """
    samples = tuple(np.minimum(each[:MOST_SHUFFLED], 1e300) for each in samples)
    pooled, sizes = np.concatenate(samples), [len(each) for each in samples]
    observed = _fligner_statistics(pooled[None], sizes)[0] * (1 - 1e-9)
    random, beyond, done = np.random.default_rng(0), 0, 0
    while done < shuffles and beyond < 30:
        rows = np.tile(pooled, (min(50, shuffles - done), 1))
        shuffled = _fligner_statistics(random.permuted(rows, axis=1), sizes)
        beyond, done = beyond + int(np.count_nonzero(shuffled >= observed)), done + len(rows)
    return max((beyond + 1) / (done + 1), float(stats.chi2.sf(observed, len(sizes) - 1)))


def mean_difference(first: Floats, second: Floats) -> tuple[float, Estimate]:
    """Welch's p, and the mean of `first` less that of `second`."""
    with warnings.catch_warnings(action="ignore"):
        test = stats.ttest_ind(first, second, equal_var=False)
        low, high = test.confidence_interval(1 - ALPHA)
    difference = float(first.mean() - second.mean())
    if math.isnan(test.pvalue) or min(len(first), len(second)) < FEWEST_FOR_WELCH:
        return 1.0, Estimate(difference, -math.inf, math.inf)
    return float(test.pvalue), Estimate(difference, float(low), float(high))


class Ranking(NamedTuple):
    mean_ranks: Floats
    test: str
    p: float
    critical_difference: float


def ranking(errors: Floats) -> Ranking:
    """Of `errors[target, method]`, as Demšar (2006) advises, with Nemenyi's critical difference."""
    targets, methods = errors.shape
    ranks = stats.rankdata(errors, axis=1)
    tied = not np.ptp(ranks, axis=1).any()
    if methods == 2:  # errors on different targets share no unit, so their ratios are ranked
        logs = np.log(np.clip(errors, 1e-300, 1e300))
        test, p = "Wilcoxon's signed-rank test", tied or stats.wilcoxon(*logs.T).pvalue
    else:
        test, p = "Friedman's test", tied or stats.friedmanchisquare(*ranks.T).pvalue
    quantile = stats.studentized_range.ppf(1 - ALPHA, methods, np.inf) / math.sqrt(2)
    critical = quantile * math.sqrt(methods * (methods + 1) / (6 * targets))
    return Ranking(ranks.mean(axis=0), test, float(p), float(critical))


def expected_evaluations(figures: Array) -> float:
    """To a solution, restarting runs that fail: all that was spent, over the number solved."""
    solved = figures["solved"] & (figures["solved_after"] > 0)
    spent = np.where(solved, figures["solved_after"], figures["evaluations"]).sum()
    return float(spent / solved.sum()) if solved.any() else math.inf
