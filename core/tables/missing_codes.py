"""This module finds the codes, such as −999, that loggers and surveys write for "no value".

Such a number may also be a true measurement. It counts as a code only if it lies far from the
column's ordinary values.
"""

import numpy as np

from mwm.core.arrays import Array, Floats

# These are 999, 999.9, 999.99, 9999 and so on, up to nine nines before the point.
_NINES = [10.0**digits - step for digits in range(3, 10) for step in (1, 0.1, 0.01)]
_OTHER_CODES = [-99, -99.9, -99.99, -999.25, -32768, -32767, 32767, 65535]
_HUGE_CODES = [1e30, -1e30, 9.9e37, -9.9e37]
_CODES = [*_NINES, *(-nines for nines in _NINES), *_OTHER_CODES, *_HUGE_CODES]
_SMALLEST_SIZE = min(map(abs, _CODES))

# With fewer ordinary values there is no range to be far from.
_FEWEST_ORDINARY = 3
# A code lies this many times the ordinary values' range beyond them.
_FAR = 2
# A negative code that occurs more than once need lie only this far beyond them.
_FAR_IF_REPEATED = 0.3
# A 999 that occurs only once must also be this many times the greatest ordinary value.
_LONE_FACTOR = 20


def _is_code(number: float, is_repeated: bool, ordinary: Floats, in_new_rows: bool) -> bool:
    """Tell whether a number from the list of codes is far enough out to be one."""
    low = ordinary.min()
    high = ordinary.max()
    if number < 0:
        margin = _FAR_IF_REPEATED if is_repeated else _FAR
        # Among values that are never negative, any negative code is out of place.
        return bool(low >= 0 or number < low - margin * (high - low))
    if number <= high + _FAR * (high - low):
        return False
    if is_repeated:
        return True
    # A lone 999 may well end a series of doses, or be a new point at which to predict.
    return not in_new_rows and "999" in str(number) and bool(number > _LONE_FACTOR * high)


def find_missing_codes(values: Floats, fitted: Floats | None = None) -> Array:
    """Mark the values that are codes.

    For new rows, `fitted` has the values that the column had in the fit, which are the ordinary
    ones. Otherwise the rest of the column is.
    """
    is_code = np.abs(values) >= _SMALLEST_SIZE
    is_code[is_code] = np.isin(values[is_code], _CODES)
    if not is_code.any():
        return is_code
    ordinary = values[~is_code] if fitted is None else fitted
    ordinary = ordinary[~np.isnan(ordinary)]
    if len(ordinary) < _FEWEST_ORDINARY:
        return np.zeros(len(values), bool)
    for number in np.unique(values[is_code]).tolist():
        rows = values == number
        is_repeated = bool(np.count_nonzero(rows) > 1)
        is_code[rows] = _is_code(number, is_repeated, ordinary, in_new_rows=fitted is not None)
    return is_code
