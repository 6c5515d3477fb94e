"""Which rows are gross outliers."""

import numpy as np

from mwm.core.arrays import Array, Floats

# An outlier lies this many standard deviations out, and at most this share of the rows are.
FAR, MOST = 4.5, 0.2


def outlying(misses: Floats, least: float) -> Array:
    """`misses` are the rows' weighted absolute errors. One under `least` is only rounding."""
    ordered, rows = np.sort(misses), len(misses)
    deviation = 1.483 * ordered[rows // 2] * (1 + 5 / rows)  # from the median, as if Gaussian
    for _ in range(2):
        if not 0 < deviation < np.inf:
            break
        inside = ordered[: np.searchsorted(ordered, FAR * deviation, "right")] / deviation
        deviation *= np.sqrt(inside @ inside / len(inside)) * (1 + 2 / rows)
    limit = max(FAR * deviation, ordered[rows - 1 - int(MOST * rows)], least)
    return np.asarray(misses > limit)
