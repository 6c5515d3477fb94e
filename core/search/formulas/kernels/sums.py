"""What the annealing does with a whole sum of terms.

It copies a sum, drops a term from it, works out its energy, and keeps it in the archive. A sum's
`size` counts its operations, and its `parameters` are its coefficients and free constants. A
*chain* is one course of simulated annealing, and its `parsimony` is the price of one operation.

An *archive* is an array of the best sums so far, which is indexed by their size. An empty place has
an infinite loss. A sum there is `fresh` until the judge has looked at it.
"""

import math

from mwm.core.arrays import Array, Struct
from mwm.core.machine.jit import assign, copy, helper, pointer

# In the energy, a parameter counts as this share of an operation.
_PARAMETER_WEIGHT = 0.7
# A sum enters the archive only if it lowers the loss by more than this share.
_LEAST_GAIN = 1e-3


@helper
def copy_sum(term_sum: Struct, source: Struct) -> None:
    """Make `term_sum` equal to `source`. Only the terms in use are copied."""
    term_sum.count = source.count
    term_sum.size = source.size
    term_sum.parameters = source.parameters
    term_sum.loss = source.loss
    copy(pointer(term_sum.terms, 0), pointer(source.terms, 0), source.count)


@helper
def drop_term(term_sum: Struct, index: int) -> None:
    """Remove a term, and move the last one to its place. The sum must then be solved again."""
    term_sum.count -= 1
    assign(term_sum.terms[index], term_sum.terms[term_sum.count])


@helper
def energy(chain: Struct, loss: float, size: int, parameters: int) -> float:
    """Return what a chain minimises: the logarithm of the loss, plus a price for complexity."""
    return float(math.log(loss) + chain.parsimony * (size + _PARAMETER_WEIGHT * parameters))


@helper
def sum_energy(chain: Struct, term_sum: Struct) -> float:
    """Return the energy of a sum that has been solved."""
    return energy(chain, term_sum.loss, term_sum.size, term_sum.parameters)


@helper
def offer_to_archive(archive: Array, term_sum: Struct) -> None:
    """Keep a sum in the archive if it beats every one there of its size or smaller."""
    if term_sum.size >= len(archive):
        return
    for size in range(term_sum.size, -1, -1):
        if archive[size].loss * (1.0 - _LEAST_GAIN) <= term_sum.loss:
            return
    copy_sum(archive[term_sum.size], term_sum)
    archive[term_sum.size].fresh = True
