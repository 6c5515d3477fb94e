"""The UMDA's counting rule (Clegg 2008), for linear and Cartesian programs alike.

A gene with k choices starts with (1/rate)/k of each, and selected programs add to that. Only what
they add is stored, so a change of rate applies to the whole history at once.
"""

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.core.machine.jit import inlined, kernel


@inlined
def probability(count: float, total: float, even: float, rate: float) -> float:
    """Of a choice that was counted `count` times out of `total`. `even` is 1/k."""
    return (even + rate * count) * (1.0 / (1.0 + rate * total))


@kernel
def _add_up(counts: Floats, totals: Floats, even: Floats, rate: float, out: Floats) -> None:
    for run in range(len(counts)):
        total = totals[run]
        for i in range(len(out)):
            out[i] += probability(counts[run, i], total, even[i], rate)


def mean_probabilities(counts: Floats, totals: Floats, choices: Array, rate: float) -> Floats:
    """From `counts[run, choice, gene]`, the runs' mean as `[gene, choice]`."""
    even = np.where(np.arange(counts.shape[1])[:, None] < choices, 1.0 / choices, 0.0)
    out = np.zeros(even.shape)
    _add_up(
        np.ascontiguousarray(counts).reshape(len(counts), -1),
        totals,
        even.ravel(),
        rate,
        out.ravel(),
    )
    return out.T / len(counts)
