"""Which formula of the front to recommend."""

import numpy as np

from mwm.core.arrays import Array

_TOO_SMALL_TO_OVERFIT = 4
STANDING = np.dtype([("loss", "f8"), ("held_out", "f8"), ("size", "i8"), ("parameters", "i8")])


def recommend(models: Array, training: int, held_out: int) -> int:
    """The index of the simplest model that the data support, among ones of rising size.

    A larger model takes over when its gain in log likelihood pays for its operations, in nats.
    """
    rows, sizes = training + held_out, models["size"]
    freedom = np.maximum(training - models["parameters"], 0.5)
    trained = np.log(models["loss"] * training / freedom)
    tested = np.log(models["held_out"])
    # A few held-out rows can flatter a model by luck, but a large error on them is real.
    sober = np.maximum(tested, np.log(models["loss"]))
    # On few rows an operation can fit more noise. On many, it must still gain about 0.1%.
    each = 0.5 + 15 / np.sqrt(rows) + 0.0005 * rows
    # The first two, a straight line, are picked from too few formulas to overfit. And past a dozen
    # the search can try only a sliver of all formulas, so each has less power to.
    cost = each * (sizes - 0.75 * np.minimum(sizes, 2) - 0.5 * np.maximum(sizes - 11, 0))
    best = 0
    for rival in range(1, len(models)):
        gain = trained[best] - trained[rival]
        if sizes[rival] > _TOO_SMALL_TO_OVERFIT:
            # Spikes at outliers gain much on the training rows, and nothing on the others.
            gain = min(gain, max(tested[best] - tested[rival], 0.0))
        evidence = training / 2 * gain + held_out * (sober[best] - sober[rival])
        best = rival if evidence > cost[rival] - cost[best] else best
    return best
