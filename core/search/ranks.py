"""Medians and other ranked values, for kernels.

Kernels cannot allocate, so the caller lends each function a `spare` array that is at least as long
as the values. The values themselves stay as they are.
"""

import math

from mwm.core.arrays import Floats, Row
from mwm.core.machine.jit import copy, helper, pointer


@helper
def value_at_rank(values: Row, count: int, rank: int, spare: Floats) -> float:
    """Return the value that sorting would put at the index `rank`, by quickselect.

    Afterwards `spare[:rank]` holds the values that would come before it, in no particular order.

    The comparisons are as unpredictable as coin tosses, so the two partitions have no branch. They
    swap every item to the end of the front part, and lengthen that part only if the item belongs.
    """
    items = pointer(spare, 0)
    copy(items, values, count)
    start = 0
    stop = count
    while True:
        pivot: float = items[(start + stop) // 2]

        end_of_smaller = start
        for i in range(start, stop):
            item = items[i]
            items[i] = items[end_of_smaller]
            items[end_of_smaller] = item
            end_of_smaller += item < pivot
        if rank < end_of_smaller:
            stop = end_of_smaller
            continue

        end_of_equal = end_of_smaller
        for i in range(end_of_smaller, stop):
            item = items[i]
            items[i] = items[end_of_equal]
            items[end_of_equal] = item
            end_of_equal += not item > pivot
        if rank < end_of_equal:
            return pivot
        start = end_of_equal


@helper
def median(values: Row, count: int, spare: Floats) -> float:
    """Return the median of the first `count` values."""
    upper_middle = value_at_rank(values, count, count // 2, spare)
    if count % 2 == 1:
        return upper_middle
    # The lower half of the values is now at the front of `spare`.
    lower_middle = -math.inf
    for i in range(count // 2):
        lower_middle = max(lower_middle, spare[i])
    return 0.5 * lower_middle + 0.5 * upper_middle
