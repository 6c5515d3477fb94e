"""Where new rows are likely to fall: between the given ones, and just beyond them."""

import numpy as np

from mwm.core.arrays import Floats

PROBES = 384


def ranges(inputs: Floats) -> Floats:
    """Each input's range, widened by more where its tail is thin, but never across zero."""
    result = np.empty((len(inputs), 2))
    for bounds, column in zip(result, inputs, strict=True):
        values = np.unique(column)
        inner = min(2, len(values) - 1)
        low, near_low, near_high, high = values[[0, inner, -1 - inner, -1]].tolist()
        span = high - low
        below, above = (
            min(max(gap, 0.05 * span), 0.25 * span) for gap in (near_low - low, high - near_high)
        )
        bounds[0] = max(low - below, low / 2 if low >= 0 else -1e304)
        bounds[1] = min(high + above, high / 2 if high <= 0 else 1e304)
    return result


def probes(inputs: Floats, bounds: Floats) -> Floats:
    """Rows moved part of the way to others. In half of them an input or two is then at an end."""
    random = np.random.RandomState(0)  # NumPy never changes this generator's stream
    own, other = (inputs[:, random.randint(inputs.shape[1], size=PROBES)] for _ in range(2))
    points = own + (other - own) * random.uniform(0, 0.6, own.shape)
    for some in (np.arange(PROBES // 2), np.arange(PROBES // 6)):
        columns, ends = (
            random.randint(len(inputs), size=len(some)),
            random.randint(2, size=len(some)),
        )
        points[columns, some] = bounds[columns, ends]
    return np.asarray(points)
