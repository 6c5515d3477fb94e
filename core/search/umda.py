"""The counting rule of the UMDA (Clegg 2008), for linear and Cartesian programs alike.

A UMDA (univariate marginal distribution algorithm) learns, for each gene on its own, how often
selected programs make each of that gene's choices. A gene with k choices starts with (1/rate)/k
counts of each, and every selected program adds to them. A choice's probability is its share of all
the counts, so a small rate means slow learning.

Only what the programs add is stored. A change of rate thus applies to the whole history at once.
"""

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.machine.jit import inlined, kernel


@inlined
def probability(count: float, total: float, prior: float, rate: float) -> float:
    """Return the probability of a choice that was counted `count` times out of `total`.

    `prior` is its probability before anything was counted, which is 1/k. The result equals
    (prior/rate + count) / (1/rate + total), but is defined for a rate of 0 too.
    """
    return (prior + rate * count) * (1.0 / (1.0 + rate * total))


@kernel
def _sum_over_runs(
    counts: Floats, totals: Floats, priors: Floats, rate: float, sums: Floats
) -> None:
    """Add each run's probabilities to `sums`. A cell is one choice of one gene."""
    for run in range(len(counts)):
        total = totals[run]
        for cell in range(len(sums)):
            sums[cell] += probability(counts[run, cell], total, priors[cell], rate)


def mean_probabilities(counts: Floats, totals: Floats, choices: Array, rate: float) -> Floats:
    """Return the probabilities as `[gene, choice]`, averaged over the runs.

    `counts` is indexed `[run, choice, gene]`, and `totals` has the number of programs that each run
    has counted. `choices` says how many choices each gene has. Any further ones get probability 0.
    """
    runs, most_choices, _genes = counts.shape
    choice_exists = np.arange(most_choices)[:, None] < choices
    priors = np.where(choice_exists, 1.0 / choices, 0.0)
    counts_by_cell = np.ascontiguousarray(counts).reshape(runs, -1)
    sums = np.zeros(priors.shape)
    _sum_over_runs(counts_by_cell, totals, priors.ravel(), rate, sums.ravel())
    return np.asarray(sums.T / runs)
