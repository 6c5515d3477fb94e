"""Array types and allocation shared by the whole engine."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
# Inside kernels: one element of a structured array, and a pointer to a row of numbers.
Struct = Any
Row = Any

LANES = 8


def padded(rows: int) -> int:
    """`rows` rounded up to whole vectors."""
    return -(-rows // LANES) * LANES


def aligned(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """Zeros that start on a cache line: a vector that straddles two loads at half speed."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 256, np.uint8)
    start = -raw.ctypes.data % 128
    return raw[start : start + size].view(dtype).reshape(shape)
