"""What the kernels of every algorithm share: a run's state, random numbers, and medians."""

import math

import numpy as np

from mwm.core.arrays import Array, Floats, Row, Struct
from mwm.core.machine.jit import copy, helper, inlined, pointer

# A fall in the best error counts as an improvement above this size.
IMPROVEMENT = 1e-9
STRIDE = np.uint64(0x9E3779B97F4A7C15)
HALF = np.uint64(32)


@inlined
def scramble(z: np.uint64) -> np.uint64:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return z ^ (z >> np.uint64(31))


def streams(seed: int, arm: int, runs: range) -> Array:
    """Where each run's stream starts. It depends on nothing but these three numbers."""
    mix = scramble.py_func  # type: ignore[attr-defined]
    start = mix(mix(np.array([seed], np.uint64)) + np.array([arm + 1], np.uint64) * STRIDE)
    return np.asarray(mix(start + np.arange(runs.start, runs.stop, dtype=np.uint64) * STRIDE))


@inlined
def uniform(run: Struct) -> float:
    run.stream += STRIDE
    return float(np.int64(scramble(run.stream) >> np.uint64(11))) * 2.0**-53


@inlined
def below(run: Struct, count: int) -> int:
    """A whole number in [0, count)."""
    run.stream += STRIDE
    word = scramble(run.stream) >> HALF
    return np.int64((word * np.uint64(count)) >> HALF)  # type: ignore[return-value]


@helper
def ranked(values: Row, count: int, rank: int, spare: Floats) -> float:
    """The value with `rank` smaller ones, by quickselect. `spare[:rank]` ends up holding those."""
    items = pointer(spare, 0)
    copy(items, values, count)
    low, high = 0, count
    while True:
        pivot: float = items[(low + high) // 2]
        less = low
        for i in range(low, high):  # without branches: the comparisons are coin tosses
            item = items[i]
            items[i], items[less] = items[less], item
            less += item < pivot
        if rank < less:
            high = less
            continue
        low = less
        for i in range(less, high):
            item = items[i]
            items[i], items[low] = items[low], item
            low += not item > pivot
        if rank < low:
            return pivot


@helper
def median(values: Row, count: int, spare: Floats) -> float:
    upper = ranked(values, count, count // 2, spare)
    if count % 2:
        return upper
    lower = -math.inf
    for i in range(count // 2):
        lower = max(lower, spare[i])
    return 0.5 * lower + 0.5 * upper
