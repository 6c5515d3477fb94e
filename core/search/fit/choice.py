"""Which formula of the front to recommend."""

import numpy as np

from mwm.core.arrays import Array


def recommend(models: Array, training: int, held_out: int) -> int:
    """The index of the simplest model that the data support, among ones of rising size.

    A model is scored by description length, in nats: how well it predicts the held-out rows and
    fits the training rows, and what it takes to write down. The search tried very many formulas,
    so a gain in training error counts only when it pays for the operations that brought it.
    """
    rows, sizes = training + held_out, models["size"]
    freedom = np.maximum(training - models["parameters"], 0.5)
    trained = training / 2 * np.log(models["loss"] * training / freedom)
    # Held-out rows count double. A few can flatter a model by luck, but a large error is real.
    tested = held_out * np.log(np.maximum(models["held_out"], models["loss"]))
    # On few rows an operation can fit more noise. On many, it must still gain about 0.1%.
    cost = 0.5 + 15 / np.sqrt(rows) + 0.0005 * rows
    # The first two, a straight line, are picked from too few formulas to overfit. And past a dozen
    # the search can try only a sliver of all formulas, so each has less power to.
    counted = sizes - 0.75 * np.minimum(sizes, 2) - 0.5 * np.maximum(sizes - 11, 0)
    return int(np.argmin(trained + tested + cost * counted))
