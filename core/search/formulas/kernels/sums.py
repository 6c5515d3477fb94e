"""What the annealing does with a whole model, which is a sum of terms.

It copies a model, drops a term from it, works out its energy, and keeps it in the archive. An
archive is an array of models that is indexed by their size. An empty place has an infinite loss.
"""

import math

from mwm.core.arrays import Array, Struct
from mwm.core.machine.jit import assign, copy, helper, pointer

# In the energy, a parameter counts as this share of an operation.
_PARAMETER_WEIGHT = 0.7
# A model enters the archive only if it lowers the loss by more than this share.
_LEAST_GAIN = 1e-3


@helper
def copy_model(model: Struct, source: Struct) -> None:
    """Make `model` equal to `source`. Only the terms in use are copied."""
    model.count = source.count
    model.size = source.size
    model.parameters = source.parameters
    model.loss = source.loss
    copy(pointer(model.terms, 0), pointer(source.terms, 0), source.count)


@helper
def drop_term(model: Struct, index: int) -> None:
    """Remove a term, and move the last one to its place. The model must then be solved again."""
    model.count -= 1
    assign(model.terms[index], model.terms[model.count])


@helper
def energy(chain: Struct, loss: float, size: int, parameters: int) -> float:
    """Return what a chain minimises: the logarithm of the loss, plus a price for complexity."""
    return float(math.log(loss) + chain.parsimony * (size + _PARAMETER_WEIGHT * parameters))


@helper
def model_energy(chain: Struct, model: Struct) -> float:
    """Return the energy of a model that has been solved."""
    return energy(chain, model.loss, model.size, model.parameters)


@helper
def offer_to_archive(archive: Array, model: Struct) -> None:
    """Keep a model in the archive if it beats every one there of its size or smaller."""
    if model.size >= len(archive):
        return
    for size in range(model.size, -1, -1):
        if archive[size].loss * (1.0 - _LEAST_GAIN) <= model.loss:
            return
    copy_model(archive[model.size], model)
    archive[model.size].fresh = True
