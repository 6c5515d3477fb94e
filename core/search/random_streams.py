"""The random numbers of a run.

Each run has a stream of its own, so its history does not depend on which thread advances it. The
generator is SplitMix64 (Steele, Lea and Flood 2014). Its whole state is one 64-bit counter, the
field `stream` of the run's row in `Search.runs`. A draw adds STRIDE to the counter, and scrambles
the sum into a random word.
"""

import numpy as np

from mwm.core.arrays import Array, Struct
from mwm.core.machine.jit import inlined
from mwm.core.search.integers import widen

STRIDE = np.uint64(0x9E3779B97F4A7C15)
# A shift by this many bits leaves the upper half of a word.
HALF_WORD = np.uint64(32)
# A float64 holds 53 bits exactly, so a shift by the other 11 leaves those.
_EXCESS_BITS = np.uint64(11)


@inlined
def scramble(word: np.uint64) -> np.uint64:
    """Turn a counter into a random word. The shifts and factors are those of SplitMix64."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


def streams(seed: int, arm: int, runs: range) -> Array:
    """Return each run's first counter, which depends only on the seed, the arm and the run."""
    # The uncompiled function works on whole arrays, whose arithmetic wraps around in silence.
    scramble_array = scramble.py_func  # type: ignore[attr-defined]
    seed_word = scramble_array(np.array([seed], np.uint64))
    arm_word = scramble_array(seed_word + np.array([arm + 1], np.uint64) * STRIDE)
    run_numbers = np.arange(runs.start, runs.stop, dtype=np.uint64)
    return np.asarray(scramble_array(arm_word + run_numbers * STRIDE))


@inlined
def uniform(run: Struct) -> float:
    """Draw a real number in [0, 1)."""
    run.stream += STRIDE
    numerator = widen(scramble(run.stream) >> _EXCESS_BITS)
    return float(numerator) * 2.0**-53


@inlined
def draw_below(run: Struct, count: int) -> int:
    """Draw a whole number in [0, count)."""
    run.stream += STRIDE
    # This is `count` times a random fraction of 2³², rounded down, which needs no division.
    numerator = scramble(run.stream) >> HALF_WORD
    return widen((numerator * np.uint64(count)) >> HALF_WORD)
