"""Which formula of the front to recommend."""

import numpy as np

from mwm.core.arrays import Array


def recommend(models: Array, training: int, held_out: int) -> int:
    """The index of the simplest model that the data support, among ones of rising size.

    A model is scored by description length, in nats: how well it predicts the held-out rows and
    fits the training rows, and what it takes to write down. The search tried very many formulas,
    so a gain in training error counts only when it pays for the operations that brought it.
    """
    rows = training + held_out
    freedom = np.maximum(training - models["parameters"], 0.5)
    trained = np.log(models["loss"] * training / freedom)
    # Few held-out rows can flatter a model by luck, but a large error on them is real.
    tested = np.log(np.maximum(models["held_out"], models["loss"]))
    cost = max(1.5, 0.0005 * rows) * models["size"]
    return int(np.argmin(rows / 2 * (trained + tested) / 2 + cost))
