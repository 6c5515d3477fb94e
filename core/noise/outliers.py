"""Gross outliers: which rows they are, and whether they are likely to be mishaps.

A *mishap* is a fault of one measurement, such as a typing error. Rows may also lie far out because
the formula misses a feature of the curve, and those should not be left out.

Throughout, `misses` are the rows' absolute residuals, each times the root of its row's weight.
"""

import math

import numpy as np

from mwm.core.arrays import Array, Floats

# An outlier lies at least this many standard deviations out.
_FAR = 4.5
# At most this share of the rows are left out.
_MOST_LEFT_OUT = 0.2
# At most this share of the rows are believable as mishaps.
_MOST_MISHAPS = 0.12
# For Gaussian noise, the standard deviation is this many times the median of the absolute values.
_DEVIATION_PER_MEDIAN = 1.483
# A row is in the tail beyond this many deviations, as about 0.5% of Gaussian noise is.
_TAIL = 0.62 * _FAR
# The rows that are kept may have this share in the tail, and this many more for each outlier.
_TAIL_SHARE = 0.012
_TAIL_PER_OUTLIER = 1 / 8
# Each input's range is cut into this many parts of equally many rows.
_PARTS = 6
# Outliers gather if their spread over those parts is less likely than chance by this many nats.
_GATHERED_NATS = 9


def outlying(misses: Floats, rounding: float) -> Array:
    """Mark the rows that are gross outliers. A miss under `rounding` never is one."""
    ordered = np.sort(misses)
    rows = len(misses)
    # The deviation is estimated from the median, and then twice from the rows that are not far out.
    # Few rows give too small an estimate, which the factors 1 + 5/rows and 1 + 2/rows make up for.
    deviation = _DEVIATION_PER_MEDIAN * ordered[rows // 2] * (1 + 5 / rows)
    for _ in range(2):
        if not 0 < deviation < np.inf:
            break
        inside = ordered[: np.searchsorted(ordered, _FAR * deviation, "right")] / deviation
        deviation *= np.sqrt(inside @ inside / len(inside)) * (1 + 2 / rows)
    largest_kept = ordered[rows - 1 - int(_MOST_LEFT_OUT * rows)]
    return np.asarray(misses > max(_FAR * deviation, largest_kept, rounding))


def stand_apart(outlier_count: int, kept_misses: Floats) -> bool:
    """Tell whether the outliers are few, and are not just the end of a long tail of the noise."""
    kept_count = len(kept_misses)
    if outlier_count > _MOST_MISHAPS * (outlier_count + kept_count):
        return False
    deviation = math.sqrt(kept_misses @ kept_misses / kept_count)
    in_tail = np.count_nonzero(kept_misses > _TAIL * deviation)
    return bool(in_tail <= max(_TAIL_SHARE * kept_count, 1) + _TAIL_PER_OUTLIER * outlier_count)


def range_parts(inputs: Floats) -> Array:
    """For each input and row, number the part of the input's range that the row lies in."""
    inner_shares = np.linspace(0, 1, _PARTS + 1)[1:-1]
    edges = np.quantile(inputs, inner_shares, axis=1)
    return np.asarray((inputs > edges[..., None]).sum(axis=0))


def are_scattered(outliers: Array, parts: Array) -> bool:
    """Tell whether the rows numbered `outliers` are spread over the `range_parts` of every input.

    Rows that gather in one part of a range are a feature of the curve, and no mishap.
    """
    limit = _GATHERED_NATS + math.log(len(parts))  # with more inputs, one gathers by chance
    for part_of_row in parts:
        seen = np.bincount(part_of_row[outliers], minlength=_PARTS)
        expected = np.bincount(part_of_row, minlength=_PARTS) * len(outliers) / len(part_of_row)
        # This is the log likelihood ratio of a G test, against outliers that fall on any row alike.
        surprise = seen @ np.log((seen + 1e-9) / (expected + 1e-9))
        if surprise > limit:
            return False
    return True
