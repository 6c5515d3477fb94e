"""The array types of the whole engine, and arrays that are laid out for vector instructions.

A kernel is a function that Numba compiles. Kernels work on vectors of `LANES` numbers at a time,
so the arrays that they read are padded to whole vectors and start at an aligned address.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]

# These two exist only inside kernels, where Python's types cannot describe them.
Struct = Any  # one element of a structured array, whose fields are read as attributes
Row = Any  # a pointer to the first of a row of numbers

# A vector holds this many numbers. Each of its places is called a lane.
LANES = 8

# An aligned array's address is a multiple of this many bytes, and so it starts a cache line.
_ALIGNMENT = 128


def padded(rows: int) -> int:
    """Round a number of a problem's rows up to a multiple of `LANES`."""
    vectors = (rows + LANES - 1) // LANES
    return vectors * LANES


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """Return an array of zeros that starts on a cache line.

    A vector that straddles two cache lines loads at half the speed.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 2 * _ALIGNMENT, np.uint8)
    address = memory.ctypes.data
    start = -address % _ALIGNMENT  # the distance to the next multiple
    return memory[start : start + size].view(dtype).reshape(shape)
