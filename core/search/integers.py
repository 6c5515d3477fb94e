"""The conversion that keeps the whole numbers in kernels of one type."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

# `widen(number)` makes a 64-bit integer of a narrower or an unsigned one, which `int` does not do
# in Numba. Without it, a helper would be compiled once more for each type that it is given.
widen = cast(Callable[[Any], int], np.int64)
